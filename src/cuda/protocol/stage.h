/* What the host tells the kernel. Every pointer here is to the GPU's memory. */
#pragma once

#include "cuda/protocol/matrix.h"

enum {
    WARPS = 8,
    THREADS = WARPS * LANES,
    LEAST_SHARED_BYTES = 80 << 10,
    MOST_SHARED_BYTES = 160 << 10, /* the rest stays a cache, through which warps share keys and values */

    COMPANY = 8,      /* the rows that a narrow matmul multiplies at once */
    NARROW_ROWS = 64, /* the most in a narrow pass */
    WIDE_TILE_ROWS = 128,

    CACHE_POSITIONS = 64,
    MOST_SPLITS = 32, /* of one query's attention */
    MOST_HEAD_SIZE = 256,
    MOST_KEY_SIZE = 256, /* of the delta rule */
    MOST_EXPERTS = 4096,
    MOST_TOP_K = 64,
    SIFTED_KEYS = 16 * THREADS, /* by one task */
    PHASE_STAGES = 6,
};

#define NO_STATE 0xffffffffU

enum blend { BLEND_NONE, BLEND_SWIGLU, BLEND_GATE, BLEND_ONE_GATE };

/* Rows of `a` blended with `b`, or else normalised if there are gains. */
struct operand {
    const float *a, *b, *gains;
    uint32_t width;
    enum blend blend;
    float epsilon;
};

/* Where a stage's values go, with a bias and an addend if it has them. */
struct result {
    float *out;
    const float *bias, *addend;
    uint32_t width;
};

/* Rows that go through one expert together. A member is row * used + its place in that row's route. */
struct company {
    uint32_t expert, count, members[COMPANY];
};

struct experts {
    struct company *companies; /* NULL for a plain matmul */
    uint32_t *arrivals;
    uint32_t count, used;
    uint32_t members_per_input;
    bool renormalises;
};

/* Keys are fp16 [block][head][position][padded_size], and values [block][head][padded_size][position]. */
struct heads {
    uint16_t *keys, *values;
    uint32_t size, padded_size, kv_heads;

    const uint64_t *turns; /* RoPE: of each pair for each position, in 2^-64 of a circle */
    uint32_t pairs;
    bool pairs_are_adjacent;
    float magnitude;

    float scale;     /* attention */
    float *partials; /* [row][head][split][padded_size + PARTIAL_EXTRA]; NULL in a wide pass, which does not split */
    uint32_t *arrivals;
};

enum { PARTIAL_EXTRA = 2 }; /* the greatest score, and the sum of the weights */

struct recurrence {
    float *state; /* this op's part of slot 0 */
    uint64_t slot_values;
    const float *weight, *strengths;
    uint32_t taps;
    uint32_t key_heads, value_heads, key_size, value_size;
    bool is_tiled;
};

/* A key orders as its logit does, and then by lower token. 0 is no token. */
struct sieve {
    const uint64_t *keys; /* NULL to sift the operand */
    uint64_t *kept;       /* [row][task of the row][MOST_TOP_K] */
};

enum stage_kind {
    STAGE_EMBED,
    STAGE_ELEMENTS, /* result = operand */
    STAGE_MATMUL,
    STAGE_ROUND,  /* the operand, to BF16 in the order of a wide matmul */
    STAGE_EXPAND, /* the matrix, to BF16 */
    STAGE_WIDE_MATMUL,
    STAGE_HEADS, /* any of norm, RoPE and cache append, in that order */
    STAGE_ATTENTION,
    STAGE_CONVOLUTION,
    STAGE_DELTA_RULE,
    STAGE_ROUTE,
    STAGE_MIX,    /* result = the experts' rows in `a`, by their shares in the route `b` */
    STAGE_GATHER, /* each row of the result from its source row */
    STAGE_SIFT,
};

struct stage {
    enum stage_kind kind;
    uint32_t op; /* for a profile */
    struct operand operand;
    struct result result;
    struct matrix matrix;
    union {
        struct experts experts;
        struct heads heads;
        struct recurrence recurrence;
        struct sieve sieve;
    };
};

/* Stages that do not depend on each other. */
struct phase {
    const uint8_t *upcoming; /* weights to fetch into L2 before waiting for the phase before */
    uint32_t upcoming_bytes;
    uint32_t n_stages;
    struct stage stages[PHASE_STAGES];
};

struct pass_row {
    uint32_t token, position;
    uint32_t sequence;
    uint32_t end_slot;
    uint32_t source; /* for a gather */
};

struct pass_sequence {
    uint32_t first_row, n_rows;
    uint32_t table; /* where its blocks start in `tables` */
    uint32_t start_slot;
};

struct stage_times {
    uint64_t asked, start, end; /* nanoseconds; all zero for a block that had no task */
};

/* The argument of one launch. */
struct pass {
    const struct phase *phases;
    uint32_t *counters; /* [phase]: its tasks that are done; zero at the launch */
    const struct pass_row *rows;
    const struct pass_sequence *sequences;
    const uint32_t *tables;
    struct stage_times *times; /* [phase][stage][block], or NULL */
    uint32_t n_phases, n_rows, n_sequences;
    uint32_t most_rows, most_positions; /* of any one sequence */
    uint32_t top_k;
    uint32_t shared_bytes;
    bool gathers;
};

/* Of one head's keys or values in one block. */
COMMON size_t cache_start(const struct heads *heads, uint32_t block, uint32_t head)
{
    return ((size_t)block * heads->kv_heads + head) * heads->padded_size * CACHE_POSITIONS;
}

COMMON uint32_t key_index(const struct heads *heads, uint32_t position, uint32_t dimension)
{
    return position % CACHE_POSITIONS * heads->padded_size + dimension;
}

COMMON uint32_t value_index(uint32_t position, uint32_t dimension)
{
    return dimension * CACHE_POSITIONS + position % CACHE_POSITIONS;
}

/* However the rows are routed. */
COMMON uint32_t most_companies(const struct experts *experts, uint32_t rows)
{
    return MIN(rows * experts->used, rows * experts->used / COMPANY + experts->count);
}
