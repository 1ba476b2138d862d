/* Tiled matrices, read back value by value as protocol/weights.h describes them. */
#include "testing.h"

#include <stdlib.h>

#include "base/random.h"
#include "cpu/panels.h"
#include "format/block.h"
#include "tensix/tilize.h"

enum { ROWS = 45, MOST_COLUMNS = 3 * K_BLOCK };

static ingot_error err;
static uint8_t stored[sizeof(float) * ROWS * MOST_COLUMNS + 1];
static float wanted[2 * TILE_SIDE][MOST_COLUMNS], found[2 * TILE_SIDE][MOST_COLUMNS];

static float scale_at(const uint8_t *halves, size_t index)
{
    uint16_t half = half_at(halves + index * sizeof half);
    return half & 0x7C00 ? float_of_f16(half) : 0; /* as the hardware reads a subnormal */
}

static float code_of(int bits, int sign_bit)
{
    return (float)(bits == sign_bit ? -sign_bit : bits & sign_bit ? sign_bit - bits : bits);
}

/* The index in a weight tile of the value that takes `input` to `output`. */
static uint32_t weight_index(uint32_t input, uint32_t output)
{
    uint32_t face = input / FACE_SIDE * 2 + output / FACE_SIDE;
    return face * FACE_VALUES + input % FACE_SIDE * FACE_SIDE + output % FACE_SIDE;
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
        return scale_at(scales, place) * code_of(item[index], 0x80);
    float code = code_of(item[index / 2] >> index % 2 * 4 & 15, 0x8);
    if (format == WEIGHTS_INT4)
        return scale_at(scales, place) * code;
    scales += NESTED_EXPONENT_BYTES;
    const uint8_t *minimums = scales + ITEM_TILES * TILE_SIDE, *factors = minimums + ITEM_TILES * TILE_SIDE;
    return scale_at(factors, output) * scales[place] * (code + 8) -
           scale_at(factors, TILE_SIDE + output) * minimums[place];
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

/* Any codes at all, at an odd address, under scales from subnormal to about 1; or as small as real ones, a quarter of
 * them subnormal. */
static struct tensor random_matrix(enum weight_type type, uint32_t columns, bool is_real)
{
    uint64_t random = type;
    struct tensor weight = {.type = type, .rows = ROWS, .columns = columns, .data = stored + 1};
    for (size_t i = 0; i < sizeof stored; i++)
        stored[i] = (uint8_t)random_bits(&random);
    size_t block_bytes = weight_traits[type].block_bytes;
    for (uint8_t *block = stored + 1; block < stored + 1 + tensor_bytes(&weight); block += block_bytes) {
        uint8_t *units = block + (type == WEIGHT_F32 ? 2 : codings[type].unit_at);
        if (codings[type].unit_is_a_power)
            units[0] = 100 + units[0] % 28;
        else
            units[1] &= is_real ? 0x8F : 0xBF;
        if (codings[type].has_minimums)
            units[3] &= is_real ? 0x8F : 0xBF;
    }
    return weight;
}

/* How far a weight may move, when the largest among its 32 is `largest`. */
static float allowed_error(enum weight_type type, float weight, float largest)
{
    switch (type) {
    case WEIGHT_IQ3_XXS:
    case WEIGHT_IQ4_XS:
        return fabsf(weight) * 0x1p-11F; /* a scale is rounded to fp16 */
    case WEIGHT_IQ3_S:
        return 15 * largest * 0x1p-11F; /* so is its lowest level, which is 15 times its least in magnitude */
    case WEIGHT_Q4_1:
    case WEIGHT_Q5_1:
    case WEIGHT_Q2_K:
    case WEIGHT_Q5_K:
    case WEIGHT_IQ2_S:
        return largest / 254 * (1 + 0x1p-10F); /* half a step of eight bits */
    default:
        return 0;
    }
}

static void each_type_is_exact_or_rounded_to_nearest(void **state)
{
    (void)state;
    for (enum weight_type type = 0; type < WEIGHT_TYPE_COUNT; type++) {
        if (type == WEIGHT_Q6_K)
            continue;
        uint32_t columns = ROUND_UP(K_BLOCK + 85, weight_traits[type].block_values);
        struct tensor weight = random_matrix(type, columns, allowed_error(type, 1, 1) > 0);
        tile_and_read(&weight);
        for (size_t row = 0; row < COUNT_OF(found); row++)
            for (size_t column = 0; column < MOST_COLUMNS; column++) {
                float want = wanted[row][column], got = found[row][column];
                float largest = largest_magnitude(&wanted[row][column - column % QUANT_BLOCK], QUANT_BLOCK);
                if (!(fabsf(got - want) <= allowed_error(type, want, largest)))
                    fail_msg("%s [%zu][%zu] is %g, not %g", weight_traits[type].name, row, column, got, want);
            }
    }
}

/* The coarser run has only its scale rounded to fp16. The other is within half a step of eight bits. */
static void check_q6_k(const struct block *block, size_t b, const float *want, const float *got)
{
    float scales[] = {fabsf(scale_of_run(WEIGHT_Q6_K, block, 2 * b)),
                      fabsf(scale_of_run(WEIGHT_Q6_K, block, 2 * b + 1))};
    float coarser = MAX(scales[0], scales[1]);
    float half_step = fabsf(float_of_f16(block->unit)) * coarser / 8 * (1 + 0x1p-10F);
    for (size_t i = 0; i < QUANT_BLOCK; i++) {
        float allowed = scales[i / SHORT_RUN] == coarser ? fabsf(want[i]) * 0x1p-11F : half_step;
        if (!(fabsf(got[i] - want[i]) <= allowed))
            fail_msg("under scales %g and %g, %g became %g", scales[0], scales[1], want[i], got[i]);
    }
}

static void q6_k_keeps_its_coarser_run_and_rounds_the_other_to_nearest(void **state)
{
    (void)state;
    static const int8_t edges[SUB_BLOCKS][2] = {{127, -127}, {-128, -128}, {-128, 127}, {127, -126},
                                                {0, 0},      {0, 1},       {-1, 1},     {-127, -128}};
    const struct coding *coding = &codings[WEIGHT_Q6_K];
    struct tensor weight = random_matrix(WEIGHT_Q6_K, MOST_COLUMNS, true);
    for (uint32_t row = 0; row < ROWS; row++)
        memcpy((uint8_t *)tensor_row(&weight, row) + coding->factors.fields[0].at, edges, sizeof edges);
    tile_and_read(&weight);
    for (uint32_t row = 0; row < ROWS; row++)
        for (size_t column = 0; column < MOST_COLUMNS; column += QUANT_BLOCK) {
            struct block block;
            read_block(WEIGHT_Q6_K, tensor_row(&weight, row) + column / K_BLOCK * coding->bytes, &block);
            check_q6_k(&block, column % K_BLOCK / QUANT_BLOCK, &wanted[row][column], &found[row][column]);
        }
}

/* Runs of five rows, last first, give the tiles and the panels that the same rows give when they lie in order. */
static void rows_may_come_in_runs(void **state)
{
    (void)state;
    enum { RUN_ROWS = 5, RUNS = ROWS / RUN_ROWS };
    static uint8_t gathered[sizeof stored], panels[2][sizeof(float) * STRIP * K_BLOCK];
    static float tiled[COUNT_OF(found)][MOST_COLUMNS];
    for (enum weight_type type = 0; type < WEIGHT_TYPE_COUNT; type++) {
        struct tensor source = random_matrix(type, K_BLOCK, false), picked = source, plain = source;
        const void *runs[RUNS];
        size_t run_bytes = RUN_ROWS * tensor_row_bytes(&source);
        for (uint32_t run = 0; run < RUNS; run++) {
            runs[run] = tensor_row(&source, (RUNS - 1 - run) * RUN_ROWS);
            memcpy(gathered + run * run_bytes, runs[run], run_bytes);
        }
        plain.data = gathered;
        picked.data = NULL;
        picked.runs = runs;
        picked.run_rows = RUN_ROWS;
        tile_and_read(&plain);
        memcpy(tiled, found, sizeof found);
        tile_and_read(&picked);
        assert_memory_equal(found, tiled, sizeof found);
        memset(panels, 0, sizeof panels);
        panels_pack(&plain, 0, plain.rows, panels[0]);
        panels_pack(&picked, 0, picked.rows, panels[1]);
        assert_memory_equal(panels[0], panels[1], sizeof *panels);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_type_is_exact_or_rounded_to_nearest),
        cmocka_unit_test(rows_may_come_in_runs),
        cmocka_unit_test(q6_k_keeps_its_coarser_run_and_rounds_the_other_to_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
