/* Reading a stage's operand and writing its result, with the ops that were fused into each. */
#pragma once

#include "cuda/kernels/block.h"

enum { MOST_QUADS = 2, BLOCK_COLUMNS = 4 * THREADS };

DEVICE float sigmoid_of(float x)
{
    return divide(1, 1 + expf(-x));
}

/* Four neighbours of a row, and zeros past its end. */
DEVICE void load_quad(const float *row, uint32_t width, uint32_t first, float values[4])
{
    EACH (i, 4)
        values[i] = first + i < width ? row[first + i] : 0;
}

/* `count` quads, `stride` columns apart, times their gains but not yet divided by the row's size. Returns the sum of
 * their squares. All loads come before any use, so that they wait together. */
DEVICE float read_quads(const struct operand *operand, uint32_t row, uint32_t first, uint32_t count, uint32_t stride,
                        float values[][4])
{
    size_t start = (size_t)row * operand->width;
    const float *second = operand->blend == BLEND_NONE ? operand->gains : operand->b + start;
    uint32_t second_width = second && operand->blend != BLEND_ONE_GATE ? operand->width : 0;
    float others[MOST_QUADS][4], gate = operand->blend == BLEND_ONE_GATE ? operand->b[row] : 0, squares = 0;
    EACH (quad, count) {
        load_quad(operand->a + start, operand->width, first + quad * stride, values[quad]);
        load_quad(second, second_width, first + quad * stride, others[quad]);
    }
    EACH (quad, count)
        EACH (i, 4) {
            float a = values[quad][i], b = others[quad][i], factor = operand->gains ? b : 1;
            if (operand->blend != BLEND_NONE)
                factor = operand->blend == BLEND_SWIGLU ? sigmoid_of(a) * b : sigmoid_of(b + gate);
            squares += a * a;
            values[quad][i] = a * factor;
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
    float squares = 0, values[MOST_QUADS][4];
    for (uint32_t first = 4 * thread_index(); first < operand->width; first += MOST_QUADS * BLOCK_COLUMNS)
        squares += read_quads(operand, row, first, MOST_QUADS, BLOCK_COLUMNS, values);
    return inverse_rms(operand, block_sum(squares), operand->width);
}

DEVICE void write_result(const struct result *result, uint32_t row, uint32_t column, float value)
{
    size_t at = (size_t)row * result->width + column;
    result->out[at] = value + (result->bias ? result->bias[column] : 0) + (result->addend ? result->addend[at] : 0);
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
