/* A polling processor sleeps until a word that its loop reads has changed. Nothing is assumed about the loop: it is
 * found by the processor returning to a state that it has been in (Brent's method). */
#include <string.h>

#include "sim/chip.h"

enum { MOST_PATIENCE = 32 }; /* jumps backwards that one round of a loop may hold */

void spin_watch(struct hart *hart, const uint32_t *word, uint32_t seen)
{
    struct spin *spin = &hart->spin;
    if (spin->n_watches == MOST_WATCHES)
        spin->disturbed = true;
    else
        spin->watches[spin->n_watches++] = (struct watch){word, seen};
}

static bool has_news(const struct spin *spin)
{
    for (const struct watch *watch = spin->watches; watch < spin->watches + spin->n_watches; watch++)
        if (*watch->word != watch->seen)
            return true;
    return false;
}

static void remember(struct hart *hart)
{
    struct spin *spin = &hart->spin;
    spin->pc = hart->pc;
    spin->since = hart->time;
    spin->ram_digest = hart->ram_digest;
    spin->misses = spin->n_watches = 0;
    spin->refreshed = false;
    memcpy(spin->x, hart->x, sizeof spin->x);
}

bool spin_falls_asleep(struct tile *tile, struct hart *hart)
{
    struct spin *spin = &hart->spin;
    if (spin->disturbed) {
        spin->disturbed = false;
        spin->pc = UINT32_MAX;
        spin->patience = spin->misses = spin->n_watches = 0;
        return false;
    }
    if (hart->pc != spin->pc || hart->ram_digest != spin->ram_digest || memcmp(hart->x, spin->x, sizeof spin->x) != 0) {
        if (spin->misses++ >= spin->patience) {
            spin->patience = MIN(MAX(2 * spin->patience, 3), MOST_PATIENCE);
            remember(hart);
        }
        return false;
    }
    if (spin->n_watches > 0 && !spin->refreshed) {
        tile->sim->actor.pc = hart->pc;
        stop(tile->sim, "it polls L1 without a fence, and sees only its own data cache");
    }
    if (has_news(spin)) {
        remember(hart);
        return false;
    }
    spin->period = hart->time - spin->since;
    hart->state = HART_ASLEEP;
    return true;
}

/* It goes on with the first round of its loop that starts after the change. */
void wake_watchers(struct tile *tile, cycle now)
{
    for (struct hart *hart = tile->harts; hart < tile->harts + HART_COUNT; hart++) {
        if (hart->state != HART_ASLEEP || !has_news(&hart->spin))
            continue;
        cycle slept = now > hart->time ? ROUND_UP(now - hart->time, hart->spin.period) : 0;
        hart_resume(tile, hart, hart->time + slept);
        remember(hart);
    }
}
