/* What is behind the public handles of a session and of its sequences. */
#pragma once

#include "engine/history.h"
#include "engine/model.h"
#include "model/backend.h"

struct ingot_sequence {
    ingot_session *session;
    uint32_t *tokens; /* [context] */
    uint32_t *blocks; /* [context / BLOCK_POSITIONS, rounded up]; holds just those that `length` reaches into */
    uint32_t length;
    uint32_t n_random;      /* the positions at its start that were filled at random; they leave a state of zeros */
    struct history history; /* between feeds its latest state is at `length`, unless all is random */
    bool is_fed;            /* scratch, to notice a sequence that two feeds name */

    bool has_answer;     /* that is open */
    uint32_t prompt_end; /* of its latest answer, which may come in several feeds */
    uint64_t last_use;   /* by the session's count of closed answers */
};

struct ingot_session {
    const ingot_model *model;
    struct device *device;
    ingot_session_info info;
    struct capacity capacity;
    struct block_pool pool, slots;
    struct slot_quota quota;
    ingot_sequence *sequences; /* [info.sequences] */
    struct row *rows;          /* [capacity.rows] */
    float *logits;             /* for the rows of a step that are drawn from */
    struct top_logit *top;     /* the same, where the device shortlists them */
    struct draft_cost draft_cost;
    uint64_t answers_closed;
    ingot_feed *feeds;          /* [info.sequences]: scratch for a step of several answers */
    ingot_draw *draws;          /* the same */
    ingot_answer **fed_answers; /* the same */
};

/* What a caller wants of its feeds. */
struct results {
    float *logits;          /* unless there are draws */
    ingot_draw *draws;      /* one for each feed; may be NULL */
    ingot_profile *profile; /* may be NULL */
};

/* The room that `options` come to for this model on this device. */
ingot_status session_capacity(const ingot_model_info *model, const ingot_device_info *device,
                              const ingot_session_options *options, struct capacity *capacity, ingot_error *err);

/* What is behind ingot_session_step, ingot_session_draw and ingot_session_profile. */
ingot_status session_feed(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, struct results results,
                          ingot_error *err);

/* Refuses a sequence of `length` tokens that a context cannot hold. */
ingot_status check_fits_context(uint64_t length, uint32_t context, ingot_error *err);

/* Refuses that many more blocks than a pooled cache has left. */
ingot_status check_fits_cache(const ingot_session *session, uint64_t blocks, ingot_error *err);

/* How many more blocks the sequence needs for that many more tokens. */
uint32_t sequence_blocks_wanted(const ingot_sequence *sequence, size_t n_tokens);

/* How many of `tokens` the sequence starts with, leaving at least one. */
uint32_t sequence_common_length(const ingot_sequence *sequence, const uint32_t *tokens, size_t n_tokens);

/* Adds a position, and a block if it starts one. The context and the pool must have room. */
void sequence_append(ingot_sequence *sequence, uint32_t token);
