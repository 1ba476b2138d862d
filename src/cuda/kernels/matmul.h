/* The narrow matmul, which goes at the speed of memory for up to eight rows. A block takes a tile, and its warps take
 * that tile's strips in turn. Levels and scales are exact, and an input is the sum of two BF16s. */
#pragma once

#include "cuda/kernels/operands.h"
#include "cuda/kernels/strips.h"

enum {
    STRIP_QUADS = STRIP_INPUTS / 4,
    BATCH = MOST_QUADS * LANES / STRIP_QUADS, /* strips that a warp loads before it uses the first */
    MOST_PREFETCHED_BYTES = 64 << 10,
};

struct matmul_space {
    float sums[WARPS][COMPANY][TILE_OUTPUTS];
    float squares[WARPS][COMPANY];
    /* Each warp's inputs follow: [its strip][slice][row][t], as the high pairs and then the low. */
};

static_assert(sizeof(struct matmul_space) + WARPS * BATCH * COMPANY * STRIP_QUADS * sizeof(uint4) <=
                  LEAST_WORKSPACE_BYTES,
              "every warp has room for a batch of inputs");

/* The rows of a task. */
struct members {
    const uint32_t *listed; /* NULL if they are consecutive */
    uint32_t first, count, expert;
};

DEVICE uint32_t company_count(const struct stage *stage)
{
    uint32_t rows = this_pass()->n_rows;
    return stage->experts.companies ? most_companies(&stage->experts, rows) : DIV_UP(rows, COMPANY);
}

/* Several only where companies are many, since a block has to read the inputs anew for each company. */
DEVICE uint32_t tiles_per_task(const struct stage *stage)
{
    uint32_t fair = company_count(stage) * stage->matrix.n_tiles / (4 * block_count());
    return company_count(stage) == 1 ? 1 : MIN(MAX(fair, 1), stage->matrix.n_tiles);
}

DEVICE uint32_t matmul_tasks(const struct stage *stage)
{
    return company_count(stage) * DIV_UP(stage->matrix.n_tiles, tiles_per_task(stage));
}

DEVICE struct members members_of(const struct stage *stage, uint32_t index)
{
    struct members members = {NULL, index * COMPANY, MIN(this_pass()->n_rows - index * COMPANY, (uint32_t)COMPANY), 0};
    if (stage->experts.companies) {
        const struct company *company = &stage->experts.companies[index];
        members.listed = company->members, members.count = company->count, members.expert = company->expert;
    }
    return members;
}

DEVICE uint32_t member_at(struct members members, uint32_t index)
{
    return members.listed ? members.listed[index] : members.first + index;
}

/* Puts the inputs of a warp's batch at `inputs`. Returns the sum of row r's squares in lane r. */
DEVICE float read_inputs(const struct stage *stage, struct members members, uint32_t first_strip, uint4 *inputs)
{
    const struct operand operand = stage->operand;
    uint32_t first = (first_strip + lane_index() / STRIP_QUADS * WARPS) * STRIP_INPUTS + lane_index() % STRIP_QUADS * 4;
    float own_squares = 0;
    sync_warp();
    for (uint32_t member = 0; member < members.count; member++) {
        uint32_t row = member_at(members, member) / stage->experts.members_per_input;
        float values[MOST_QUADS][4];
        float squares =
            read_quads(&operand, row, first, MOST_QUADS, LANES / STRIP_QUADS * WARPS * STRIP_INPUTS, values);
        EACH (i, MOST_QUADS) {
            uint4 split;
            split_pair(values[i][0], values[i][1], &split.x, &split.z);
            split_pair(values[i][2], values[i][3], &split.y, &split.w);
            inputs[((i * LANES / 4 + lane_g()) * members.count + member) * 4 + lane_t()] = split;
        }
        squares = operand.gains ? sum_over(LANES, squares) : 0;
        own_squares = lane_index() == member ? squares : own_squares;
    }
    sync_warp();
    return own_squares;
}

DEVICE void multiply_split(float sums[4], const uint32_t a[4], uint4 input)
{
    multiply_bf16(sums, a, input.z, input.w);
    multiply_bf16(sums, a, input.x, input.y);
}

/* `inputs` is this lane's for the first slice, and `stride` leads to the next. A tensor core rounds its sums toward
 * zero, so they are added up outside it. */
DEVICE void multiply_floats(struct form form, const struct strip *strip, const uint4 *inputs, uint32_t stride,
                            float sums[4])
{
    float products[4] = {0};
    EACH (slice, SLICES) {
        uint4 input = inputs[slice * stride];
        if (form.bits == 16 && !form.is_f16) {
            multiply_split(products, &strip->words[4 * slice], input);
            continue;
        }
        uint32_t high[4], low[4];
        EACH (place, 4) {
            float weights[2];
            float_weights(form, strip, slice, place, weights);
            split_pair(weights[0], weights[1], &high[place], &low[place]);
        }
        multiply_bf16(products, low, input.x, input.y);
        multiply_split(products, high, input);
    }
    EACH (i, 4)
        sums[i] += products[i];
}

