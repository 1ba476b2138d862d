/* The link to a card, on a stand-in for its driver. */
#include <stdlib.h>
#include <unistd.h>

#include "card/examination.h"
#include "card/machine.h"
#include "tensix/device.h"
#include "tensix/loader.h"
#include "tensix/tensix.h"

enum { TOKENS = 8, WIDTH = 32, MANY_TOKENS = 130560 };

static const uint32_t blocks[1];

static struct tensix *load_product(struct trial *trial, uint32_t rows, uint32_t outputs)
{
    struct sketch *sketch = &trial->sketch;
    int x = sketch_embed(sketch, random_tensor(sketch, WEIGHT_BF16, TOKENS, WIDTH, 1));
    x = sketch_rms_norm(sketch, NO_BUFFER, x, random_tensor(sketch, WEIGHT_F32, 1, WIDTH, 1), 1e-5F);
    sketch_matmul(sketch, NO_BUFFER, x, random_tensor(sketch, WEIGHT_BF16, outputs, WIDTH, 1));
    trial_load(trial, (struct capacity){rows, 1, BLOCK_POSITIONS, .blocks = 1});
    return (struct tensix *)trial->device;
}

static void run(struct trial *trial, uint32_t rows)
{
    trial_run(trial, trial_rows(trial, blocks, 0, rows), rows);
}

static ingot_status try_step(struct trial *trial, ingot_error *err)
{
    uint32_t width = plan_logits_width(&trial->sketch.plan);
    struct step step = {trial_rows(trial, blocks, 0, 1), 1,
                        .logits = sketch_allocate(&trial->sketch, width, sizeof(float))};
    return tt_backend.step(trial->device, &step, err);
}

static void assert_open_refused(const char *number, ingot_status status, const char *words)
{
    ingot_error err;
    struct device *device = NULL;
    assert_refused(tt_backend.open(&(struct device_options){.variant = number}, &device, &err), status, words);
    assert_null(device);
}

/* ---- Opening ---- */

