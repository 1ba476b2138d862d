/* Each refusal, provoked on the device behind the host's back. The step must end, name the cause, and leave the
 * device fit for the next. */
#include <stdio.h>

#include "tensix/fixture.h"
#include "tensix/loader.h"
#include "tensix/protocol/ops.h"
#include "tensix/tensix.h"

enum { ROWS = 3, WIDE_ROWS = 81, BLOCKS = 16, WIDE_ENOUGH_FOR_EVERY_CORE = MAX_CORES * TILE_SIDE };

static const uint32_t blocks[] = {1, 0};

struct bench {
    struct trial *trial;
    struct tensix *tensix;
    enum mode mode;
    struct step step;
};

static struct bench load(struct trial *trial, enum mode mode)
{
    uint32_t count = mode == WIDE ? WIDE_ROWS : ROWS;
    trial_load(trial, (struct capacity){.rows = count, .sequences = 1, .context = 128, .blocks = BLOCKS});
    struct row *rows = thin_logits(trial, trial_rows(trial, blocks, 0, count), count, ROWS);
    float *logits = sketch_allocate(&trial->sketch, ROWS, SMALL_VOCABULARY * sizeof *logits);
    return (struct bench){trial, tensix_of(trial), mode, {rows, count, .logits = logits}};
}

static struct bench start(void **state, enum mode mode, uint32_t inner_width)
{
    struct sketch *sketch = &((struct trial *)*state)->sketch;
    sketch_small_model(sketch, 2, 64, inner_width);
    /* The model's own sums are all endings of matmuls. */
    sketch_pairwise(sketch, OP_ADD, NO_BUFFER, sketch->plan.logits, sketch->plan.logits);
    return load(*state, mode);
}

static bool is_of_hybrids(enum descriptor_op op)
{
    return op >= DO_CONVOLVE && op <= DO_FROM_EXPERTS;
}

static void assert_next_step_works(const struct bench *bench)
{
    trial_run(bench->trial, bench->step.rows, bench->step.n_rows);
    assert_int_equal(bench->tensix->mode, bench->mode);
}

/* ---- Bad descriptors ---- */

struct target {
    uint32_t core, index;
    struct descriptor descriptor;
};

/* The `nth` descriptor of an op on the last core that has so many. */
static struct target find(const struct bench *bench, enum descriptor_op op, uint32_t nth)
{
    for (uint32_t core = bench->tensix->cores_used; core-- > 0;) {
        const struct queue *queue = &bench->tensix->placement.cores[core].queues[bench->mode];
        for (uint32_t index = 0, seen = 0; index < queue->count; index++)
            if (queue->descriptors[index].op == op && seen++ == nth)
                return (struct target){core, index, queue->descriptors[index]};
    }
    fail_msg("no core has such a descriptor");
    return (struct target){0};
}

/* A fetcher goes on into the next step, and trusts what it has checked. So its ring is made to look full. */
static void stop_fetcher(struct card *card, uint32_t coordinate)
{
    ingot_error err;
    uint32_t address = L1_MAILBOX + offsetof(struct mailbox, rings[RING_WEIGHTS].popped);
    uint32_t popped;
    assert_ok(card_read(card, coordinate, address, &popped, sizeof popped, &err));
    popped -= L1_BYTES;
    assert_ok(card_write(card, coordinate, address, &popped, sizeof popped, &err));
    for (int round_trip = 0; round_trip < 4; round_trip++)
        assert_ok(card_read(card, coordinate, address, &popped, sizeof popped, &err));
}

static void overwrite(const struct bench *bench, struct target target, const struct descriptor *descriptor)
{
    ingot_error err;
    struct tensix *tensix = bench->tensix;
    stop_fetcher(&tensix->card, tensix->card.grid.cores[target.core]);
    assert_ok(card_write(&tensix->card, tensix->card.grid.cores[target.core],
                         tensix_layout(tensix)->modes[bench->mode].queue + target.index * sizeof *descriptor,
                         descriptor, sizeof *descriptor, &err));
    tensix->fetches_ahead = false; /* descriptors are checked at a restart */
}

static void provoke(const struct bench *bench, struct target target, struct descriptor bad, const char *words)
{
    ingot_error err;
    bad.phase = target.descriptor.phase;
    bad.flags |= target.descriptor.flags;
    overwrite(bench, target, &bad);
    assert_refused(tensix_step(bench->trial->device, &bench->step, &err), INGOT_DEVICE, words);

    char place[64];
    uint32_t coordinate = bench->tensix->card.grid.cores[target.core];
    (void)snprintf(place, sizeof place, "core (%u, %u) refused descriptor %u,", COORDINATE_X(coordinate),
                   COORDINATE_Y(coordinate), target.index);
    assert_non_null(strstr(err.message, place));

    overwrite(bench, target, &target.descriptor);
    assert_next_step_works(bench);
}

