/* Plans that nobody would write: fusion, joining, forms and the reuse of L1 must hold for any order of ops. */
#include "tensix/fixture.h"

enum { PLANS = 6, OPS = 14, TOKENS = 29, HEAD = 64, MOST_ROWS = 90, BLOCKS = 4 };

/* Roundings are counted as they add up, in squares, so that no plan's result has more than the tolerance allows. */
enum { MOST_ROUNDINGS = 3 };

struct author {
    struct sketch *sketch;
    uint32_t roundings[SKETCH_LIMIT]; /* in each buffer */
    const struct rope *ropes[2];
};

static uint32_t width_of(const struct author *author, int buffer)
{
    return author->sketch->plan.buffers[buffer].width;
}

static uint32_t any_width(const struct author *author)
{
    static const uint32_t widths[] = {77, 2 * HEAD, 2 * HEAD, K_BLOCK, 7 * HEAD};
    return widths[random_below(author->sketch, COUNT_OF(widths))];
}

/* Recent ones are likelier. */
static int any_buffer(const struct author *author)
{
    uint32_t count = author->sketch->plan.n_buffers;
    return (int)(count - 1 - random_below(author->sketch, 1 + random_below(author->sketch, count)));
}

/* Or `otherwise`, if a few tries find none. */
static int buffer_of_width(const struct author *author, uint32_t width, int otherwise)
{
    for (int tries = 0; tries < 4; tries++) {
        int buffer = any_buffer(author);
        if (width_of(author, buffer) == width)
            return buffer;
    }
    return otherwise;
}

static int destination(const struct author *author, uint32_t width)
{
    return random_below(author->sketch, 3) ? NO_BUFFER : buffer_of_width(author, width, NO_BUFFER);
}

static void write_matmul(struct author *author, int a)
{
    struct sketch *sketch = author->sketch;
    uint32_t inputs = width_of(author, a), outputs = any_width(author);
    enum weight_type type = random_below(sketch, WRITABLE_TYPE_COUNT); /* these have every format of the card */
    type = inputs % weight_traits[type].block_values ? WEIGHT_BF16 : type;
    for (uint32_t count = 1 + random_below(sketch, 2); count > 0; count--) {
        const struct tensor *weight = random_tensor(sketch, type, outputs, inputs, 1 / sqrtf((float)inputs));
        int out = destination(author, outputs);
        out = sketch_matmul(sketch, out == a ? NO_BUFFER : out, a, weight);
        author->roundings[out] = author->roundings[a] + 1;
    }
}

static void write_attention(struct author *author, int a, int b)
{
    struct sketch *sketch = author->sketch;
    uint32_t cache = sketch_cache(sketch, width_of(author, a) / HEAD, HEAD);
    sketch_append(sketch, a, b, cache);
    int out = sketch_attention(sketch, NO_BUFFER, b, cache);
    author->roundings[out] = author->roundings[a] + author->roundings[b];
}

static void write_op(struct author *author)
{
    struct sketch *sketch = author->sketch;
    int a = any_buffer(author);
    uint32_t width = width_of(author, a);
    int b = buffer_of_width(author, width, a), out = destination(author, width);
    uint32_t in_a = author->roundings[a], in_b = author->roundings[b], kind = random_below(sketch, 8);
    if (kind < 3 && in_a < MOST_ROUNDINGS)
        write_matmul(author, a);
    else if (kind == 3 && 2 * in_a + in_b <= MOST_ROUNDINGS)
        author->roundings[sketch_pairwise(sketch, OP_SWIGLU, out, a, b)] = 2 * in_a + in_b;
    else if (kind == 4 && width % HEAD == 0)
        author->roundings[sketch_turn(sketch, out, a, author->ropes[random_below(sketch, 2)])] = in_a;
    else if (kind == 5 && width % HEAD == 0 && in_a + in_b < MOST_ROUNDINGS && !sketch->in_head)
        write_attention(author, a, b);
    else if (kind == 6)
        author->roundings[sketch_rms_norm(sketch, out, a, random_tensor(sketch, WEIGHT_F32, 1, width, 1), 1e-5F)] =
            in_a;
    else
        author->roundings[sketch_pairwise(sketch, OP_ADD, out, a, b)] = MAX(in_a, in_b);
}

static void write_plan(struct sketch *sketch)
{
    struct author author = {
        sketch, .ropes = {sketch_rope(sketch, ROPE_HALVES, HEAD, 1e4), sketch_rope(sketch, ROPE_ADJACENT, HEAD, 1e3)}};
    random_input(sketch, TOKENS, any_width(&author));
    random_input(sketch, TOKENS, any_width(&author));
    for (uint32_t op = 0, head = random_below(sketch, 2 * OPS); op < OPS; op++) {
        if (op == head)
            sketch_start_head(sketch);
        write_op(&author);
    }
}

static void test_random_plans(void **state)
{
    static const uint32_t blocks[BLOCKS] = {2, 0, 3, 1};
    for (uint32_t seed = 1; seed <= PLANS; seed++) {
        struct trial *trial = renew_trial(state);
        print_message("plan %u\n", seed);
        trial->sketch.seed = trial->options.hazard_seed = seed;
        write_plan(&trial->sketch);
        trial_load(trial, (struct capacity){MOST_ROWS, 1, BLOCKS * BLOCK_POSITIONS, .blocks = BLOCKS});
        for (uint32_t step = 0, position = 0, count; step < 4; step++, position += count) {
            count = 1 + random_below(&trial->sketch, step % 2 ? MOST_ROWS : TILE_SIDE);
            trial_run(
                trial,
                thin_logits(trial, trial_rows(trial, blocks, position, count), count, random_below(&trial->sketch, 12)),
                count);
        }
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {ON_GRID(test_random_plans)};
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
