/* The ops that touch no cache, one at a time. */
#include "cpu/cpu.h"
#include "cpu/matmul.h"
#include "format/block.h"
#include "ops/cases.h"
#include "testing.h"

enum { TOKENS = 67, CONTEXT = 32768 };

/* Runs the plan on each count of rows, at positions from the first to the last. */
static void sweep_rows(struct trial *trial, const struct op_case *c)
{
    static const struct {
        uint32_t start, count, logits; /* Tensix takes a long step whole only if few of its rows want logits */
    } steps[] = {{CONTEXT - 1, 1, 1}, {0, 3, 3},      {4093, 8, 8},
                 {CONTEXT - 9, 9, 9}, {250, 31, 31},  {CONTEXT - 32, 32, 32},
                 {20000, 70, 70},     {9000, 70, 32}, {1, 2, 2}};
    static const uint32_t blocks[CONTEXT / BLOCK_POSITIONS];
    uint32_t most_rows = c->most_rows ? c->most_rows : 70;
    trial_load(trial, (struct capacity){.rows = most_rows, .sequences = 1, .context = CONTEXT, .blocks = 1});
    uint32_t token = TOKENS - 1; /* every token gets its turn, the last one first */
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i].count > most_rows)
            continue;
        struct row *rows = trial_rows(trial, blocks, steps[i].start, steps[i].count);
        for (uint32_t row = 0; row < steps[i].count; row++, token += 29)
            rows[row].token = token % TOKENS;
        trial_run(trial, thin_logits(trial, rows, steps[i].count, steps[i].logits), steps[i].count);
    }
    if (c->alone)
        assert_same_alone(trial, trial_rows(trial, blocks, 0, most_rows), most_rows);
}

static float *random_rows(struct trial *trial, const struct op_case *c)
{
    return random_normals(&trial->sketch, TOKENS * c->width, c->deviation ? c->deviation : 1);
}

static int random_input(struct trial *trial, const struct op_case *c)
{
    return sketch_input(&trial->sketch, TOKENS, c->width, random_rows(trial, c));
}

static int destination(const struct op_case *c, int a, int b)
{
    return c->destination == OVER_A ? a : c->destination == OVER_B ? b : NO_BUFFER;
}

/* The most negative code, which has no opposite. The K types take each of their extremes in turn: the least and the
 * greatest code, under the least and the greatest scale and minimum. */
static void plant_extremes(enum weight_type type, uint8_t *block, size_t turn)
{
    struct block extremes = {0};
    size_t runs = runs_in_block(type);
    memset(extremes.codes, codings[type].values == K_BLOCK && turn & 1 ? 0xff : 0, sizeof extremes.codes);
    memset(extremes.factors, turn & 2 ? 0xff : 0, runs);
    memset(extremes.factors + runs, turn & 4 ? 0xff : 0, runs);
    if (codings[type].levels)
        memset(block, turn & 1 ? 0xff : 0, codings[type].bytes);
    else
        write_block(type, &extremes, block);
}

/* Gives each row one kind of scale, all of them near the smallest normal fp16 so that none hides the others; in 49 rows
 * Q4_K's two scales meet in every pair. Every fourth block holds only extremes. */
static void plant_edges(struct tensor *weight)
{
    static const uint16_t scales[] = {0x0000, 0x8000, 0x0001, 0x03ff, 0x8155, 0x0400, 0x8533};
    const struct weight_traits *traits = &weight_traits[weight->type];
    size_t row_blocks = weight->columns / traits->block_values, kinds = COUNT_OF(scales);
    for (size_t i = 0; i < weight->rows * row_blocks; i++) {
        uint8_t *block = (uint8_t *)weight->data + i * traits->block_bytes;
        if (i % 4 == 0)
            plant_extremes(weight->type, block, i / 4);
        size_t row = i / row_blocks;
        set_block_scales(weight->type, block, scales[row % kinds], scales[row / kinds % kinds]);
    }
}

static const struct tensor *random_weight(struct trial *trial, const struct op_case *c, uint32_t rows)
{
    float deviation = c->weight_deviation ? c->weight_deviation : 1;
    struct tensor *weight = random_tensor(&trial->sketch, c->type, rows, c->width, deviation);
    if (c->edge_weights)
        plant_edges(weight);
    return weight;
}

void run_embed(struct trial *trial, const struct op_case *c)
{
    sketch_embed(&trial->sketch, random_weight(trial, c, TOKENS));
    sweep_rows(trial, c);
}

void run_rms_norm(struct trial *trial, const struct op_case *c)
{
    float *values = random_rows(trial, c);
    memset(values, 0, c->width * sizeof *values); /* only epsilon keeps this row from 0 / 0 */
    int a = sketch_input(&trial->sketch, TOKENS, c->width, values);
    const struct tensor *weight = random_tensor(&trial->sketch, c->type, 1, c->head_size ? c->head_size : c->width, 1);
    sketch_rms_norm(&trial->sketch, destination(c, a, NO_BUFFER), a, weight, 1e-5F);
    sweep_rows(trial, c);
}

/* Makes each block of 32 a scale of its own times integers that reach 127, so that rounding to int8 loses nothing and
 * the tolerance can stay tight. Some blocks are all extremes, which overflow 16-bit sums; some are all zero. */
