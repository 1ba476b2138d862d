/* The matmul of a prompt, in BF16. Its inputs are rounded, and other weights expanded, by stages of their own.
 * A block takes 256 outputs of 128 rows: the rows through shared memory, and each warp its own two tiles. */
#pragma once

#include "cuda/kernels/operands.h"
#include "cuda/kernels/strips.h"

enum {
    WARP_TILES = 2,
    BLOCK_TILES = WARPS * WARP_TILES,
    ROW_GROUPS = WIDE_TILE_ROWS / 8,
    PANEL_LOADS = ROW_GROUPS * SLICES / 2 * LANES, /* a strip of 128 rows is [8 rows][2 slices][lane] of 16 bytes */
    PANELS_HELD = 3,
    EXPANDED_STRIPS = 4 * WARPS, /* by one task */
};

static_assert(PANELS_HELD * PANEL_LOADS * sizeof(uint4) <= LEAST_WORKSPACE_BYTES, "the panels have room");

DEVICE void run_round(const struct stage *stage, struct tasks tasks)
{
    const struct operand operand = stage->operand;
    uint32_t strips = DIV_UP(operand.width, STRIP_INPUTS);
    FOR_EACH_TASK (row, tasks) {
        float scale = inverse_rms_of_row(&operand, row), values[4];
        uint4 *panels = (uint4 *)stage->result.out + (size_t)(row / WIDE_TILE_ROWS) * strips * PANEL_LOADS;
        for (uint32_t first = 4 * thread_index(); first < strips * STRIP_INPUTS; first += BLOCK_COLUMNS) {
            read_quads(&operand, row, first, 1, 0, &values);
            uint2 pairs = {bf16_pair(values[0] * scale, values[1] * scale),
                           bf16_pair(values[2] * scale, values[3] * scale)};
            uint32_t slice = first / SLICE_INPUTS % SLICES, lane = 4 * (row % 8) + lane_t();
            uint4 *group = panels + first / STRIP_INPUTS * PANEL_LOADS + row / 8 % ROW_GROUPS * SLICES / 2 * LANES;
            ((uint2 *)&group[slice / 2 * LANES + lane])[slice % 2] = pairs;
        }
    }
}

DEVICE uint32_t expand_tasks(const struct stage *stage)
{
    return DIV_UP(stage->matrix.n_tiles * stage->matrix.n_strips, EXPANDED_STRIPS);
}

DEVICE void run_expand(const struct stage *stage, struct tasks tasks)
{
    const struct matrix *matrix = &stage->matrix;
    FOR_EACH_TASK (task, tasks) {
        uint32_t end = MIN((task + 1) * EXPANDED_STRIPS, matrix->n_tiles * matrix->n_strips);
        for (uint32_t index = task * EXPANDED_STRIPS + warp_index(); index < end; index += WARPS) {
            struct strip strip = {{0}, {{0}}, {0}};
            load_strip(matrix->form, matrix, tile_at(matrix, index / matrix->n_strips), index % matrix->n_strips,
                       &strip);
            EACH (slice, SLICES) {
                float w[4][2];
                weights_of(matrix, &strip, slice, w);
                uint4 a = {bf16_pair(w[0][0], w[0][1]), bf16_pair(w[1][0], w[1][1]), bf16_pair(w[2][0], w[2][1]),
                           bf16_pair(w[3][0], w[3][1])};
                ((uint4 *)stage->result.out)[((size_t)index * SLICES + slice) * LANES + lane_index()] = a;
            }
        }
    }
}

DEVICE uint32_t wide_matmul_tasks(const struct stage *stage)
{
    return DIV_UP(this_pass()->n_rows, WIDE_TILE_ROWS) * DIV_UP(stage->matrix.n_tiles, BLOCK_TILES);
}

DEVICE uint4 *held_panel(uint32_t strip)
{
    return (uint4 *)workspace() + strip % PANELS_HELD * PANEL_LOADS;
}

/* Past the last strip it ends an empty group, so that the waits count alike to the end. */
DEVICE void fetch_panel(const uint4 *panels, uint32_t strip, uint32_t n_strips)
{
    if (strip < n_strips)
        EACH (i, PANEL_LOADS / THREADS) {
            uint32_t at = i * THREADS + thread_index();
            start_copy(held_panel(strip) + at, panels + strip * PANEL_LOADS + at);
        }
    end_copy_group();
}

