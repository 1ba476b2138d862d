#include "cpu/recurrent.h"

#include <string.h>

#include "base/error.h"
#include "cpu/scalars.h"

enum { BAND = 8 * STRIP }; /* the columns of a convolution in one task */

static size_t head_values(const struct delta_rule *rule)
{
    return ROUND_UP((size_t)rule->value_size, STRIP) * rule->key_size;
}

static uint64_t padded_state_values(const struct op *op)
{
    if (op->kind == OP_DELTA_RULE)
        return op->delta_rule->value_heads * head_values(op->delta_rule);
    return op->kind == OP_CONVOLUTION ? (op->weight->rows - 1) * padded_columns(op->weight) : 0;
}

ingot_status recurrent_create(struct states *states, const struct plan *plan, uint32_t slots, ingot_error *err)
{
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++)
        if (op->kind == OP_CONVOLUTION && op->weight->rows > MAX_TAPS)
            return FAIL(err, INGOT_UNSUPPORTED, "a convolution has %u taps, and the CPU runs at most %d",
                        op->weight->rows, MAX_TAPS);
    return states_create(states, plan, slots, padded_state_values, err);
}

static float *state_in(const struct stage *stage, uint32_t slot)
{
    return states_at(&stage->program->states, stage->op, slot);
}

/* ---- Convolution. Its state is the last taps - 1 rows of input, oldest first. ---- */

static uint32_t bands(const struct stage *stage)
{
    return DIV_UP(width(stage), BAND);
}

static uint32_t by_run_and_band(const struct stage *stage)
{
    return stage->program->n_runs * bands(stage);
}

static void convolution(const struct stage *stage, uint32_t task)
{
    struct bundle run = stage->program->runs[task / bands(stage)];
    const struct row *rows = stage->rows->rows;
    uint32_t earlier = stage->op->weight->rows - 1, column = task % bands(stage) * BAND;
    uint32_t count = MIN(width(stage) - column, BAND);
    size_t stride = padded_columns(stage->op->weight);

    const float *window[MAX_TAPS], *weights[MAX_TAPS];
    for (uint32_t tap = 0; tap <= earlier; tap++)
        weights[tap] = (const float *)stage->weights + tap * stride + column;
    for (uint32_t tap = 0; tap < earlier; tap++)
        window[tap] = state_in(stage, rows[run.first].start_slot) + tap * stride + column;
    for (uint32_t row = run.first; row < run.first + run.count; row++) {
        window[earlier] = input(stage, 0, row) + column;
        stage->program->kernels->convolve(window, weights, earlier + 1, output(stage, row) + column, count);
        for (uint32_t tap = 0; tap < earlier; tap++) {
            window[tap] = window[tap + 1];
            if (rows[row].end_slot != NO_SLOT)
                memcpy(state_in(stage, rows[row].end_slot) + tap * stride + column, window[tap], count * sizeof(float));
        }
    }
}

/* ---- The delta rule ---- */

static uint32_t by_run_and_value_head(const struct stage *stage)
{
    return stage->program->n_runs * stage->op->delta_rule->value_heads;
}

/* A row that has no slot works in that of the next row that has, so the state is never copied. */
static void delta_rule(const struct stage *stage, uint32_t task)
{
    const struct delta_rule *rule = stage->op->delta_rule;
    struct bundle run = stage->program->runs[task / rule->value_heads];
    const struct row *rows = stage->rows->rows;
    uint32_t head = task % rule->value_heads;
    size_t keys = (size_t)rule->key_heads * rule->key_size, key = (size_t)delta_key_head(rule, head) * rule->key_size;
    size_t value = (size_t)head * rule->value_size, offset = head * head_values(rule);
    float rate = ((const float *)stage->weights)[head];

    const float *before = state_in(stage, rows[run.first].start_slot) + offset;
    for (uint32_t row = run.first, keeper = row; row < run.first + run.count; row++) {
        while (keeper < row || rows[keeper].end_slot == NO_SLOT)
            keeper++;
        const float *a = input(stage, 0, row);
        struct delta_step step = {
            .q = a + key,
            .k = a + keys + key,
            .v = a + 2 * keys + value,
            .key_size = rule->key_size,
            .value_size = rule->value_size,
            .decay = expf(rate * softplus(input(stage, 1, row)[head])),
            .strength = sigmoid(input(stage, 2, row)[head]),
            .epsilon = stage->op->epsilon,
            .before = before,
            .after = state_in(stage, rows[keeper].end_slot) + offset,
            .out = output(stage, row) + value,
        };
        stage->program->kernels->delta_rule(&step);
        before = step.after;
    }
}

const struct work convolution_work = {.on_task = convolution, by_run_and_band};
const struct work delta_rule_work = {.on_task = delta_rule, by_run_and_value_head};
