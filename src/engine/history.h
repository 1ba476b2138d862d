/* The recurrent states that one sequence has kept. A state cannot be cut back as a cache can, so these are the only
 * lengths that the sequence can return to. */
#pragma once

#include "engine/block_pool.h"
#include "engine/draft_cost.h"
#include "model/backend.h"

enum { MAX_SNAPSHOTS = 8 };

/* What each sequence may hold, beyond its present state and its next. */
struct slot_quota {
    uint32_t snapshots; /* between feeds */
    uint32_t inner;     /* within a feed: for the guesses of a draft, or a prompt's new snapshots */
};

/* The slots for a session whose quota comes to `optional` for each sequence. The odd one is for a feed that
 * takes several steps, since the state that it started from must outlast a failure. */
static inline uint32_t slots_for(uint32_t sequences, uint32_t optional)
{
    return sequences * (2 + optional) + 1;
}

struct slot_quota slot_quota_of(uint32_t slots, uint32_t sequences);

enum keeping {
    KEEP_NONE,
    KEEP_FOR_STEP, /* the next step starts from it */
    KEEP_FOR_FEED, /* the feed may end there, or go back there */
    KEEP_SNAPSHOT,
};

struct history {
    struct block_pool *slots;
    struct kept_state {
        uint32_t length, slot;
        enum keeping keeping;
    } states[MAX_SNAPSHOTS + MAX_DRAFT + 3]; /* by length */
    uint32_t count;
    uint32_t branch; /* where the sequence parts from another, so the snapshot there is the last to go; or 0 */
};

/* NO_SLOT if it has none. */
uint32_t history_latest(const struct history *history);

/* Takes a slot for the state at `length`, which is past all the others. */
uint32_t history_keep(struct history *history, uint32_t length, enum keeping keeping);

/* The latest state at the end of a block up to `length`, which another sequence can go on from; or NULL. */
const struct kept_state *history_shareable(const struct history *history, uint32_t length);

/* Starts an empty history from another's state. */
void history_share(struct history *history, const struct kept_state *state);

/* Forgets the states past `length`, and returns the length of the latest that is left, or 0. */
uint32_t history_rewind(struct history *history, uint32_t length);

/* Forgets the states that are kept for no more than `keeping`, but for the latest. */
void history_expire(struct history *history, enum keeping keeping);

/* Whether a prompt that ends at `end` leaves a snapshot at `length`, which is before that. */
bool is_snapshot_length(struct slot_quota quota, uint32_t length, uint32_t end);

/* After a prompt from `start` has been fed: expires the feed's states, and thins the snapshots to the quota. */
void history_end_prompt(struct history *history, struct slot_quota quota, uint32_t start);
