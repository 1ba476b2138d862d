#include "tensix/checks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

enum { WIDTH = 128, HEAD_SIZE = 64, PAIRS = HEAD_SIZE / 2, TAPS = 3, EXPERTS = 4, EXPERT_WIDTH = 32 };

#define EPSILON 4.0F /* large enough to be missed */
#define ATTENTION_SCALE (1.0F / 128)
#define RATE (-0.25F)
#define TOLERANCE 0.005 /* the matrix unit keeps 10 or 11 bits of each operand */

/* ---- Data ---- */

enum table { TABLE_A, TABLE_B, TABLE_C, TABLE_WEIGHTS };

/* Whole numbers from -7 to 7, with no pattern. */
static float entry(enum table table, uint32_t row, uint32_t column)
{
    uint32_t mixed = (table * CHECK_PERIOD + row + 1) * 0x9E3779B1U ^ (column + 1) * 0x85EBCA6BU;
    return (float)((mixed * 0xC2B2AE35U >> 16) % 15) - 7;
}

/* ---- Writing a plan, in which op i has weight i and makes buffer i ---- */

static void *allocate(struct check *check, size_t count, size_t size)
{
    void *memory = arena_alloc(&check->arena, count, size);
    check->out_of_memory |= !memory;
    return memory;
}

static const struct tensor *add_weight(struct check *check, enum table table, enum weight_type type, uint32_t rows,
                                       uint32_t columns)
{
    struct tensor *weight = &check->weights[check->plan.n_ops];
    *weight = (struct tensor){"a check's weight", type, rows, columns, .data = NULL};
    size_t row_bytes = tensor_row_bytes(weight);
    uint8_t *stored = allocate(check, rows, row_bytes);
    float *values = allocate(check, columns, sizeof *values);
    for (uint32_t row = 0; row < rows && stored && values; row++) {
        if (row >= CHECK_PERIOD) {
            memcpy(stored + row * row_bytes, stored + row % CHECK_PERIOD * row_bytes, row_bytes);
            continue;
        }
        /* Whole numbers alone would go to the card as bfloat16. */
        for (uint32_t column = 0; column < columns; column++)
            values[column] = entry(table, row, column) + (table == TABLE_WEIGHTS && type == WEIGHT_F32 ? 1.0F / 64 : 0);
        weight_traits[type].from_float(values, stored + row * row_bytes, columns);
    }
    weight->data = stored;
    return weight;
}

static int add_op(struct check *check, uint32_t width, struct op op)
{
    uint32_t index = check->plan.n_ops++;
    op.out = op.kind == OP_CACHE_APPEND ? NO_BUFFER : (int)index;
    check->ops[index] = op;
    check->buffers[index] = (struct plan_buffer){op_name(op.kind), width};
    check->plan.n_buffers = check->plan.first_head_op = check->plan.n_ops;
    check->plan.logits = op.out;
    return op.out;
}

static int add_input(struct check *check, enum table table, uint32_t width)
{
    const struct tensor *weight = add_weight(check, table, WEIGHT_F32, CHECK_ROWS, width);
    return add_op(check, width, (struct op){OP_EMBED, .in = {NO_BUFFER, NO_BUFFER}, .weight = weight});
}

/* Every plan starts by making buffer A. */
enum { A };

static void begin(struct check *check, uint32_t width)
{
    *check = (struct check){.plan = {check->ops, check->buffers, &check->cache}, .tolerance = TOLERANCE};
    add_input(check, TABLE_A, width);
}

/* ---- Each op's plan, and its answer ---- */

static double embedded(uint32_t row, uint32_t column)
{
    return entry(TABLE_A, row, column);
}

static void write_norm(struct check *check, enum op_kind kind)
{
    const struct tensor *gamma = add_weight(check, TABLE_B, WEIGHT_F32, 1, WIDTH);
    add_op(check, WIDTH, (struct op){kind, .in = {A, NO_BUFFER}, .weight = gamma, .epsilon = EPSILON});
}

static double normalised(uint32_t row, uint32_t column)
{
    double squares = 0;
    for (uint32_t i = 0; i < WIDTH; i++)
        squares += embedded(row, i) * embedded(row, i);
    return embedded(row, column) * entry(TABLE_B, 0, column) / sqrt(squares / WIDTH + EPSILON);
}