DEVICE void multiply_codes(struct form form, const struct matrix *matrix, const struct strip *strip,
                           const uint4 *inputs, uint32_t stride, float sums[4])
{
    const uint32_t one = 0x3f80 * EACH_HALF, ones[4] = {one, one, one, one}, run_slices = form.run / SLICE_INPUTS;
    EACH (run, SLICES / run_slices) {
        uint32_t first = run * run_slices;
        float products[4] = {0}, totals[4] = {0};
        EACH (i, run_slices) {
            uint32_t levels[4];
            uint4 input = inputs[(first + i) * stride];
            levels_of(form, matrix, strip, first + i, levels);
            multiply_split(products, levels, input);
            if (form.has_minimums)
                multiply_split(totals, ones, input);
        }
        EACH (i, 4) {
            struct run_scale scale = scale_of(form, matrix, strip, first, i / 2);
            sums[i] = fmaf(scale.step, products[i], sums[i]);
            if (form.has_minimums)
                sums[i] = fmaf(-scale.offset, totals[i], sums[i]);
        }
    }
}

DEVICE void multiply_batch(struct form form, const struct matrix *matrix, const uint8_t *tile, uint32_t first_strip,
                           const uint4 *inputs, uint32_t stride, float sums[4])
{
    struct strip strips[BATCH] = {{{0}, {{0}}, {0}}}; /* or their registers count as live in every other stage */
    EACH (i, BATCH)
        if (first_strip + i * WARPS < matrix->n_strips)
            load_strip(form, matrix, tile, first_strip + i * WARPS, &strips[i]);
    EACH (i, BATCH) {
        if (first_strip + i * WARPS >= matrix->n_strips)
            break;
        if (form.run)
            multiply_codes(form, matrix, &strips[i], inputs + i * SLICES * stride, stride, sums);
        else
            multiply_floats(form, &strips[i], inputs + i * SLICES * stride, stride, sums);
    }
}

/* A warp's part of a tile. Where all of its inputs have room, they and `squares` stay for the next tile. */
DEVICE void multiply_tile(const struct stage *stage, struct members members, const uint8_t *tile, bool has_new_inputs,
                          float *squares, float sums[4])
{
    const struct matrix *matrix = &stage->matrix;
    uint32_t room = (this_pass()->shared_bytes - WORKSPACE_AT - sizeof(struct matmul_space)) / WARPS / sizeof(uint4);
    uint32_t stride = 4 * members.count, batch_quads = BATCH * SLICES * stride;
    bool has_room = DIV_UP(matrix->n_strips, WARPS * BATCH) * batch_quads <= room, reads = has_new_inputs || !has_room;
    uint4 *inputs = (uint4 *)((struct matmul_space *)workspace() + 1) + warp_index() * room;
    *squares = reads ? 0 : *squares;
    for (uint32_t strip = warp_index(); strip < matrix->n_strips; strip += WARPS * BATCH) {
        if (reads)
            *squares += read_inputs(stage, members, strip, inputs);
        const uint4 *own = inputs + 4 * MIN(lane_g(), members.count - 1) + lane_t();
        switch (matrix->form_name) {
#define MULTIPLY_BATCH(name, ...)                                     \
    case FORM_##name: {                                               \
        const struct form form = {__VA_ARGS__};                       \
        multiply_batch(form, matrix, tile, strip, own, stride, sums); \
    } break;
            FORMS(MULTIPLY_BATCH)
        default:
            break;
        }
        inputs += has_room ? batch_quads : 0;
    }
}

DEVICE void finish_tile(const struct stage *stage, struct members members, uint32_t tile, float squares,
                        const float sums[4])
{
    struct matmul_space *space = (struct matmul_space *)workspace();
    EACH (i, 4)
        space->sums[warp_index()][2 * lane_t() + i % 2][lane_g() + i / 2 * 8] = sums[i];
    if (lane_index() < COMPANY)
        space->squares[warp_index()][lane_index()] = squares;
    sync_block();
    uint32_t member = thread_index() / TILE_OUTPUTS, output = thread_index() % TILE_OUTPUTS;
    if (member < members.count && tile * TILE_OUTPUTS + output < stage->matrix.outputs) {
        float sum = 0, all_squares = 0;
        EACH (warp, WARPS) {
            sum += space->sums[warp][member][output];
            all_squares += space->squares[warp][member];
        }
        sum *= inverse_rms(&stage->operand, all_squares, stage->operand.width);
        write_result(&stage->result, member_at(members, member), tile * TILE_OUTPUTS + output, sum);
    }
    sync_block();
}

DEVICE void run_matmul(const struct stage *stage, struct tasks tasks)
{
    const struct matrix *matrix = &stage->matrix;
    uint32_t span = tiles_per_task(stage), company_tasks = DIV_UP(matrix->n_tiles, span), held = tasks.count;
    float squares = 0;
    FOR_EACH_TASK (task, tasks) {
        uint32_t company = task / company_tasks, first = task % company_tasks * span;
        struct members members = members_of(stage, company);
        for (uint32_t tile = first; members.count > 0 && tile < MIN(first + span, matrix->n_tiles); tile++) {
            uint32_t start = members.expert * matrix->n_tiles;
            uint32_t next = tile + 1 < first + span ? tile + 1 : first + span * block_count();
            if (next < matrix->n_tiles)
                prefetch(tile_at(matrix, start + next), MIN(matrix->tile_bytes, (uint32_t)MOST_PREFETCHED_BYTES),
                         thread_index(), THREADS);
            float sums[4] = {0};
            multiply_tile(stage, members, tile_at(matrix, start + tile), company != held, &squares, sums);
            finish_tile(stage, members, tile, squares, sums);
            held = company;
        }
    }
}
