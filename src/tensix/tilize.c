#include "tensix/tilize.h"

#include <math.h>
#include <string.h>

#include "base/conveyor.h"
#include "format/block.h"
#include "tensix/fusion.h"

enum { ITEM_VALUES = ITEM_TILES * TILE_SIDE, CACHE_LINE_BYTES = 64, ROWS_AHEAD = 16 };
enum { F16_TOP_EXPONENT = 15, F16_LOWEST_EXPONENT = -24 };

static float power_of_two(int exponent)
{
    return float_of_bits(bits_of_power_of_two(exponent));
}

static inline uint16_t shifted_half(uint16_t half, int shift)
{
    int exponent = (half & F16_MAGNITUDE) >> F16_MANTISSA_BITS;
    if ((half & F16_INFINITY) == F16_INFINITY)
        return half;
    if (exponent == 0 || exponent + shift <= 0)
        return f16_of_float(float_of_f16(half) * power_of_two(shift));
    return (uint16_t)(half + shift * (1 << F16_MANTISSA_BITS));
}

/* ---- Faces ---- */

/* An item's values, each face as [output][input]. Whole runs can be copied into that, and it is then transposed. */
union faces {
    uint8_t bytes[ITEM_TILES * TILE_VALUES];
    uint16_t halves[ITEM_TILES * TILE_VALUES];
    uint32_t words[ITEM_TILES * TILE_VALUES];
};

/* A riffle turns an index's bits left by one, so four of them swap row and column. Compilers make it of the
 * instructions that interleave two vectors. */
#define DEFINE_TRANSPOSE(name, type)                                               \
    static inline void riffle_##name(const type from[restrict], type to[restrict]) \
    {                                                                              \
        for (size_t i = 0; i < FACE_VALUES / 2; i++) {                             \
            to[2 * i] = from[i];                                                   \
            to[2 * i + 1] = from[FACE_VALUES / 2 + i];                             \
        }                                                                          \
    }                                                                              \
    static void transpose_##name(const type face[], void *out)                     \
    {                                                                              \
        type odd[FACE_VALUES], even[FACE_VALUES];                                  \
        riffle_##name(face, odd);                                                  \
        riffle_##name(odd, even);                                                  \
        riffle_##name(even, odd);                                                  \
        riffle_##name(odd, out);                                                   \
    }

DEFINE_TRANSPOSE(bytes, uint8_t)
DEFINE_TRANSPOSE(halves, uint16_t)
DEFINE_TRANSPOSE(words, uint32_t)

/* Of a code in two's complement. The most negative comes out as minus zero. */
static uint8_t sign_and_magnitude(uint8_t code, uint8_t sign_bit)
{
    return (int8_t)code < 0 ? sign_bit | (uint8_t)-code : code;
}

static void transpose_codes(const uint8_t *face, enum weight_format format, uint8_t *restrict out)
{
    uint8_t codes[FACE_VALUES];
    transpose_bytes(face, codes);
    if (format == WEIGHTS_INT8)
        for (size_t i = 0; i < FACE_VALUES; i++)
            out[i] = sign_and_magnitude(codes[i], 0x80);
    else
        for (size_t i = 0; i < FACE_VALUES / 2; i++)
            out[i] = sign_and_magnitude(codes[2 * i], 0x8) | sign_and_magnitude(codes[2 * i + 1], 0x8) << 4;
}

static void transpose_faces(const union faces *faces, enum weight_format format, uint32_t tiles, uint8_t *out)
{
    size_t face_bytes = weight_tile_bytes(format) / (TILE_VALUES / FACE_VALUES);
    for (size_t first = 0; first < tiles * TILE_VALUES; first += FACE_VALUES, out += face_bytes) {
        if (format == WEIGHTS_FP32)
            transpose_words(faces->words + first, out);
        else if (format == WEIGHTS_BF16)
            transpose_halves(faces->halves + first, out);
        else
            transpose_codes(faces->bytes + first, format, out);
    }
}

/* ---- One output's part of an item, for each stored type ---- */

