#include "cpu/program.h"

#include <stdlib.h>

#include "base/error.h"
#include "cpu/experts.h"
#include "cpu/machine.h"
#include "cpu/recurrent.h"
#include "cpu/tasks.h"

/* ---- Stages ---- */

static void add_stage(struct program *program, const struct work *work, const struct op *op, const struct row_set *rows)
{
    program->stages[program->n_stages++] = (struct stage){.work = work, .program = program, .op = op, .rows = rows};
}

/* What the stages so far have left in scratch. Ops that follow each other on one input share its preparing. */
struct prepared {
    const struct rope *turned;
    int quantised, grouped;    /* buffers */
    const struct op *gathered; /* the picks' inputs are this op's */
};

static void prepare_experts(struct program *program, const struct op *op, const struct row_set *rows,
                            struct prepared *ready)
{
    const struct op *last = ready->gathered;
    bool has_new_route = op->in[1] != ready->grouped;
    if (has_new_route)
        add_stage(program, &group_work, op, rows);
    if (has_new_route || !last || last->kind != op->kind || last->in[0] != op->in[0] ||
        has_quantised_weight(last) != has_quantised_weight(op))
        add_stage(program, &gather_work, op, rows);
    ready->grouped = op->in[1];
    ready->gathered = op;
}

static void prepare(struct program *program, const struct op *op, const struct row_set *rows, struct prepared *ready)
{
    if (op->kind == OP_ROPE && op->rope != ready->turned) {
        add_stage(program, &turns_work, op, rows);
        ready->turned = op->rope;
    }
    if (has_quantised_input(op) && op->in[0] != ready->quantised) {
        add_stage(program, &quantise_work, op, rows);
        ready->quantised = op->in[0];
    }
    if (has_experts(op))
        prepare_experts(program, op, rows, ready);
}

static void add_ops(struct program *program, const struct op *ops, uint32_t n_ops, const struct row_set *rows)
{
    struct prepared ready = {.quantised = NO_BUFFER, .grouped = NO_BUFFER};
    for (const struct op *op = ops; op < ops + n_ops; op++) {
        prepare(program, op, rows, &ready);
        add_stage(program, op_work[op->kind], op, rows);
        if (op->kind == OP_FROM_EXPERTS)
            add_stage(program, &mix_work, op, rows);
        if (op->out == ready.quantised)
            ready.quantised = NO_BUFFER;
        if (op->out == ready.grouped)
            ready.grouped = NO_BUFFER;
        if (ready.gathered && op->out == ready.gathered->in[0])
            ready.gathered = NULL;
    }
}

static ingot_status make_stages(struct program *program, const struct plan *plan, ingot_error *err)
{
    size_t most_stages = 4 * (size_t)plan->n_ops + 2;
    if (!(program->stages = calloc(most_stages, sizeof *program->stages)))
        return FAIL_NO_MEMORY(err);
    const struct row_set *body = &program->activations.body, *head = &program->activations.head;
    add_ops(program, plan->ops, plan->first_head_op, body);
    add_stage(program, &enter_head_work, NULL, head);
    add_ops(program, plan->ops + plan->first_head_op, plan->n_ops - plan->first_head_op, head);
    add_stage(program, &return_work, NULL, head);
    return region_reserve(&program->phases, most_stages, sizeof(struct phase), "the plan", err);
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
        phases[i].n_tasks = stages[i].rows->count > 0 ? stages[i].work->count_tasks(&stages[i]) : 0;
    }
    pool_run(pool, phases, n_stages);
}

/* ---- Loading ---- */

/* Of the stage that does an op's own work. The embeddings are read where they lie. */
static size_t weight_bytes(const struct stage *stage)
{
    const struct op *op = stage->op;
    if (!op || stage->work != op_work[op->kind] || !op->weight || op->kind == OP_EMBED)
        return 0;
    if (op->kind == OP_MATMUL)
        return panels_strips(op->weight) * panels_strip_bytes(op->weight);
    if (has_experts(op))
        return (size_t)op->routing->experts * expert_strips(op) * panels_strip_bytes(op->weight);
    return op->weight->rows * padded_columns(op->weight) * sizeof(float);
}

static void load_stage(const struct program *program, struct pool *pool, const struct stage *stage)
{
    const struct op *op = stage->op;
    const struct row_set once = {.count = 1}; /* a stage with no rows is skipped */
    if (op->kind == OP_MATMUL || has_experts(op)) {
        const struct work *pack = has_experts(op) ? &pack_experts_work : &pack_work;
        run_stages(program, pool, &(struct stage){pack, program, op, &once, stage->weights}, 1);
        return;
    }
    for (uint32_t row = 0; row < op->weight->rows; row++)
        tensor_row_to_float(op->weight, row, (float *)stage->weights + row * padded_columns(op->weight));
}

static ingot_status load_weights(struct program *program, struct pool *pool, ingot_error *err)
{
    struct stage *stages = program->stages, *end = stages + program->n_stages;
    size_t bytes = 0;
    for (const struct stage *stage = stages; stage < end; stage++)
        bytes += weight_bytes(stage);
    TRY(region_reserve(&program->weights, bytes, 1, "the weights", err));
    region_prefer_huge_pages(&program->weights);

    uint8_t *next = program->weights.data;
    for (struct stage *stage = stages; stage < end; next += weight_bytes(stage++)) {
        stage->weights = next;
        if (weight_bytes(stage) > 0)
            load_stage(program, pool, stage);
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
            pairs = MAX(pairs, op->rope->turned / 2);
        if (op->kind == OP_ATTENTION)
            group = MAX(group, group_size(plan, op));
    }
    program->queries_per_thread = BUNDLE_ROWS * group;
    program->bundles = calloc(rows, sizeof *program->bundles);
    program->runs = calloc(rows, sizeof *program->runs);
    if (!program->bundles || !program->runs)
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
    TRY(recurrent_create(&program->states, plan, capacity->slots, err));
    TRY(picks_create(&program->picks, plan, capacity->rows, err));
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
    free(program->runs);
    picks_destroy(&program->picks);
    states_destroy(&program->states);
    activations_destroy(&program->activations);
}

/* ---- A step ---- */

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
    program->n_bundles = bundle_rows(step, BUNDLE_ROWS, program->bundles);
    program->n_runs = bundle_rows(step, step->n_rows, program->runs);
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
            handle(context, &(struct op_span){.op = program->stages[i % program->n_stages].op,
                                              .worker = (uint32_t)(i / program->n_stages),
                                              .start = logged.start - start,
                                              .end = logged.end - start});
    }
    free(program->log);
    program->log = NULL;
    return INGOT_OK;
}
