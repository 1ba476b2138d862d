#include "rig.h"

#include "tensix/loader.h"
#include "testing.h"

extern const ingot_program benchmark_program;

enum { MOST_POLLS = 10000 }; /* some 30 ms of the chip's time */

void rig_open(struct rig *rig)
{
    ingot_error err;
    struct link *link;
    *rig = (struct rig){0};
    assert_ok(link_open_sim(&(struct device_options){.variant = "p150"}, &link, &err));
    assert_ok(card_open(link, &rig->card, &err));
    cores_stop(&rig->card);
    assert_ok(cores_load(&rig->card, &benchmark_program, NULL, 0, &err));
}

void rig_assign(struct rig *rig, uint32_t core, struct task task)
{
    ingot_error err;
    assert_ok(card_write(&rig->card, core, TASK, &task, sizeof task, &err));
    assert_ok(core_start(&rig->card, &benchmark_program, core, &err));
    rig->busy[rig->n_busy++] = core;
}

static uint32_t await_cycles(struct card *card, uint32_t core)
{
    ingot_error err;
    uint32_t cycles = 0;
    for (uint32_t polls = 0; cycles == 0 && polls < MOST_POLLS; polls++)
        assert_ok(card_read(card, core, CYCLES, &cycles, sizeof cycles, &err));
    assert_int_not_equal(cycles, 0);
    return cycles;
}

struct outcome rig_run(struct rig *rig)
{
    const uint32_t go = 1;
    card_broadcast(&rig->card, GO, &go, sizeof go);
    struct outcome outcome = {.first = await_cycles(&rig->card, rig->busy[0]), .fastest = INFINITY};
    for (uint32_t i = 0; i < rig->n_busy; i++) {
        double cycles = await_cycles(&rig->card, rig->busy[i]);
        outcome.fastest = fmin(outcome.fastest, cycles);
        outcome.slowest = fmax(outcome.slowest, cycles);
    }
    card_close(&rig->card);
    return outcome;
}