struct item_column {
    union faces *faces;
    uint8_t *scales; /* the item's */
    uint32_t tiles, output;
    uint32_t inputs; /* fewer than the tiles have room for, at the end of an odd width */
    struct encoding encoding;
};

/* Where the item's inputs from `input`, which starts a face, go. */
static inline uint8_t *run_of(const struct item_column *to, uint32_t input, size_t value_bytes)
{
    uint32_t face = input / FACE_SIDE * 2 + to->output / FACE_SIDE;
    return (uint8_t *)to->faces + (face * FACE_VALUES + to->output % FACE_SIDE * FACE_SIDE) * value_bytes;
}

static inline void put_half(const struct item_column *to, uint32_t row, uint16_t half)
{
    memcpy(to->scales + row * TILE_SCALE_BYTES + to->output * sizeof half, &half, sizeof half);
}

static inline void put_scale(const struct item_column *to, uint32_t row, uint16_t scale)
{
    put_half(to, row, shifted_half(scale, to->encoding.shift));
}

static inline void put_plain(const uint8_t *stored, const struct item_column *to, size_t value_bytes)
{
    uint32_t input = 0;
    for (; input + FACE_SIDE <= to->inputs; input += FACE_SIDE)
        memcpy(run_of(to, input, value_bytes), stored + input * value_bytes, FACE_SIDE * value_bytes);
    if (input < to->inputs)
        memcpy(run_of(to, input, value_bytes), stored + input * value_bytes, (to->inputs - input) * value_bytes);
}

static void put_bf16(const uint8_t *stored, const struct item_column *to)
{
    put_plain(stored, to, sizeof(uint16_t));
}

static void put_floats(enum weight_type type, const uint8_t *stored, const struct item_column *to)
{
    float values[ITEM_VALUES];
    weight_traits[type].to_float(stored, values, to->inputs);
    if (to->encoding.format == WEIGHTS_FP32) {
        put_plain((const uint8_t *)values, to, sizeof(float));
        return;
    }
    uint16_t halves[ITEM_VALUES];
    weight_traits[WEIGHT_BF16].from_float(values, halves, to->inputs);
    put_bf16((const uint8_t *)halves, to);
}

static void put_f32(const uint8_t *stored, const struct item_column *to)
{
    put_floats(WEIGHT_F32, stored, to);
}

static void put_f16(const uint8_t *stored, const struct item_column *to)
{
    put_floats(WEIGHT_F16, stored, to);
}

static inline void put_codes(const struct item_column *to, uint32_t tile, const void *codes)
{
    memcpy(run_of(to, tile * TILE_SIDE, 1), codes, FACE_SIDE);
    memcpy(run_of(to, tile * TILE_SIDE + FACE_SIDE, 1), (const int8_t *)codes + FACE_SIDE, FACE_SIDE);
}

/* ---- The ways to put a quantised block into the item's tiles, from `tile` on ---- */

FOR_ONE_TYPE float shifted_unit(enum weight_type type, const struct block *block, const struct item_column *to)
{
    return unit_of(type, block->unit) * power_of_two(to->encoding.shift);
}

/* The levels are the codes. A unit times a scale is rounded to fp16; a unit alone is exact. */
FOR_ONE_TYPE void put_levels(enum weight_type type, const struct block *block, const struct item_column *to,
                             uint32_t tile)
{
    bool is_plain = !codings[type].factors.bits && !codings[type].unit_is_a_power;
    for (size_t run = 0; run < runs_in_block(type); run++, tile++) {
        int8_t codes[QUANT_BLOCK];
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            codes[i] = level_of(type, block->codes[run * QUANT_BLOCK + i]);
        put_codes(to, tile, codes);
        if (is_plain)
            put_scale(to, tile, block->unit);
        else
            put_half(to, tile, f16_of_float(shifted_unit(type, block, to) * scale_of_run(type, block, run)));
    }
}

