/* Hardware state outlives a descriptor, so every op must work after every other on the same core. */
#include "tensix/fixture.h"

enum { HEAD = 64, WIDTH = K_BLOCK, TOKENS = 16, START = 20, EXPERT_COUNT = 4 };

enum { PER_HEAD, LOGITS }; /* the first buffers of every plan */

enum pair_op {
    EMBED,
    NORM,
    MATMUL_F32,
    MATMUL_BF16,
    MATMUL_Q8_0,
    MATMUL_Q4_0,
    MATMUL_Q4_K,
    TURN_HALVES,
    TURN_ADJACENT,
    APPEND,
    ATTENTION,
    ADD,
    SWIGLU,
    BIAS,
    GATE,
    CONVOLUTION,
    DELTA_RULE,
    EXPERTS,
    OP_COUNT,
};

static int input(struct sketch *sketch)
{
    return random_input(sketch, TOKENS, WIDTH);
}

/* Returns the op's output, or `in` if it has none. Appends go to the op's own cache, and attention reads another. */
static int add_op(struct sketch *sketch, enum pair_op op, int in, int other, uint32_t own_cache)
{
    switch (op) {
    case EMBED:
        return input(sketch);
    case NORM:
        return add_norm(sketch, in);
    case MATMUL_F32:
        return project(sketch, WEIGHT_F32, in, WIDTH);
    case MATMUL_BF16:
        return project(sketch, WEIGHT_BF16, in, WIDTH);
    case MATMUL_Q8_0:
        return project(sketch, WEIGHT_Q8_0, in, WIDTH);
    case MATMUL_Q4_0:
        return project(sketch, WEIGHT_Q4_0, in, WIDTH);
    case MATMUL_Q4_K:
        return project(sketch, WEIGHT_Q4_K, in, WIDTH);
    case TURN_HALVES:
    case TURN_ADJACENT:
        return sketch_turn(sketch, NO_BUFFER, in,
                           sketch_rope(sketch, op == TURN_HALVES ? ROPE_HALVES : ROPE_ADJACENT, HEAD, 10000));
    case APPEND:
        sketch_append(sketch, in, other, own_cache);
        return in;
    case ATTENTION:
        return sketch_attention(sketch, NO_BUFFER, in, 0);
    case BIAS:
        return sketch_bias(sketch, NO_BUFFER, in, random_tensor(sketch, WEIGHT_F32, 1, WIDTH, 1));
    case CONVOLUTION:
        return sketch_convolution(sketch, NO_BUFFER, in, random_tensor(sketch, WEIGHT_F32, 4, WIDTH, 0.5F));
    case DELTA_RULE: /* it halves the width */
        return project(sketch, WEIGHT_BF16,
                       sketch_delta_rule(sketch, NO_BUFFER, in, PER_HEAD, PER_HEAD,
                                         (struct delta_rule){2, 4, HEAD / 2, HEAD / 2, false}),
                       WIDTH);
    case EXPERTS:
        return sketch_experts(sketch, in, LOGITS, (struct routing){EXPERT_COUNT, 2, true}, WEIGHT_Q8_0, 32);
    default:
        return sketch_pairwise(sketch, op == ADD ? OP_ADD : op == GATE ? OP_GATE : OP_SWIGLU, NO_BUFFER, in, other);
    }
}

static void run_pair(struct trial *trial, const enum pair_op pair[2])
{
    struct sketch *sketch = &trial->sketch;
    for (int cache = 0; cache < 3; cache++)
        sketch_cache(sketch, WIDTH / HEAD, HEAD);
    random_input(sketch, TOKENS, 4);
    sketch_input(sketch, TOKENS, EXPERT_COUNT, random_route_logits(sketch, TOKENS, EXPERT_COUNT, false));
    int other = input(sketch);
    int first = add_op(sketch, pair[0], input(sketch), other, 1);
    int result = add_op(sketch, pair[1], first, other, 2);
    /* Whatever the second op did not read must show in the result too. */
    if (pair[1] == EMBED)
        result = sketch_pairwise(sketch, OP_ADD, NO_BUFFER, result, first);
    for (uint32_t i = 0; i < 2; i++)
        if (pair[i] == APPEND)
            result = sketch_attention(sketch, NO_BUFFER, result, 1 + i);

    static const uint32_t blocks[] = {0};
    trial_load(trial, (struct capacity){.rows = 9, .sequences = 1, .context = BLOCK_POSITIONS, .blocks = 1});
    for (uint32_t cache = 0; cache < 3; cache++)
        trial_write_block(trial, cache, 0, random_normals(sketch, BLOCK_POSITIONS * WIDTH, 1),
                          random_normals(sketch, BLOCK_POSITIONS * WIDTH, 1));
    trial_run(trial, trial_rows(trial, blocks, START, 10), 10);
}

static void test_every_ordered_pair(void **state)
{
    for (enum pair_op first = 0; first < OP_COUNT; first++) {
        for (enum pair_op second = 0; second < OP_COUNT; second++) {
            run_pair(*state, (enum pair_op[]){first, second});
            assert_int_equal(tensix_of(*state)->placement.n_cores, 1);
            end_trial(state);
            trial_on_one_core(state);
        }
    }
}

static void test_a_whole_model(void **state)
{
    struct trial *trial = *state;
    static const uint32_t blocks[] = {1, 0};
    sketch_small_model(&trial->sketch, 2, 96, 200);
    trial_load(trial, (struct capacity){.rows = 32, .sequences = 1, .context = 128, .blocks = 2});
    trial_run(trial, trial_rows(trial, blocks, 0, 70), 70);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON_ONE_CORE(test_every_ordered_pair),
        ON_ONE_CORE(test_a_whole_model),
    };
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
