#include "cuda/weights.h"

#include <stdlib.h>

#include "base/conveyor.h"
#include "base/error.h"
#include "cuda/tiles.h"

enum { ALIGNMENT = 256, PIECE_BYTES = 2 << 20 };

static bool has_matrix(const struct op *op)
{
    return op->kind == OP_EMBED || op->kind == OP_MATMUL || op_uses_experts(op);
}

static uint32_t experts_in(const struct op *op)
{
    return op_uses_experts(op) ? op->routing->experts : 1;
}

static size_t constant_bytes(const struct op *op)
{
    if (has_matrix(op)) {
        struct matrix matrix = matrix_for(op->weight, experts_in(op));
        return (size_t)experts_in(op) * matrix.n_tiles * matrix.tile_bytes;
    }
    if (op->kind == OP_ROPE)
        return op->rope->turned / 2 * sizeof(uint64_t);
    return op->weight ? (size_t)op->weight->rows * op->weight->columns * sizeof(float) : 0;
}

/* Of the ops that share a constant, the first matmul if there is one, and otherwise the first. */
static const struct op *owner_of(const struct plan *plan, const struct op *op)
{
    const struct op *owner = op;
    for (const struct op *other = plan->ops + plan->n_ops; other-- > plan->ops;)
        if (other->weight == op->weight && other->rope == op->rope && has_matrix(other) == has_matrix(op) &&
            experts_in(other) == experts_in(op) && (other->kind == OP_MATMUL || owner->kind != OP_MATMUL))
            owner = other;
    return owner;
}

static void place_constants(const struct plan *plan, bool of_matmuls, struct weights *weights)
{
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if ((op->kind == OP_MATMUL) != of_matmuls)
            continue;
        const struct op *owner = owner_of(plan, op);
        weights->offsets[op - plan->ops] = owner == op ? weights->bytes : weights->offsets[owner - plan->ops];
        weights->bytes += owner == op ? ROUND_UP(constant_bytes(op), ALIGNMENT) : 0;
    }
}

void weights_lay_out(const struct plan *plan, struct weights *weights)
{
    weights->bytes = 0;
    place_constants(plan, true, weights);
    weights->streamed_bytes = weights->bytes;
    place_constants(plan, false, weights);
}

struct matrix weights_matrix(const struct weights *weights, const struct plan *plan, const struct op *op)
{
    struct matrix matrix = matrix_for(op->weight, experts_in(op));
    matrix.tiles = weights_vector(weights, plan, op);
    return matrix;
}

const void *weights_vector(const struct weights *weights, const struct plan *plan, const struct op *op)
{
    return op ? weights->memory + weights->offsets[op - plan->ops] : NULL;
}

/* A matrix on its way, in pieces of whole tiles. */
struct upload {
    const struct gpu *gpu;
    const struct tensor *tensor;
    struct matrix matrix;
    uint8_t *to;
    size_t n_tiles, piece_tiles;
};

static size_t tiles_in_piece(const struct upload *upload, size_t piece)
{
    return MIN(upload->piece_tiles, upload->n_tiles - piece * upload->piece_tiles);
}

static void make_piece(void *context, size_t piece, void *slot)
{
    const struct upload *upload = context;
    for (size_t i = 0; i < tiles_in_piece(upload, piece); i++)
        write_tile(upload->tensor, &upload->matrix, piece * upload->piece_tiles + i,
                   (uint32_t *)((uint8_t *)slot + i * upload->matrix.tile_bytes));
}

static ingot_status send_piece(void *context, size_t piece, const void *slot, ingot_error *err)
{
    const struct upload *upload = context;
    size_t tile_bytes = upload->matrix.tile_bytes;
    return gpu_write(upload->gpu, upload->to + piece * upload->piece_tiles * tile_bytes, slot,
                     tiles_in_piece(upload, piece) * tile_bytes, err);
}

static ingot_status upload_matrix(const struct gpu *gpu, const struct op *op, uint8_t *to, uint32_t threads,
                                  ingot_error *err)
{
    struct upload upload = {gpu, op->weight, matrix_for(op->weight, experts_in(op)), .to = to};
    upload.n_tiles = (size_t)experts_in(op) * upload.matrix.n_tiles;
    upload.piece_tiles = MIN(DIV_UP(PIECE_BYTES, upload.matrix.tile_bytes), DIV_UP(upload.n_tiles, threads));
    struct conveyor conveyor = {DIV_UP(upload.n_tiles, upload.piece_tiles),
                                upload.piece_tiles * upload.matrix.tile_bytes, make_piece, send_piece, &upload};
    return conveyor_run(&conveyor, threads, err);
}

static uint64_t fraction_of_a_turn(double radians)
{
    double turns = fabs(radians) / (2 * M_PI);
    uint64_t fraction = (uint64_t)ldexp(turns - floor(turns), 64);
    return radians < 0 ? -fraction : fraction;
}

static ingot_status upload_vector(const struct gpu *gpu, const struct op *op, uint8_t *to, ingot_error *err)
{
    void *values = malloc(constant_bytes(op));
    if (!values)
        return FAIL_NO_MEMORY(err);
    if (op->kind == OP_ROPE)
        for (uint32_t pair = 0; pair < op->rope->turned / 2; pair++)
            ((uint64_t *)values)[pair] = fraction_of_a_turn(op->rope->frequencies[pair]);
    else
        for (uint32_t row = 0; row < op->weight->rows; row++)
            tensor_row_to_float(op->weight, row, (float *)values + (size_t)row * op->weight->columns);
    ingot_status status = gpu_write(gpu, to, values, constant_bytes(op), err);
    free(values);
    return status;
}

ingot_status weights_upload(const struct weights *weights, const struct plan *plan, const struct gpu *gpu,
                            uint32_t threads, ingot_error *err)
{
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        uint8_t *to = weights->memory + weights->offsets[op - plan->ops];
        if (constant_bytes(op) > 0 && owner_of(plan, op) == op)
            TRY(has_matrix(op) ? upload_matrix(gpu, op, to, MAX(threads, 1), err) : upload_vector(gpu, op, to, err));
    }
    return INGOT_OK;
}