/* A level of Q3_K times its scale is from -124 to 128, so its negative is a code. */
static inline void put_q3_k(const struct block *block, const struct item_column *to)
{
    int8_t codes[K_BLOCK];
    for (size_t run = 0; run < K_BLOCK / SHORT_RUN; run++) {
        int8_t scale = (int8_t)-scale_of_run(WEIGHT_Q3_K, block, run);
        for (size_t i = 0; i < SHORT_RUN; i++)
            codes[run * SHORT_RUN + i] = (int8_t)(scale * level_of(WEIGHT_Q3_K, block->codes[run * SHORT_RUN + i]));
    }
    for (uint32_t tile = 0; tile < ITEM_TILES; tile++) {
        put_codes(to, tile, codes + tile * QUANT_BLOCK);
        put_scale(to, tile, block->unit ^ F16_SIGN);
    }
}

/* The card's nested form is Q4_K's. Its units are already shifted. */
static inline void put_nested(const struct block *block, const struct item_column *to)
{
    _Static_assert((int)SUB_BLOCKS == (int)ITEM_TILES, "an item is one block of each output");
    memset(to->scales, BYTE_EXPONENT, NESTED_EXPONENT_BYTES);
    uint8_t *factors = to->scales + NESTED_EXPONENT_BYTES + to->output;
#pragma GCC unroll 8
    for (uint32_t tile = 0; tile < ITEM_TILES; tile++) {
        uint8_t codes[QUANT_BLOCK];
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            codes[i] = block->codes[tile * QUANT_BLOCK + i] - 8;
        put_codes(to, tile, codes);
        factors[tile * TILE_SIDE] = block->factors[tile];
        factors[(ITEM_TILES + tile) * TILE_SIDE] = block->factors[ITEM_TILES + tile];
    }
    uint32_t units = NESTED_EXPONENT_BYTES / TILE_SCALE_BYTES + ITEM_TILES;
    put_half(to, units, block->unit);
    put_half(to, units + 1, block->minimum_unit);
}

static inline void put_q4_k(struct block *block, const struct item_column *to)
{
    block->unit = shifted_half(block->unit, to->encoding.shift);
    block->minimum_unit = shifted_half(block->minimum_unit, to->encoding.shift);
    put_nested(block, to);
}

/* IQ3_S's levels are evenly spaced, 2 * code - 15, so it is nested too. Only 15 units are rounded, to fp16. */
static inline void put_iq3_s(struct block *block, const struct item_column *to)
{
    for (size_t i = 0; i < K_BLOCK; i++)
        block->codes[i] = (uint8_t)((level_of(WEIGHT_IQ3_S, block->codes[i]) + 15) / 2);
    for (size_t run = 0; run < SUB_BLOCKS; run++)
        block->factors[SUB_BLOCKS + run] = block->factors[run] = (uint8_t)scale_of_run(WEIGHT_IQ3_S, block, run);
    float unit = shifted_unit(WEIGHT_IQ3_S, block, to);
    block->unit = f16_of_float(2 * unit);
    block->minimum_unit = f16_of_float(15 * unit);
    put_nested(block, to);
}

/* Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
static uint8_t nearest_code(float value)
{
    return (uint8_t)bits_of_float(value + 0x1.8p23F);
}

/* What takes a value to its code. The scale is rounded first, in its shifted range, and the codes are chosen for what
 * it has become. */
static inline float put_step(const struct item_column *to, uint32_t tile, float step)
{
    uint16_t scale = f16_of_float(step * power_of_two(to->encoding.shift));
    put_half(to, tile, scale);
    return scale & F16_INFINITY ? power_of_two(to->encoding.shift) / float_of_f16(scale) : 0;
}

/* Two runs must share one scale. A quarter of the coarser run's step keeps that run's codes, and has room for the
 * other's; but not if the steps are opposite, and then half of it keeps both. */
static float shared_scale(float first, float second)
{
    return (fabsf(first) > fabsf(second) ? first : second) * (first == -second ? 0.5F : 0.25F);
}

