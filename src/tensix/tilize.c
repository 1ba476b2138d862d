#include "tensix/tilize.h"

#include <math.h>
#include <string.h>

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

/* ---- One output's part of one weight tile, for each stored type ---- */

struct tile_column {
    uint8_t *tile, *scale;
    uint32_t output;
    uint32_t inputs; /* fewer than 32 in the last tile of an odd width */
    struct encoding encoding;
};

static inline void put_plain(const uint8_t *stored, const struct tile_column *to, size_t value_bytes)
{
    for (uint32_t input = 0; input < to->inputs; input++)
        memcpy(to->tile + weight_index(input, to->output) * value_bytes, stored + input * value_bytes, value_bytes);
}

static void put_f32(const uint8_t *stored, const struct tile_column *to)
{
    put_plain(stored, to, sizeof(float));
}

static void put_bf16(const uint8_t *stored, const struct tile_column *to)
{
    put_plain(stored, to, sizeof(uint16_t));
}

static void put_f16(const uint8_t *stored, const struct tile_column *to)
{
    float values[TILE_SIDE];
    weight_traits[WEIGHT_F16].to_float(stored, values, to->inputs);
    if (to->encoding.format == WEIGHTS_FP32) {
        put_f32((const uint8_t *)values, to);
        return;
    }
    uint16_t halves[TILE_SIDE];
    weight_traits[WEIGHT_BF16].from_float(values, halves, to->inputs);
    put_bf16((const uint8_t *)halves, to);
}

/* The most negative code comes out as minus zero. */
static uint8_t sign_and_magnitude(int code, int sign_bit)
{
    return (uint8_t)(code < 0 ? sign_bit | -code : code);
}

static void put_q8_0(const uint8_t *stored, const struct tile_column *to)
{
    const int8_t *codes = (const int8_t *)stored + offsetof(struct block_q8_0, codes);
    for (uint32_t input = 0; input < QUANT_BLOCK; input++)
        to->tile[weight_index(input, to->output)] = sign_and_magnitude(codes[input], 0x80);
    store_shifted(to->scale, load_half(stored), to->encoding.shift);
}

static void put_q4_0(const uint8_t *stored, const struct tile_column *to)
{
    const uint8_t *codes = stored + offsetof(struct block_q4_0, codes);
    for (uint32_t input = 0; input < QUANT_BLOCK; input++) {
        int code = (codes[input % (QUANT_BLOCK / 2)] >> input / (QUANT_BLOCK / 2) * 4 & 0xF) - 8;
        to->tile[weight_index(input, to->output) / 2] |= sign_and_magnitude(code, 0x8) << to->output % 2 * 4;
    }
    store_shifted(to->scale, load_half(stored), to->encoding.shift);
}

static const struct tiling {
    enum weight_format format;
    void (*put)(const uint8_t *stored, const struct tile_column *to);
} tilings[WEIGHT_TYPE_COUNT] = {
    [WEIGHT_F32] = {WEIGHTS_FP32, put_f32},   [WEIGHT_F16] = {WEIGHTS_FP32, put_f16},
    [WEIGHT_BF16] = {WEIGHTS_BF16, put_bf16}, [WEIGHT_Q8_0] = {WEIGHTS_INT8, put_q8_0},
    [WEIGHT_Q4_0] = {WEIGHTS_INT4, put_q4_0},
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
    uint16_t largest = 0;
    size_t bytes = tensor_bytes(weight);
    size_t block_bytes = weight_traits[weight->type].block_bytes;
    for (size_t offset = 0; offset < bytes; offset += block_bytes)
        largest = MAX(largest, load_half((const uint8_t *)weight->data + offset) & FP16_MAGNITUDE);
    return largest > 0 && largest < FP16_INFINITY ? FP16_TOP_EXPONENT - ilogbf(float_of_f16(largest)) : 0;
}

/* The matrix unit multiplies fp16 only by fp16, which activations can overflow. So fp16 weights are widened, unless
 * they fit bfloat16, as those of a model trained in it do. */
struct encoding choose_encoding(const struct tensor *weight)
{
    enum weight_format format = tilings[weight->type].format;
    if (weight->type == WEIGHT_F16 && is_exact_in_bf16(weight))
        format = WEIGHTS_BF16;
    return (struct encoding){format, is_quantised(format) ? scale_shift(weight) : 0};
}