static void test_names_of_cards(void **state)
{
    (void)state;
    const char *const bad[] = {"", "x", "-1", "0x", " 0", "../0", "4294967296"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_open_refused(bad[i], INGOT_BAD_ARGUMENT, "named by its number");
    assert_open_refused("3", INGOT_DEVICE, "the driver is loaded, but there is no /dev/tenstorrent/3");
}

static void test_other_chips_are_refused_untouched(void **state)
{
    (void)state;
    stand_in.device_id = 0x401E;
    assert_open_refused("0", INGOT_UNSUPPORTED, "card 0 is a Wormhole");
    stand_in.device_id = 0xFEED;
    assert_open_refused("0", INGOT_UNSUPPORTED, "1e52:feed");
    assert_true(sim_seconds(stand_in.sim) == 0);
}

static void test_a_second_open_is_refused(void **state)
{
    load_product(*state, 1, WIDTH);
    assert_open_refused(NULL, INGOT_DEVICE, "card 0 is in use");
    run(*state, 1);
}

static void test_too_few_windows(void **state)
{
    (void)state;
    stand_in.free_windows = 3;
    assert_open_refused(NULL, INGOT_NO_MEMORY, "would not lend a PCI window");
}

static void spoil_last_bank(struct access *access)
{
    for (size_t i = 0; access->is_write && access->coordinate == COORDINATE(18, 23) && i < access->count; i++)
        access->words[i] ^= 1U << 31;
}

static void test_a_wrong_answer_fails_the_open(void **state)
{
    (void)state;
    stand_in.tamper = spoil_last_bank;
    assert_open_refused(NULL, INGOT_DEVICE, "card 0 failed its known-answer test");
}

static void test_a_p100(void **state)
{
    stand_in_destroy();
    stand_in_create((struct sim_options){SIM_P100, .check_hazards = true, .seed = 2});
    assert_string_equal(load_product(*state, 3, 4096)->device.info.description,
                        "Blackhole on card 0, 120 cores, 7 DRAM banks");
    run(*state, 3);
}

static void test_closing_stops_every_core_and_frees_the_card(void **state)
{
    struct trial *trial = *state;
    stand_in.turns_power_off = false;
    struct grid grid = load_product(trial, 1, 4096)->card.grid;
    run(trial, 1);
    tt_backend.close(trial->device);
    trial->device = NULL;
    for (uint32_t core = 0; core < grid.n_cores; core++)
        assert_true(stand_in_holds_in_reset(grid.cores[core]));
    trial_load(trial, trial->capacity);
    run(trial, 1);
}

static void test_part_of_a_word_is_refused(void **state)
{
    ingot_error err;
    struct card *card = &load_product(*state, 1, WIDTH)->card;
    assert_refused(card_write(card, card->grid.banks[0], 0, "abc", 3, &err), INGOT_BAD_ARGUMENT, "whole words");
}

/* ---- Host memory ---- */

static void test_17_megabytes_of_logits_without_an_iommu(void **state)
{
    stand_in.longest_free_run = 2 << 20;
    load_product(*state, TILE_SIDE, MANY_TOKENS);
    run(*state, TILE_SIDE);
    assert_in_range(stand_in.regions_in_use, 9, 16);
}

static void test_behind_an_iommu(void **state)
{
    stand_in.has_iommu = true;
    stand_in.longest_free_run = 0;
    load_product(*state, TILE_SIDE, 4096);
    run(*state, TILE_SIDE);
    assert_int_equal(stand_in.regions_in_use, 1);
}

static void test_too_little_contiguous_memory(void **state)
{
    ingot_error err;
    struct tensix *tensix = load_product(*state, 1, WIDTH);
    struct link *link = tensix->card.link;
    struct pinned pinned;
    tensix_unload(tensix);
    assert_refused(link->ops->pin(link, 90 << 20, &pinned, &err), INGOT_NO_MEMORY, "turn the IOMMU on");
    stand_in.longest_free_run = 1 << 20;
    assert_refused(link->ops->pin(link, 30 << 20, &pinned, &err), INGOT_NO_MEMORY, "no contiguous 2048 KiB");
}

static void test_60_mebibytes_without_an_iommu(void **state)
{
    ingot_error err;
    struct tensix *tensix = load_product(*state, 1, WIDTH);
    struct pinned pinned;
    tensix_unload(tensix);
    assert_ok(tensix->card.link->ops->pin(tensix->card.link, 60 << 20, &pinned, &err));
    assert_int_equal(stand_in.regions_in_use, 16);
    assert_int_equal(pinned.memory[0] | pinned.memory[(60 << 20) - 1], 0);
}

/* ---- Power ---- */

static void test_the_clock_drops_while_idle(void **state)
{
    load_product(*state, 1, WIDTH);
    run(*state, 1);
    for (int tries = 0; tries < 600 && stand_in.power & FULL_CLOCK; tries++)
        usleep(50000);
    assert_int_equal(stand_in.power, CORES_ON | DRAM_ON);

    uint32_t requests = stand_in.requests;
    for (int step = 0; step < 20; step++)
        run(*state, 1);
    assert_int_equal(stand_in.power, FULL_CLOCK | CORES_ON | DRAM_ON);
    assert_int_equal(stand_in.requests, requests + 1);
}

/* ---- When things go wrong in a step ---- */

static void test_a_hang_names_every_core(void **state)
{
    ingot_error err;
    struct tensix *tensix = load_product(*state, 1, 4096);
    run(*state, 1);
    uint32_t core = tensix->card.grid.cores[77];
    ingot_program without_packer = resident_program;
    without_packer.processor_mask &= ~(1U << PROCESSOR_PACK);
    assert_ok(core_start(&tensix->card, &without_packer, core, &err));

    char words[64];
    (void)snprintf(words, sizeof words, "hung: core (%u, %u), descriptor", COORDINATE_X(core), COORDINATE_Y(core));
    assert_refused(try_step(*state, &err), INGOT_DEVICE, words);
    assert_says(err.message, "the grid: 1 in the first barrier of phase 1,");
    assert_says(err.message, "before matmul of phase 3");
    uint32_t cores = 0;
    for (char *at = strstr(err.message, "the grid:") + strlen("the grid"); at; at = strchr(at, ','))
        cores += strtoul(at + 1, &at, 10);
    assert_int_equal(cores, 120);
}

static void test_a_card_that_leaves_the_bus(void **state)
{
    ingot_error err;
    load_product(*state, 1, WIDTH);
    stand_in.is_removed = true;
    assert_refused(try_step(*state, &err), INGOT_DEVICE, "card 0 was removed");
}

static void read_all_ones(struct access *access)
{
    if (!access->is_write)
        memset(access->words, 0xFF, access->count * sizeof *access->words);
    else if (access->address < L1_BYTES)
        memset(access->words, 0, access->count * sizeof *access->words);
}

static void test_a_card_that_stops_answering(void **state)
{
    ingot_error err;
    load_product(*state, 1, 4096);
    stand_in.tamper = read_all_ones;
    assert_refused(try_step(*state, &err), INGOT_DEVICE, "120 no answer over PCIe");
}

static struct pinned host;

static void lose_the_last_write(void)
{
    while (sim_run(stand_in.sim, 1))
        continue;
    ((struct host_mailbox *)host.memory)->released = 0;
}

static void test_writes_that_miss_the_host(void **state)
{
    ingot_error err;
    host = load_product(*state, 1, WIDTH)->host;
    stand_in.on_yield = lose_the_last_write;
    assert_refused(try_step(*state, &err), INGOT_DEVICE, "do not reach host memory");
}

static void die(void)
{
    stand_in.on_yield = NULL;
    stand_in_kill_process();
}

static double time_of_death;

static void die_in_time(void)
{
    if (sim_seconds(stand_in.sim) > time_of_death)
        die();
}

/* Host memory is out of reach by then, so one write to it would stop the simulator with a report. */
static void test_death_in_a_step_stops_the_writes(void **state)
{
    ingot_error err;
    stand_in.turns_power_off = false;
    struct trial *trial = *state;
    int x = sketch_embed(&trial->sketch, random_tensor(&trial->sketch, WEIGHT_BF16, TOKENS, 128, 1));
    for (int layer = 0; layer < 16; layer++)
        x = sketch_matmul(&trial->sketch, NO_BUFFER, x, random_tensor(&trial->sketch, WEIGHT_BF16, 128, 128, 0.09F));
    trial_load(trial, (struct capacity){1, 1, BLOCK_POSITIONS, .blocks = 1});
    struct tensix *tensix = (struct tensix *)trial->device;
    double start = sim_seconds(stand_in.sim);
    run(trial, 1);
    time_of_death = sim_seconds(stand_in.sim) + (sim_seconds(stand_in.sim) - start) / 2;
    stand_in.on_yield = die_in_time;
    assert_int_equal(try_step(*state, &err), INGOT_DEVICE);
    assert_true(stand_in_holds_in_reset(tensix->card.grid.cores[HUB_CORE]));
    assert_false(sim_run(stand_in.sim, 1));
    assert_null(sim_report(stand_in.sim));
}

static void die_among_the_logits(void)
{
    const float *logits = (const float *)(host.memory + (size_t)2 * HOST_RECORD);
    for (uint32_t token = 0; token < MANY_TOKENS && stand_in.on_yield; token += TILE_SIDE)
        if (logits[token] != 0)
            die();
}

static void test_death_among_the_logits_writes_to_no_memory(void **state)
{
    ingot_error err;
    stand_in.turns_power_off = false;
    host = load_product(*state, 1, MANY_TOKENS)->host;
    stand_in.on_yield = die_among_the_logits;
    assert_int_equal(try_step(*state, &err), INGOT_DEVICE);
    assert_non_null(sim_report(stand_in.sim));
    assert_says(sim_report(stand_in.sim), "host address 0x3ffffff");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CHECKED(test_names_of_cards),
        CHECKED(test_other_chips_are_refused_untouched),
        CHECKED(test_a_second_open_is_refused),
        CHECKED(test_too_few_windows),
        CHECKED(test_a_wrong_answer_fails_the_open),
        CHECKED(test_a_p100),
        CHECKED(test_closing_stops_every_core_and_frees_the_card),
        CHECKED(test_part_of_a_word_is_refused),
        UNCHECKED(test_17_megabytes_of_logits_without_an_iommu),
        CHECKED(test_behind_an_iommu),
        UNCHECKED(test_60_mebibytes_without_an_iommu),
        UNCHECKED(test_too_little_contiguous_memory),
        CHECKED(test_the_clock_drops_while_idle),
        UNCHECKED(test_a_hang_names_every_core),
        UNCHECKED(test_a_card_that_leaves_the_bus),
        UNCHECKED(test_a_card_that_stops_answering),
        UNCHECKED(test_writes_that_miss_the_host),
        UNCHECKED(test_death_in_a_step_stops_the_writes),
        UNCHECKED(test_death_among_the_logits_writes_to_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
