/* Steps of 33 to 512 rows, which the grid takes as eight teams. */
#include "tensix/fixture.h"
#include "tensix/protocol/matmul.h"

enum { TOKENS = 67, MOST_ROWS = 512, BLOCKS = 32, CONTEXT = BLOCKS * BLOCK_POSITIONS };

static const uint32_t blocks[BLOCKS] = {7,  2,  11, 0,  13, 4,  14, 1,  9,  6,  12, 3,  8,  10, 5,  31,
                                        16, 30, 17, 29, 18, 28, 19, 27, 20, 26, 21, 25, 22, 24, 23, 15};

static int input(struct sketch *sketch, uint32_t width)
{
    return random_input(sketch, TOKENS, width);
}

static void load(struct trial *trial, uint32_t rows)
{
    trial_load(trial, (struct capacity){rows, 1, CONTEXT, .blocks = BLOCKS});
}

/* Some teams idle; each with one strip, and one row more; teams with fewer rows than room; all full. */
static const uint32_t row_counts[] = {33, 64, 65, 400, MOST_ROWS};

static void sweep_rows(struct trial *trial)
{
    load(trial, MOST_ROWS);
    for (uint32_t i = 0; i < COUNT_OF(row_counts); i++)
        run_wide(trial, blocks, 301 * i, row_counts[i]);
}

/* ---- Ops on rows ---- */

static void test_embed_and_norm(void **state)
{
    static const uint32_t widths[] = {5, 77, 1541};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        struct trial *trial = renew_trial(state);
        add_norm(&trial->sketch, input(&trial->sketch, widths[i]));
        sweep_rows(trial);
    }
}

static void test_rope(void **state)
{
    for (uint32_t head_size = 64; head_size <= 256; head_size *= 2) {
        struct trial *trial = renew_trial(state);
        struct sketch *sketch = &trial->sketch;
        int x = sketch_turn(sketch, NO_BUFFER, input(sketch, 768), sketch_rope(sketch, ROPE_HALVES, head_size, 1e5));
        sketch_turn(sketch, x, x, sketch_rope(sketch, ROPE_ADJACENT, head_size, 1e4));
        sweep_rows(trial);
    }
}

static void test_add_and_swiglu(void **state)
{
    struct sketch *sketch = &((struct trial *)*state)->sketch;
    int a = input(sketch, 803), b = input(sketch, 803);
    sketch_pairwise(sketch, OP_ADD, b, sketch_pairwise(sketch, OP_SWIGLU, NO_BUFFER, a, b), a);
    sweep_rows(*state);
}

/* ---- The blocked matmul ---- */

static void sketch_product(struct sketch *sketch, enum weight_type type, enum ending ending, uint32_t inputs,
                           uint32_t outputs)
{
    int addend = ending == ENDING_ADD ? input(sketch, outputs) : NO_BUFFER;
    float *values = random_normals(sketch, (size_t)TOKENS * inputs, 1);
    /* SwiGLU compounds two products' roundings, so its inputs are exact in the seven bits that a wide step keeps. */
    for (uint32_t i = 0; ending == ENDING_SWIGLU && i < TOKENS * inputs; i++)
        values[i] = roundf(values[i] * 32) / 32;
    int x = sketch_input(sketch, TOKENS, inputs, values);
    int product = project(sketch, type, x, outputs);
    if (ending == ENDING_ADD)
        sketch_pairwise(sketch, OP_ADD, NO_BUFFER, addend, product);
    if (ending == ENDING_SWIGLU)
        sketch_pairwise(sketch, OP_SWIGLU, NO_BUFFER, product, project(sketch, type, x, outputs));
}

/* Whether a core keeps its input in L1, once it is seen that the plan has this one matmul. */
static bool keeps_input(const struct trial *trial, enum ending ending)
{
    const struct schedule *schedule = &tensix_of(trial)->placement.schedules[WIDE];
    const struct task *task = schedule->tasks;
    while (task->op != DO_BLOCKED_MATMUL)
        assert_true(++task < schedule->tasks + schedule->n_tasks);
    assert_int_equal(task->variant, ending);
    const struct core_layout *layout = tensix_layout(tensix_of(trial));
    uint32_t tile_bytes = bytes_in_form(FORM_ROUNDED, layout->crews[WIDE].tile_bytes);
    return ring_holds(layout->modes[WIDE].rings[RING_BULK], task->in[0]->tiles * tile_bytes, ITEM_TILES * tile_bytes);
}