static float frequency(uint32_t pair)
{
    return 1.0F / (float)(pair + 1);
}

static void write_rope(struct check *check, enum op_kind kind)
{
    float *frequencies = allocate(check, PAIRS, sizeof *frequencies);
    for (uint32_t pair = 0; pair < PAIRS && frequencies; pair++)
        frequencies[pair] = frequency(pair);
    check->rope = (struct rope){ROPE_ADJACENT, HEAD_SIZE, frequencies, HEAD_SIZE, 1};
    add_op(check, WIDTH, (struct op){kind, .in = {A, NO_BUFFER}, .rope = &check->rope});
}

static double turned(uint32_t row, uint32_t column)
{
    double angle = (double)row * frequency(column % HEAD_SIZE / 2);
    return embedded(row, column) * cos(angle) + embedded(row, column ^ 1) * sin(column % 2 ? angle : -angle);
}

/* Two heads share one KV head. */
static void write_attention(struct check *check, enum op_kind kind)
{
    check->cache = (struct cache){1, HEAD_SIZE};
    check->plan.n_caches = 1;
    int keys = add_input(check, TABLE_B, HEAD_SIZE);
    int values = add_input(check, TABLE_C, HEAD_SIZE);
    add_op(check, HEAD_SIZE, (struct op){OP_CACHE_APPEND, .in = {keys, values}});
    add_op(check, WIDTH, (struct op){kind, .in = {A, NO_BUFFER}, .scale = ATTENTION_SCALE});
}

static double attended(uint32_t row, uint32_t column)
{
    double sum = 0, weights = 0;
    for (uint32_t position = 0; position <= row; position++) {
        double score = 0;
        for (uint32_t i = 0; i < HEAD_SIZE; i++)
            score += embedded(row, column - column % HEAD_SIZE + i) * entry(TABLE_B, position, i);
        weights += exp(score * ATTENTION_SCALE);
        sum += exp(score * ATTENTION_SCALE) * entry(TABLE_C, position, column % HEAD_SIZE);
    }
    return sum / weights;
}

static void write_pairwise(struct check *check, enum op_kind kind)
{
    int b = add_input(check, TABLE_B, WIDTH);
    add_op(check, WIDTH, (struct op){kind, .in = {A, b}});
}

