/* Choosing each row's experts: see protocol/experts.h. It is all the mover's, in integers. */
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/emit.h"
#include "tensix/protocol/experts.h"

static const uint32_t *const logits = (const uint32_t *)L1_SCRATCH; /* of the row in hand */

_Static_assert(2 * MAX_EXPERTS * sizeof(uint32_t) <= L1_SCRATCH_BYTES, "a row of logits and of keys must fit");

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

/* ---- The greatest, in a time that does not depend on the logits ---- */

/* A key sorts as its logit does, but that the last bits give way to the expert, of which the lower wins a tie. Those
 * bits are far below what the router's product is exact to. */
enum { GROUP = 16, EXPERT_MASK = MAX_EXPERTS - 1 };

static uint32_t *const keys = (uint32_t *)L1_SCRATCH + MAX_EXPERTS;

static uint32_t expert_of(uint32_t key)
{
    return ~key & EXPERT_MASK;
}

/* Returns the greatest, which in the last group may be past the experts. */
static uint32_t make_keys(uint32_t first, uint32_t experts)
{
    uint32_t greatest = 0;
    UNROLLED_FOR (uint32_t i = 0; i < GROUP; i++) {
        uint32_t key = (rank_of_logit(logits[first + i]) | EXPERT_MASK) - first - i;
        greatest = MAX(greatest, keys[first + i] = key);
    }
    for (uint32_t expert = experts; expert < first + GROUP; expert++)
        keys[expert] = 0;
    return greatest;
}

static uint32_t greatest_of_group(const uint32_t *group)
{
    uint32_t greatest = 0;
    UNROLLED_FOR (uint32_t i = 0; i < GROUP; i++)
        greatest = MAX(greatest, group[i]);
    return greatest;
}

/* Greatest first. Their keys are left at zero. */
static void choose(const struct route *route, uint32_t *chosen)
{
    uint32_t leaders[2 * GROUP] = {0};
    _Static_assert(COUNT_OF(leaders) * GROUP == MAX_EXPERTS, "each group has its leader");
    uint32_t groups = DIV_UP(route->experts, GROUP);
    for (uint32_t group = 0; group < groups; group++)
        leaders[group] = make_keys(group * GROUP, route->experts);
    leaders[groups - 1] = greatest_of_group(keys + (groups - 1) * GROUP);
    for (uint32_t i = 0; i < route->used; i++) {
        uint32_t key = MAX(greatest_of_group(leaders), groups > GROUP ? greatest_of_group(leaders + GROUP) : 0);
        uint32_t expert = chosen[i] = expert_of(key);
        keys[expert] = 0;
        leaders[expert / GROUP] = greatest_of_group(keys + expert / GROUP * GROUP);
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
    uint32_t distance = (uint32_t)MIN(MAX(greatest - fixed_of_float(logit), 0), MOST_HALVINGS * ONE);
    uint32_t power = (uint32_t)((uint64_t)distance * (uint32_t)(LOG2_E * (1 << 30)) >> 30), fraction = 0;
    UNROLLED_FOR (uint32_t i = 0; i < COUNT_OF(terms); i++)
        fraction = terms[i] - (fraction * (power % ONE) >> POINT);
    return (struct weight){fraction, MIN(power / ONE, MOST_HALVINGS)};
}

static void share_out(const struct route *route, const uint32_t *chosen, volatile struct share_of_row *choices)
{
    enum { SUM_BITS = 6 }; /* finer than a fraction's, as far as MAX_EXPERTS of them fit */
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): a route uses an expert or more
    int32_t greatest = fixed_of_float(logits[chosen[0]]);
    struct weight weights[MAX_EXPERTS_USED];
    uint32_t sum = 0;
    for (uint32_t i = 0; i < route->used; i++) {
        weights[i] = weight_of(logits[chosen[i]], greatest);
        sum += weights[i].fraction << SUM_BITS >> weights[i].halvings;
    }
    for (uint32_t expert = 0; !route->renormalises && expert < route->experts; expert++) {
        struct weight weight = weight_of(logits[expert], greatest);
        sum += keys[expert] ? weight.fraction << SUM_BITS >> weight.halvings : 0;
    }
    int32_t zeros = __builtin_clz(sum);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the greatest weighs one
    uint32_t inverse = INT32_MAX / (sum << zeros >> POINT); /* of the sum, times 2^(47 - zeros) */
    for (uint32_t i = 0; i < route->used; i++) {
        choices[i].expert = chosen[i];
        choices[i].share =
            float_of_fixed(weights[i].fraction * inverse, SUM_BITS + zeros - 47 - (int32_t)weights[i].halvings);
    }
}

/* ---- The roster ---- */

enum { MARKS_PER_WORD = 32 / TILE_STRIPS };

static uint32_t marks[MAX_EXPERTS / MARKS_PER_WORD]; /* a mask of strips for each expert; zero between jobs */

static void publish(volatile struct roster *roster, const struct route *route)
{
    uint32_t count = 0;
    for (uint32_t first = 0; first < route->experts; first += MARKS_PER_WORD) {
        for (uint32_t *word = &marks[first / MARKS_PER_WORD]; *word; count++) {
            uint32_t shift = __builtin_ctz(*word) / TILE_STRIPS * TILE_STRIPS;
            uint32_t strips = *word >> shift & ((1 << TILE_STRIPS) - 1);
            roster->calls[count].expert = first + shift / TILE_STRIPS;
            roster->calls[count].strips = strips;
            *word ^= strips << shift;
        }
    }
    roster->count = count;
    roster->used = route->used;
    roster->released = mailbox->released;
    mailbox->routes_done++;
}

/* The fetcher needs no shares, so it hears before the last row's are worked out. */
void route_move(const struct descriptor *descriptor)
{
    struct route route = route_decode(descriptor);
    volatile struct roster *roster = (volatile struct roster *)here.mode->roster.address;
    uint32_t chosen[MAX_EXPERTS_USED];
    for (uint32_t row = 0; row < job.rows; row++) {
        gather_logits(&route, row);
        choose(&route, chosen);
        for (uint32_t i = 0; i < route.used; i++)
            marks[chosen[i] / MARKS_PER_WORD] |= 1U << (chosen[i] % MARKS_PER_WORD * TILE_STRIPS + row / STRIP_ROWS);
        if (row + 1 == job.rows)
            publish(roster, &route);
        share_out(&route, chosen, roster->choices[row]);
    }
}
