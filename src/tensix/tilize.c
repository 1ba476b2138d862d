#include "tensix/tilize.h"

#include <math.h>
#include <string.h>

enum { ITEM_VALUES = ITEM_TILES * TILE_SIDE };
enum { FP16_MAGNITUDE = 0x7FFF, FP16_MANTISSA_BITS = 10, FP16_INFINITY = 0x7C00, FP16_TOP_EXPONENT = 15 };

static uint16_t load_half(const uint8_t *stored)
{
    uint16_t half;
    memcpy(&half, stored, sizeof half);
    return half;
}

static void store_shifted(uint8_t *to, uint16_t half, int shift)
{
    uint16_t magnitude = half & FP16_MAGNITUDE;
    if (magnitude < 1 << FP16_MANTISSA_BITS)
        half = f16_of_float(ldexpf(float_of_f16(half), shift));
    else if (magnitude < FP16_INFINITY)
        half += shift << FP16_MANTISSA_BITS;
    memcpy(to, &half, sizeof half);
}

/* ---- One output's part of an item, for each stored type ---- */

struct item_column {
    uint8_t *item;
    uint32_t tiles, output;
    uint32_t inputs; /* fewer than the tiles have room for, at the end of an odd width */
    enum weight_type type;
    struct encoding encoding;
};

static uint8_t *tile_of(const struct item_column *to, uint32_t tile)
{
    return to->item + tile * weight_tile_bytes(to->encoding.format);
}

static void put_scale(const struct item_column *to, uint32_t row, uint16_t scale)
{
    store_shifted(tile_of(to, to->tiles) + row * TILE_SCALE_BYTES + to->output * sizeof scale, scale,
                  to->encoding.shift);
}

static inline void put_plain(const uint8_t *stored, const struct item_column *to, size_t value_bytes)
{
    for (uint32_t input = 0; input < to->inputs; input++)
        memcpy(to->item + (input / TILE_SIDE * TILE_VALUES + weight_index(input % TILE_SIDE, to->output)) * value_bytes,
               stored + input * value_bytes, value_bytes);
}

static void put_f32(const uint8_t *stored, const struct item_column *to)
{
    put_plain(stored, to, sizeof(float));
}

static void put_bf16(const uint8_t *stored, const struct item_column *to)
{
    put_plain(stored, to, sizeof(uint16_t));
}

static void put_f16(const uint8_t *stored, const struct item_column *to)
{
    float values[ITEM_VALUES];
    weight_traits[WEIGHT_F16].to_float(stored, values, to->inputs);
    if (to->encoding.format == WEIGHTS_FP32) {
        put_f32((const uint8_t *)values, to);
        return;
    }
    uint16_t halves[ITEM_VALUES];
    weight_traits[WEIGHT_BF16].from_float(values, halves, to->inputs);
    put_bf16((const uint8_t *)halves, to);
}

/* The most negative code comes out as minus zero. */
static uint8_t sign_and_magnitude(int code, int sign_bit)
{
    return (uint8_t)(code < 0 ? sign_bit | -code : code);
}

static void put_bytes(const struct item_column *to, uint32_t tile, const int8_t *codes, uint16_t scale)
{
    uint8_t *bytes = tile_of(to, tile);
    for (uint32_t input = 0; input < QUANT_BLOCK; input++)
        bytes[weight_index(input, to->output)] = sign_and_magnitude(codes[input], 0x80);
    put_scale(to, tile, scale);
}

/* Of codes from 0 to 15, less 8. */
static void put_nibbles(const struct item_column *to, uint32_t tile, const uint8_t *codes)
{
    uint8_t *bytes = tile_of(to, tile);
    for (uint32_t input = 0; input < QUANT_BLOCK; input++)
        bytes[weight_index(input, to->output) / 2] |= sign_and_magnitude(codes[input] - 8, 0x8) << to->output % 2 * 4;
}

static void put_q8_0(const uint8_t *stored, const struct item_column *to)
{
    for (uint32_t tile = 0; tile < to->tiles; tile++, stored += sizeof(struct block_q8_0))
        put_bytes(to, tile, (const int8_t *)stored + offsetof(struct block_q8_0, codes), load_half(stored));
}

static void put_q4_0(const uint8_t *stored, const struct item_column *to)
{
    for (uint32_t tile = 0; tile < to->tiles; tile++, stored += sizeof(struct block_q4_0)) {
        uint8_t codes[QUANT_BLOCK];
        for (uint32_t i = 0; i < QUANT_BLOCK; i++)
            codes[i] =
                stored[offsetof(struct block_q4_0, codes) + i % (QUANT_BLOCK / 2)] >> i / (QUANT_BLOCK / 2) * 4 & 0xF;
        put_nibbles(to, tile, codes);
        put_scale(to, tile, load_half(stored));
    }
}

