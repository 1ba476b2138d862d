#include "cpu/rows.h"

#include <math.h>
#include <string.h>

#include "cpu/scalars.h"

_Static_assert(ROW_PADDING % STRIP == 0, "kernels write whole strips");

uint32_t in_one_task(const struct stage *stage)
{
    (void)stage;
    return 1;
}

/* ---- Whole rows ---- */

static void embed(const struct stage *stage, uint32_t row)
{
    tensor_row_to_float(stage->op->weight, stage->rows->rows[row].token, output(stage, row));
}

static void rms_norm(const struct stage *stage, uint32_t row)
{
    uint32_t size = stage->op->weight->columns;
    for (uint32_t run = 0; run < width(stage); run += size)
        stage->program->kernels->rms_norm(input(stage, 0, row) + run, (const float *)stage->weights, stage->op->epsilon,
                                          output(stage, row) + run, size);
}

static void gate_by_one(const struct stage *stage, uint32_t row)
{
    stage->program->kernels->scale(input(stage, 0, row), sigmoid(*input(stage, 1, row)), output(stage, row),
                                   width(stage));
}

static void route(const struct stage *stage, uint32_t row)
{
    find_route(stage->op->routing, input(stage, 0, row), output(stage, row));
}

static struct turns turns_of(const struct program *program, uint32_t row)
{
    float *cosines = (float *)program->turns.data + 2 * program->most_turned * row;
    return (struct turns){cosines, cosines + program->most_turned};
}

static void find_turns(const struct stage *stage, uint32_t row)
{
    const struct rope *rope = stage->op->rope;
    struct turns turns = turns_of(stage->program, row);
    for (uint32_t pair = 0; pair < rope->turned / 2; pair++) {
        double angle = (double)stage->rows->rows[row].position * rope->frequencies[pair];
        float cosine = (float)cos(angle) * rope->magnitude, sine = (float)sin(angle) * rope->magnitude;
        if (rope->pairing == ROPE_ADJACENT) {
            *turns.cosines++ = cosine;
            *turns.sines++ = -sine;
        }
        *turns.cosines++ = cosine;
        *turns.sines++ = sine;
    }
}

static void rope(const struct stage *stage, uint32_t row)
{
    stage->program->kernels->rope(stage->op->rope, turns_of(stage->program, row), input(stage, 0, row),
                                  output(stage, row), width(stage));
}

/* ---- Any columns ---- */

static void add(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count)
{
    stage->program->kernels->add(input(stage, 0, row) + first, input(stage, 1, row) + first, output(stage, row) + first,
                                 count);
}

static void swiglu(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count)
{
    stage->program->kernels->swiglu(input(stage, 0, row) + first, input(stage, 1, row) + first,
                                    output(stage, row) + first, count);
}

static void gate(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count)
{
    stage->program->kernels->gate(input(stage, 0, row) + first, input(stage, 1, row) + first,
                                  output(stage, row) + first, count);
}

static void bias(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count)
{
    stage->program->kernels->add(input(stage, 0, row) + first, (const float *)stage->weights + first,
                                 output(stage, row) + first, count);
}

/* ---- The step's own ---- */

static void enter_head(const struct stage *stage, uint32_t task)
{
    (void)task;
    activations_enter_head(&stage->program->activations);
}

static void return_logits(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count)
{
    memcpy(stage->program->logits + (size_t)row * width(stage) + first, output(stage, row) + first,
           count * sizeof(float));
}

const struct work embed_work = {.on_row = embed};
const struct work rms_norm_work = {.on_row = rms_norm};
const struct work gate_by_one_work = {.on_row = gate_by_one};
const struct work route_work = {.on_row = route};
const struct work turns_work = {.on_row = find_turns};
const struct work rope_work = {.on_row = rope};
const struct work add_work = {.on_columns = add};
const struct work swiglu_work = {.on_columns = swiglu};
const struct work gate_work = {.on_columns = gate};
const struct work bias_work = {.on_columns = bias};
const struct work return_work = {.on_columns = return_logits};
const struct work enter_head_work = {.on_task = enter_head, in_one_task};