/* Rounds to eight bits. Q6_K's steps keep half of its weights as they are; other types' just reach their extremes. */
FOR_ONE_TYPE void put_rounded(enum weight_type type, const struct block *block, const struct item_column *to,
                              uint32_t tile)
{
    for (size_t b = 0; b < codings[type].values / QUANT_BLOCK; b++, tile++) {
        float values[QUANT_BLOCK];
        sub_block_to_float(type, block, b, values);
        float step = type == WEIGHT_Q6_K
                         ? float_of_f16(block->unit) *
                               shared_scale(scale_of_run(type, block, 2 * b), scale_of_run(type, block, 2 * b + 1))
                         : largest_magnitude(values, QUANT_BLOCK) / INT8_MAX;
        float gain = put_step(to, tile, step);
        uint8_t codes[QUANT_BLOCK];
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            codes[i] = nearest_code(gain * values[i]);
        put_codes(to, tile, codes);
    }
}

FOR_ONE_TYPE void put_blocks(enum weight_type type, const uint8_t *stored, const struct item_column *to)
{
    const struct coding *coding = &codings[type];
    for (uint32_t tile = 0; tile < to->tiles; tile += coding->values / QUANT_BLOCK, stored += coding->bytes) {
        struct block block;
        read_block(type, stored, &block);
        if (type == WEIGHT_Q3_K)
            put_q3_k(&block, to);
        else if (type == WEIGHT_Q4_K)
            put_q4_k(&block, to);
        else if (type == WEIGHT_IQ3_S)
            put_iq3_s(&block, to);
        else if (coding->run == QUANT_BLOCK && !coding->has_minimums)
            put_levels(type, &block, to, tile);
        else
            put_rounded(type, &block, to, tile);
    }
}

