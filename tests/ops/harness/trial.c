#include "ops/harness/trial.h"

#include <stdlib.h>

#include "ops/harness/oracle.h"
#include "testing.h"

struct trial *trial_create(const struct backend *backend, struct device_options options, double tolerance)
{
    struct trial *trial = malloc(sizeof *trial);
    if (!trial)
        abort();
    *trial = (struct trial){.backend = backend, .options = options, .tolerance = tolerance};
    sketch_init(&trial->sketch);
    return trial;
}

static void close_device(struct trial *trial)
{
    if (trial->device)
        trial->backend->close(trial->device);
    trial->device = NULL;
}

void trial_destroy(struct trial *trial)
{
    close_device(trial);
    sketch_destroy(&trial->sketch);
    free(trial);
}

void trial_load(struct trial *trial, struct capacity capacity)
{
    ingot_error err;
    close_device(trial);
    assert_ok(plan_check(&trial->sketch.plan, &err));
    assert_ok(trial->backend->open(&trial->options, &trial->device, &err));
    capacity.rows = MIN(capacity.rows, trial->device->info.max_rows);
    capacity.sequences = MIN(capacity.sequences, capacity.rows);
    for (uint32_t i = 0; i < trial->sketch.plan.n_ops && capacity.slots == 0; i++)
        if (op_state_values(&trial->sketch.plan.ops[i]) > 0)
            capacity.slots = capacity.rows + 2 * capacity.sequences;
    trial->slots = sketch_allocate(&trial->sketch, capacity.slots, sizeof *trial->slots);
    trial->capacity = capacity;
    assert_ok(trial->backend->load(trial->device, &trial->sketch.plan, &trial->capacity, &err));
    trial->oracle = oracle_create(&trial->sketch, &capacity);
}

void trial_write_block(struct trial *trial, uint32_t cache, uint32_t block, const float *keys, const float *values)
{
    ingot_error err;
    assert_ok(trial->backend->write_block(trial->device, cache, block, keys, values, &err));
    oracle_write_block(trial->oracle, cache, block, keys, values);
}

struct row *trial_rows(struct trial *trial, const uint32_t *blocks, uint32_t start, uint32_t count)
{
    const struct plan *plan = &trial->sketch.plan;
    uint32_t tokens = UINT32_MAX;
    for (uint32_t i = 0; i < plan->n_ops; i++)
        if (plan->ops[i].kind == OP_EMBED)
            tokens = MIN(tokens, plan->ops[i].weight->rows);
    struct row *rows = sketch_allocate(&trial->sketch, count, sizeof *rows);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (struct row){random_below(&trial->sketch, tokens), start + i, blocks, true, NO_SLOT, NO_SLOT};
    return rows;
}

struct row *thin_logits(struct trial *trial, struct row *rows, uint32_t count, uint32_t most)
{
    for (uint32_t i = 0; i < count; i++)
        rows[i].wants_logits = most >= count;
    for (uint32_t i = 0; i < most; i++) {
        uint32_t row = (i * count + random_below(&trial->sketch, count)) / most;
        rows[i + 1 == most ? count - 1 : i == 0 ? 0 : row].wants_logits = true;
    }
    return rows;
}

static bool multiplies_prefill(const struct trial *trial, const struct step *step)
{
    bool has_matmul = false, has_prefill = false;
    for (uint32_t i = 0; i < trial->sketch.plan.n_ops; i++)
        has_matmul |= trial->sketch.plan.ops[i].kind == OP_MATMUL;
    for (uint32_t exact = trial->device->info.exact_rows, row = exact; row < step->n_rows; row++)
        has_prefill |= step->rows[row].blocks == step->rows[row - exact].blocks;
    return has_matmul && has_prefill;
}

static double tolerance_of(const struct trial *trial)
{
    return fmax(fmax(trial->tolerance, trial->sketch.plan.n_caches ? trial->leeway.attention : 0),
                trial->is_coarse ? trial->leeway.prefill : 0);
}

static void check_row(struct trial *trial, const struct step *step, uint32_t row, const float *actual,
                      const double *expected, uint32_t width)
{
    double error_squares = 0, squares = 0;
    uint32_t worst = 0;
    for (uint32_t i = 0; i < width; i++) {
        double difference = actual[i] - expected[i];
        error_squares += difference * difference;
        squares += expected[i] * expected[i];
        if (isfinite(actual[worst]) && !(fabs(difference) <= fabs(actual[worst] - expected[worst])))
            worst = i;
    }
    double error = error_squares == 0 ? 0 : sqrt(error_squares / squares);
    if (!(error <= trial->worst))
        trial->worst = error;
    if (!(error <= tolerance_of(trial)))
        fail_msg("step %u, row %u of %u (token %u, position %u): relative RMS error %.3g is over %.3g; "
                 "column %u of %u is %g and should be %g",
                 trial->n_steps, row, step->n_rows, step->rows[row].token, step->rows[row].position, error,
                 tolerance_of(trial), worst, width, actual[worst], expected[worst]);
}

