#include "cpu/program.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "cpu/attention.h"
#include "cpu/experts.h"
#include "cpu/matmul.h"
#include "cpu/recurrent.h"
#include "cpu/stages.h"
#include "cpu/weights.h"

/* ---- Loading ---- */

static ingot_status make_caches(struct program *program, const struct plan *plan, uint32_t blocks, ingot_error *err)
{
    if (!(program->caches = calloc(plan->n_caches + 1, sizeof *program->caches)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        if (plan->caches[i].head_size > MAX_HEAD_SIZE)
            return FAIL(err, INGOT_UNSUPPORTED, "attention heads have size %u, and the CPU runs at most %d",
                        plan->caches[i].head_size, MAX_HEAD_SIZE);
        TRY(kv_cache_create(&program->caches[i], plan->caches[i], blocks, err));
    }
    return INGOT_OK;
}

static ingot_status make_scratch(struct program *program, const struct plan *plan, uint32_t rows, ingot_error *err)
{
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++)
        if (op->kind == OP_ROPE)
            program->most_turned = MAX(program->most_turned, ROUND_UP(op->rope->turned, STRIP));
    program->bundles = calloc(rows, sizeof *program->bundles);
    program->runs = calloc(rows, sizeof *program->runs);
    if (!program->bundles || !program->runs)
        return FAIL_NO_MEMORY(err);
    return region_reserve(&program->turns, rows, 2 * program->most_turned * sizeof(float), "scratch", err);
}

ingot_status program_load(struct program *program, struct pool *pool, const struct plan *plan,
                          const struct capacity *capacity, ingot_error *err)
{
    TRY(activations_create(&program->activations, plan, capacity->rows, err));
    TRY(prepared_create(program, plan, capacity->rows, err));
    TRY(make_caches(program, plan, capacity->blocks, err));
    TRY(attention_create(&program->attention, plan, capacity, pool_threads(pool), err));
    TRY(recurrent_create(&program->states, plan, capacity->slots, err));
    TRY(picks_create(program, plan, capacity->rows, err));
    TRY(make_scratch(program, plan, capacity->rows, err));
    TRY(stages_create(program, plan, err));
    return weights_load(program, pool, err);
}

void program_destroy(struct program *program)
{
    for (uint32_t i = 0; program->caches && i < program->activations.plan->n_caches; i++)
        region_release(&program->caches[i].memory);
    region_release(&program->weights);
    region_release(&program->turns);
    free(program->caches);
    free(program->stages);
    free(program->chains);
    free(program->phases);
    free(program->bundles);
    free(program->runs);
    picks_destroy(&program->picks);
    states_destroy(&program->states);
    attention_destroy(&program->attention);
    prepared_destroy(program);
    activations_destroy(&program->activations);
}

/* ---- A step ---- */

/* A narrower stage has its strips spread over the chain's. Those of one width fall together. */
static void run_strips(const struct chain *chain, const struct stage *stage, uint32_t task)
{
    const uint64_t columns = width(stage), strips = DIV_UP(columns, STRIP), place = task / chain->bands;
    const uint32_t strip = place * strips / chain->strips, band = task % chain->bands, rows = stage->rows->count;
    const uint32_t first = rows * band / chain->bands, end = rows * (band + 1) / chain->bands;
    if ((place + 1) * strips / chain->strips == strip)
        return;
    if (stage->work->on_strip)
        stage->work->on_strip(stage, (struct bundle){first, end - first}, strip);
    for (uint32_t row = first; stage->work->on_columns && row < end; row++)
        stage->work->on_columns(stage, row, strip * STRIP, MIN(columns - strip * STRIP, STRIP));
}

static void run_stage(const struct chain *chain, const struct stage *stage, uint32_t task)
{
    const struct work *work = stage->work;
    if (chain->split == BY_STRIP)
        run_strips(chain, stage, task);
    else if (work->on_columns)
        work->on_columns(stage, task, 0, width(stage));
    else
        (work->on_row ? work->on_row : work->on_task)(stage, task);
}

static void run_chain(const void *context, uint32_t task)
{
    const struct chain *chain = context;
    for (const struct stage *stage = chain->first; stage < chain->end; stage++)
        run_stage(chain, stage, task);
}

/* When a thread first came to a stage, or zero, and how long it has spent there. */
struct interval {
    double start, seconds;
};

