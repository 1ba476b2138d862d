/* The ops that carry state from one position to the next. */
#include "ops/cases.h"
#include "testing.h"

enum { TOKENS = 67, SEQUENCES = 3, TABLE_SIZE = 4, MOST_ROWS = 70 };

static const uint32_t tables[SEQUENCES][TABLE_SIZE];

static int random_input(struct sketch *sketch, uint32_t width, float deviation)
{
    return sketch_input(sketch, TOKENS, width, random_normals(sketch, TOKENS * width, deviation));
}

static void load(struct trial *trial, const struct op_case *c)
{
    struct sketch *sketch = &trial->sketch;
    struct delta_rule rule = c->rule;
    uint32_t width =
        rule.key_heads ? 2 * rule.key_heads * rule.key_size + rule.value_heads * rule.value_size : c->width;
    int a = random_input(sketch, width, c->deviation ? c->deviation : 1);
    if (c->taps)
        a = sketch_convolution(sketch, NO_BUFFER, a, random_tensor(sketch, c->type, c->taps, width, 0.5F));
    if (rule.key_heads) {
        int decays = random_input(sketch, rule.value_heads, c->weight_deviation ? c->weight_deviation : 1);
        sketch_delta_rule(sketch, NO_BUFFER, a, decays, random_input(sketch, rule.value_heads, 1), rule);
    }
    trial_load(trial, (struct capacity){MOST_ROWS, SEQUENCES, TABLE_SIZE * BLOCK_POSITIONS, .blocks = 1});
}

static void run_spans(struct trial *trial, const struct row_run *span, bool compares_alone)
{
    struct row rows[2 * MOST_ROWS];
    for (uint32_t n_rows = 0; span->count > 0; span++) {
        const struct row *fresh = trial_rows(trial, tables[span->sequence], span->start, span->count);
        for (uint32_t i = 0; i < span->count; i++) {
            rows[n_rows] = fresh[i];
            rows[n_rows++].end_slot = span->keeps ? ANY_SLOT : NO_SLOT;
        }
        if (span[1].same_step)
            continue;
        if (compares_alone)
            assert_same_alone(trial, rows, n_rows);
        else
            trial_run(trial, n_rows > 32 ? thin_logits(trial, rows, n_rows, 32) : rows, n_rows);
        n_rows = 0;
    }
}

void run_recurrent(struct trial *trial, const struct op_case *c)
{
    load(trial, c);
    run_spans(trial, c->spans, false);
}

void run_recurrent_alone(struct trial *trial, const struct op_case *c)
{
    load(trial, c);
    run_spans(trial, c->spans, true);
}