static void test_every_type_and_ending(void **state)
{
    for (enum weight_type type = 0; type < WEIGHT_TYPE_COUNT; type++) {
        for (enum ending ending = 0; ending < ENDING_COUNT; ending++) {
            struct trial *trial = renew_trial(state);
            uint32_t rows = row_counts[(type + 2 * ending) % COUNT_OF(row_counts)];
            sketch_product(&trial->sketch, type, ending,
                           ROUND_UP(rows > 81 ? 77 : 267, weight_traits[type].block_values), 333);
            load(trial, rows);
            run_wide(trial, blocks, 0, rows);
            assert_true(keeps_input(trial, ending));
        }
    }
}

/* Some cores have nine tiles and some ten: three passes of unlike sizes, or one for each with two matrices. */
enum { SEVERAL_PASSES = 113 * TILE_SIDE + 5 };

static void test_several_passes(void **state)
{
    static const enum weight_type types[ENDING_COUNT] = {WEIGHT_BF16, WEIGHT_Q8_0, WEIGHT_Q4_0};
    for (enum ending ending = 0; ending < ENDING_COUNT; ending++) {
        struct trial *trial = renew_trial(state);
        sketch_product(&trial->sketch, types[ending], ending, 32, SEVERAL_PASSES);
        load(trial, 512);
        run_wide(trial, blocks, 0, ending == ENDING_ADD ? 512 : 81);
    }
}

/* More items in a pass than the expanded rings hold. */
static void test_deep_products(void **state)
{
    static const enum weight_type types[ENDING_COUNT] = {WEIGHT_F32, WEIGHT_Q8_0, WEIGHT_Q4_K};
    for (enum ending ending = 0; ending < ENDING_COUNT; ending++) {
        struct trial *trial = renew_trial(state);
        sketch_product(&trial->sketch, types[ending], ending, ROUND_UP(2900, weight_traits[types[ending]].block_values),
                       ending == ENDING_SWIGLU ? 200 : 77);
        load(trial, 33);
        run_wide(trial, blocks, 0, 33);
    }
}

static uint32_t most_wide_rows(const struct trial *trial)
{
    const struct core_layout *layout = tensix_layout(tensix_of(trial));
    return layout->modes[WIDE].n_phases > 0 ? most_rows(&layout->crews[WIDE]) : 0;
}

/* Block tables crowd the rest out of L1. Loads with the fewest sequences that leave no room for wide steps of so many
 * rows. */
static struct capacity crowd_out(struct trial *trial, uint32_t rows)
{
    struct capacity capacity = {MOST_ROWS, .sequences = 12, .context = 10000 * BLOCK_POSITIONS, .blocks = BLOCKS};
    do {
        assert_true(++capacity.sequences <= MAX_RUNS);
        trial_load(trial, capacity);
    } while (most_wide_rows(trial) >= rows);
    return capacity;
}

static void test_input_gathered_again(void **state)
{
    for (enum ending ending = 0; ending < ENDING_COUNT; ending++) {
        struct trial *trial = renew_trial(state);
        sketch_product(&trial->sketch, WEIGHT_Q8_0, ending, 1088, 61 * TILE_SIDE);
        struct capacity capacity = crowd_out(trial, MOST_ROWS);
        capacity.sequences--;
        trial_load(trial, capacity);
        assert_false(keeps_input(trial, ending));
        run_wide(trial, blocks, 0, ending == ENDING_ADD ? 449 : 33);
    }
}

static void test_less_room_for_wide_steps(void **state)
{
    struct trial *trial = *state;
    sketch_product(&trial->sketch, WEIGHT_Q8_0, ENDING_ADD, 64, SEVERAL_PASSES);
    crowd_out(trial, MOST_ROWS);
    assert_in_range(most_wide_rows(trial), 64, MOST_ROWS - 1);
    assert_int_equal(trial->device->info.max_rows, most_wide_rows(trial));
    run_wide(trial, blocks, 0, most_wide_rows(trial));
    crowd_out(trial, 1);
    trial_run(trial, thin_logits(trial, trial_rows(trial, blocks, 0, 81), 81, 4), 81);
    assert_int_equal(tensix_of(trial)->mode, NARROW);
}

/* ---- Attention ---- */

struct attention_case {
    uint32_t kv_heads, group, head_size;
    uint32_t start, rows;
};

