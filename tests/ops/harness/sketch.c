#include "ops/harness/sketch.h"

#include <stdlib.h>

#include "format/codings.h"
#include "testing.h"

struct allocation {
    struct allocation *next;
    max_align_t data[];
};

void sketch_init(struct sketch *sketch)
{
    *sketch = (struct sketch){.seed = 1, .plan.logits = NO_BUFFER};
    sketch->plan.ops = sketch_allocate(sketch, SKETCH_LIMIT, sizeof(struct op));
    sketch->plan.buffers = sketch_allocate(sketch, SKETCH_LIMIT, sizeof(struct plan_buffer));
    sketch->plan.caches = sketch_allocate(sketch, SKETCH_LIMIT, sizeof(struct cache));
}

void sketch_destroy(struct sketch *sketch)
{
    while (sketch->allocations) {
        struct allocation *first = sketch->allocations;
        sketch->allocations = first->next;
        free(first);
    }
}

void *sketch_allocate(struct sketch *sketch, size_t count, size_t size)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + count * size);
    if (!allocation)
        abort();
    allocation->next = sketch->allocations;
    sketch->allocations = allocation;
    return allocation->data;
}

/* SplitMix64 */
static uint64_t random_bits(struct sketch *sketch)
{
    uint64_t bits = sketch->seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint32_t random_below(struct sketch *sketch, uint32_t limit)
{
    return (uint32_t)((random_bits(sketch) >> 32) * limit >> 32);
}

/* A sum of four uniform numbers: near enough to normal, and quick enough for caches of millions. */
float random_normal(struct sketch *sketch)
{
    uint64_t bits = random_bits(sketch), sum = 0;
    for (int i = 0; i < 4; i++, bits >>= 16)
        sum += bits & UINT16_MAX;
    return ((float)sum / UINT16_MAX - 2) * sqrtf(3);
}

float *random_normals(struct sketch *sketch, size_t count, float deviation)
{
    float *values = sketch_allocate(sketch, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = deviation * random_normal(sketch);
    return values;
}

static struct tensor *blank_tensor(struct sketch *sketch, enum weight_type type, uint32_t rows, uint32_t columns)
{
    struct tensor *tensor = sketch_allocate(sketch, 1, sizeof *tensor);
    *tensor = (struct tensor){"test weight", type, rows, columns, .data = NULL};
    tensor->data = (uint8_t *)sketch_allocate(sketch, tensor_bytes(tensor) + 1, 1) + 1;
    return tensor;
}

struct tensor *sketch_tensor(struct sketch *sketch, enum weight_type type, uint32_t rows, uint32_t columns,
                             const float *values)
{
    struct tensor *tensor = blank_tensor(sketch, type, rows, columns);
    weight_traits[type].from_float(values, (void *)tensor->data, (size_t)rows * columns);
    return tensor;
}

void set_block_scales(enum weight_type type, uint8_t *block, uint16_t scale, uint16_t minimum_scale)
{
    uint16_t units[] = {scale, minimum_scale};
    if (codings[type].unit_is_a_power)
        *block = scale & F16_MAGNITUDE ? (uint8_t)(128 + ilogbf(float_of_f16(scale))) : 0;
    else
        memcpy(block + codings[type].unit_at, units, (1 + codings[type].has_minimums) * sizeof *units);
}

struct tensor *random_tensor(struct sketch *sketch, enum weight_type type, uint32_t rows, uint32_t columns,
                             float deviation)
{
    if (weight_traits[type].block_values == 1)
        return sketch_tensor(sketch, type, rows, columns, random_normals(sketch, (size_t)rows * columns, deviation));
    struct tensor *tensor = blank_tensor(sketch, type, rows, columns);
    uint8_t *bytes = (uint8_t *)tensor->data;
    /* Of a block of random bytes whose scale is 1. Minimums are scaled to centre its values, on average. */
    static const float deviations[WEIGHT_TYPE_COUNT] = {
        [WEIGHT_Q8_0] = 73.9F, [WEIGHT_Q4_0] = 4.62F,   [WEIGHT_Q4_K] = 258,    [WEIGHT_Q6_K] = 1366,
        [WEIGHT_Q5_0] = 9.24F, [WEIGHT_Q4_1] = 4.61F,   [WEIGHT_Q5_1] = 9.23F,  [WEIGHT_Q2_K] = 13.9F,
        [WEIGHT_Q3_K] = 43.3F, [WEIGHT_Q5_K] = 527,     [WEIGHT_IQ2_S] = 57,    [WEIGHT_IQ3_XXS] = 145,
        [WEIGHT_IQ3_S] = 143,  [WEIGHT_IQ4_NL] = 67.4F, [WEIGHT_IQ4_XS] = 1245, [WEIGHT_MXFP4] = 4.3F};
    float middle = (float)((1 << codings[type].codes.bits) - 1) / (codings[type].factors.bits ? 2.0F : -2.0F);
    for (size_t i = 0; i < tensor_bytes(tensor); i++)
        bytes[i] = (uint8_t)random_bits(sketch);
    for (size_t i = 0; i < tensor_bytes(tensor); i += weight_traits[type].block_bytes) {
        float size = random_normal(sketch);
        if (weight_traits[type].block_values == K_BLOCK) /* it may be a whole row, which should not all but vanish */
            size = copysignf(0.8F + fabsf(size) / 4, size);
        float scale = size * deviation / deviations[type];
        set_block_scales(type, bytes + i, f16_of_float(scale), f16_of_float(middle * scale));
    }
    return tensor;
}

const struct rope *sketch_rope(struct sketch *sketch, enum rope_pairing pairing, uint32_t head_size, double base)
{
    float *frequencies = sketch_allocate(sketch, head_size / 2, sizeof *frequencies);
    for (uint32_t i = 0; i < head_size / 2; i++)
        frequencies[i] = (float)pow(base, -2.0 * i / head_size);
    struct rope *rope = sketch_allocate(sketch, 1, sizeof *rope);
    *rope = (struct rope){pairing, head_size, frequencies, head_size, 1};
    return rope;
}

const struct rope *sketch_partial_rope(struct sketch *sketch, enum rope_pairing pairing, uint32_t head_size,
                                       uint32_t turned, float magnitude)
{
    struct rope *rope = sketch_allocate(sketch, 1, sizeof *rope);
    *rope =
        (struct rope){pairing, head_size, sketch_rope(sketch, pairing, turned, 1e5)->frequencies, turned, magnitude};
    return rope;
}

float *random_route_logits(struct sketch *sketch, uint32_t tokens, uint32_t experts, bool ties)
{
    enum { LEVELS = 256 };
    assert_true(experts <= LEVELS);
    float *logits = sketch_allocate(sketch, tokens, experts * sizeof *logits);
    for (float *row = logits; row < logits + tokens * experts; row += experts)
        for (uint32_t i = 0; i < experts; i++) {
            uint32_t place = random_below(sketch, i + 1), level = (ties ? i / 3 * 3 : i) * (LEVELS / experts);
            row[i] = row[place];
            row[place] = (float)level / 32 - 4;
        }
    return logits;
}

uint32_t sketch_cache(struct sketch *sketch, uint32_t kv_heads, uint32_t head_size)
{
    assert_true(sketch->plan.n_caches < SKETCH_LIMIT);
    sketch->plan.caches[sketch->plan.n_caches] = (struct cache){kv_heads, head_size};
    return sketch->plan.n_caches++;
}

/* `width` is the output's; 0 for an op that has none. */
static int add_op(struct sketch *sketch, struct op op, uint32_t width)
{
    struct plan *plan = &sketch->plan;
    assert_true(plan->n_ops < SKETCH_LIMIT);
    if (width > 0 && op.out == NO_BUFFER) {
        op.out = (int)plan->n_buffers++;
        plan->buffers[op.out] = (struct plan_buffer){op_name(op.kind), width};
    }
    if (width > 0)
        plan->logits = op.out;
    plan->ops[plan->n_ops++] = op;
    plan->first_head_op += !sketch->in_head;
    return op.out;
}

static uint32_t width_of(const struct sketch *sketch, int buffer)
{
    return sketch->plan.buffers[buffer].width;
}

int sketch_embed(struct sketch *sketch, const struct tensor *table)
{
    return add_op(sketch, (struct op){OP_EMBED, NO_BUFFER, {NO_BUFFER, NO_BUFFER}, .weight = table}, table->columns);
}

int sketch_input(struct sketch *sketch, uint32_t tokens, uint32_t width, const float *values)
{
    return sketch_embed(sketch, sketch_tensor(sketch, WEIGHT_F32, tokens, width, values));
}

int sketch_rms_norm(struct sketch *sketch, int out, int a, const struct tensor *weight, float epsilon)
{
    struct op op = {OP_RMS_NORM, out, {a, NO_BUFFER}, .weight = weight, .epsilon = epsilon};
    return add_op(sketch, op, width_of(sketch, a));
}

int sketch_matmul(struct sketch *sketch, int out, int a, const struct tensor *weight)
{
    return add_op(sketch, (struct op){OP_MATMUL, out, {a, NO_BUFFER}, .weight = weight}, weight->rows);
}

int sketch_turn(struct sketch *sketch, int out, int a, const struct rope *rope)
{
    return add_op(sketch, (struct op){OP_ROPE, out, {a, NO_BUFFER}, .rope = rope}, width_of(sketch, a));
}

int sketch_attention(struct sketch *sketch, int out, int queries, uint32_t cache)
{
    float scale = 1 / sqrtf((float)sketch->plan.caches[cache].head_size);
    struct op op = {OP_ATTENTION, out, {queries, NO_BUFFER}, .cache = cache, .scale = scale};
    return add_op(sketch, op, width_of(sketch, queries));
}

int sketch_pairwise(struct sketch *sketch, enum op_kind kind, int out, int a, int b)
{
    return add_op(sketch, (struct op){.kind = kind, .out = out, .in = {a, b}}, width_of(sketch, a));
}

void sketch_append(struct sketch *sketch, int keys, int values, uint32_t cache)
{
    add_op(sketch, (struct op){OP_CACHE_APPEND, NO_BUFFER, {keys, values}, .cache = cache}, 0);
}

int sketch_bias(struct sketch *sketch, int out, int a, const struct tensor *weight)
{
    return add_op(sketch, (struct op){OP_BIAS, out, {a, NO_BUFFER}, .weight = weight}, width_of(sketch, a));
}

int sketch_convolution(struct sketch *sketch, int out, int a, const struct tensor *weight)
{
    return add_op(sketch, (struct op){OP_CONVOLUTION, out, {a, NO_BUFFER}, .weight = weight}, width_of(sketch, a));
}

int sketch_delta_rule(struct sketch *sketch, int out, int a, int b, int c, struct delta_rule rule)
{
    struct delta_rule *kept = sketch_allocate(sketch, 1, sizeof *kept);
    *kept = rule;
    float *rates = random_normals(sketch, rule.value_heads, 0.3F);
    for (uint32_t head = 0; head < rule.value_heads; head++)
        rates[head] = -expf(rates[head] + 2 * (float)(head % 4) - 5);
    const struct tensor *weight = sketch_tensor(sketch, WEIGHT_F32, 1, rule.value_heads, rates);
    struct op op = {OP_DELTA_RULE, out, {a, b, c}, weight, .delta_rule = kept, .epsilon = 1e-6F};
    return add_op(sketch, op, rule.value_heads * rule.value_size);
}

int sketch_route(struct sketch *sketch, int out, int logits, struct routing routing)
{
    struct routing *kept = sketch_allocate(sketch, 1, sizeof *kept);
    *kept = routing;
    return add_op(sketch, (struct op){OP_ROUTE, out, {logits, NO_BUFFER}, .routing = kept}, 2 * routing.used);
}

static int add_experts(struct sketch *sketch, enum op_kind kind, int a, const struct op *route, enum weight_type type,
                       uint32_t outputs)
{
    const struct routing *routing = route->routing;
    uint32_t inputs = width_of(sketch, a) / (kind == OP_FROM_EXPERTS ? routing->used : 1);
    const struct tensor *weight =
        random_tensor(sketch, type, routing->experts * outputs, inputs, 1 / sqrtf((float)inputs));
    struct op op = {kind, NO_BUFFER, {a, route->out}, weight, .routing = routing};
    return add_op(sketch, op, outputs * (kind == OP_TO_EXPERTS ? routing->used : 1));
}

int sketch_experts(struct sketch *sketch, int a, int logits, struct routing routing, enum weight_type type,
                   uint32_t expert_width)
{
    const struct op *route = &sketch->plan.ops[sketch->plan.n_ops];
    sketch_route(sketch, NO_BUFFER, logits, routing);
    int gate = add_experts(sketch, OP_TO_EXPERTS, a, route, type, expert_width);
    int up = add_experts(sketch, OP_TO_EXPERTS, a, route, type, expert_width);
    sketch_pairwise(sketch, OP_SWIGLU, gate, gate, up);
    return add_experts(sketch, OP_FROM_EXPERTS, gate, route, type, width_of(sketch, a));
}

void sketch_start_head(struct sketch *sketch)
{
    sketch->in_head = true;
}