#define PUT_BLOCKS(name, ...)                                                    \
    static void put_##name(const uint8_t *stored, const struct item_column *to)  \
    {                                                                            \
        struct item_column copy = *to; /* which no store of a byte can change */ \
        put_blocks(WEIGHT_##name, stored, &copy);                                \
    }
QUANTISED_TYPES(PUT_BLOCKS)

static const struct tiling {
    enum weight_format format;
    void (*put)(const uint8_t *stored, const struct item_column *to);
    int headroom_log2; /* how much larger than a block's units a scale on the card may be */
} tilings[WEIGHT_TYPE_COUNT] = {
    [WEIGHT_F32] = {WEIGHTS_FP32, put_f32, 0},         [WEIGHT_F16] = {WEIGHTS_FP32, put_f16, 0},
    [WEIGHT_BF16] = {WEIGHTS_BF16, put_bf16, 0},       [WEIGHT_Q8_0] = {WEIGHTS_INT8, put_Q8_0, 0},
    [WEIGHT_Q4_0] = {WEIGHTS_INT4, put_Q4_0, 0},       [WEIGHT_Q4_K] = {WEIGHTS_INT4_NESTED, put_Q4_K, 0},
    [WEIGHT_Q6_K] = {WEIGHTS_INT8, put_Q6_K, 6},       [WEIGHT_Q5_0] = {WEIGHTS_INT8, put_Q5_0, 0},
    [WEIGHT_Q4_1] = {WEIGHTS_INT8, put_Q4_1, 0},       [WEIGHT_Q5_1] = {WEIGHTS_INT8, put_Q5_1, 0},
    [WEIGHT_Q2_K] = {WEIGHTS_INT8, put_Q2_K, 0},       [WEIGHT_Q3_K] = {WEIGHTS_INT8, put_Q3_K, 0},
    [WEIGHT_Q5_K] = {WEIGHTS_INT8, put_Q5_K, 4},       [WEIGHT_IQ2_S] = {WEIGHTS_INT8, put_IQ2_S, 1},
    [WEIGHT_IQ3_XXS] = {WEIGHTS_INT8, put_IQ3_XXS, 3}, [WEIGHT_IQ3_S] = {WEIGHTS_INT4_NESTED, put_IQ3_S, 4},
    [WEIGHT_IQ4_NL] = {WEIGHTS_INT8, put_IQ4_NL, 0},   [WEIGHT_IQ4_XS] = {WEIGHTS_INT8, put_IQ4_XS, 5},
    [WEIGHT_MXFP4] = {WEIGHTS_INT8, put_MXFP4, 0},
};

/* ---- Matmul weights ---- */

static bool is_exact_in_bf16(const struct tensor *weight)
{
    const struct weight_traits *traits = &weight_traits[weight->type];
    float values[ITEM_VALUES];
    for (uint32_t row = 0; row < weight->rows; row++)
        for (size_t first = 0; first < weight->columns; first += ITEM_VALUES) {
            size_t length = MIN(weight->columns - first, ITEM_VALUES);
            traits->to_float(tensor_row(weight, row) + first * traits->block_bytes, values, length);
            uint32_t bits = 0;
            for (size_t i = 0; i < length; i++)
                bits |= bits_of_float(values[i]);
            if (bits & UINT16_MAX)
                return false;
        }
    return true;
}

/* Brings the largest scale to the top of fp16's range. */
static int scale_shift(const struct tensor *weight)
{
    const enum weight_type type = weight->type;
    const size_t row_bytes = tensor_row_bytes(weight);
    uint16_t largest = 0;
    for (uint32_t row = 0; row < weight->rows; row++) {
        const uint8_t *stored = tensor_row(weight, row);
        for (size_t offset = 0; offset < row_bytes; offset += codings[type].bytes) {
            struct block block;
            read_units(type, stored + offset, &block);
            largest = MAX(largest, MAX(block.unit & F16_MAGNITUDE, block.minimum_unit & F16_MAGNITUDE));
        }
    }
    float unit = unit_of(type, largest);
    if (unit == 0 || !isfinite(unit))
        return 0;
    return F16_TOP_EXPONENT - MAX(ilogbf(unit), F16_LOWEST_EXPONENT) - tilings[type].headroom_log2;
}

/* The matrix unit multiplies fp16 only by fp16, which activations can overflow. So fp16 weights are widened, unless
 * they fit bfloat16, as those of a model trained in it do. So do such a model's fp32 routers. */
static struct encoding choose_encoding(const struct tensor *weight, bool values_matter)
{
    enum weight_format format = tilings[weight->type].format;
    if (format == WEIGHTS_FP32 && is_exact_in_bf16(weight))
        format = WEIGHTS_BF16;
    return (struct encoding){format, is_quantised(format) && values_matter ? scale_shift(weight) : 0};
}

struct choice {
    const struct plan *plan;
    bool values_matter;
    struct encoding *encodings;
};

static void choose_for_op(void *context, size_t op, void *slot)
{
    (void)slot;
    const struct choice *choice = context;
    if (is_product(&choice->plan->ops[op]))
        choice->encodings[op] = choose_encoding(choice->plan->ops[op].weight, choice->values_matter);
}

ingot_status choose_encodings(const struct plan *plan, bool values_matter, uint32_t threads, struct encoding *encodings,
                              ingot_error *err)
{
    struct choice choice = {plan, values_matter, encodings};
    return conveyor_run(&(struct conveyor){plan->n_ops, .make = choose_for_op, .context = &choice}, threads, err);
}

uint64_t tiled_bytes(const struct tensor *weight)
{
    enum weight_format format = tilings[weight->type].format;
    if (!is_quantised(format))
        return tensor_bytes(weight);
    return (uint64_t)DIV_UP(weight->rows, TILE_SIDE) * stripe_bytes(format, DIV_UP(weight->columns, TILE_SIDE));
}

float encoding_factor(struct encoding encoding)
{
    static const int units_log2[WEIGHT_FORMAT_COUNT] = {[WEIGHTS_INT8] = INT8_UNIT_LOG2,
                                                        [WEIGHTS_INT4] = INT4_UNIT_LOG2,
                                                        [WEIGHTS_INT4_NESTED] = INT4_UNIT_LOG2 + BYTE_UNIT_LOG2};
    return ldexpf(1, -encoding.shift - units_log2[encoding.format] - SHRINK_LOG2);
}

static size_t stored_bytes(const struct tensor *tensor, uint32_t values)
{
    const struct weight_traits *traits = &weight_traits[tensor->type];
    return (size_t)(values / traits->block_values) * traits->block_bytes;
}

/* Reading a little of each row defeats the processor's own prefetching. An address past the tensor does no harm. */
static inline void prefetch(const uint8_t *stored, size_t ahead, size_t bytes)
{
    for (size_t offset = 0; offset < bytes + CACHE_LINE_BYTES; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)stored + ahead + offset));
}

