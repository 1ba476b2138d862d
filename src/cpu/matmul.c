#include "cpu/matmul.h"

#include <stdlib.h>

#include "base/error.h"

struct inputs {
    enum input_form form;
    struct region *memory;
    size_t stride; /* in bytes */
};

static struct inputs inputs_of(const struct program *program, const struct op *op)
{
    enum input_form form = input_form_for(program->kernels, op->weight);
    struct host_buffer *buffer = &program->activations.buffers[op->in[0]];
    if (form == INPUT_FLOATS)
        return (struct inputs){form, &buffer->memory, buffer->stride * sizeof(float)};
    return (struct inputs){form, &program->prepared[op->in[0] * INPUT_FORM_COUNT + form],
                           spread_stride(input_bytes(form, op->weight->columns))};
}

ingot_status prepared_create(struct program *program, const struct plan *plan, uint32_t rows, ingot_error *err)
{
    if (!(program->prepared = calloc((size_t)plan->n_buffers * INPUT_FORM_COUNT, sizeof *program->prepared)))
        return FAIL_NO_MEMORY(err);
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (op->kind != OP_MATMUL)
            continue;
        struct inputs inputs = inputs_of(program, op);
        if (!inputs.memory->data)
            TRY(region_reserve(inputs.memory, rows, inputs.stride, "activations", err));
    }
    return INGOT_OK;
}

void prepared_destroy(struct program *program)
{
    for (size_t i = 0; program->prepared && i < (size_t)program->activations.plan->n_buffers * INPUT_FORM_COUNT; i++)
        region_release(&program->prepared[i]);
    free(program->prepared);
}

static void prepare(const struct stage *stage, uint32_t row, uint32_t first, uint32_t count)
{
    struct inputs inputs = inputs_of(stage->program, stage->op);
    uint8_t *to = (uint8_t *)inputs.memory->data + row * inputs.stride + input_bytes(inputs.form, first);
    stage->program->kernels->prepare[inputs.form](input(stage, 0, row) + first, to, count);
}

static void matmul(const struct stage *stage, struct bundle rows, uint32_t strip)
{
    const struct tensor *weight = stage->op->weight;
    struct inputs inputs = inputs_of(stage->program, stage->op);
    stage->program->kernels->multiply(&(struct product){
        .type = weight->type,
        .form = inputs.form,
        .depth = weight->columns,
        .n_rows = rows.count,
        .strip = stage->weights + strip * panels_strip_bytes(weight),
        .inputs = (const uint8_t *)inputs.memory->data + rows.first * inputs.stride,
        .input_stride = inputs.stride,
        .out = output(stage, rows.first) + strip * STRIP,
        .out_stride = stage->program->activations.buffers[stage->buffer].stride * sizeof(float),
    });
}

const struct work prepare_work = {.on_columns = prepare};
const struct work matmul_work = {.on_strip = matmul};