/* Changes one field of the first descriptor of an op. */
#define PROVOKE(bench, op, type, change, words)                   \
    do {                                                          \
        struct target target = find(bench, op, 0);                \
        struct type fields = type##_decode(&target.descriptor);   \
        change;                                                   \
        provoke(bench, target, type##_encode(op, fields), words); \
    } while (0)

static void provoke_by_flag(const struct bench *bench, enum descriptor_op op)
{
    struct target target = find(bench, op, 0);
    struct descriptor bad = target.descriptor;
    bad.flags = 0x80;
    provoke(bench, target, bad, "an unknown flag");
}

static void test_unknown_flags(void **state)
{
    struct bench bench = start(state, NARROW, 96);
    for (enum descriptor_op op = 0; op < DESCRIPTOR_OP_COUNT; op++) {
        if (op == DO_SQUARES || op == DO_BLOCKED_MATMUL || op == DO_EXPAND || is_of_hybrids(op))
            continue;
        provoke_by_flag(&bench, op);
    }
    provoke(&bench, find(&bench, DO_MATMUL, 0), (struct descriptor){.op = 200}, "an unknown flag");
    PROVOKE(&bench, DO_MATMUL, matmul, fields.format = WEIGHT_FORMAT_COUNT, "an unknown flag");
    PROVOKE(&bench, DO_MATMUL, matmul, fields.ending = ENDING_COUNT, "an unknown flag");
    PROVOKE(&bench, DO_MATMUL, matmul, fields.in.form = FORM_ROUNDED, "an unknown flag");
    PROVOKE(&bench, DO_ELEMENTWISE, elementwise, fields.formula = FORMULA_COUNT, "an unknown flag");
    PROVOKE(&bench, DO_ROPE, rotation, fields.pairing = PAIRING_COUNT, "an unknown flag");
    PROVOKE(&bench, DO_EMBED, embed, fields.key = EMBED_KEY_COUNT, "an unknown flag");
    PROVOKE(&bench, DO_APPEND, append, fields.part = CACHE_PART_COUNT, "an unknown flag");
}

static void test_windows_past_their_regions(void **state)
{
    struct bench bench = start(state, NARROW, 96);
    const struct core_layout *layout = tensix_layout(bench.tensix);
    uint32_t weights_end = layout->weights.address + layout->weights.bytes;
    const char *words = "a window past its region";
    PROVOKE(&bench, DO_MATMUL, matmul, fields.matrices[0].stripes.address = weights_end - NOC_ALIGNMENT, words);
    PROVOKE(&bench, DO_MATMUL, matmul, fields.kept = fields.out_tiles + 1, words);
    PROVOKE(&bench, DO_MATMUL, matmul, fields.in_tiles = UINT32_MAX, words);
    PROVOKE(&bench, DO_NORM, norm, fields.gamma.address = weights_end, words);
    PROVOKE(&bench, DO_NORM, norm, fields.out.address = L1_LAYOUT, words);
    PROVOKE(&bench, DO_EMBED, embed, fields.table_rows = UINT32_MAX, words);
    PROVOKE(&bench, DO_ROPE, rotation, fields.in.first_member = MAX_CORES, words);
    PROVOKE(&bench, DO_APPEND, append, fields.cache.blocks = 1000, words);
    PROVOKE(&bench, DO_ATTEND, attention, fields.kv_head = fields.cache.kv_heads, words);
    PROVOKE(&bench, DO_MERGE, attention, fields.partials.bytes = L1_BYTES, words);
    PROVOKE(&bench, DO_EMIT, emit, fields.width = 9 * WIDE_ENOUGH_FOR_EVERY_CORE, words);
    PROVOKE(&bench, DO_PICK, pick, fields.in.address = L1_BYTES, words);
}

static void test_bad_shapes_and_block_sizes(void **state)
{
    struct bench bench = start(state, NARROW, 96);
    PROVOKE(&bench, DO_MATMUL, matmul, fields.in_tiles = 0, "a length of zero");
    PROVOKE(&bench, DO_EMBED, embed, fields.table_rows = 0, "a length of zero");
    PROVOKE(&bench, DO_ATTEND, attention, fields.partials.bytes = STRIP_BYTES, "rows past a tile");
    const char *words = "a block size that the buffers were not laid out for";
    PROVOKE(&bench, DO_ATTEND, attention, fields.cache.head_tiles = MAX_HEAD_TILES + 1, words);
    PROVOKE(&bench, DO_MATMUL, matmul, fields.format = WEIGHTS_INT4_NESTED, words);
    PROVOKE(&bench, DO_ROPE, rotation, fields.head_tiles = 1, words);
    /* The cache has room for one such block, but the ring has not for two. */
    PROVOKE(&bench, DO_ATTEND, attention,
            (fields.cache = (struct cache_shape){fields.cache.address, 1, 1, MAX_HEAD_TILES}, fields.kv_head = 0),
            words);
}

static void test_mid_plan_with_the_whole_grid_waiting(void **state)
{
    struct bench bench = start(state, NARROW, WIDE_ENOUGH_FOR_EVERY_CORE);
    struct target target = find(&bench, DO_ATTEND, 1);
    for (uint32_t core = 0; core < tensix_layout(bench.tensix)->crews[NARROW].members; core++) {
        const struct queue *queue = &bench.tensix->placement.cores[core].queues[NARROW];
        assert_true(queue->descriptors[0].phase < target.descriptor.phase);
        assert_true(queue->descriptors[queue->count - 1].phase > target.descriptor.phase);
    }
    struct attention attention = attention_decode(&target.descriptor);
    attention.group = 0;
    provoke(&bench, target, attention_encode(DO_ATTEND, attention), "attention: a length of zero");

    /* With weights fetched ahead on both sides of it. */
    target = find(&bench, DO_MATMUL, 1);
    provoke(&bench, target, matmul_encode(DO_MATMUL, (struct matmul){0}), "matmul: a length of zero");
}

static void test_wide_descriptors(void **state)
{
    struct bench bench = start(state, WIDE, 96);
    for (enum descriptor_op op = 0; op < DESCRIPTOR_OP_COUNT; op++)
        if (op != DO_MERGE && !is_of_hybrids(op))
            provoke_by_flag(&bench, op);
    struct target blocked = find(&bench, DO_BLOCKED_MATMUL, 0);
    provoke(&bench, blocked, matmul_encode(DO_MATMUL, matmul_decode(&blocked.descriptor)), "an unknown flag");
    provoke(&bench, blocked, matmul_encode(DO_EXPAND, matmul_decode(&blocked.descriptor)), "an unknown flag");
    PROVOKE(&bench, DO_SQUARES, squares, fields.tiles = 0, "a length of zero");
}

/* An expander waits for its column's teams and they for it, pass after pass and in every later matmul. */
static void test_a_blocked_matmul_that_others_wait_for(void **state)
{
    struct bench bench = start(state, WIDE, 800);
    for (enum descriptor_op op = DO_BLOCKED_MATMUL; op <= DO_EXPAND; op++)
        for (uint32_t nth = 0; nth < 4; nth++)
            provoke(&bench, find(&bench, op, nth), matmul_encode(op, (struct matmul){0}), ": a length of zero");
}

static void test_states_and_experts(void **state)
{
    sketch_small_hybrid(&((struct trial *)*state)->sketch, true);
    struct bench bench = load(*state, NARROW);
    for (enum descriptor_op op = 0; op < DESCRIPTOR_OP_COUNT; op++)
        if (is_of_hybrids(op))
            provoke_by_flag(&bench, op);
    const char *words = "a window past its region";
    PROVOKE(&bench, DO_CONVOLVE, convolution, fields.states.slots = 1 << 20, words);
    PROVOKE(&bench, DO_DELTA_RULE, delta_step, fields.states.address = 0, words);
    PROVOKE(&bench, DO_TO_EXPERTS, matmul, fields.experts = MAX_EXPERTS, words);
    words = "a block size that the buffers were not laid out for";
    PROVOKE(&bench, DO_CONVOLVE, convolution, fields.taps = MAX_TAPS + 1, words);
    PROVOKE(&bench, DO_DELTA_RULE, delta_step, fields.key_tiles = MAX_KEY_TILES + 1, words);
    PROVOKE(&bench, DO_ROUTE, route, fields.used = fields.experts + 1, words);

    ingot_error err;
    struct row row = {0, 0, blocks, false, .start_slot = 1000, .end_slot = 0};
    assert_refused(tensix_step(bench.trial->device, &(struct step){&row, 1, .logits = NULL}, &err), INGOT_DEVICE,
                   "convolution: a window past its region");
    assert_next_step_works(&bench);
}

/* ---- Bad step records ---- */

static struct step_record *good_record(const struct bench *bench, uint32_t *bytes)
{
    *bytes = tensix_write_record(bench->tensix, &bench->step);
    return tensix_record(bench->tensix);
}

#define PROVOKE_BY_RECORD(bench, change, words)                                               \
    do {                                                                                      \
        ingot_error err;                                                                      \
        uint32_t bytes;                                                                       \
        struct step_record *record = good_record(bench, &bytes);                              \
        assert_int_equal(record->n_rows, (bench)->step.n_rows);                               \
        change;                                                                               \
        assert_refused(tensix_run_record((bench)->tensix, bytes, &err), INGOT_DEVICE, words); \
        assert_next_step_works(bench);                                                        \
    } while (0)

static void test_zero_length_transfer(void **state)
{
    struct bench bench = start(state, NARROW, 96);
    PROVOKE_BY_RECORD(&bench, bytes = 0, "the step record: a length of zero");
}

static void test_rows_past_a_tile(void **state)
{
    struct bench bench = start(state, NARROW, 96);
    PROVOKE_BY_RECORD(&bench, record->n_rows = TILE_SIDE + 1, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->picked[0] = ROWS, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->n_picked = MAX_PICKED + 1, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->runs[0].n_rows--, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->top_k = MAX_TOP_K + 1, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->mode = WIDE, "the step record: an unknown flag");
}

static void test_rows_that_point_outside(void **state)
{
    struct bench bench = start(state, NARROW, 96);
    PROVOKE_BY_RECORD(&bench, bytes = 1 << 20, "the step record: a window past its region");
    PROVOKE_BY_RECORD(&bench, record->runs[0].position = BLOCK_POSITIONS, "the step record: a window past its region");
    PROVOKE_BY_RECORD(&bench, record->words[1] = SMALL_VOCABULARY, "embed: a window past its region");
    PROVOKE_BY_RECORD(&bench, record->words[ROWS] = BLOCKS, "append: a window past its region");
}

static void test_wide_records(void **state)
{
    struct bench bench = start(state, WIDE, 96);
    PROVOKE_BY_RECORD(&bench, record->n_rows = 2 * WIDE_ROWS, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->n_runs = 2, "the step record: rows past a tile");
    PROVOKE_BY_RECORD(&bench, record->words[WIDE_ROWS - 1] = SMALL_VOCABULARY, "embed: a window past its region");
    PROVOKE_BY_RECORD(&bench, record->words[WIDE_ROWS + 1] = BLOCKS, "append: a window past its region");
}

/* ---- A core that stops answering ---- */

static void test_a_hang_ends_in_an_error(void **state)
{
    ingot_error err;
    struct bench bench = start(state, NARROW, 96);
    struct tensix *tensix = bench.tensix;
    struct target target = find(&bench, DO_NORM, 0);
    ingot_program without_packer = resident_program;
    without_packer.processor_mask &= ~(1U << PROCESSOR_PACK);
    assert_next_step_works(&bench);
    uint32_t coordinate = tensix->card.grid.cores[target.core];
    assert_ok(core_start(&tensix->card, &without_packer, coordinate, &err));

    char words[64];
    (void)snprintf(words, sizeof words, "hung: core (%u, %u)", COORDINATE_X(coordinate), COORDINATE_Y(coordinate));
    bool sees_deadlocks = tensix->card.link->ops->declare;
    if (!sees_deadlocks)
        tensix->card.link->patience = 1e-4;
    assert_refused(tensix_step(bench.trial->device, &bench.step, &err), INGOT_DEVICE,
                   sees_deadlocks ? "deadlock" : words);
    assert_refused(tensix_step(bench.trial->device, &bench.step, &err), INGOT_DEVICE, "hung in an earlier step");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON_GRID(test_unknown_flags),
        ON_GRID(test_windows_past_their_regions),
        ON_GRID(test_bad_shapes_and_block_sizes),
        ON_GRID(test_mid_plan_with_the_whole_grid_waiting),
        ON_GRID(test_zero_length_transfer),
        ON_GRID(test_rows_past_a_tile),
        ON_GRID(test_rows_that_point_outside),
        ON_GRID(test_wide_descriptors),
        ON_GRID(test_a_blocked_matmul_that_others_wait_for),
        ON_GRID(test_states_and_experts),
        ON_GRID(test_wide_records),
        ON_GRID(test_a_hang_ends_in_an_error),
    };
    return choose_simulator(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