void tilize_matrix(const struct tensor *weight, struct encoding encoding, uint32_t stripe, uint8_t *out)
{
    uint32_t outputs = MIN(weight->rows - stripe * TILE_SIDE, TILE_SIDE);
    const uint8_t *rows[TILE_SIDE];
    for (uint32_t output = 0; output < outputs; output++)
        rows[output] = tensor_row(weight, stripe * TILE_SIDE + output);
    size_t run_bytes = stored_bytes(weight, ITEM_VALUES);
    union faces faces;
    for (uint32_t first = 0; first < weight->columns;
         first += ITEM_VALUES, out += item_bytes(encoding.format, ITEM_TILES)) {
        uint32_t inputs = MIN(weight->columns - first, ITEM_VALUES);
        uint32_t tiles = DIV_UP(inputs, TILE_SIDE), value_bytes = tiles * weight_tile_bytes(encoding.format);
        if (outputs < TILE_SIDE || inputs % TILE_SIDE != 0) {
            memset(&faces, 0, sizeof faces);
            memset(out, 0, item_bytes(encoding.format, tiles));
        }
        size_t offset = stored_bytes(weight, first);
        struct item_column to = {&faces, out + value_bytes, tiles, 0, inputs, encoding};
        for (; to.output < outputs; to.output++) {
            const uint8_t *stored = rows[to.output] + offset;
            prefetch(stored, run_bytes, run_bytes);
            tilings[weight->type].put(stored, &to);
        }
        transpose_faces(&faces, encoding.format, tiles, out);
    }
}

/* ---- Tables ---- */

void tilize_table(const struct tensor *table, uint32_t first_stripe, uint32_t first_row, uint32_t rows, float *out)
{
    uint32_t column = first_stripe * TILE_SIDE, width = MIN(table->columns - column, K_BLOCK);
    size_t offset = stored_bytes(table, column), row_bytes = tensor_row_bytes(table),
           run_bytes = stored_bytes(table, width);
    float values[K_BLOCK] = {0};
    for (size_t row = 0; row < rows; row++) {
        const uint8_t *stored = tensor_row(table, first_row + row) + offset;
        prefetch(stored, ROWS_AHEAD * row_bytes, run_bytes);
        weight_traits[table->type].to_float(stored, values, width);
        for (size_t stripe = 0; stripe * TILE_SIDE < width; stripe++)
            memcpy(out + (stripe * rows + row) * TILE_SIDE, values + stripe * TILE_SIDE, TILE_ROW_BYTES);
    }
}

/* Turning on from one position to the next, in double precision, is as exact as fp32 can tell, and needs no sine. */
void tilize_angles(const struct rope *rope, uint32_t positions, uint32_t stripe, float *out)
{
    double cosine[TILE_SIDE], sine[TILE_SIDE], step_cosine[TILE_SIDE], step_sine[TILE_SIDE];
    bool wants_sine[TILE_SIDE];
    uint32_t pairs = rope->turned / 2;
    for (uint32_t i = 0; i < TILE_SIDE; i++) {
        uint32_t column = stripe * TILE_SIDE + i;
        double frequency = rope->frequencies[rope->pairing == ROPE_HALVES ? column % pairs : column / 2];
        wants_sine[i] = rope->pairing == ROPE_HALVES ? column >= pairs : column % 2;
        cosine[i] = rope->magnitude;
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