static uint32_t find_slot(struct trial *trial, const struct row *row)
{
    for (uint32_t slot = 0; slot < trial->capacity.slots; slot++)
        if (trial->slots[slot].blocks == row->blocks && trial->slots[slot].length == row->position) {
            trial->slots[slot].last_step = trial->n_steps + 1;
            return slot;
        }
    return NO_SLOT;
}

/* The one that has gone unused for longest. An older state at the same position is forgotten. */
static uint32_t take_slot(struct trial *trial, const struct row *row)
{
    struct slot_use *oldest = trial->slots;
    for (struct slot_use *use = trial->slots; use < trial->slots + trial->capacity.slots; use++) {
        if (use->blocks == row->blocks && use->length == row->position + 1)
            *use = (struct slot_use){0};
        if (use->last_step < oldest->last_step)
            oldest = use;
    }
    assert_true(oldest->last_step <= trial->n_steps);
    *oldest = (struct slot_use){row->blocks, row->position + 1, trial->n_steps + 1};
    return (uint32_t)(oldest - trial->slots);
}

static bool is_first_row(const struct step *step, uint32_t row)
{
    return row == 0 || step->rows[row].blocks != step->rows[row - 1].blocks;
}

static void give_slots(struct trial *trial, struct step *step)
{
    struct row *rows = sketch_allocate(&trial->sketch, step->n_rows, sizeof *rows);
    step->rows = memcpy(rows, step->rows, step->n_rows * sizeof *rows);
    for (uint32_t i = 0; i < step->n_rows; i++)
        rows[i].start_slot = is_first_row(step, i) ? find_slot(trial, &rows[i]) : NO_SLOT;
    for (uint32_t i = 0; i < step->n_rows; i++)
        if (rows[i].end_slot != NO_SLOT || i + 1 == step->n_rows || is_first_row(step, i + 1))
            rows[i].end_slot = take_slot(trial, &rows[i]);
}

const float *trial_run(struct trial *trial, const struct row *rows, uint32_t n_rows)
{
    const struct plan *plan = &trial->sketch.plan;
    uint32_t width = plan_logits_width(plan);
    /* NaN everywhere, and a row to spare: what a step should write and does not, or should not and does, shows. */
    size_t count = ((size_t)n_rows + 1) * width;
    float *logits = sketch_allocate(&trial->sketch, count, sizeof *logits), *next = logits;
    for (size_t i = 0; i < count; i++)
        logits[i] = NAN;

    for (uint32_t first = 0; first < n_rows; first += trial->capacity.rows, trial->n_steps++) {
        ingot_error err;
        struct step step = {rows + first, MIN(n_rows - first, trial->capacity.rows), .logits = next};
        if (trial->capacity.slots > 0)
            give_slots(trial, &step);
        trial->is_coarse = multiplies_prefill(trial, &step) || (trial->is_coarse && trial->capacity.slots > 0);
        assert_ok(trial->backend->step(trial->device, &step, &err));
        for (uint32_t row = 0; row < step.n_rows; row++) {
            const double *expected = oracle_run_row(trial->oracle, &step.rows[row], is_first_row(&step, row));
            if (step.rows[row].wants_logits) {
                check_row(trial, &step, row, next, expected, width);
                next += width;
            }
        }
    }
    for (; next < logits + count; next++)
        if (!isnan(*next))
            fail_msg("a step wrote past the logits that its rows wanted");
    return logits;
}

void assert_same_alone(struct trial *trial, const struct row *rows, uint32_t n_rows)
{
    size_t width = plan_logits_width(&trial->sketch.plan);
    uint32_t step_rows = trial->capacity.rows;
    if (trial->leeway.prefill > 0)
        trial->capacity.rows = MIN(step_rows, trial->device->info.exact_rows);
    const float *together = trial_run(trial, rows, n_rows);
    trial->capacity.rows = step_rows;
    for (uint32_t i = 0; i < n_rows; i++)
        assert_memory_equal(trial_run(trial, &rows[i], 1), together + i * width, width * sizeof(float));
}
