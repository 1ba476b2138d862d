/* The weight types, against gguf-py and IEEE 754. */
#include "format/tensor.h"

#include "checks.h"

static uint32_t fnv_1a(const void *bytes, size_t length)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
    return hash;
}

static void types_match_gguf_py(void **state)
{
    (void)state;
    /* Of gguf.quantize(values), and of gguf.dequantize of that. */
    static const uint32_t hashes[WEIGHT_TYPE_COUNT][2] = {
        [WEIGHT_F32] = {0x0bdbe2f2, 0x0bdbe2f2},  [WEIGHT_F16] = {0x85ca4938, 0xe8b0d02f},
        [WEIGHT_BF16] = {0xe8fdbb72, 0x7581e502}, [WEIGHT_Q8_0] = {0x6ad4911c, 0x45cabb45},
        [WEIGHT_Q4_0] = {0x9d7a883c, 0xe272ee7a},
    };
    enum { COUNT = 4096 * QUANT_BLOCK };
    static float values[COUNT], restored[COUNT];
    static uint8_t stored[1 + sizeof values];
    /* Magnitudes run from fp16's subnormals to its top. Every fourth block is coarse, to make ties; one is all zero. */
    uint32_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        int block = i / QUANT_BLOCK, random = (int)next_random(&seed);
        if (block % 4 == 0)
            random -= random % (1 << 19);
        values[i] = block == 7 ? 0 : ldexpf((float)(random - (1 << 23)), block % 41 - 48);
    }
    for (int type = 0; type < WEIGHT_TYPE_COUNT; type++) {
        struct tensor tensor = {.type = type, .rows = 1, .columns = COUNT, .data = stored + 1};
        weight_traits[type].from_float(values, stored + 1, COUNT);
        tensor_row_to_float(&tensor, 0, restored);
        assert_int_equal(fnv_1a(tensor.data, tensor_bytes(&tensor)), hashes[type][0]);
        assert_int_equal(fnv_1a(restored, sizeof restored), hashes[type][1]);
    }
}

static void every_half_rounds_to_nearest_even(void **state)
{
    (void)state;
    for (uint16_t half = 0; half < 0x7c00; half++) {
        float value = float_of_f16(half), next = half == 0x7bff ? 65536 : float_of_f16(half + 1),
              tie = (value + next) / 2;
        assert_true(value == (half < 1024 ? ldexpf(half, -24) : ldexpf(1024 + half % 1024, half / 1024 - 25)));
        assert_int_equal(f16_of_float(-value), half | 0x8000);
        assert_int_equal(f16_of_float(nextafterf(tie, 0)), half);
        assert_int_equal(f16_of_float(tie), half + half % 2);
        assert_int_equal(f16_of_float(nextafterf(tie, INFINITY)), half + 1);
    }
    assert_true(float_of_f16(f16_of_float(-1e30F)) == -INFINITY);
    float least_nan = float_of_bits(0x7f800001);
    assert_true(isnan(float_of_f16(f16_of_float(least_nan))) && isnan(float_of_bf16(bf16_of_float(least_nan))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(types_match_gguf_py),
                                       cmocka_unit_test(every_half_rounds_to_nearest_even)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
