/* The weight types, against gguf-py, llama.cpp and IEEE 754. */
#include "format/tensor.h"

#include "checks.h"

enum { COUNT = 4096 * QUANT_BLOCK };
static float values[COUNT], restored[COUNT];
static uint8_t stored[1 + sizeof values]; /* used from its second byte, so that nothing is aligned */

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
    static const uint32_t hashes[WRITABLE_TYPE_COUNT][2] = {
        [WEIGHT_F32] = {0x0bdbe2f2, 0x0bdbe2f2},  [WEIGHT_F16] = {0x85ca4938, 0xe8b0d02f},
        [WEIGHT_BF16] = {0xe8fdbb72, 0x7581e502}, [WEIGHT_Q8_0] = {0x6ad4911c, 0x45cabb45},
        [WEIGHT_Q4_0] = {0x9d7a883c, 0xe272ee7a}, [WEIGHT_Q5_0] = {0xf4de17e9, 0xc956224b},
    };
    /* Magnitudes run from fp16's subnormals to its top. Every fourth block is coarse, to make ties; one is all zero. */
    uint32_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        int block = i / QUANT_BLOCK, random = (int)next_random(&seed);
        if (block % 4 == 0)
            random -= random % (1 << 19);
        values[i] = block == 7 ? 0 : ldexpf((float)(random - (1 << 23)), block % 41 - 48);
    }
    for (int type = 0; type < WRITABLE_TYPE_COUNT; type++) {
        if (weight_traits[type].block_values == K_BLOCK)
            continue; /* gguf-py only reads these */
        struct tensor tensor = {.type = type, .rows = 1, .columns = COUNT, .data = stored + 1};
        weight_traits[type].from_float(values, stored + 1, COUNT);
        tensor_row_to_float(&tensor, 0, restored);
        assert_int_equal(fnv_1a(tensor.data, tensor_bytes(&tensor)), hashes[type][0]);
        assert_int_equal(fnv_1a(restored, sizeof restored), hashes[type][1]);
    }
}

/* Of gguf.dequantize, with 0 for each NaN. */
static void any_block_reads_as_in_gguf_py(void **state)
{
    (void)state;
    static const uint32_t hashes[WEIGHT_TYPE_COUNT] = {
        [WEIGHT_Q8_0] = 0x7f2701eb,  [WEIGHT_Q4_0] = 0xe09d6150,   [WEIGHT_Q4_K] = 0x005bab43,
        [WEIGHT_Q6_K] = 0xaf281d52,  [WEIGHT_Q5_0] = 0xb1ccf95a,   [WEIGHT_Q4_1] = 0xa062f780,
        [WEIGHT_Q5_1] = 0x3d1a2d47,  [WEIGHT_Q2_K] = 0x5bd91d9f,   [WEIGHT_Q3_K] = 0xd9802233,
        [WEIGHT_Q5_K] = 0xc6db1adf,  [WEIGHT_IQ2_S] = 0x7842f7b0,  [WEIGHT_IQ3_XXS] = 0x9b28fa17,
        [WEIGHT_IQ3_S] = 0x3e6be81f, [WEIGHT_IQ4_NL] = 0xcf7792e9, [WEIGHT_IQ4_XS] = 0xbdcfb677,
        [WEIGHT_MXFP4] = 0xa4a39c19,
    };
    uint32_t seed = 1;
    for (size_t i = 1; i < sizeof stored; i++)
        stored[i] = (uint8_t)(next_random(&seed) >> 16);
    for (int type = WEIGHT_Q8_0; type < WEIGHT_TYPE_COUNT; type++) {
        weight_traits[type].to_float(stored + 1, restored, COUNT);
        for (int i = 0; i < COUNT; i++)
            restored[i] = isnan(restored[i]) ? 0 : restored[i];
        if (fnv_1a(restored, sizeof restored) != hashes[type])
            fail_msg("%s is read differently", weight_traits[type].name);
    }
}

static double round_trip_error(enum weight_type type)
{
    weight_traits[type].from_float(values, stored + 1, COUNT);
    weight_traits[type].to_float(stored + 1, restored, COUNT);
    double errors = 0, squares = 0;
    for (int i = 0; i < COUNT; i++) {
        errors += pow(restored[i] - values[i], 2);
        squares += pow(values[i], 2);
    }
    return errors == 0 ? 0 : sqrt(errors / squares);
}

static void k_quantisers_come_near_llama_cpp(void **state)
{
    (void)state;
    /* The relative RMS error that its quantize_row functions leave in these values. */
    static const double searched[] = {[WEIGHT_Q4_K] = 0.06946, [WEIGHT_Q6_K] = 0.01715};
    for (int type = WEIGHT_Q4_K; type <= WEIGHT_Q6_K; type++) {
        uint32_t seed = 1;
        for (int i = 0; i < COUNT; i++) {
            int sum = 0;
            for (int term = 0; term < 4; term++)
                sum += (int)next_random(&seed) - (1 << 23);
            values[i] = ldexpf((float)sum, i / QUANT_BLOCK % 3 - 29);
        }
        assert_true(round_trip_error(type) < 1.15 * searched[type]);
        memset(values, 0, sizeof values);
        assert_true(round_trip_error(type) == 0);
    }
}

/* A broken weight must not be quantised into a plausible one. */
static void what_is_not_finite_stays_so(void **state)
{
    (void)state;
    for (int i = 0; i < 2 * QUANT_BLOCK; i++)
        values[i] = i == 5 ? NAN : i == QUANT_BLOCK + 9 ? -INFINITY : (float)i;
    for (int type = WEIGHT_Q8_0; type <= WEIGHT_Q4_0; type++) {
        weight_traits[type].from_float(values, stored, 2 * QUANT_BLOCK);
        weight_traits[type].to_float(stored, restored, 2 * QUANT_BLOCK);
        assert_false(isfinite(restored[5]) || isfinite(restored[QUANT_BLOCK + 9]));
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
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_match_gguf_py),
        cmocka_unit_test(any_block_reads_as_in_gguf_py),
        cmocka_unit_test(k_quantisers_come_near_llama_cpp),
        cmocka_unit_test(what_is_not_finite_stays_so),
        cmocka_unit_test(every_half_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
