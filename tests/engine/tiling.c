/* Tiled matrices, read back value by value as protocol/weights.h describes them. */
#include "testing.h"

#include <stdlib.h>

#include "base/random.h"
#include "tensix/tilize.h"

enum { ROWS = 45, MOST_COLUMNS = 3 * K_BLOCK };

static ingot_error err;
static uint8_t stored[sizeof(float) * ROWS * MOST_COLUMNS + 1];
static float wanted[2 * TILE_SIDE][MOST_COLUMNS], found[2 * TILE_SIDE][MOST_COLUMNS];

static float half_at(const uint8_t *halves, size_t index)
{
    uint16_t half;
    memcpy(&half, halves + index * sizeof half, sizeof half);
    return half & 0x7C00 ? float_of_f16(half) : 0; /* as the hardware reads a subnormal */
}

static float code_of(int bits, int sign_bit)
{
    return (float)(bits == sign_bit ? -sign_bit : bits & sign_bit ? sign_bit - bits : bits);
}

static float value_at(const uint8_t *item, uint32_t tiles, enum weight_format format, uint32_t input, uint32_t output)
{
    uint32_t tile = input / TILE_SIDE, index = tile * TILE_VALUES + weight_index(input % TILE_SIDE, output);
    uint32_t place = tile * TILE_SIDE + output;
    const uint8_t *scales = item + tiles * weight_tile_bytes(format);
    if (!is_quantised(format)) {
        float value;
        const struct weight_traits *traits = &weight_traits[format == WEIGHTS_FP32 ? WEIGHT_F32 : WEIGHT_BF16];
        traits->to_float(item + index * traits->block_bytes, &value, 1);
        return value;
    }
    if (format == WEIGHTS_INT8)
        return half_at(scales, place) * code_of(item[index], 0x80);
    float code = code_of(item[index / 2] >> index % 2 * 4 & 15, 0x8);
    if (format == WEIGHTS_INT4)
        return half_at(scales, place) * code;
    scales += NESTED_EXPONENT_BYTES;
    const uint8_t *minimums = scales + ITEM_TILES * TILE_SIDE, *factors = minimums + ITEM_TILES * TILE_SIDE;
    return half_at(factors, output) * scales[place] * (code + 8) -
           half_at(factors, TILE_SIDE + output) * minimums[place];
}

/* Fills `wanted` and `found`, with the padding. */
static void tile_and_read(const struct tensor *weight)
{
    struct op op = {.kind = OP_MATMUL, .weight = weight};
    struct encoding encoding;
    assert_ok(choose_encodings(&(struct plan){.ops = &op, .n_ops = 1}, true, 1, &encoding, &err));
    uint32_t tiles = DIV_UP(weight->columns, TILE_SIDE);
    static uint8_t stripe[sizeof(float) * TILE_SIDE * MOST_COLUMNS];
    memset(wanted, 0, sizeof wanted);
    memset(found, 0, sizeof found);
    for (uint32_t row = 0; row < COUNT_OF(found); row++) {
        if (row % TILE_SIDE == 0)
            tilize_matrix(weight, encoding, row / TILE_SIDE, memset(stripe, 0x55, sizeof stripe));
        if (row < ROWS)
            tensor_row_to_float(weight, row, wanted[row]);
        for (uint32_t column = 0; column < tiles * TILE_SIDE; column++) {
            uint32_t item = column / K_BLOCK;
            float value = value_at(stripe + item * item_bytes(encoding.format, ITEM_TILES), tiles_in_item(tiles, item),
                                   encoding.format, column % K_BLOCK, row % TILE_SIDE);
            found[row][column] = ldexpf(value, -encoding.shift);
        }
    }
}

/* Any codes at all, at an odd address, under scales from subnormal to about 1. */
static struct tensor random_matrix(enum weight_type type, uint32_t columns)
{
    uint64_t random = type;
    struct tensor weight = {.type = type, .rows = ROWS, .columns = columns, .data = stored + 1};
    for (size_t i = 0; i < sizeof stored; i++)
        stored[i] = (uint8_t)random_bits(&random);
    size_t block_bytes = weight_traits[type].block_bytes;
    for (uint8_t *block = stored + 1; block < stored + 1 + tensor_bytes(&weight); block += block_bytes) {
        block[type == WEIGHT_Q6_K || type == WEIGHT_F32 ? block_bytes - 1 : 1] &= 0xBF;
        if (type == WEIGHT_Q4_K)
            block[3] &= 0xBF;
    }
    return weight;
}

static void every_type_but_q6_k_is_exact(void **state)
{
    (void)state;
    for (enum weight_type type = 0; type < WEIGHT_TYPE_COUNT; type++) {
        if (type == WEIGHT_Q6_K)
            continue;
        struct tensor weight = random_matrix(type, ROUND_UP(K_BLOCK + 85, weight_traits[type].block_values));
        tile_and_read(&weight);
        for (size_t row = 0; row < COUNT_OF(found); row++)
            for (size_t column = 0; column < MOST_COLUMNS; column++)
                if (found[row][column] != wanted[row][column])
                    fail_msg("%s [%zu][%zu] is %g, not %g", weight_traits[type].name, row, column, found[row][column],
                             wanted[row][column]);
    }
}

/* The coarser run has only its scale rounded to fp16. The other is within half a step of eight bits. */
static void check_q6_k(const struct block_q6_k *block, size_t b, const float *want, const float *got)
{
    int scales[] = {abs(q6_k_scale(block, b, 0)), abs(q6_k_scale(block, b, 1))};
    int coarser = MAX(scales[0], scales[1]);
    float half_step = fabsf(float_of_f16(block->scale)) * (float)coarser / 8 * (1 + 0x1p-10F);
    for (size_t i = 0; i < QUANT_BLOCK; i++) {
        float allowed = scales[i / Q6_K_RUN] == coarser ? fabsf(want[i]) * 0x1p-11F : half_step;
        if (!(fabsf(got[i] - want[i]) <= allowed))
            fail_msg("under scales %d and %d, %g became %g", scales[0], scales[1], want[i], got[i]);
    }
}

static void q6_k_keeps_its_coarser_run_and_rounds_the_other_to_nearest(void **state)
{
    (void)state;
    static const int8_t edges[SUB_BLOCKS][2] = {{127, -127}, {-128, -128}, {-128, 127}, {127, -126},
                                                {0, 0},      {0, 1},       {-1, 1},     {-127, -128}};
    struct tensor weight = random_matrix(WEIGHT_Q6_K, MOST_COLUMNS);
    struct block_q6_k *blocks = (struct block_q6_k *)(stored + 1);
    size_t per_row = MOST_COLUMNS / K_BLOCK;
    for (size_t i = 0; i < ROWS * per_row; i++) {
        blocks[i].scale &= 0x8FFF; /* as small as real ones, a quarter of them subnormal */
        if (i % per_row == 0)
            memcpy(blocks[i].scales, edges, sizeof edges);
    }
    tile_and_read(&weight);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t column = 0; column < MOST_COLUMNS; column += QUANT_BLOCK)
            check_q6_k(&blocks[row * per_row + column / K_BLOCK], column % K_BLOCK / QUANT_BLOCK, &wanted[row][column],
                       &found[row][column]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_but_q6_k_is_exact),
        cmocka_unit_test(q6_k_keeps_its_coarser_run_and_rounds_the_other_to_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