static void run_attention(void **state, const struct attention_case *cases, size_t n_cases)
{
    for (const struct attention_case *c = cases; c < cases + n_cases; c++) {
        struct trial *trial = renew_trial(state);
        struct sketch *sketch = &trial->sketch;
        uint32_t cache = sketch_cache(sketch, c->kv_heads, c->head_size), width = c->kv_heads * c->head_size;
        int queries = input(sketch, width * c->group), keys = input(sketch, width);
        sketch_append(sketch, keys, input(sketch, width), cache);
        int mixed = sketch_attention(sketch, NO_BUFFER, queries, cache);
        /* A matmul has attention write its output in another form. */
        if (c->rows % 2)
            project(sketch, WEIGHT_BF16, mixed, 64);
        load(trial, c->rows);
        for (uint32_t block = 0; block * BLOCK_POSITIONS < c->start + c->rows; block++)
            trial_write_block(trial, cache, blocks[block], random_normals(sketch, (size_t)BLOCK_POSITIONS * width, 1),
                              random_normals(sketch, (size_t)BLOCK_POSITIONS * width, 1));
        run_wide(trial, blocks, c->start, c->rows);
        trial_run(trial, trial_rows(trial, blocks, c->start + c->rows - 1, 1), 1);
    }
}

static void test_attention_shapes(void **state)
{
    static const struct attention_case cases[] = {
        {3, 1, 64, 0, 33},  {2, 3, 64, 5, 80},  {1, 8, 64, 47, 81},  {2, 1, 128, 63, 80}, {1, 3, 128, 0, 81},
        {2, 8, 128, 1, 33}, {1, 1, 256, 9, 81}, {2, 3, 256, 60, 33}, {1, 8, 256, 0, 80},  {2, 5, 96, 11, 81},
        {1, 1, 64, 0, 449}, {1, 3, 64, 0, 512}, {1, 35, 64, 3, 33},
    };
    run_attention(state, cases, COUNT_OF(cases));
}

/* A core has several query tiles. The bulk ring holds the first case's four blocks for all of them, but not the
 * second's five, nor the third's 32. In the last, two tiles' outputs fill the ring of results. */
static void test_attention_at_depth(void **state)
{
    static const struct attention_case cases[] = {
        {8, 1, 256, 2, 254}, {1, 8, 256, 40, 249}, {1, 3, 64, 2000, 48}, {4, 6, 256, 0, 150}};
    run_attention(state, cases, COUNT_OF(cases));
}

/* ---- Whole steps ---- */

static void run_without_logits(struct trial *trial, uint32_t start, uint32_t count)
{
    trial_run(trial, thin_logits(trial, trial_rows(trial, blocks, start, count), count, 0), count);
}

/* Every kind of step after every kind: narrow or wide, and in capitals without logits. */
static void test_changes_of_mode(void **state)
{
    struct trial *trial = *state;
    sketch_small_model(&trial->sketch, 1, 96, 200);
    load(trial, 40);
    uint32_t position = 0;
    for (const char *kind = "nnNnwnWNNwNWwwWWn"; *kind; kind++) {
        uint32_t count = strchr("wW", *kind) ? 33 : 3;
        if (*kind == 'w')
            run_wide(trial, blocks, position, count);
        else if (*kind == 'n')
            trial_run(trial, trial_rows(trial, blocks, position, count), count);
        else
            run_without_logits(trial, position, count);
        position += count;
    }
}

/* A piece ends with its sequence, or where a 33rd row wants logits. */
static void test_a_step_in_pieces(void **state)
{
    static const struct {
        uint32_t count, logits;
    } runs[] = {{3, 3}, {100, 40}, {33, 0}, {20, 1}, {32, 2}, {40, 1}, {1, 1}};
    struct trial *trial = *state;
    struct row rows[MOST_ROWS];
    uint32_t n_rows = 0;
    sketch_small_model(&trial->sketch, 1, 96, 200);
    trial_load(trial, (struct capacity){MOST_ROWS, COUNT_OF(runs), CONTEXT, .blocks = BLOCKS});
    for (size_t i = 0; i < COUNT_OF(runs); n_rows += runs[i++].count) {
        struct row *run = trial_rows(trial, blocks + 2 * i, 0, runs[i].count);
        memcpy(rows + n_rows, thin_logits(trial, run, runs[i].count, runs[i].logits), runs[i].count * sizeof *run);
    }
    trial_run(trial, rows, n_rows);
    assert_int_equal(trial->n_steps, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON_GRID(test_embed_and_norm),       ON_GRID(test_rope),
        ON_GRID(test_add_and_swiglu),       ON_GRID(test_every_type_and_ending),
        ON_GRID(test_several_passes),       ON_GRID(test_deep_products),
        ON_GRID(test_input_gathered_again), ON_GRID(test_less_room_for_wide_steps),
        ON_GRID(test_attention_shapes),     ON_GRID(test_attention_at_depth),
        ON_GRID(test_changes_of_mode),      ON_GRID(test_a_step_in_pieces),
    };
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