static void snap_to_bytes(float *values, size_t count)
{
    for (size_t block = 0; block < count / QUANT_BLOCK; block++, values += QUANT_BLOCK) {
        float largest = 0;
        for (int i = 0; i < QUANT_BLOCK; i++)
            largest = fmaxf(largest, fabsf(values[i]));
        for (int i = 0; i < QUANT_BLOCK; i++) {
            float code = block % 13 == 5 ? 0 : block % 11 == 7 ? -127 : roundf(values[i] * 127 / largest);
            values[i] = code * largest / 127;
        }
    }
}

static bool takes_pairs(const struct trial *trial, enum weight_type type)
{
    return trial->backend == &cpu_backend &&
           input_form_for(kernels_for(trial->options.variant), &(struct tensor){.type = type}) == INPUT_PAIRS;
}

/* Of snapped values. Pairs have fewer codes on the side away from a block's largest value. Some blocks become the two
 * extremes alone, which come nearest to overflowing a byte. */
static void snap_to_pairs(float *values, size_t count)
{
    for (size_t block = 0; block < count / QUANT_BLOCK; block++, values += QUANT_BLOCK) {
        float largest = 0;
        for (int i = 0; i < QUANT_BLOCK; i++)
            largest = fabsf(values[i]) > fabsf(largest) ? values[i] : largest;
        const float other = -largest * MOST_PAIRED_CODE / 127;
        for (int i = 0; i < QUANT_BLOCK; i++) {
            float value = block % 17 == 3 ? copysignf(largest, values[i]) : values[i];
            values[i] = largest > 0 ? fmaxf(value, other) : fminf(value, other);
        }
    }
}

void run_matmul(struct trial *trial, const struct op_case *c)
{
    float *values = random_rows(trial, c);
    if (weight_traits[c->type].block_values > 1 && c->rounding != BYTE_INPUTS)
        snap_to_bytes(values, TOKENS * c->width);
    if (takes_pairs(trial, c->type) && c->rounding != BYTE_INPUTS)
        snap_to_pairs(values, TOKENS * c->width);
    for (size_t i = 0; c->type == WEIGHT_BF16 && !c->bf16_inputs && i < TOKENS * c->width; i++)
        values[i] = float_of_bf16(bf16_of_float(values[i]));
    int a = sketch_input(&trial->sketch, TOKENS, c->width, values);
    sketch_matmul(&trial->sketch, NO_BUFFER, a, random_weight(trial, c, c->outputs));
    sweep_rows(trial, c);
}

void run_rope(struct trial *trial, const struct op_case *c)
{
    int a = random_input(trial, c);
    const struct rope *rope =
        sketch_partial_rope(&trial->sketch, c->pairing, c->head_size, c->turned ? c->turned : c->head_size,
                            c->magnitude ? c->magnitude : 1);
    sketch_turn(&trial->sketch, destination(c, a, NO_BUFFER), a, rope);
    sweep_rows(trial, c);
}

static void run_pairwise(struct trial *trial, const struct op_case *c, enum op_kind kind)
{
    int a = random_input(trial, c), b = random_input(trial, c);
    sketch_pairwise(&trial->sketch, kind, destination(c, a, b), a, b);
    sweep_rows(trial, c);
}

void run_add(struct trial *trial, const struct op_case *c)
{
    run_pairwise(trial, c, OP_ADD);
}

void run_swiglu(struct trial *trial, const struct op_case *c)
{
    run_pairwise(trial, c, OP_SWIGLU);
}

void run_bias(struct trial *trial, const struct op_case *c)
{
    int a = random_input(trial, c);
    sketch_bias(&trial->sketch, destination(c, a, NO_BUFFER), a, random_weight(trial, c, 1));
    sweep_rows(trial, c);
}

void run_gate(struct trial *trial, const struct op_case *c)
{
    int a = random_input(trial, c);
    int b = sketch_input(&trial->sketch, TOKENS, c->one_gate ? 1 : c->width, random_rows(trial, c));
    sketch_pairwise(&trial->sketch, OP_GATE, destination(c, a, b), a, b);
    sweep_rows(trial, c);
}

static int route_logits(struct trial *trial, const struct op_case *c)
{
    uint32_t experts = c->routing.experts;
    return sketch_input(&trial->sketch, TOKENS, experts, random_route_logits(&trial->sketch, TOKENS, experts, c->ties));
}

void run_route(struct trial *trial, const struct op_case *c)
{
    sketch_route(&trial->sketch, NO_BUFFER, route_logits(trial, c), c->routing);
    sweep_rows(trial, c);
}

void run_experts(struct trial *trial, const struct op_case *c)
{
    enum { ROWS = 9 };
    static const uint32_t blocks[1];
    int a = random_input(trial, c);
    int mixed = sketch_experts(&trial->sketch, a, route_logits(trial, c), c->routing, c->type, c->outputs);
    if (c->adds)
        sketch_pairwise(&trial->sketch, OP_ADD, a, a, mixed);
    sweep_rows(trial, c);
    assert_same_alone(trial, trial_rows(trial, blocks, 0, ROWS), ROWS);
}