static void put_q4_k(const uint8_t *stored, const struct item_column *to)
{
    _Static_assert((int)SUB_BLOCKS == (int)ITEM_TILES, "an item is one block of each output");
    const struct block_q4_k *block = (const struct block_q4_k *)stored;
    memset(tile_of(to, ITEM_TILES), BYTE_EXPONENT, NESTED_EXPONENT_BYTES);
    uint8_t *scales = tile_of(to, ITEM_TILES) + NESTED_EXPONENT_BYTES + to->output;
    for (uint32_t tile = 0; tile < ITEM_TILES; tile++) {
        uint8_t codes[QUANT_BLOCK];
        q4_k_codes(block, tile, codes);
        put_nibbles(to, tile, codes);
        scales[tile * TILE_SIDE] = (uint8_t)q4_k_scale(block, tile);
        scales[(ITEM_TILES + tile) * TILE_SIDE] = (uint8_t)q4_k_minimum(block, tile);
    }
    uint32_t factors = NESTED_EXPONENT_BYTES / TILE_SCALE_BYTES + ITEM_TILES;
    put_scale(to, factors, block->scale);
    put_scale(to, factors + 1, block->minimum_scale);
}

/* Any other type becomes Q8_0. The scale is rounded first, in its shifted range, so that only the codes add an error.
 */
static void put_widened(const uint8_t *stored, const struct item_column *to)
{
    float values[ITEM_VALUES];
    weight_traits[to->type].to_float(stored, values, to->inputs);
    struct item_column shifted = *to;
    shifted.encoding.shift = 0;
    float gain = ldexpf(1, to->encoding.shift);
    for (uint32_t tile = 0; tile < to->tiles; tile++) {
        const float *block = values + tile * QUANT_BLOCK;
        float extreme = 0;
        for (uint32_t i = 0; i < QUANT_BLOCK; i++)
            extreme = fabsf(block[i]) > fabsf(extreme) ? block[i] : extreme;
        /* Onto -128, which keeps a narrower type's steps exact where its extreme was its lowest code. */
        uint16_t scale = f16_of_float(extreme * gain / INT8_MIN);
        float inverse = scale & FP16_INFINITY ? gain / float_of_f16(scale) : 0;
        int8_t codes[QUANT_BLOCK];
        for (uint32_t i = 0; i < QUANT_BLOCK; i++)
            codes[i] = (int8_t)MIN(MAX(lrintf(block[i] * inverse), INT8_MIN), INT8_MAX);
        put_bytes(&shifted, tile, codes, scale);
    }
}

static const struct tiling {
    enum weight_format format;
    void (*put)(const uint8_t *stored, const struct item_column *to);
    uint32_t scale_offset, scales; /* the fp16 scales in a stored block */
    int headroom_log2;             /* how much larger than those a scale on the card may be */
} tilings[WEIGHT_TYPE_COUNT] = {
    [WEIGHT_F32] = {WEIGHTS_FP32, .put = put_f32},
    [WEIGHT_F16] = {WEIGHTS_FP32, .put = put_f16},
    [WEIGHT_BF16] = {WEIGHTS_BF16, .put = put_bf16},
    [WEIGHT_Q8_0] = {WEIGHTS_INT8, put_q8_0, .scales = 1},
    [WEIGHT_Q4_0] = {WEIGHTS_INT4, put_q4_0, .scales = 1},
    [WEIGHT_Q4_K] = {WEIGHTS_INT4_NESTED, put_q4_k, .scales = 2},
    [WEIGHT_Q6_K] = {WEIGHTS_INT8, put_widened, offsetof(struct block_q6_k, scale), .scales = 1, .headroom_log2 = 5},
    [WEIGHT_Q5_0] = {WEIGHTS_INT8, put_widened, .scales = 1, .headroom_log2 = -3},
};

/* ---- Matmul weights ---- */

static bool is_exact_in_bf16(const struct tensor *weight)
{
    size_t count = (size_t)weight->rows * weight->columns;
    for (size_t i = 0; i < count; i++)
        if (bits_of_float(float_of_f16(load_half((const uint8_t *)weight->data + i * sizeof(uint16_t)))) & UINT16_MAX)
            return false;
    return true;
}

/* Brings the largest scale to the top of fp16's range. */
static int scale_shift(const struct tensor *weight)
{
    const struct tiling *tiling = &tilings[weight->type];
    const uint8_t *scales = (const uint8_t *)weight->data + tiling->scale_offset;
    uint16_t largest = 0;
    size_t bytes = tensor_bytes(weight);
    for (size_t offset = 0; offset < bytes; offset += weight_traits[weight->type].block_bytes)
        for (size_t i = 0; i < tiling->scales; i++)
            largest = MAX(largest, load_half(scales + offset + i * sizeof largest) & FP16_MAGNITUDE);
    if (largest == 0 || largest >= FP16_INFINITY)
        return 0;
    return FP16_TOP_EXPONENT - ilogbf(float_of_f16(largest)) - tiling->headroom_log2;
}

