/* DO_EMIT: sends a core's own tiles of the logits to the host, as fp32 [rows][tiles * 32]. If the step asks for the top
 * k, it sends its own k greatest instead, as candidates [rows][members][MAX_TOP_K]. */
#pragma once

#include "tensix/protocol/step_record.h"

struct emit {
    struct value in;
    uint32_t width;
};

DESCRIPTOR_CODEC(emit)

struct candidate {
    uint32_t rank; /* 0 if there is none */
    uint32_t token;
};

enum { CANDIDATE_LIST_BYTES = MAX_TOP_K * sizeof(struct candidate) };

#define FLOAT_SIGN 0x80000000U
#define FLOAT_INFINITY 0x7F800000U

/* An fp32 as an integer that sorts the same way, with one zero. */
static inline uint32_t rank_of_logit(uint32_t bits)
{
    return bits & FLOAT_SIGN ? -bits : bits | FLOAT_SIGN;
}

static inline uint32_t logit_of_rank(uint32_t rank)
{
    return rank & FLOAT_SIGN ? rank & ~FLOAT_SIGN : -rank;
}

static inline bool is_less_likely(struct candidate a, struct candidate b)
{
    return a.rank < b.rank || (a.rank == b.rank && a.token > b.token);
}

/* In a heap that has the least likely first. */
static inline void replace_least(struct candidate *heap, uint32_t count, struct candidate candidate)
{
    uint32_t hole = 0;
    for (uint32_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && is_less_likely(heap[child + 1], heap[child]);
        if (!is_less_likely(heap[child], candidate))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = candidate;
}

static inline uint32_t result_row_bytes(uint32_t width, uint32_t members, bool as_candidates)
{
    return as_candidates ? members * CANDIDATE_LIST_BYTES : DIV_UP(width, TILE_SIDE) * TILE_ROW_BYTES;
}

static inline uint32_t results_room(const struct crew *crew, uint32_t width)
{
    return most_rows(crew) *
           MAX(result_row_bytes(width, crew->members, false), result_row_bytes(width, crew->members, true));
}

static inline enum refusal emit_check(const struct scope *scope, struct emit emit)
{
    CHECK(plain_check(scope, emit.in, DIV_UP(emit.width, TILE_SIDE)));
    REQUIRE(!is_wide(scope->crew), REFUSED_FLAG);
    REQUIRE(results_room(scope->crew, emit.width) <= scope->core->results.bytes, REFUSED_WINDOW);
    return ACCEPTED;
}
