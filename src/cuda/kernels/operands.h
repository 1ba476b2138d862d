/* Reading a stage's operand and writing its result, with the ops that were fused into each. */
#pragma once

#include "cuda/kernels/block.h"

DEVICE float sigmoid_of(float x)
{
    return 1 / (1 + expf(-x));
}

/* Before any norm. */
DEVICE float blended(const struct operand *operand, uint32_t row, uint32_t column)
{
    size_t at = (size_t)row * operand->width + column;
    float a = operand->a[at];
    if (operand->blend == BLEND_NONE)
        return a;
    float b = operand->b[operand->blend == BLEND_ONE_GATE ? row : at];
    return operand->blend == BLEND_SWIGLU ? a * sigmoid_of(a) * b : a * sigmoid_of(b);
}

/* Four neighbours, times their gains but not yet divided by the row's size; zeros past its end. Returns their squares.
 */
DEVICE float read_quad(const struct operand *operand, uint32_t row, uint32_t first, float values[4])
{
    float squares = 0;
    EACH (i, 4) {
        bool is_inside = first + i < operand->width;
        float value = is_inside ? blended(operand, row, first + i) : 0;
        squares += value * value;
        values[i] = is_inside && operand->gains ? value * operand->gains[first + i] : value;
    }
    return squares;
}

DEVICE float inverse_rms(const struct operand *operand, float squares, uint32_t count)
{
    return operand->gains ? 1 / sqrtf(squares / (float)count + operand->epsilon) : 1;
}

/* By the whole block. */
DEVICE float inverse_rms_of_row(const struct operand *operand, uint32_t row)
{
    if (!operand->gains)
        return 1;
    float squares = 0, values[4];
    for (uint32_t first = 4 * thread_index(); first < operand->width; first += 4 * THREADS)
        squares += read_quad(operand, row, first, values);
    return inverse_rms(operand, block_sum(squares), operand->width);
}

DEVICE void write_result(const struct result *result, uint32_t row, uint32_t column, float value)
{
    size_t at = (size_t)row * result->width + column;
    if (result->bias)
        value += result->bias[column];
    result->out[at] = result->addend ? result->addend[at] + value : value;
}

/* For stages that give each thread one value of the result. */
DEVICE uint32_t value_tasks(const struct stage *stage)
{
    return this_pass()->n_rows * DIV_UP(stage->result.width, THREADS);
}

DEVICE bool find_value(const struct stage *stage, uint32_t task, uint32_t *row, uint32_t *column)
{
    uint32_t row_tasks = DIV_UP(stage->result.width, THREADS);
    *row = task / row_tasks;
    *column = task % row_tasks * THREADS + thread_index();
    return *column < stage->result.width;
}
