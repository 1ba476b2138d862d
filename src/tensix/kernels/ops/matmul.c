/* Matmul. The weights come from the prefetcher; the reader only gathers the input, once for each pass. */
#include "tensix/protocol/matmul.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/units/units.h"

/* In Dst: a sum for each of the pass's output tiles, one tile's product of integers, and the pass's scales. */
enum { SUMS = 0, PRODUCT = PASS_TILES * DST_TILE, SCALES = PRODUCT + DST_TILE };

static const struct arithmetic {
    struct conversion weights;
    uint8_t phases;
} arithmetics[WEIGHT_FORMAT_COUNT] = {
    [WEIGHTS_FP32] = {{.from = FORMAT_FP32, .to = FORMAT_TF32}, PHASES_ALL},
    [WEIGHTS_BF16] = {{.from = FORMAT_BF16, .to = FORMAT_BF16}, PHASES_ALL},
    [WEIGHTS_INT8] = {{.from = FORMAT_BFP8, .to = FORMAT_BFP8}, PHASES_ALL},
    [WEIGHTS_INT4] = {{.from = FORMAT_BFP4, .to = FORMAT_BFP4}, PHASES_NARROW_WEIGHTS},
};

void matmul_read(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    uint32_t passes = matmul_weights(&matmul, own_share(core, matmul.out, matmul.out_tiles).count).passes;
    for (uint32_t pass = 0; pass < passes; pass++)
        for (uint32_t tile = 0; tile < matmul.in_tiles; tile++)
            gather_tile(matmul.in, tile);
}

/* sum += product * scale, and product = 0. */
static void fold_product(uint32_t output)
{
    if (!vector_claim())
        return;
    for (uint32_t part = 0; part < QUAD_PARTS; part++) {
        v_load_fp16(V2, dst_16_bit_view(SCALES) + output * DST_STRIP + part_offset(part));
        for (uint32_t quad = 0; quad < job.quads; quad++) {
            uint32_t at = quad_offset(quad) + part_offset(part);
            v_load(V0, SUMS + output * DST_TILE + at);
            v_load(V1, PRODUCT + at);
            v_multiply_add(V0, V1, V2, V0);
            v_store(PRODUCT + at, V_ZERO);
            v_store(SUMS + output * DST_TILE + at, V0);
        }
    }
}

/* Adds one input tile's share to each of the pass's sums. */
static void accumulate(uint32_t format, uint32_t weights, uint32_t input, uint32_t outputs)
{
    struct arithmetic arithmetic = arithmetics[format];
    uint32_t tile_bytes = weight_tile_bytes(format);
    if (is_quantised(format)) {
        unpack_rows(weights + outputs * tile_bytes, 2 * outputs,
                    (struct conversion){.from = FORMAT_FP16, .to = FORMAT_FP16});
        matrix_broadcast(dst_16_bit_view(SCALES), 2 * outputs);
    }
    unpack_inputs(input, job.strips, FORMAT_TF32);
    for (uint32_t output = 0; output < outputs; output++) {
        unpack_weights(weights + output * tile_bytes, arithmetic.weights);
        matrix_multiply(is_quantised(format) ? PRODUCT : SUMS + output * DST_TILE, job.strips, arithmetic.phases);
        if (is_quantised(format))
            fold_product(output);
    }
    matrix_release_inputs();
}

void matmul_compute(const struct descriptor *descriptor)
{
    struct matmul matmul = matmul_decode(descriptor);
    uint32_t own_tiles = own_share(core, matmul.out, matmul.out_tiles).count;
    struct weight_stream shape = matmul_weights(&matmul, own_tiles);
    struct stream inputs = stream_of(RING_OPERANDS, TILE_BYTES);

    dst_clear(PRODUCT, job.strips);
    for (uint32_t pass = 0; pass < shape.passes; pass++) {
        uint32_t outputs = pass_tiles(own_tiles, pass);
        for (uint32_t output = 0; output < outputs; output++)
            dst_clear(SUMS + output * DST_TILE, job.strips);

        struct stream weights = stream_of(RING_WEIGHTS, weight_item_bytes(&shape, pass));
        for (uint32_t tile = 0; tile < matmul.in_tiles; tile++)
            accumulate(matmul.format, stream_next(&weights), stream_next(&inputs), outputs);
        stream_end(&weights);

        for (uint32_t output = 0; output < outputs; output++) {
            uint32_t sum = SUMS + output * DST_TILE;
            dst_scale(sum, job.quads, matmul.scale);
            pack(own_tile_address(matmul.out, pass * PASS_TILES + output), sum, job.strips, FORMAT_FP32);
        }
    }
    stream_end(&inputs);
}
