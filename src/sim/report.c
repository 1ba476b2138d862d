/* Saying why the chip stopped, and whose doing it was. */
#include <stdarg.h>
#include <stdio.h>

#include "sim/chip.h"

static const char *const hart_names[HART_COUNT] = {"B", "T0", "T1", "T2", "NC"};

void sim_forget_program(struct sim *sim)
{
    sim->n_writable = sim->n_functions = 0;
}

void sim_name_function(struct sim *sim, uint32_t address, uint32_t bytes, const char *name)
{
    if (sim->n_functions < MOST_FUNCTIONS)
        sim->functions[sim->n_functions++] = (struct span_of_l1){address, bytes, name};
}

static const char *function_at(const struct sim *sim, uint32_t pc)
{
    for (const struct span_of_l1 *function = sim->functions; function < sim->functions + sim->n_functions; function++)
        if (pc - function->address < function->bytes)
            return function->name;
    return "an unnamed function";
}

void stop(struct sim *sim, const char *format, ...)
{
    struct actor actor = sim->actor;
    int length = actor.tile ? snprintf(sim->report, sizeof sim->report,
                                       "core (%u, %u), processor %s, in %.80s at %#x: ", actor.tile->x, actor.tile->y,
                                       hart_names[actor.hart], function_at(sim, actor.pc), actor.pc)
                            : snprintf(sim->report, sizeof sim->report, "the host: ");
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sim->report + length, sizeof sim->report - (size_t)length, format, arguments);
    va_end(arguments);
    longjmp(sim->stop, 1);
}

const char *sim_report(const struct sim *sim)
{
    return sim->report[0] ? sim->report : NULL;
}

static void blame_a_blocked_thread(struct sim *sim)
{
    for (const struct tile *tile = sim->tiles; tile < sim->tiles + CORES; tile++) {
        for (uint32_t index = 0; index < THREADS; index++) {
            const struct thread *thread = &tile->coprocessor.threads[index];
            if (thread->executed == thread->pushed)
                continue;
            const struct slot *slot = &thread->queue[thread->executed % QUEUE_SLOTS];
            sim->actor = (struct actor){tile, HART_T0 + index, slot->pc};
            stop(sim, "deadlock: %s waits for %s", instruction_name(slot->word), thread->blocked_on);
        }
    }
}

/* Of the many that wait, the last to have done anything is the nearest to the cause. */
static void blame_the_last_to_sleep(struct sim *sim)
{
    cycle latest = 0;
    uint32_t asleep = 0;
    sim->actor = (struct actor){0};
    for (const struct tile *tile = sim->tiles; tile < sim->tiles + CORES; tile++) {
        for (const struct hart *hart = tile->harts; hart < tile->harts + HART_COUNT; hart++) {
            asleep += hart->state == HART_ASLEEP;
            if (hart->state == HART_ASLEEP && hart->spin.n_watches > 0 && hart->time >= latest) {
                latest = hart->time;
                sim->actor = (struct actor){tile, hart->id, hart->pc};
            }
        }
    }
    if (!sim->actor.tile)
        stop(sim, "deadlock: it waits for a chip on which every processor has halted or is in reset");
    stop(sim, "deadlock: it polls a word that nothing will change; %u processors are waiting", asleep);
}

void sim_declare_deadlock(struct sim *sim)
{
    if (sim_report(sim))
        return;
    if (setjmp(sim->stop))
        return;
    blame_a_blocked_thread(sim);
    blame_the_last_to_sleep(sim);
}
