#include "ops/harness/top_k.h"

#include <float.h>
#include <stdlib.h>

#include "testing.h"

static const uint32_t blocks[] = {1, 0};

static int likelier_first(const void *first, const void *second)
{
    const struct top_logit *a = first, *b = second;
    return a->logit != b->logit ? (a->logit < b->logit) - (a->logit > b->logit)
                                : (a->token > b->token) - (a->token < b->token);
}

static void assert_is_top(struct sketch *sketch, struct top_logit *top, uint32_t top_k, const float *logits,
                          uint32_t width)
{
    struct top_logit *all = sketch_allocate(sketch, width, sizeof *all);
    uint32_t count = 0;
    for (uint32_t token = 0; token < width; token++)
        if (logits[token] > -INFINITY)
            all[count++] = (struct top_logit){token, logits[token]};
    qsort(all, count, sizeof *all, likelier_first);
    qsort(top, top_k, sizeof *top, likelier_first);
    for (uint32_t i = 0; i < top_k; i++) {
        assert_true(top[i].logit == (i < count ? all[i].logit : -INFINITY));
        if (i < count)
            assert_int_equal(top[i].token, all[i].token);
    }
}

void assert_top_k_agrees(struct trial *trial, const struct row *rows, uint32_t n_rows)
{
    const uint32_t counts[] = {trial->device->info.max_top_k, 1, 7, 40};
    ingot_error err;
    struct sketch *sketch = &trial->sketch;
    uint32_t width = sketch->plan.buffers[sketch->plan.logits].width;
    float *logits = sketch_allocate(sketch, n_rows, width * sizeof *logits);
    assert_ok(trial->backend->step(trial->device, &(struct step){rows, n_rows, .logits = logits}, &err));
    for (const uint32_t *top_k = counts; top_k < counts + COUNT_OF(counts); top_k++) {
        struct top_logit *top = sketch_allocate(sketch, n_rows, *top_k * sizeof *top);
        assert_ok(trial->backend->step(trial->device, &(struct step){rows, n_rows, .top_k = *top_k, .top = top}, &err));
        for (size_t row = 0, shown = 0; row < n_rows; shown += rows[row++].wants_logits)
            if (rows[row].wants_logits)
                assert_is_top(sketch, top + shown * *top_k, *top_k, logits + shown * width, width);
    }
}

enum kind {
    ORDINARY,
    NEGATIVE,
    ALL_EQUAL,
    FEW_VALUES,
    ZEROS,
    ODDITIES,
    FEW_THAT_COUNT,
    NONE_THAT_COUNT,
    RISING,
    KIND_COUNT
};

static float logit_of_kind(struct sketch *sketch, enum kind kind, uint32_t token)
{
    static const float oddities[] = {NAN, -NAN, -INFINITY, INFINITY, FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, -FLT_TRUE_MIN};
    float ordinary = random_normal(sketch);
    float uncounted = oddities[random_below(sketch, 3)];
    switch (kind) {
    case NEGATIVE: /* the zeros past the width would win */
        return -1 - fabsf(ordinary);
    case ALL_EQUAL:
        return -2;
    case FEW_VALUES:
        return roundf(ordinary);
    case ZEROS:
        return ordinary > 0 ? -1 : copysignf(0, random_normal(sketch));
    case ODDITIES:
        return random_below(sketch, 64) ? -fabsf(ordinary) : oddities[random_below(sketch, COUNT_OF(oddities))];
    case FEW_THAT_COUNT:
        return token % 500 == 3 ? ordinary : uncounted;
    case NONE_THAT_COUNT:
        return uncounted;
    case RISING:
        return (float)token;
    default:
        return ordinary;
    }
}

/* The logits are an embedding's rows, bit for bit. */
void try_top_k_on_odd_logits(struct trial *trial, uint32_t width)
{
    float *table = sketch_allocate(&trial->sketch, width, KIND_COUNT * sizeof *table);
    for (uint32_t i = 0; i < width * KIND_COUNT; i++)
        table[i] = logit_of_kind(&trial->sketch, i / width, i % width);
    sketch_input(&trial->sketch, KIND_COUNT, width, table);
    trial_load(trial, (struct capacity){.rows = KIND_COUNT, .sequences = 1, .context = 128, .blocks = 2});
    struct row *rows = trial_rows(trial, blocks, 0, KIND_COUNT);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        rows[kind].token = kind;
    assert_top_k_agrees(trial, rows, KIND_COUNT);
}
