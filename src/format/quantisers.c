#include "format/quantisers.h"

#include "format/block.h"

/* The first value of the greatest magnitude, with its sign. */
static inline float extreme_of(const float *values, size_t count)
{
    float largest = largest_magnitude(values, count);
    while (bits_of_float(fabsf(*values)) != bits_of_float(largest))
        values++;
    return *values;
}

static inline float inverse_of(float scale)
{
    return isnormal(scale) ? 1 / scale : 0;
}

/* Without a usable scale every value is coded as zero is, even one that is not finite: the unit carries that on. */
static inline const float *codable(const float *values, float scale)
{
    static const float zeros[QUANT_BLOCK];
    return isnormal(scale) ? values : zeros;
}

/* Halves go away from zero. Adding the float just below a half, and cutting, does that for every float. */
static inline int32_t nearest_whole(float value)
{
    return (int32_t)(value + copysignf(0x1.fffffep-2F, value));
}

void q8_0_from_float(const float *values, void *stored, size_t count)
{
    for (uint8_t *out = stored; count > 0;
         count -= QUANT_BLOCK, values += QUANT_BLOCK, out += codings[WEIGHT_Q8_0].bytes) {
        float scale = largest_magnitude(values, QUANT_BLOCK) / INT8_MAX, inverse = inverse_of(scale);
        const float *coded = codable(values, scale);
        struct block block;
        block.unit = f16_of_float(scale);
        for (size_t i = 0; i < QUANT_BLOCK; i++)
            block.codes[i] = (uint8_t)(nearest_whole(coded[i] * inverse) + codings[WEIGHT_Q8_0].bias);
        write_block(WEIGHT_Q8_0, &block, out);
    }
}

/* The extreme gets the lowest level, which has no opposite. */
FOR_ONE_TYPE void lopsided_from_float(enum weight_type type, const float *values, uint8_t *stored, size_t count)
{
    const int bias = codings[type].bias;
    for (; count > 0; count -= QUANT_BLOCK, values += QUANT_BLOCK, stored += codings[type].bytes) {
        float scale = extreme_of(values, QUANT_BLOCK) / (float)-bias, inverse = inverse_of(scale);
        const float *coded = codable(values, scale);
        struct block block;
        block.unit = f16_of_float(scale);
        for (size_t i = 0; i < QUANT_BLOCK; i++) {
            uint8_t code = (uint8_t)(coded[i] * inverse + ((float)bias + 0.5F));
            block.codes[i] = MIN(code, 2 * bias - 1);
        }
        write_block(type, &block, stored);
    }
}

void q4_0_from_float(const float *values, void *stored, size_t count)
{
    lopsided_from_float(WEIGHT_Q4_0, values, stored, count);
}

void q5_0_from_float(const float *values, void *stored, size_t count)
{
    lopsided_from_float(WEIGHT_Q5_0, values, stored, count);
}

/* The number of units, from `least` to `most`, that comes nearest to the value. */
static int nearest_multiple(float value, float unit, int least, int most)
{
    return nearest_whole(fminf(fmaxf(value * inverse_of(unit), (float)least), (float)most));
}

/* The fp16 unit of which `most` reach the largest of the values. It is rounded up, since subnormals are coarse. */
static uint16_t unit_for(const float *values, size_t count, int most)
{
    float unit = largest_magnitude(values, count) / (float)most;
    uint16_t nearest = f16_of_float(unit);
    return nearest + (float_of_f16(nearest) < unit);
}

void q4_k_from_float(const float *values, void *stored, size_t count)
{
    for (uint8_t *out = stored; count > 0; count -= K_BLOCK, values += K_BLOCK, out += codings[WEIGHT_Q4_K].bytes) {
        float offsets[SUB_BLOCKS] = {0}, steps[SUB_BLOCKS] = {0};
        for (size_t i = 0; i < K_BLOCK; i++)
            offsets[i / QUANT_BLOCK] = fmaxf(offsets[i / QUANT_BLOCK], -values[i]);
        for (size_t i = 0; i < K_BLOCK; i++)
            steps[i / QUANT_BLOCK] = fmaxf(steps[i / QUANT_BLOCK], (values[i] + offsets[i / QUANT_BLOCK]) / 15);
        struct block block = {.unit = unit_for(steps, SUB_BLOCKS, 63),
                              .minimum_unit = unit_for(offsets, SUB_BLOCKS, 63)};
        float unit = float_of_f16(block.unit), minimum_unit = float_of_f16(block.minimum_unit);
        for (size_t run = 0; run < SUB_BLOCKS; run++) {
            block.factors[run] = nearest_multiple(steps[run], unit, 1, 63);
            block.factors[SUB_BLOCKS + run] = nearest_multiple(offsets[run], minimum_unit, 0, 63);
            float step = unit * scale_of_run(WEIGHT_Q4_K, &block, run);
            float offset = minimum_unit * minimum_of_run(WEIGHT_Q4_K, &block, run);
            for (size_t i = run * QUANT_BLOCK; i < (run + 1) * QUANT_BLOCK; i++)
                block.codes[i] = nearest_multiple(values[i] + offset, step, 0, 15);
        }
        write_block(WEIGHT_Q4_K, &block, out);
    }
}

void q6_k_from_float(const float *values, void *stored, size_t count)
{
    const int bias = codings[WEIGHT_Q6_K].bias;
    for (uint8_t *out = stored; count > 0; count -= K_BLOCK, values += K_BLOCK, out += codings[WEIGHT_Q6_K].bytes) {
        float steps[K_BLOCK / SHORT_RUN];
        for (size_t run = 0; run < COUNT_OF(steps); run++)
            steps[run] = extreme_of(values + run * SHORT_RUN, SHORT_RUN) / (float)-bias;
        struct block block = {.unit = unit_for(steps, COUNT_OF(steps), INT8_MAX)};
        float unit = float_of_f16(block.unit);
        for (size_t run = 0; run < COUNT_OF(steps); run++) {
            block.factors[run] = nearest_multiple(steps[run], unit, INT8_MIN, INT8_MAX) - INT8_MIN;
            float step = unit * scale_of_run(WEIGHT_Q6_K, &block, run);
            for (size_t i = run * SHORT_RUN; i < (run + 1) * SHORT_RUN; i++)
                block.codes[i] = nearest_multiple(values[i], step, -bias, bias - 1) + bias;
        }
        write_block(WEIGHT_Q6_K, &block, out);
    }
}
