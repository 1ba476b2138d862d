#include "cpu/program.h"

#include <stdlib.h>

#include "base/error.h"
#include "cpu/machine.h"
#include "cpu/tasks.h"

/* ---- Stages ---- */

static void add_stage(struct program *program, const struct work *work, const struct op *op, const struct row_set *rows)
{
    program->stages[program->n_stages++] = (struct stage){.work = work, .program = program, .op = op, .rows = rows};
}

/* Matmuls that follow each other on one input share its quantising; RoPE ops that turn alike share their angles. */
static void add_ops(struct program *program, const struct op *ops, uint32_t n_ops, const struct row_set *rows)
{
    const struct rope *turned = NULL;
    int quantised = NO_BUFFER;
    for (const struct op *op = ops; op < ops + n_ops; op++) {
        if (op->kind == OP_ROPE && op->rope != turned) {
            add_stage(program, &turns_work, op, rows);
            turned = op->rope;
        }
        if (has_quantised_input(op) && op->in[0] != quantised) {
            add_stage(program, &quantise_work, op, rows);
            quantised = op->in[0];
        }
        add_stage(program, &op_work[op->kind], op, rows);
        if (op->out == quantised)
            quantised = NO_BUFFER;
    }
}

static ingot_status make_stages(struct program *program, const struct plan *plan, ingot_error *err)
{
    size_t most_stages = 2 * (size_t)plan->n_ops + 2;
    if (!(program->stages = calloc(most_stages, sizeof *program->stages)))
        return FAIL_NO_MEMORY(err);
    const struct row_set *body = &program->activations.body, *head = &program->activations.head;
    add_ops(program, plan->ops, plan->first_head_op, body);
    add_stage(program, &enter_head_work, NULL, head);
    add_ops(program, plan->ops + plan->first_head_op, plan->n_ops - plan->first_head_op, head);
    add_stage(program, &return_work, NULL, head);
    return region_reserve(&program->phases, most_stages, sizeof(struct phase), "the plan", err);
}

static uint32_t count_tasks(const struct stage *stage)
{
    const struct program *program = stage->program;
    if (stage->rows->count == 0)
        return 0;
    switch (stage->work->split) {
    case BY_ROW:
        return stage->rows->count;
    case BY_STRIP:
        return panels_strips(stage->op->weight);
    case BY_BUNDLE_AND_KV_HEAD:
        return program->n_bundles * program->caches[stage->op->cache].shape.kv_heads;
    default:
        return 1;
    }
}

static void run_task(const void *context, uint32_t task)
{
    const struct stage *stage = context;
    stage->work->run(stage, task);
}

/* From a thread's first task in a stage to the end of its last; zero if it took none. */
struct interval {
    double start, end;
};

static void run_logged_task(const void *context, uint32_t task)
{
    const struct stage *stage = context;
    const struct program *program = stage->program;
    struct interval *logged = &program->log[(size_t)pool_thread() * program->n_stages + (stage - program->stages)];
    if (logged->start == 0)
        logged->start = machine_seconds();
    run_task(stage, task);
    logged->end = machine_seconds();
}

static void run_stages(const struct program *program, struct pool *pool, const struct stage *stages, uint32_t n_stages)
{
    struct phase *phases = program->phases.data;
    for (uint32_t i = 0; i < n_stages; i++) {
        phases[i].run = program->log ? run_logged_task : run_task;
        phases[i].context = &stages[i];
        phases[i].n_tasks = count_tasks(&stages[i]);
    }
    pool_run(pool, phases, n_stages);
}

/* ---- Loading ---- */

static size_t weight_bytes(const struct stage *stage)
{
    if (stage->work == &op_work[OP_MATMUL])
        return panels_strips(stage->op->weight) * panels_strip_bytes(stage->op->weight);
    if (stage->work == &op_work[OP_RMS_NORM])
        return ROUND_UP((size_t)stage->op->weight->columns, STRIP) * sizeof(float);
    return 0;
}

