#include "engine/history.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/numeric.h"

enum {
    MARGIN = 16, /* more tokens than a chat template takes back from the end of a prompt in the next turn */
    SPACING = 8, /* each earlier snapshot of a prompt is this many times as far from its end */
};

struct slot_quota slot_quota_of(uint32_t slots, uint32_t sequences)
{
    uint32_t optional = slots ? (slots - slots_for(sequences, 0)) / sequences : 0;
    uint32_t snapshots = MIN(optional / 2, MAX_SNAPSHOTS);
    return (struct slot_quota){snapshots, optional - snapshots};
}

uint32_t history_latest(const struct history *history)
{
    return history->count ? history->states[history->count - 1].slot : NO_SLOT;
}

uint32_t history_keep(struct history *history, uint32_t length, enum keeping keeping)
{
    assert(history->count < COUNT_OF(history->states));
    history->states[history->count++] = (struct kept_state){length, block_pool_take(history->slots), keeping};
    return history_latest(history);
}

const struct kept_state *history_shareable(const struct history *history, uint32_t length)
{
    for (const struct kept_state *state = history->states + history->count; state-- > history->states;)
        if (state->length <= length && state->length % BLOCK_POSITIONS == 0)
            return state;
    return NULL;
}

void history_share(struct history *history, const struct kept_state *state)
{
    assert(history->count == 0);
    history->states[history->count++] =
        (struct kept_state){state->length, block_pool_share(history->slots, state->slot), KEEP_FOR_FEED};
}

static void forget(struct history *history, uint32_t index)
{
    struct kept_state *state = &history->states[index];
    block_pool_release(history->slots, state->slot);
    memmove(state, state + 1, (--history->count - index) * sizeof *state);
}

uint32_t history_rewind(struct history *history, uint32_t length)
{
    while (history->count > 0 && history->states[history->count - 1].length > length)
        forget(history, history->count - 1);
    return history->count ? history->states[history->count - 1].length : 0;
}

void history_expire(struct history *history, enum keeping keeping)
{
    for (uint32_t next = history->count; next-- > 1;)
        if (history->states[next - 1].keeping <= keeping)
            forget(history, next - 1);
}

/* A margin before the end, for a chat's next turn; and ever further back, for a new question about a long text. */
bool is_snapshot_length(struct slot_quota quota, uint32_t length, uint32_t end)
{
    uint64_t distance = MARGIN;
    for (uint32_t i = 0; i < quota.snapshots; i++, distance *= SPACING)
        if (end - length == distance)
            return true;
    return false;
}

/* The tokens that a snapshot saves feeding again, by how likely it is to be wanted: the nearer the end, the more. */
static double worth(const struct history *history, uint32_t index)
{
    uint32_t end = history->states[history->count - 1].length;
    uint32_t length = history->states[index].length, earlier = index ? history->states[index - 1].length : 0;
    if (length == history->branch)
        return INFINITY;
    return (double)(length - earlier) / (end - length + MARGIN);
}

/* Of all but the last two. */
static uint32_t least_worth(const struct history *history)
{
    uint32_t least = 0;
    for (uint32_t i = 1; i + 2 < history->count; i++)
        if (worth(history, i) < worth(history, least))
            least = i;
    return least;
}

/* The snapshot at the margin matters most, and then the one at the end. */
void history_end_prompt(struct history *history, struct slot_quota quota, uint32_t start)
{
    struct kept_state *states = history->states;
    history_expire(history, KEEP_FOR_STEP);
    if (quota.snapshots > 0 && history->count > 1 && states[history->count - 2].length == start)
        states[history->count - 2].keeping = KEEP_SNAPSHOT; /* the prompt was too short for a margin of its own */
    for (uint32_t i = 0; quota.snapshots > 0 && i + 1 < history->count; i++)
        if (states[i].length == history->branch)
            states[i].keeping = KEEP_SNAPSHOT;
    history_expire(history, KEEP_FOR_FEED);
    while (history->count > MAX(quota.snapshots, 2))
        forget(history, least_worth(history));
    if (history->count <= quota.snapshots)
        states[history->count - 1].keeping = KEEP_SNAPSHOT;
}
