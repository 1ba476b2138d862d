/* The stages that take each row by itself. */
#pragma once

#include "cuda/kernels/operands.h"
#include "cuda/kernels/strips.h"

DEVICE uint32_t embed_tasks(const struct stage *stage)
{
    return DIV_UP(this_pass()->n_rows * stage->matrix.n_strips, WARPS);
}

/* A table lies as any matrix does, since it may be the output matrix too. A warp takes a strip, for one row of it. */
DEVICE void run_embed(const struct stage *stage, struct tasks tasks)
{
    const struct matrix *matrix = &stage->matrix;
    FOR_EACH_TASK (task, tasks) {
        uint32_t item = task * WARPS + warp_index(), row = item / matrix->n_strips, index = item % matrix->n_strips;
        if (row >= this_pass()->n_rows)
            continue;
        uint32_t token = this_pass()->rows[row].token;
        struct strip strip = {{0}, {{0}}, {0}};
        load_strip(matrix->form, matrix, tile_at(matrix, token / TILE_OUTPUTS), index, &strip);
        EACH (slice, SLICES) {
            float weights[4][2];
            weights_of(matrix, &strip, slice, weights);
            EACH (place, 4)
                EACH (i, 2) {
                    uint32_t column = index * STRIP_INPUTS + slice * SLICE_INPUTS + 4 * lane_t() + place / 2 * 2 + i;
                    if (lane_g() + place % 2 * 8 == token % TILE_OUTPUTS && column < stage->result.width)
                        stage->result.out[(size_t)row * stage->result.width + column] = weights[place][i];
                }
        }
    }
}

/* A norm may be in place, so it needs its whole row in one task. */
DEVICE uint32_t element_tasks_per_row(const struct stage *stage)
{
    return stage->operand.gains ? 1 : DIV_UP(stage->operand.width, BLOCK_COLUMNS);
}

DEVICE void run_elements(const struct stage *stage, struct tasks tasks)
{
    const struct operand operand = stage->operand;
    uint32_t row_tasks = element_tasks_per_row(stage);
    FOR_EACH_TASK (task, tasks) {
        uint32_t row = task / row_tasks, first = 4 * (task % row_tasks * THREADS + thread_index());
        float scale = inverse_rms_of_row(&operand, row), values[4];
        for (; first < operand.width; first += BLOCK_COLUMNS * row_tasks) {
            read_quads(&operand, row, first, 1, 0, &values);
            EACH (i, 4)
                if (first + i < operand.width)
                    write_result(&stage->result, row, first + i, values[i] * scale);
        }
    }
}

DEVICE uint32_t head_tasks(const struct stage *stage)
{
    return DIV_UP(this_pass()->n_rows * (stage->operand.width / stage->heads.size), WARPS);
}

/* The angle is in fixed point, where whole turns fall away exactly. */
DEVICE void turn_pair(const struct heads *heads, uint32_t pair, uint32_t position, float values[2])
{
    float sine, cosine, first = values[0] * heads->magnitude, second = values[1] * heads->magnitude;
    sine_and_cosine((float)(int32_t)(heads->turns[pair] * position >> 32) / 2147483648.0F, &sine, &cosine);
    values[0] = first * cosine - second * sine;
    values[1] = first * sine + second * cosine;
}

DEVICE void append_value(const struct heads *heads, const struct pass_row *row, uint32_t head, uint32_t dimension,
                         float value)
{
    const uint32_t *table = this_pass()->tables + this_pass()->sequences[row->sequence].table;
    size_t start = cache_start(heads, table[row->position / CACHE_POSITIONS], head);
    if (heads->keys)
        heads->keys[start + key_index(heads, row->position, dimension)] = (uint16_t)f16_pair(value, 0);
    else
        heads->values[start + value_index(row->position, dimension)] = (uint16_t)f16_pair(value, 0);
}

/* A warp takes a head, and a lane the two values that turn together. */
DEVICE void run_heads(const struct stage *stage, struct tasks tasks)
{
    const struct heads *heads = &stage->heads;
    const float *gains = stage->operand.gains;
    uint32_t size = heads->size, row_heads = stage->operand.width / size;
    FOR_EACH_TASK (task, tasks) {
        uint32_t item = task * WARPS + warp_index();
        if (item / row_heads >= this_pass()->n_rows)
            continue;
        const struct pass_row *row = &this_pass()->rows[item / row_heads];
        const float *head = stage->operand.a + (size_t)item * size;
        float squares = 0;
        for (uint32_t i = lane_index(); gains && i < size; i += LANES)
            squares += head[i] * head[i];
        float scale = gains ? inverse_rms(&stage->operand, sum_over(LANES, squares), size) : 1;
        sync_warp();

        for (uint32_t pair = lane_index(); 2 * pair < size; pair += LANES) {
            bool is_apart = pair < heads->pairs && !heads->pairs_are_adjacent;
            uint32_t at[2] = {is_apart ? pair : 2 * pair, is_apart ? pair + heads->pairs : 2 * pair + 1};
            float values[2];
            EACH (i, 2)
                values[i] = at[i] >= size ? 0 : gains ? head[at[i]] * scale * gains[at[i]] : head[at[i]];
            if (pair < heads->pairs)
                turn_pair(heads, pair, row->position, values);
            EACH (i, 2) {
                if (at[i] < size && stage->result.out)
                    stage->result.out[(size_t)item * size + at[i]] = values[i];
                if (at[i] < size && (heads->keys || heads->values))
                    append_value(heads, row, item % row_heads, at[i], values[i]);
            }
        }
    }
}

DEVICE uint32_t gather_tasks(const struct stage *stage)
{
    return this_pass()->gathers ? DIV_UP(stage->result.width, THREADS) : 0;
}

/* In place: a row's source is never before it. */
DEVICE void run_gather(const struct stage *stage, struct tasks tasks)
{
    size_t width = stage->result.width;
    FOR_EACH_TASK (task, tasks) {
        uint32_t column = task * THREADS + thread_index();
        for (uint32_t row = 0; column < width && row < this_pass()->n_rows; row++)
            stage->result.out[row * width + column] = stage->result.out[this_pass()->rows[row].source * width + column];
    }
}
