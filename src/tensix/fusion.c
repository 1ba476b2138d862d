#include "tensix/fusion.h"

#include "tensix/protocol/tile.h"

static bool is_head(const struct plan *plan, uint32_t op)
{
    return op >= plan->first_head_op;
}

struct readers {
    uint32_t all, matmuls; /* the host counts among all, and so does the head for what the body made */
};

static struct readers readers_of(const struct plan *plan, uint32_t op)
{
    struct readers readers = {0};
    int buffer = plan->ops[op].out;
    for (uint32_t i = op + 1; i < plan->n_ops; i++) {
        const struct op *later = &plan->ops[i];
        uint32_t reads = 0;
        for (uint32_t input = 0; input < op_inputs(later->kind); input++)
            reads += later->in[input] == buffer;
        readers.all += reads;
        readers.matmuls += later->in[0] == buffer && is_product(later) && is_head(plan, i) == is_head(plan, op);
        if (later->out == buffer)
            return readers;
    }
    readers.all += buffer == plan->logits;
    return readers;
}

static bool is_matmul_for(const struct plan *plan, uint32_t op, uint32_t reader, enum op_kind kind)
{
    return reader < plan->n_ops && is_product(&plan->ops[op]) && plan->ops[reader].kind == kind &&
           is_head(plan, op) == is_head(plan, reader) && readers_of(plan, op).all == 1;
}

bool starts_swiglu(const struct plan *plan, uint32_t op)
{
    const struct op *gate = &plan->ops[op];
    return is_matmul_for(plan, op, op + 2, OP_SWIGLU) && is_matmul_for(plan, op + 1, op + 2, OP_SWIGLU) &&
           gate[1].kind == gate->kind && gate[1].in[0] == gate->in[0] && gate->out != gate->in[0] &&
           gate->out != gate[1].out && gate[2].in[0] == gate->out && gate[2].in[1] == gate[1].out;
}

bool starts_add(const struct plan *plan, uint32_t op)
{
    const struct op *product = &plan->ops[op];
    return is_matmul_for(plan, op, op + 1, OP_ADD) &&
           (product[1].in[0] == product->out || product[1].in[1] == product->out);
}

bool starts_experts(const struct plan *plan, uint32_t op)
{
    const struct op *gate = &plan->ops[op];
    return gate->kind == OP_TO_EXPERTS && starts_swiglu(plan, op) && op + 3 < plan->n_ops &&
           gate[3].kind == OP_FROM_EXPERTS && gate[3].in[0] == gate[2].out && readers_of(plan, op + 2).all == 1 &&
           is_head(plan, op) == is_head(plan, op + 3) && gate[1].in[1] == gate->in[1] && gate[3].in[1] == gate->in[1];
}

bool feeds_only_matmuls(const struct plan *plan, uint32_t op)
{
    struct readers readers = readers_of(plan, op);
    return readers.all > 0 && readers.all == readers.matmuls;
}

static bool stands_alone(const struct plan *plan, uint32_t op)
{
    return op < plan->n_ops && plan->ops[op].kind == OP_MATMUL && !starts_add(plan, op) && !starts_swiglu(plan, op) &&
           !(op > 0 && starts_swiglu(plan, op - 1));
}

bool joins_next(const struct plan *plan, uint32_t op)
{
    const struct op *first = &plan->ops[op];
    return stands_alone(plan, op) && stands_alone(plan, op + 1) && is_head(plan, op) == is_head(plan, op + 1) &&
           first[1].in[0] == first->in[0] && first->out != first->in[0] && first->weight->rows % TILE_SIDE == 0;
}
