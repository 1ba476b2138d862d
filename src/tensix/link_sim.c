/* The link to the built-in simulator. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "sim/sim.h"
#include "tensix/bare_link.h"
#include "tensix/elf_image.h"

#define PATIENCE_SECONDS 0.1
#define SECONDS_PER_PAUSE 1e-3

struct sim_link {
    struct bare_link bare;
    struct sim *sim;
};

static struct sim *sim_of(void *link)
{
    return ((struct sim_link *)link)->sim;
}

static void note_report(struct link *link)
{
    if (sim_report(sim_of(link)))
        error_set(&link->failure, INGOT_DEVICE, "the simulator stopped: %s", sim_report(sim_of(link)));
}

static void read_bar(struct bare_link *bare, uint64_t offset, void *data, uint32_t bytes)
{
    sim_read(sim_of(bare), SIM_BAR0, offset, data, bytes);
    note_report(&bare->link);
}

static void write_bar(struct bare_link *bare, enum bar bar, uint64_t offset, const void *data, uint32_t bytes)
{
    sim_write(sim_of(bare), bar == WINDOWS_BAR ? SIM_BAR0 : SIM_BAR2, offset, data, bytes);
    note_report(&bare->link);
}

static ingot_status pin(struct link *link, size_t bytes, struct pinned *pinned, ingot_error *err)
{
    TRY(bare_pin(link, bytes, pinned, err));
    sim_map_host(sim_of(link), 0, pinned->memory, ((struct bare_link *)link)->pinned_bytes);
    return INGOT_OK;
}

/* The host pauses only while it waits for the chip, so a chip that cannot move at all is deadlocked. */
static double run(struct link *link)
{
    double start = sim_seconds(sim_of(link));
    if (!sim_run(sim_of(link), SECONDS_PER_PAUSE) && sim_seconds(sim_of(link)) == start)
        sim_declare_deadlock(sim_of(link));
    note_report(link);
    return sim_seconds(sim_of(link)) - start;
}

static void close_link(struct link *link)
{
    sim_destroy(sim_of(link));
    free(((struct bare_link *)link)->pinned);
    free(link);
}

static void declare(struct link *link, const ingot_program *program, const struct region *writable, size_t n_writable)
{
    sim_forget_program(sim_of(link));
    for (size_t i = 0; i < n_writable; i++)
        sim_allow_writes(sim_of(link), writable[i].address, writable[i].bytes);
    for (const ingot_program_image *image = program->images; image < program->images + program->n_images; image++) {
        struct elf_function function;
        for (size_t cursor = 0; elf_next_function(image->elf, image->size, &cursor, &function);)
            sim_name_function(sim_of(link), function.address, function.bytes, function.name);
    }
}

static struct modelled_time modelled_time(struct link *link)
{
    return (struct modelled_time){sim_seconds(sim_of(link)), sim_dram_busy_seconds(sim_of(link))};
}

static const struct link_ops sim_ops = {
    .aim = bare_aim,
    .read = bare_read,
    .write = bare_write,
    .pin = pin,
    .pause = run,
    .close = close_link,
    .declare = declare,
    .modelled_time = modelled_time,
};

ingot_status link_open_sim(const struct device_options *options, struct link **link, ingot_error *err)
{
    bool is_p100 = options->variant && strcmp(options->variant, "p100") == 0;
    if (options->variant && !is_p100 && strcmp(options->variant, "p150") != 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the simulator's boards are p150 and p100, not '%s'", options->variant);
    struct sim_link *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(err);
    opened->sim = sim_create((struct sim_options){
        .board = is_p100 ? SIM_P100 : SIM_P150,
        .check_hazards = options->hazard_seed != 0,
        .seed = options->hazard_seed,
        .skip_arithmetic = options->timing_only,
    });
    if (!opened->sim) {
        free(opened);
        return FAIL(err, INGOT_NO_MEMORY, "cannot reserve address space for the simulator's 32 GiB of DRAM");
    }
    opened->bare = (struct bare_link){
        .link = {.ops = &sim_ops,
                 .name = is_p100 ? "a simulated p100" : "a simulated p150",
                 .simulated = true,
                 .patience = PATIENCE_SECONDS},
        .read = read_bar,
        .write = write_bar,
    };
    *link = &opened->bare.link;
    return INGOT_OK;
}