/* The matrix unit multiplies fp16 only by fp16, which activations can overflow. So fp16 weights are widened, unless
 * they fit bfloat16, as those of a model trained in it do. */
struct encoding choose_encoding(const struct tensor *weight, bool values_matter)
{
    enum weight_format format = tilings[weight->type].format;
    if (weight->type == WEIGHT_F16 && is_exact_in_bf16(weight))
        format = WEIGHTS_BF16;
    return (struct encoding){format, is_quantised(format) && values_matter ? scale_shift(weight) : 0};
}

float encoding_factor(struct encoding encoding)
{
    int unit_log2 = !is_quantised(encoding.format)    ? 0
                    : encoding.format == WEIGHTS_INT8 ? INT8_UNIT_LOG2
                                                      : INT4_UNIT_LOG2;
    return ldexpf(1, -encoding.shift - unit_log2 - SHRINK_LOG2);
}

static size_t stored_bytes(const struct tensor *tensor, uint32_t values)
{
    const struct weight_traits *traits = &weight_traits[tensor->type];
    return (size_t)(values / traits->block_values) * traits->block_bytes;
}

void tilize_matrix(const struct tensor *weight, struct encoding encoding, uint32_t stripe, uint8_t *out)
{
    uint32_t outputs = MIN(weight->rows - stripe * TILE_SIDE, TILE_SIDE);
    for (uint32_t first = 0; first < weight->columns;
         first += ITEM_VALUES, out += item_bytes(encoding.format, ITEM_TILES)) {
        uint32_t inputs = MIN(weight->columns - first, ITEM_VALUES);
        struct item_column to = {out, DIV_UP(inputs, TILE_SIDE), 0, inputs, weight->type, encoding};
        for (; to.output < outputs; to.output++)
            tilings[weight->type].put(tensor_row(weight, stripe * TILE_SIDE + to.output) + stored_bytes(weight, first),
                                      &to);
    }
}

/* ---- Tables ---- */

void tilize_table(const struct tensor *table, uint32_t stripe, float *out)
{
    uint32_t column = stripe * TILE_SIDE;
    uint32_t width = MIN(table->columns - column, TILE_SIDE);
    uint32_t block = weight_traits[table->type].block_values;
    uint32_t skipped = column % block;
    float values[K_BLOCK];
    for (uint32_t row = 0; row < table->rows; row++, out += TILE_SIDE) {
        weight_traits[table->type].to_float(tensor_row(table, row) + stored_bytes(table, column), values,
                                            MAX(width, block));
        memcpy(out, values + skipped, width * sizeof *out);
    }
}

/* Turning on from one position to the next, in double precision, is as exact as fp32 can tell, and needs no sine. */
void tilize_angles(const struct rope *rope, uint32_t positions, uint32_t stripe, float *out)
{
    double cosine[TILE_SIDE], sine[TILE_SIDE], step_cosine[TILE_SIDE], step_sine[TILE_SIDE];
    bool wants_sine[TILE_SIDE];
    uint32_t pairs = rope->head_size / 2;
    for (uint32_t i = 0; i < TILE_SIDE; i++) {
        uint32_t column = stripe * TILE_SIDE + i;
        double frequency = rope->frequencies[rope->pairing == ROPE_HALVES ? column % pairs : column / 2];
        wants_sine[i] = rope->pairing == ROPE_HALVES ? column >= pairs : column % 2;
        cosine[i] = 1;
        sine[i] = 0;
        step_cosine[i] = cos(frequency);
        step_sine[i] = sin(frequency);
    }
    for (uint32_t position = 0; position < positions; position++, out += TILE_SIDE) {
        for (uint32_t i = 0; i < TILE_SIDE; i++) {
            out[i] = (float)(wants_sine[i] ? sine[i] : cosine[i]);
            double next_cosine = cosine[i] * step_cosine[i] - sine[i] * step_sine[i];
            sine[i] = sine[i] * step_cosine[i] + cosine[i] * step_sine[i];
            cosine[i] = next_cosine;
        }
    }
}

/* ---- Cache ---- */

void tilize_cache_block(const struct cache_shape *cache, uint32_t kv_head, const float *keys, const float *values,
                        uint16_t *out)
{
    size_t head_size = (size_t)cache->head_tiles * TILE_SIDE;
    for (uint32_t part = 0; part < CACHE_PART_COUNT; part++) {
        for (uint32_t position = 0; position < CACHE_BLOCK_POSITIONS; position++) {
            const float *head =
                (part == PART_KEYS ? keys : values) + (position * cache->kv_heads + kv_head) * head_size;
            for (uint32_t face = 0; face < head_size / FACE_SIDE; face++) {
                uint32_t offset = cache_half_row_offset(cache, part, position, face / 2, face % 2);
                weight_traits[WEIGHT_F16].from_float(head + face * FACE_SIDE, out + offset / sizeof *out, FACE_SIDE);
            }
        }
    }
}