static ingot_status load_weights(struct program *program, struct pool *pool, ingot_error *err)
{
    struct stage *stages = program->stages, *end = stages + program->n_stages;
    size_t bytes = 0;
    for (const struct stage *stage = stages; stage < end; stage++)
        bytes += weight_bytes(stage);
    TRY(region_reserve(&program->weights, bytes, 1, "the weights", err));
    region_prefer_huge_pages(&program->weights);

    const struct row_set once = {.count = 1}; /* a stage with no rows is skipped */
    uint8_t *next = program->weights.data;
    for (struct stage *stage = stages; stage < end; next += weight_bytes(stage++)) {
        stage->weights = next;
        if (stage->work == &op_work[OP_MATMUL])
            run_stages(program, pool, &(struct stage){&pack_work, program, stage->op, &once, next}, 1);
        else if (stage->work == &op_work[OP_RMS_NORM])
            tensor_row_to_float(stage->op->weight, 0, (float *)next);
    }
    return INGOT_OK;
}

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

static ingot_status make_scratch(struct program *program, const struct plan *plan, uint32_t rows, uint32_t threads,
                                 ingot_error *err)
{
    size_t blocks = 0, pairs = 0, group = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (has_quantised_input(op))
            blocks = MAX(blocks, op->weight->columns / QUANT_BLOCK);
        if (op->kind == OP_ROPE)
            pairs = MAX(pairs, op->rope->head_size / 2);
        if (op->kind == OP_ATTENTION)
            group = MAX(group, group_size(plan, op));
    }
    program->queries_per_thread = BUNDLE_ROWS * group;
    if (!(program->bundles = calloc(rows, sizeof *program->bundles)))
        return FAIL_NO_MEMORY(err);
    TRY(region_reserve(&program->input_blocks, rows * blocks, sizeof(struct input_block), "scratch", err));
    TRY(region_reserve(&program->turns, rows * pairs, sizeof(struct turn), "scratch", err));
    return region_reserve(&program->queries, threads * program->queries_per_thread, sizeof(struct query), "scratch",
                          err);
}

ingot_status program_load(struct program *program, struct pool *pool, const struct plan *plan,
                          const struct capacity *capacity, ingot_error *err)
{
    TRY(activations_create(&program->activations, plan, capacity->rows, err));
    TRY(make_caches(program, plan, capacity->blocks, err));
    TRY(make_scratch(program, plan, capacity->rows, pool_threads(pool), err));
    TRY(make_stages(program, plan, err));
    return load_weights(program, pool, err);
}

void program_destroy(struct program *program)
{
    for (uint32_t i = 0; program->caches && i < program->activations.plan->n_caches; i++)
        region_release(&program->caches[i].memory);
    region_release(&program->weights);
    region_release(&program->phases);
    region_release(&program->input_blocks);
    region_release(&program->turns);
    region_release(&program->queries);
    free(program->caches);
    free(program->stages);
    free(program->bundles);
    activations_destroy(&program->activations);
}

/* ---- A step ---- */

static void bundle_rows(struct program *program, const struct row *rows, uint32_t n_rows)
{
    program->n_bundles = 0;
    for (uint32_t first = 0, end = 1; first < n_rows; first = end++) {
        while (end < MIN(n_rows, first + BUNDLE_ROWS) && rows[end].blocks == rows[first].blocks &&
               rows[end].position == rows[end - 1].position + 1)
            end++;
        program->bundles[program->n_bundles++] = (struct bundle){first, end - first};
    }
}

void program_step(struct program *program, struct pool *pool, const struct step *step)
{
    activations_begin_step(&program->activations, step);
    bundle_rows(program, step->rows, step->n_rows);
    program->logits = step->logits;
    run_stages(program, pool, program->stages, program->n_stages);
}

ingot_status program_profile(struct program *program, struct pool *pool, const struct step *step, span_handler *handle,
                             void *context, ingot_error *err)
{
    size_t n_intervals = (size_t)pool_threads(pool) * program->n_stages;
    if (!(program->log = calloc(n_intervals, sizeof *program->log)))
        return FAIL_NO_MEMORY(err);
    double start = machine_seconds();
    program_step(program, pool, step);
    for (size_t i = 0; i < n_intervals; i++) {
        struct interval logged = program->log[i];
        if (logged.start != 0)
            handle(context, &(struct span){.op = program->stages[i % program->n_stages].op,
                                           .worker = (uint32_t)(i / program->n_stages),
                                           .start = logged.start - start,
                                           .end = logged.end - start});
    }
    free(program->log);
    program->log = NULL;
    return INGOT_OK;
}