/* A warp that is past the last tile or strip repeats it. */
DEVICE void load_warp_strips(const struct matrix *matrix, uint32_t first_tile, uint32_t strip,
                             struct strip strips[WARP_TILES])
{
    const struct form bf16 = {16, 0, false, false, false, false};
    EACH (i, WARP_TILES)
        load_strip(bf16, matrix, tile_at(matrix, MIN(first_tile + i, matrix->n_tiles - 1)),
                   MIN(strip, matrix->n_strips - 1), &strips[i]);
}

DEVICE void multiply_panel(const struct strip strips[WARP_TILES], const uint4 *panel,
                           float sums[WARP_TILES][ROW_GROUPS][4])
{
    EACH (half, SLICES / 2)
        EACH (group, ROW_GROUPS) {
            uint4 inputs = panel[(group * SLICES / 2 + half) * LANES + lane_index()];
            EACH (i, WARP_TILES)
                multiply_bf16(sums[i][group], &strips[i].words[8 * half], inputs.x, inputs.y);
            EACH (i, WARP_TILES)
                multiply_bf16(sums[i][group], &strips[i].words[8 * half + 4], inputs.z, inputs.w);
        }
}

/* Where a lane's sums are in the result. Sum i of a tile and group is 8 * group + i % 2 rows on from its first. */
struct wide_place {
    size_t first;
    uint32_t output, width;
    int32_t rows_left, outputs_left;
};

DEVICE struct wide_place wide_place_of(const struct result *result, uint32_t first_row, uint32_t first_tile)
{
    uint32_t row = first_row + 2 * lane_t(), output = first_tile * TILE_OUTPUTS + lane_g();
    struct wide_place place = {(size_t)row * result->width + output, output, result->width,
                               (int32_t)(this_pass()->n_rows - row), (int32_t)(result->width - output)};
    return place;
}

enum direction { ADD_TO_SUMS, STORE_SUMS };

/* With a `row_stride` of 0, every row has the same values. */
DEVICE void move_sums(enum direction direction, float *values, size_t row_stride, struct wide_place place,
                      float sums[WARP_TILES][ROW_GROUPS][4])
{
    EACH (group, ROW_GROUPS)
        EACH (tile, WARP_TILES)
            EACH (i, 4) {
                int32_t row = 8 * group + i % 2, output = tile * TILE_OUTPUTS + i / 2 * 8;
                bool is_inside = row < place.rows_left && output < place.outputs_left;
                if (direction == ADD_TO_SUMS)
                    sums[tile][group][i] += is_inside ? values[row * row_stride + output] : 0;
                else if (is_inside)
                    values[row * row_stride + output] = sums[tile][group][i];
            }
}

/* In turns, so that no load has to wait for a store. */
DEVICE void write_wide_sums(const struct result *result, struct wide_place place, float sums[WARP_TILES][ROW_GROUPS][4])
{
    if (result->bias)
        move_sums(ADD_TO_SUMS, (float *)result->bias + place.output, 0, place, sums);
    if (result->addend)
        move_sums(ADD_TO_SUMS, (float *)result->addend + place.first, place.width, place, sums);
    move_sums(STORE_SUMS, result->out + place.first, place.width, place, sums);
}

DEVICE void run_wide_matmul(const struct stage *stage, struct tasks tasks)
{
    const struct matrix *matrix = &stage->matrix;
    uint32_t row_tiles = DIV_UP(this_pass()->n_rows, WIDE_TILE_ROWS);
    FOR_EACH_TASK (task, tasks) { /* neighbours share their weights, which then come from L2 */
        uint32_t row_tile = task % row_tiles, first_tile = task / row_tiles * BLOCK_TILES + warp_index() * WARP_TILES;
        const uint4 *panels = (const uint4 *)stage->operand.a + (size_t)row_tile * matrix->n_strips * PANEL_LOADS;
        float sums[WARP_TILES][ROW_GROUPS][4] = {{{0}}};
        struct strip strips[WARP_TILES], next[WARP_TILES];
        load_warp_strips(matrix, first_tile, 0, next);
        EACH (strip, PANELS_HELD - 1)
            fetch_panel(panels, strip, matrix->n_strips);
        for (uint32_t strip = 0; strip < matrix->n_strips; strip++) {
            wait_for_all_but_last_group();
            sync_block();
            fetch_panel(panels, strip + PANELS_HELD - 1, matrix->n_strips);
            EACH (i, WARP_TILES)
                strips[i] = next[i];
            load_warp_strips(matrix, first_tile, strip + 1, next);
            multiply_panel(strips, held_panel(strip), sums);
        }
        write_wide_sums(&stage->result, wide_place_of(&stage->result, row_tile * WIDE_TILE_ROWS, first_tile), sums);
        sync_block();
    }
}