float encoding_scale(struct encoding encoding)
{
    if (!is_quantised(encoding.format))
        return 1;
    int unit_log2 = encoding.format == WEIGHTS_INT8 ? INT8_UNIT_LOG2 : INT4_UNIT_LOG2;
    return ldexpf(1, -encoding.shift - unit_log2 - INTEGER_INPUT_LOG2);
}

static uint32_t first_column(struct columns columns, uint32_t index)
{
    return (columns.share.first + index * columns.stride) * TILE_SIDE;
}

static size_t stored_bytes(const struct tensor *tensor, uint32_t values)
{
    const struct weight_traits *traits = &weight_traits[tensor->type];
    return (size_t)(values / traits->block_values) * traits->block_bytes;
}

static void put_tile(const struct tensor *weight, uint32_t first_output, uint32_t first_input, struct tile_column to)
{
    const uint8_t *stored = tensor_row(weight, first_output) + stored_bytes(weight, first_input);
    size_t row_bytes = tensor_row_bytes(weight);
    to.inputs = MIN(weight->columns - first_input, TILE_SIDE);
    for (; to.output < MIN(weight->rows - first_output, TILE_SIDE); to.output++, to.scale += sizeof(uint16_t))
        tilings[weight->type].put(stored + to.output * row_bytes, &to);
}

void tilize_matmul(const struct tensor *weight, struct encoding encoding, struct columns columns, uint8_t *out)
{
    struct matmul shape = {.format = encoding.format, .in_tiles = DIV_UP(weight->columns, TILE_SIDE)};
    struct weight_stream stream = matmul_weights(&shape, columns.share.count);
    size_t tile_bytes = weight_tile_bytes(shape.format);
    for (uint32_t pass = 0; pass < stream.passes; pass++) {
        uint32_t tiles = pass_tiles(columns.share.count, pass);
        for (uint32_t item = 0; item < stream.items; item++, out += weight_item_bytes(&stream, pass)) {
            for (uint32_t tile = 0; tile < tiles; tile++) {
                struct tile_column to = {
                    .tile = out + tile * tile_bytes,
                    .scale = is_quantised(shape.format) ? out + tiles * tile_bytes + tile * TILE_SCALE_BYTES : out,
                    .encoding = encoding,
                };
                put_tile(weight, first_column(columns, pass * PASS_TILES + tile), item * TILE_SIDE, to);
            }
        }
    }
}

/* ---- Tables ---- */

void tilize_table(const struct tensor *table, struct columns columns, float *out)
{
    for (uint32_t row = 0; row < table->rows; row++) {
        for (uint32_t index = 0; index < columns.share.count; index++, out += TILE_SIDE) {
            uint32_t column = first_column(columns, index);
            weight_traits[table->type].to_float(tensor_row(table, row) + stored_bytes(table, column), out,
                                                MIN(table->columns - column, TILE_SIDE));
        }
    }
}

/* Turning on from one position to the next, in double precision, is as exact as fp32 can tell, and needs no sine. */
static void put_angles(const struct rope *rope, uint32_t positions, uint32_t first, size_t row_values, float *out)
{
    double cosine[TILE_SIDE], sine[TILE_SIDE], step_cosine[TILE_SIDE], step_sine[TILE_SIDE];
    bool wants_sine[TILE_SIDE];
    uint32_t pairs = rope->head_size / 2;
    for (uint32_t i = 0; i < TILE_SIDE; i++) {
        uint32_t column = first + i;
        double frequency = rope->frequencies[rope->pairing == ROPE_HALVES ? column % pairs : column / 2];
        wants_sine[i] = rope->pairing == ROPE_HALVES ? column >= pairs : column % 2;
        cosine[i] = 1;
        sine[i] = 0;
        step_cosine[i] = cos(frequency);
        step_sine[i] = sin(frequency);
    }
    for (uint32_t position = 0; position < positions; position++, out += row_values) {
        for (uint32_t i = 0; i < TILE_SIDE; i++) {
            out[i] = (float)(wants_sine[i] ? sine[i] : cosine[i]);
            double next_cosine = cosine[i] * step_cosine[i] - sine[i] * step_sine[i];
            sine[i] = sine[i] * step_cosine[i] + cosine[i] * step_sine[i];
            cosine[i] = next_cosine;
        }
    }
}

void tilize_angles(const struct rope *rope, uint32_t positions, struct columns columns, float *out)
{
    for (uint32_t index = 0; index < columns.share.count; index++)
        put_angles(rope, positions, first_column(columns, index), (size_t)columns.share.count * TILE_SIDE,
                   out + (size_t)index * TILE_SIDE);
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
