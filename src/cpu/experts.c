#include "cpu/experts.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "cpu/matmul.h"
#include "cpu/rows.h"

static size_t pick_bytes(const struct program *program, const struct op *op)
{
    return spread_stride(input_bytes(input_form_for(program->kernels, op->weight), op->weight->columns));
}

static size_t output_bytes(const struct op *op)
{
    return (size_t)expert_strips(op) * STRIP * sizeof(float);
}

ingot_status picks_create(struct program *program, const struct plan *plan, uint32_t rows, ingot_error *err)
{
    struct picks *picks = &program->picks;
    size_t experts = 1, count = 1, inputs = 0, outputs = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (!op_uses_experts(op))
            continue;
        experts = MAX(experts, op->routing->experts);
        count = MAX(count, (size_t)rows * op->routing->used);
        inputs = MAX(inputs, pick_bytes(program, op));
        outputs = MAX(outputs, output_bytes(op));
    }
    picks->places = calloc(count, sizeof *picks->places);
    picks->origins = calloc(count, sizeof *picks->origins);
    picks->counts = calloc(experts, sizeof *picks->counts);
    picks->groups = calloc(experts, sizeof *picks->groups);
    if (!picks->places || !picks->origins || !picks->counts || !picks->groups)
        return FAIL_NO_MEMORY(err);
    TRY(region_reserve(&picks->inputs, count, inputs, "scratch", err));
    return region_reserve(&picks->outputs, count, outputs, "scratch", err);
}

void picks_destroy(struct picks *picks)
{
    free(picks->places);
    free(picks->origins);
    free(picks->counts);
    free(picks->groups);
    region_release(&picks->inputs);
    region_release(&picks->outputs);
}

static void *pick_input(const struct stage *stage, uint32_t place)
{
    return (uint8_t *)stage->program->picks.inputs.data + place * pick_bytes(stage->program, stage->op);
}

static float *pick_output(const struct stage *stage, uint32_t place)
{
    return (float *)((uint8_t *)stage->program->picks.outputs.data + place * output_bytes(stage->op));
}

static uint32_t picked_expert(const struct stage *stage, uint32_t pick)
{
    uint32_t used = stage->op->routing->used;
    return (uint32_t)input(stage, 1, pick / used)[pick % used];
}

/* A counting sort. */
static void group(const struct stage *stage, uint32_t task)
{
    (void)task;
    const struct picks *picks = &stage->program->picks;
    uint32_t experts = stage->op->routing->experts, n_picks = stage->rows->count * stage->op->routing->used;
    memset(picks->counts, 0, experts * sizeof *picks->counts);
    memset(picks->groups, 0, experts * sizeof *picks->groups);
    for (uint32_t pick = 0; pick < n_picks; pick++)
        picks->counts[picked_expert(stage, pick)]++;
    for (uint32_t expert = 0, first = 0, n_groups = 0; expert < experts; expert++) {
        uint32_t count = picks->counts[expert];
        if (count > 0)
            picks->groups[n_groups++] = (struct expert_group){expert, first, count};
        picks->counts[expert] = first;
        first += count;
    }
    for (uint32_t pick = 0; pick < n_picks; pick++) {
        picks->places[pick] = picks->counts[picked_expert(stage, pick)]++;
        picks->origins[picks->places[pick]] = pick;
    }
}

static void gather(const struct stage *stage, uint32_t row)
{
    const struct op *op = stage->op;
    const uint32_t *places = stage->program->picks.places + (size_t)row * op->routing->used;
    const enum input_form form = input_form_for(stage->program->kernels, op->weight);
    const float *a = input(stage, 0, row);
    for (uint32_t i = 0; i < op->routing->used; i++, a += op->weight->columns) {
        if (op->kind == OP_TO_EXPERTS && i > 0)
            memcpy(pick_input(stage, places[i]), pick_input(stage, places[0]), pick_bytes(stage->program, op));
        else if (form != INPUT_FLOATS)
            stage->program->kernels->prepare[form](a, pick_input(stage, places[i]), op->weight->columns);
        else
            memcpy(pick_input(stage, places[i]), a, op->weight->columns * sizeof *a);
    }
}

/* Tasks are counted before the routes are known, so some may find an empty group. */
static uint32_t by_group_and_strip(const struct stage *stage)
{
    const struct routing *routing = stage->op->routing;
    return MIN(routing->experts, stage->rows->count * routing->used) * expert_strips(stage->op);
}

static void multiply(const struct stage *stage, uint32_t task)
{
    const struct op *op = stage->op;
    const struct picks *picks = &stage->program->picks;
    struct expert_group group = picks->groups[task / expert_strips(op)];
    if (group.count == 0)
        return;
    uint32_t strip = task % expert_strips(op), column = strip * STRIP, used = op->routing->used;
    stage->program->kernels->multiply(&(struct product){
        .type = op->weight->type,
        .form = input_form_for(stage->program->kernels, op->weight),
        .depth = op->weight->columns,
        .strip = stage->weights + (group.expert * expert_strips(op) + strip) * panels_strip_bytes(op->weight),
        .n_rows = group.count,
        .inputs = pick_input(stage, group.first),
        .input_stride = pick_bytes(stage->program, op),
        .out = pick_output(stage, group.first) + column,
        .out_stride = output_bytes(op),
    });
    if (op->kind == OP_FROM_EXPERTS)
        return;
    for (uint32_t place = group.first; place < group.first + group.count; place++) {
        uint32_t pick = picks->origins[place];
        memcpy(output(stage, pick / used) + (size_t)(pick % used) * expert_outputs(op) + column,
               pick_output(stage, place) + column, MIN(expert_outputs(op) - column, STRIP) * sizeof(float));
    }
}

/* In the order of the route, which no other row affects. */
static void mix(const struct stage *stage, uint32_t row)
{
    const struct kernels *kernels = stage->program->kernels;
    uint32_t used = stage->op->routing->used;
    const uint32_t *places = stage->program->picks.places + (size_t)row * used;
    const float *shares = input(stage, 1, row) + used;
    kernels->scale(pick_output(stage, places[0]), shares[0], output(stage, row), width(stage));
    for (uint32_t i = 1; i < used; i++)
        kernels->add_scaled(pick_output(stage, places[i]), shares[i], output(stage, row), width(stage));
}

const struct work group_work = {.on_task = group, in_one_task};
const struct work gather_work = {.on_row = gather};
const struct work experts_work = {.on_task = multiply, by_group_and_strip};
const struct work mix_work = {.on_row = mix};