static double added(uint32_t row, uint32_t column)
{
    return embedded(row, column) + entry(TABLE_B, row, column);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double silu(double x)
{
    return x * sigmoid(x);
}

static double activated(uint32_t row, uint32_t column)
{
    return silu(embedded(row, column)) * entry(TABLE_B, row, column);
}

static double gated(uint32_t row, uint32_t column)
{
    return embedded(row, column) * sigmoid(entry(TABLE_B, row, column));
}

/* A bias has one row of weights, and a convolution one for each tap. */
static void write_weighted(struct check *check, enum op_kind kind)
{
    const struct tensor *weight = add_weight(check, TABLE_B, WEIGHT_F32, kind == OP_BIAS ? 1 : TAPS, WIDTH);
    add_op(check, WIDTH, (struct op){kind, .in = {A, NO_BUFFER}, .weight = weight});
}

static double biased(uint32_t row, uint32_t column)
{
    return embedded(row, column) + entry(TABLE_B, 0, column);
}

static double convolved(uint32_t row, uint32_t column)
{
    double sum = 0;
    for (uint32_t back = 0; back <= MIN(row, TAPS - 1); back++)
        sum += embedded(row - back, column) * entry(TABLE_B, TAPS - 1 - back, column);
    return silu(sum);
}

/* One head, whose query, key and value are the columns of table B in turn. */
static void write_delta_rule(struct check *check, enum op_kind kind)
{
    static const float rate = RATE;
    check->delta_rule = (struct delta_rule){1, 1, HEAD_SIZE, WIDTH, false};
    int in = add_input(check, TABLE_B, 2 * HEAD_SIZE + WIDTH), gate = add_input(check, TABLE_C, 1);
    struct tensor *rates = &check->weights[check->plan.n_ops];
    *rates = (struct tensor){"a check's rate", WEIGHT_F32, 1, 1, .data = &rate};
    add_op(check, WIDTH,
           (struct op){kind, .in = {in, gate, gate}, rates, .delta_rule = &check->delta_rule, .epsilon = EPSILON});
}

static double of_unit_length(uint32_t row, uint32_t first, uint32_t i)
{
    double squares = EPSILON;
    for (uint32_t column = first; column < first + HEAD_SIZE; column++)
        squares += entry(TABLE_B, row, column) * entry(TABLE_B, row, column);
    return entry(TABLE_B, row, first + i) / sqrt(squares);
}

static double recalled(uint32_t last_row, uint32_t column)
{
    double state[HEAD_SIZE] = {0}, out = 0;
    for (uint32_t row = 0; row <= last_row; row++) {
        double gate = entry(TABLE_C, row, 0), correction = entry(TABLE_B, row, 2 * HEAD_SIZE + column);
        for (uint32_t i = 0; i < HEAD_SIZE; i++) {
            state[i] *= exp(RATE * log1p(exp(gate)));
            correction -= state[i] * of_unit_length(row, HEAD_SIZE, i);
        }
        for (uint32_t i = 0; i < HEAD_SIZE; i++)
            state[i] += of_unit_length(row, HEAD_SIZE, i) * correction * sigmoid(gate);
    }
    for (uint32_t i = 0; i < HEAD_SIZE; i++)
        out += state[i] * of_unit_length(last_row, 0, i);
    return out / sqrt(HEAD_SIZE);
}

/* Each row takes one of the experts, with its share of the softmax over all. */
static void write_experts(struct check *check, enum op_kind kind)
{
    const struct routing *routing = &check->routing;
    check->routing = (struct routing){EXPERTS, 1, false};
    int logits = add_input(check, TABLE_B, EXPERTS), inner[2];
    int route = add_op(check, 2, (struct op){kind, .in = {logits, NO_BUFFER}, .routing = routing});
    for (uint32_t i = 0; i < 2; i++) {
        const struct tensor *weight = add_weight(check, TABLE_C + i, WEIGHT_BF16, EXPERTS * EXPERT_WIDTH, WIDTH);
        inner[i] =
            add_op(check, EXPERT_WIDTH, (struct op){OP_TO_EXPERTS, .in = {A, route}, weight, .routing = routing});
    }
    int both = add_op(check, EXPERT_WIDTH, (struct op){OP_SWIGLU, .in = {inner[0], inner[1]}});
    const struct tensor *down = add_weight(check, TABLE_B, WEIGHT_BF16, EXPERTS * WIDTH, EXPERT_WIDTH);
    add_op(check, WIDTH, (struct op){OP_FROM_EXPERTS, .in = {both, route}, down, .routing = routing});
}

static double mixed(uint32_t row, uint32_t column)
{
    uint32_t expert = 0;
    double all = 0, sum = 0;
    for (uint32_t other = 0; other < EXPERTS; other++) {
        all += exp((double)entry(TABLE_B, row, other));
        expert = entry(TABLE_B, row, other) > entry(TABLE_B, row, expert) ? other : expert;
    }
    for (uint32_t i = 0; i < EXPERT_WIDTH; i++) {
        double gate = 0, up = 0;
        for (uint32_t k = 0; k < WIDTH; k++) {
            gate += embedded(row, k) * entry(TABLE_C, expert * EXPERT_WIDTH + i, k);
            up += embedded(row, k) * entry(TABLE_WEIGHTS, expert * EXPERT_WIDTH + i, k);
        }
        sum += silu(gate) * up * entry(TABLE_B, (expert * WIDTH + column) % CHECK_PERIOD, i);
    }
    return sum * exp((double)entry(TABLE_B, row, expert)) / all;
}

/* The cache shows only through attention, and a route only through its experts. */
static const struct {
    enum op_kind kind;
    void (*write)(struct check *check, enum op_kind kind);
    double (*answer)(uint32_t row, uint32_t column);
} recipes[] = {
    {OP_EMBED, NULL, embedded},
    {OP_ADD, write_pairwise, added},
    {OP_SWIGLU, write_pairwise, activated},
    {OP_RMS_NORM, write_norm, normalised},
    {OP_ROPE, write_rope, turned},
    {OP_ATTENTION, write_attention, attended},
    {OP_BIAS, write_weighted, biased},
    {OP_GATE, write_pairwise, gated},
    {OP_CONVOLUTION, write_weighted, convolved},
    {OP_DELTA_RULE, write_delta_rule, recalled},
    {OP_ROUTE, write_experts, mixed},
};

_Static_assert(COUNT_OF(recipes) + 4 == OP_KIND_COUNT, "every op but the products and cache append needs a recipe");

static void write_matmul(struct check *check, enum weight_type type, uint32_t inputs, uint32_t outputs)
{
    begin(check, inputs);
    (void)snprintf(check->name, sizeof check->name, "%s %s", op_name(OP_MATMUL), weight_traits[type].name);
    const struct tensor *weight = add_weight(check, TABLE_WEIGHTS, type, outputs, inputs);
    add_op(check, outputs, (struct op){OP_MATMUL, .in = {A, NO_BUFFER}, .weight = weight});
    float *stored = allocate(check, inputs, sizeof *stored);
    for (uint32_t column = 0; column < MIN(outputs, CHECK_PERIOD) && !check->out_of_memory; column++) {
        tensor_row_to_float(weight, column, stored);
        for (uint32_t row = 0; row < CHECK_ROWS; row++)
            for (uint32_t i = 0; i < inputs; i++)
                check->answers[row][column] += embedded(row, i) * stored[i];
    }
}

void check_product(struct check *check, uint32_t inputs, uint32_t outputs)
{
    write_matmul(check, WEIGHT_BF16, inputs, outputs);
    check->tolerance = 0;
}

bool check_op(struct check *check, uint32_t index)
{
    if (index >= COUNT_OF(recipes) + WRITABLE_TYPE_COUNT)
        return false;
    if (index >= COUNT_OF(recipes)) {
        write_matmul(check, index - COUNT_OF(recipes), K_BLOCK, WIDTH);
        return true;
    }
    begin(check, WIDTH);
    (void)snprintf(check->name, sizeof check->name, "%s", op_name(recipes[index].kind));
    if (recipes[index].write)
        recipes[index].write(check, recipes[index].kind);
    for (uint32_t row = 0; row < CHECK_ROWS; row++)
        for (uint32_t column = 0; column < WIDTH; column++)
            check->answers[row][column] = recipes[index].answer(row, column);
    return true;
}

/* ---- Running ---- */

ingot_status check_load(struct check *check, struct device *device, ingot_error *err)
{
    static const struct capacity capacity = {CHECK_ROWS, .sequences = 1, .context = BLOCK_POSITIONS, .blocks = 1,
                                             .slots = 1};
    check->results = allocate(check, plan_logits_width(&check->plan), CHECK_ROWS * sizeof *check->results);
    if (check->out_of_memory)
        return FAIL_NO_MEMORY(err);
    TRY(plan_check(&check->plan, err));
    return device->backend->load(device, &check->plan, &capacity, err);
}

ingot_status check_step(struct check *check, struct device *device, ingot_error *err)
{
    static const uint32_t blocks[1];
    struct row rows[CHECK_ROWS];
    for (uint32_t row = 0; row < CHECK_ROWS; row++)
        rows[row] = (struct row){row, row, blocks, true, NO_SLOT, row + 1 == CHECK_ROWS ? 0 : NO_SLOT};
    return device->backend->step(device, &(struct step){rows, CHECK_ROWS, .logits = check->results}, err);
}

ingot_status check_compare(const struct check *check, double *error, ingot_error *err)
{
    double largest = 0;
    for (uint32_t row = 0; row < CHECK_ROWS; row++)
        for (uint32_t column = 0; column < CHECK_PERIOD; column++)
            largest = fmax(largest, fabs(check->answers[row][column]));
    *error = 0;
    const float *result = check->results;
    for (uint32_t row = 0; row < CHECK_ROWS; row++) {
        for (uint32_t column = 0; column < plan_logits_width(&check->plan); column++, result++) {
            double answer = check->answers[row][column % CHECK_PERIOD];
            double share = fabs(*result - answer) / largest;
            if (!(share <= check->tolerance))
                return FAIL(err, INGOT_DEVICE, "row %u, column %u came out as %g, and should be %g", row, column,
                            *result, answer);
            *error = fmax(*error, share);
        }
    }
    return INGOT_OK;
}

void check_free(struct check *check)
{
    arena_free(&check->arena);
}
