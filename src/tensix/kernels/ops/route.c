/* Choosing each row's experts: see protocol/experts.h. It is all the mover's, in integers. */
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/emit.h"
#include "tensix/protocol/experts.h"

static const uint32_t *const logits = (const uint32_t *)L1_SCRATCH; /* of the row in hand */

_Static_assert(MAX_EXPERTS * sizeof(uint32_t) <= L1_SCRATCH_BYTES, "a row of logits must fit");

static void gather_logits(const struct route *route, uint32_t row)
{
    struct tile_walk walk = tile_walk_at_row(here.crew, job.strips, route->logits, 0, row);
    await_turn();
    (void)noc_run_begin(HALF_ROW_BYTES, TAG_DIRECT);
    for (uint32_t first = 0; first < route->experts; first += TILE_SIDE) {
        struct remote from = tile_walk_next(&walk);
        noc_run_read(from, (uintptr_t)(logits + first));
        noc_run_read(moved_by(from, HALF_STRIP_BYTES), (uintptr_t)(logits + first + FACE_SIDE));
    }
    noc_run_end();
    WAIT_UNTIL(noc_reads_landed(TAG_DIRECT));
    fence();
}

/* Experts come in rising order, so one that only ties is turned away. */
static void find_greatest(const struct route *route, struct candidate *heap)
{
    for (uint32_t i = 0; i < route->used; i++)
        heap[i] = (struct candidate){0};
    for (uint32_t expert = 0, bar = 0; expert < route->experts; expert++) {
        uint32_t rank = rank_of_logit(logits[expert]);
        if (rank <= bar)
            continue;
        replace_least(heap, route->used, (struct candidate){rank, expert});
        bar = heap[0].rank;
    }
}

/* ---- Softmax in fixed point ---- */

enum { MANTISSA_BITS = 23, POINT = 16, ONE = 1 << POINT, MOST_HALVINGS = 31 };

/* Magnitudes count up to 2^14. */
static int32_t fixed_of_float(uint32_t bits)
{
    uint32_t exponent = bits >> MANTISSA_BITS & 0xFF, top = bits << 8 | FLOAT_SIGN;
    uint32_t shift = 127 + 31 - POINT - MIN(exponent, 127 + 13);
    int32_t magnitude = shift < 32 ? (int32_t)(top >> shift) : 0;
    return bits & FLOAT_SIGN ? -magnitude : magnitude;
}

/* Of value * 2^exponent, for a value above zero. */
static uint32_t float_of_fixed(uint32_t value, int32_t exponent)
{
    int32_t zeros = __builtin_clz(value);
    return bits_of_power_of_two(exponent + 31 - zeros) | value << zeros << 1 >> (32 - MANTISSA_BITS);
}

/* fraction / ONE / 2^halvings, with a fraction of a half or more. */
struct weight {
    uint32_t fraction, halvings;
};

/* e^(logit - greatest). The polynomial is 2^-x on [0, 1], within 8e-5. */
static struct weight weight_of(uint32_t logit, int32_t greatest)
{
    static const uint32_t terms[] = {455, 3500, 15699, 45421, ONE}; /* with signs that alternate */
    uint32_t distance = (uint32_t)MIN(greatest - fixed_of_float(logit), MOST_HALVINGS * ONE);
    uint32_t power = (uint32_t)((uint64_t)distance * (uint32_t)(LOG2_E * (1 << 30)) >> 30), fraction = 0;
    UNROLLED_FOR (uint32_t i = 0; i < COUNT_OF(terms); i++)
        fraction = terms[i] - (fraction * (power % ONE) >> POINT);
    return (struct weight){fraction, MIN(power / ONE, MOST_HALVINGS)};
}

static void share_out(const struct route *route, const struct candidate *heap, volatile struct share_of_row *choices)
{
    enum { SUM_BITS = 6 }; /* finer than a fraction's, as far as MAX_EXPERTS of them fit */
    uint32_t top = 0, sum = 0;
    for (uint32_t i = 0; i < route->used; i++)
        top = MAX(top, heap[i].rank);
    int32_t greatest = fixed_of_float(logit_of_rank(top));
    for (uint32_t i = 0; i < (route->renormalises ? route->used : route->experts); i++) {
        struct weight weight = weight_of(logits[route->renormalises ? heap[i].token : i], greatest);
        sum += weight.fraction << SUM_BITS >> weight.halvings;
    }
    int32_t zeros = __builtin_clz(sum);
    uint32_t inverse = INT32_MAX / (sum << zeros >> POINT); /* of the sum, times 2^(47 - zeros) */
    for (uint32_t i = 0; i < route->used; i++) {
        struct weight weight = weight_of(logits[heap[i].token], greatest);
        choices[i].expert = heap[i].token;
        choices[i].share = float_of_fixed(weight.fraction * inverse, SUM_BITS + zeros - 47 - (int32_t)weight.halvings);
    }
}

/* ---- The roster ---- */

enum { MARKS_PER_WORD = 32 / TILE_STRIPS };

static uint32_t marks[MAX_EXPERTS / MARKS_PER_WORD]; /* a mask of strips for each expert; zero between jobs */

static void list_marked(volatile struct roster *roster, uint32_t experts)
{
    uint32_t count = 0;
    for (uint32_t first = 0; first < experts; first += MARKS_PER_WORD) {
        for (uint32_t *word = &marks[first / MARKS_PER_WORD]; *word; count++) {
            uint32_t shift = __builtin_ctz(*word) / TILE_STRIPS * TILE_STRIPS;
            uint32_t strips = *word >> shift & ((1 << TILE_STRIPS) - 1);
            roster->calls[count].expert = first + shift / TILE_STRIPS;
            roster->calls[count].strips = strips;
            *word ^= strips << shift;
        }
    }
    roster->count = count;
}

void route_move(const struct descriptor *descriptor)
{
    struct route route = route_decode(descriptor);
    volatile struct roster *roster = (volatile struct roster *)here.mode->roster.address;
    struct candidate heap[MAX_EXPERTS_USED];
    for (uint32_t row = 0; row < job.rows; row++) {
        gather_logits(&route, row);
        find_greatest(&route, heap);
        share_out(&route, heap, roster->choices[row]);
        for (uint32_t i = 0; i < route.used; i++)
            marks[heap[i].token / MARKS_PER_WORD] |= 1U << (heap[i].token % MARKS_PER_WORD * TILE_STRIPS + row / STRIP_ROWS);
    }
    roster->used = route.used;
    roster->released = mailbox->released;
    list_marked(roster, route.experts);
    mailbox->routes_done++;
}
