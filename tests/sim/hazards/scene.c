#include "scene.h"

#include "tensix/elf_image.h"
#include "tensix/loader.h"
#include "testing.h"

extern const ingot_program hazards_program;

enum { MOST_POLLS = 200 }; /* each takes a few thousand cycles */

uint32_t kernel_address(struct part part)
{
    const ingot_program_image *image = &hazards_program.images[part.processor];
    struct elf_function function;
    for (size_t cursor = 0; elf_next_function(image->elf, image->size, &cursor, &function);)
        if (strcmp(function.name, part.kernel) == 0)
            return function.address;
    fail_msg("there is no kernel %s", part.kernel);
    return 0;
}

static void put(struct card *card, uint32_t coordinate, uint32_t address, const void *data, size_t bytes)
{
    ingot_error err;
    assert_ok(card_write(card, coordinate, address, data, bytes, &err));
}

static void fill(void *area, uint32_t word)
{
    for (size_t offset = 0; offset < AREA_BYTES; offset += sizeof word)
        memcpy((uint8_t *)area + offset, &word, sizeof word);
}

/* Returns the high half of pinned memory's address. */
static uint32_t set_stage(struct card *card, const struct scene *scene)
{
    ingot_error err;
    struct pinned pinned;
    assert_ok(card->link->ops->pin(card->link, AREA_BYTES, &pinned, &err));
    fill(pinned.memory, ANSWER);
    put(card, BANK, SOURCE, pinned.memory, AREA_BYTES);

    uint8_t l1[UNWRITTEN - ORDERS] = {0};
    fill(l1 + (ONES - ORDERS), bits_of_float(1));
    fill(l1 + (SIXTEENTHS - ORDERS), bits_of_float(42.0F / 16));
    fill(l1 + (SOURCE - ORDERS), ANSWER);
    if (scene->flags)
        memcpy(l1 + (FLAGS - ORDERS), scene->flags, AREA_BYTES);
    put(card, HOME, ORDERS, l1, sizeof l1);
    put(card, PEER, ORDERS, l1, sizeof l1);
    return (uint32_t)(pinned.noc_address >> 32);
}

static void give_order(struct card *card, uint32_t core, struct part part, bool buggy, uint32_t host_high)
{
    struct order order = {kernel_address(part), buggy, part.operand, part.value, host_high};
    put(card, core, ORDERS + part.processor * sizeof order, &order, sizeof order);
}

static void start_parts(struct card *card, const struct scene *scene, bool buggy)
{
    ingot_error err;
    ingot_program program = hazards_program;
    struct region writable = {SOURCE, L1_BYTES - SOURCE};
    cores_stop(card);
    assert_ok(cores_load(card, &program, &writable, 1, &err));
    uint32_t host_high = set_stage(card, scene);

    give_order(card, HOME, scene->lead, buggy, host_high);
    program.processor_mask = 0;
    if (scene->partner.kernel) {
        give_order(card, scene->partner_is_peer ? PEER : HOME, scene->partner, buggy, host_high);
        program.processor_mask = 1U << scene->partner.processor;
    }
    if (scene->partner_is_peer) {
        assert_ok(core_start(card, &program, PEER, &err));
        program.processor_mask = 0;
    }
    program.processor_mask |= 1U << scene->lead.processor;
    (void)core_start(card, &program, HOME, &err); /* a failure stays with the link */
}

struct outcome play(const struct scene *scene, bool buggy, uint64_t seed)
{
    ingot_error err;
    struct link *link;
    struct card card;
    assert_ok(link_open_sim(&(struct device_options){.variant = scene->board, .hazard_seed = seed}, &link, &err));
    assert_ok(card_open(link, &card, &err));
    start_parts(&card, scene, buggy);

    struct outcome outcome = {0};
    uint32_t result_address = RESULTS + scene->lead.processor * sizeof outcome.result;
    for (uint32_t poll = 0; poll < MOST_POLLS && !outcome.result.done; poll++)
        (void)card_read(&card, HOME, result_address, &outcome.result, sizeof outcome.result, &err);
    if (!outcome.result.done)
        (void)link->ops->pause(link);
    else if (scene->host)
        scene->host(&card, buggy);
    outcome.failure = link->failure;
    card_close(&card);
    return outcome;
}
