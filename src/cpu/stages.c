#include "cpu/stages.h"

#include <stdlib.h>

#include "base/error.h"
#include "cpu/attention.h"
#include "cpu/experts.h"
#include "cpu/matmul.h"
#include "cpu/recurrent.h"
#include "cpu/rows.h"

static const struct work *work_of(const struct plan *plan, const struct op *op)
{
    static const struct work *const by_kind[OP_KIND_COUNT] = {
        [OP_EMBED] = &embed_work, [OP_RMS_NORM] = &rms_norm_work,       [OP_MATMUL] = &matmul_work,
        [OP_ROPE] = &rope_work,   [OP_CACHE_APPEND] = &append_work,     [OP_ATTENTION] = &attention_work,
        [OP_ADD] = &add_work,     [OP_SWIGLU] = &swiglu_work,           [OP_BIAS] = &bias_work,
        [OP_GATE] = &gate_work,   [OP_CONVOLUTION] = &convolution_work, [OP_DELTA_RULE] = &delta_rule_work,
        [OP_ROUTE] = &route_work, [OP_TO_EXPERTS] = &experts_work,      [OP_FROM_EXPERTS] = &experts_work,
    };
    return op->kind == OP_GATE && plan->buffers[op->in[1]].width == 1 ? &gate_by_one_work : by_kind[op->kind];
}

bool is_main_stage(const struct stage *stage)
{
    return stage->op && stage->work == work_of(stage->program->activations.plan, stage->op);
}

/* ---- Stages ---- */

/* What the stages so far have left in scratch. Ops that follow each other on one input share its preparing. */
struct writer {
    struct program *program;
    const struct row_set *rows;
    const struct rope *turned;
    int prepared[INPUT_FORM_COUNT], grouped; /* buffers */
    const struct op *gathered;               /* the picks' inputs are this op's */
};

static void add_stage(const struct writer *writer, const struct work *work, const struct op *op, int buffer)
{
    struct program *program = writer->program;
    program->stages[program->n_stages++] = (struct stage){work, program, op, writer->rows, buffer, NULL};
}

static void prepare_experts(struct writer *writer, const struct op *op)
{
    const struct kernels *kernels = writer->program->kernels;
    const struct op *last = writer->gathered;
    bool has_new_route = op->in[1] != writer->grouped;
    if (has_new_route)
        add_stage(writer, &group_work, op, NO_BUFFER);
    if (has_new_route || !last || last->kind != op->kind || last->in[0] != op->in[0] ||
        input_form_for(kernels, last->weight) != input_form_for(kernels, op->weight))
        add_stage(writer, &gather_work, op, NO_BUFFER);
    writer->grouped = op->in[1];
    writer->gathered = op;
}

/* For all the matmuls that read it before it changes, so that those of different types can still share a chain. */
static void prepare_input(struct writer *writer, const struct op *first, const struct op *end)
{
    const int buffer = first->in[0];
    for (const struct op *op = first; op < end && (op == first || op[-1].out != buffer); op++) {
        if (op->kind != OP_MATMUL || op->in[0] != buffer)
            continue;
        enum input_form form = input_form_for(writer->program->kernels, op->weight);
        if (form != INPUT_FLOATS && buffer != writer->prepared[form]) {
            add_stage(writer, &prepare_work, op, buffer);
            writer->prepared[form] = buffer;
        }
    }
}

static void prepare(struct writer *writer, const struct op *op, const struct op *end)
{
    if (op->kind == OP_ROPE && op->rope != writer->turned) {
        add_stage(writer, &turns_work, op, NO_BUFFER);
        writer->turned = op->rope;
    }
    if (op->kind == OP_MATMUL)
        prepare_input(writer, op, end);
    if (op_uses_experts(op))
        prepare_experts(writer, op);
}

static void forget_buffer(struct writer *writer, int buffer)
{
    for (enum input_form form = 0; form < INPUT_FORM_COUNT; form++)
        if (writer->prepared[form] == buffer)
            writer->prepared[form] = NO_BUFFER;
    if (writer->grouped == buffer)
        writer->grouped = NO_BUFFER;
    if (writer->gathered && writer->gathered->in[0] == buffer)
        writer->gathered = NULL;
}

static struct writer new_writer(struct program *program, const struct row_set *rows)
{
    struct writer writer = {program, rows, .grouped = NO_BUFFER};
    for (enum input_form form = 0; form < INPUT_FORM_COUNT; form++)
        writer.prepared[form] = NO_BUFFER;
    return writer;
}

static void add_ops(struct writer *writer, const struct plan *plan, uint32_t first, uint32_t end)
{
    for (const struct op *op = plan->ops + first; op < plan->ops + end; op++) {
        prepare(writer, op, plan->ops + end);
        add_stage(writer, work_of(plan, op), op, op->out);
        if (op->kind == OP_FROM_EXPERTS)
            add_stage(writer, &mix_work, op, op->out);
        forget_buffer(writer, op->out);
    }
}

/* ---- Chains ---- */

/* A matmul reads all of its input, so that may not be written in the same chain, before it or after. */
static bool clashes(const struct stage *matmul, const struct stage *other)
{
    return matmul->work->on_strip && matmul->op->in[0] == other->buffer;
}

static bool can_join(const struct chain *chain, const struct stage *stage)
{
    const struct work *work = stage->work;
    if (chain->split == BY_TASK || chain->first->rows != stage->rows)
        return false;
    if (chain->split == BY_ROW)
        return work->on_row || work->on_columns;
    for (const struct stage *earlier = chain->first; earlier < stage; earlier++)
        if (clashes(earlier, stage) || clashes(stage, earlier))
            return false;
    return work->on_strip || work->on_columns;
}

static void make_chains(struct program *program)
{
    struct chain *chain = NULL;
    for (const struct stage *stage = program->stages; stage < program->stages + program->n_stages; stage++) {
        if (!chain || !can_join(chain, stage)) {
            /* Memory is quicker by rows, so what may go either way goes with them. */
            while (chain && stage->work->on_row && chain->split == BY_STRIP && chain->end[-1].work->on_columns)
                chain->end--;
            const struct stage *first = chain ? chain->end : stage;
            chain = &program->chains[program->n_chains++];
            chain->first = first;
            chain->split = stage->work->on_task ? BY_TASK : stage->work->on_strip ? BY_STRIP : BY_ROW;
        }
        chain->end = stage + 1;
        if (chain->split == BY_STRIP)
            chain->strips = MAX(chain->strips, DIV_UP(width(stage), STRIP));
    }
}

ingot_status stages_create(struct program *program, const struct plan *plan, ingot_error *err)
{
    size_t most_stages = 4 * (size_t)plan->n_ops + 2;
    program->stages = calloc(most_stages, sizeof *program->stages);
    program->chains = calloc(most_stages, sizeof *program->chains);
    program->phases = calloc(most_stages, sizeof *program->phases);
    if (!program->stages || !program->chains || !program->phases)
        return FAIL_NO_MEMORY(err);
    struct writer body = new_writer(program, &program->activations.body);
    struct writer head = new_writer(program, &program->activations.head);
    add_ops(&body, plan, 0, plan->first_head_op);
    add_stage(&head, &enter_head_work, NULL, NO_BUFFER);
    add_ops(&head, plan, plan->first_head_op, plan->n_ops);
    add_stage(&head, &return_work, NULL, plan->logits);
    make_chains(program);
    return INGOT_OK;
}