static void run_logged_chain(const void *context, uint32_t task)
{
    const struct chain *chain = context;
    const struct program *program = chain->first->program;
    struct interval *log = &program->log[(size_t)pool_thread() * program->n_stages];
    double now = clock_seconds();
    for (const struct stage *stage = chain->first; stage < chain->end; stage++) {
        struct interval *logged = &log[stage - program->stages];
        double start = now;
        run_stage(chain, stage, task);
        now = clock_seconds();
        logged->start = logged->start == 0 ? start : logged->start;
        logged->seconds += now - start;
    }
}

/* Strips that do not divide among the threads leave some idle. Bands even that out, but each unpacks the weights anew.
 */
static uint32_t best_bands(uint32_t strips, uint32_t rows, uint32_t threads)
{
    enum { LOWEST_BAND = 32, UNPACKING = 4 }; /* in rows */
    uint64_t least = UINT64_MAX;
    uint32_t best = 1;
    for (uint32_t bands = 1; bands <= rows / LOWEST_BAND; bands++) {
        uint64_t time = DIV_UP((uint64_t)strips * bands, threads) * (DIV_UP(rows, bands) + UNPACKING);
        best = time < least ? bands : best;
        least = MIN(least, time);
    }
    return best;
}

static uint32_t count_tasks(const struct chain *chain)
{
    const struct stage *first = chain->first;
    if (first->rows->count == 0 || chain->split == BY_ROW)
        return first->rows->count;
    return chain->split == BY_STRIP ? chain->strips * chain->bands : first->work->count_tasks(first);
}

static struct phase phase_of(const struct chain *chain)
{
    const struct stage *first = chain->first;
    struct phase phase = {first->program->log ? run_logged_chain : run_chain, chain, .n_tasks = count_tasks(chain)};
    if (chain->split == BY_STRIP && panels_strips(first->op->weight) == chain->strips) {
        phase.stream = first->weights;
        phase.task_bytes = panels_strip_bytes(first->op->weight) / chain->bands;
    }
    return phase;
}

static uint32_t bundle_rows(const struct step *step, uint32_t most_rows, struct bundle *bundles)
{
    const struct row *rows = step->rows;
    uint32_t count = 0;
    for (uint32_t first = 0, end = 1; first < step->n_rows; first = end++) {
        while (end < MIN(step->n_rows, first + most_rows) && rows[end].blocks == rows[first].blocks &&
               rows[end].position == rows[end - 1].position + 1)
            end++;
        bundles[count++] = (struct bundle){first, end - first};
    }
    return count;
}

void program_step(struct program *program, struct pool *pool, const struct step *step)
{
    activations_begin_step(&program->activations, step);
    attention_begin_step(&program->attention, step);
    program->n_bundles = bundle_rows(step, BUNDLE_ROWS, program->bundles);
    program->n_runs = bundle_rows(step, step->n_rows, program->runs);
    program->logits = step->logits;
    for (uint32_t i = 0; i < program->n_chains; i++) {
        struct chain *chain = &program->chains[i];
        chain->bands = best_bands(chain->strips, chain->first->rows->count, pool_threads(pool));
        program->phases[i] = phase_of(chain);
    }
    pool_run(pool, program->phases, program->n_chains);
}

/* A chain's stages take turns, so each one's time is put in one piece, after that of the one before. */
static void report_thread(const struct program *program, uint32_t thread, double origin, span_handler *handle,
                          void *context)
{
    double end = origin;
    for (uint32_t i = 0; i < program->n_stages; i++) {
        struct interval logged = program->log[(size_t)thread * program->n_stages + i];
        if (logged.start == 0)
            continue;
        double start = MAX(logged.start, end);
        end = start + logged.seconds;
        handle(context, &(struct op_span){program->stages[i].op, thread, .start = start - origin, .end = end - origin});
    }
}

ingot_status program_profile(struct program *program, struct pool *pool, const struct step *step, span_handler *handle,
                             void *context, ingot_error *err)
{
    if (!(program->log = calloc((size_t)pool_threads(pool) * program->n_stages, sizeof *program->log)))
        return FAIL_NO_MEMORY(err);
    double start = clock_seconds();
    program_step(program, pool, step);
    for (uint32_t thread = 0; thread < pool_threads(pool); thread++)
        report_thread(program, thread, start, handle, context);
    free(program->log);
    program->log = NULL;
    return INGOT_OK;
}
