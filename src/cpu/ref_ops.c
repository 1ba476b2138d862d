#include "cpu/ref_ops.h"

#include <math.h>
#include <string.h>

#include "cpu/scalars.h"

/* One row's view of an op. */
struct operands {
    const struct row *row;
    const float *a, *b, *c;
    float *out;
    uint32_t width; /* of a */
};

float *ref_cache_block(const struct ref_state *state, uint32_t cache, uint32_t block, enum cache_half half)
{
    size_t half_block = BLOCK_POSITIONS * ref_cache_width(&state->activations.plan->caches[cache]);
    return (float *)state->caches[cache].data + (2 * (size_t)block + half) * half_block;
}

/* The [kv_heads][head_size] keys or values at one position of a row's sequence. */
static float *cached(const struct ref_state *state, uint32_t cache, const struct row *row, uint32_t position,
                     enum cache_half half)
{
    float *block = ref_cache_block(state, cache, row->blocks[position / BLOCK_POSITIONS], half);
    return block + position % BLOCK_POSITIONS * ref_cache_width(&state->activations.plan->caches[cache]);
}

static float dot(const float *a, const float *b, uint32_t count)
{
    float sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static float silu(float x)
{
    return x / (1 + expf(-x));
}

static void embed(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state;
    tensor_row_to_float(op->weight, x.row->token, x.out);
}

static void rms_norm(const struct ref_state *state, const struct op *op, struct operands x)
{
    float *weight = state->scratch.data;
    tensor_row_to_float(op->weight, 0, weight);
    uint32_t size = op->weight->columns;
    for (uint32_t run = 0; run < x.width; run += size) {
        float rms = sqrtf(dot(x.a + run, x.a + run, size) / (float)size + op->epsilon);
        for (uint32_t i = 0; i < size; i++)
            x.out[run + i] = x.a[run + i] / rms * weight[i];
    }
}

static void rope(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state;
    uint32_t pairs = op->rope->turned / 2;
    bool adjacent = op->rope->pairing == ROPE_ADJACENT;
    memmove(x.out, x.a, x.width * sizeof(float));
    for (uint32_t pair = 0; pair < pairs; pair++) {
        /* The one product in fp64: far into a context, fp32 would round the angle by thousandths of a radian. */
        double angle = (double)x.row->position * op->rope->frequencies[pair];
        float cosine = (float)cos(angle) * op->rope->magnitude, sine = (float)sin(angle) * op->rope->magnitude;
        for (uint32_t head = 0; head < x.width; head += op->rope->head_size) {
            uint32_t i = head + (adjacent ? 2 * pair : pair), j = i + (adjacent ? 1 : pairs);
            float first = x.a[i], second = x.a[j];
            x.out[i] = first * cosine - second * sine;
            x.out[j] = first * sine + second * cosine;
        }
    }
}

static void cache_append(const struct ref_state *state, const struct op *op, struct operands x)
{
    memcpy(cached(state, op->cache, x.row, x.row->position, KEYS), x.a, x.width * sizeof(float));
    memcpy(cached(state, op->cache, x.row, x.row->position, VALUES), x.b, x.width * sizeof(float));
}

static void softmax(float *scores, uint32_t count)
{
    float max = -INFINITY, sum = 0;
    for (uint32_t i = 0; i < count; i++)
        max = fmaxf(max, scores[i]);
    for (uint32_t i = 0; i < count; i++)
        sum += scores[i] = expf(scores[i] - max);
    for (uint32_t i = 0; i < count; i++)
        scores[i] /= sum;
}

static void attention(const struct ref_state *state, const struct op *op, struct operands x)
{
    const struct cache *cache = &state->activations.plan->caches[op->cache];
    uint32_t size = cache->head_size, heads = x.width / size, group = heads / cache->kv_heads;
    uint32_t length = x.row->position + 1;
    float *scores = state->scratch.data;
    memset(x.out, 0, x.width * sizeof(float));
    for (uint32_t head = 0; head < heads; head++) {
        uint32_t query = head * size, kv = head / group * size;
        for (uint32_t t = 0; t < length; t++)
            scores[t] = op->scale * dot(x.a + query, cached(state, op->cache, x.row, t, KEYS) + kv, size);
        softmax(scores, length);
        for (uint32_t t = 0; t < length; t++) {
            const float *value = cached(state, op->cache, x.row, t, VALUES) + kv;
            for (uint32_t i = 0; i < size; i++)
                x.out[query + i] += scores[t] * value[i];
        }
    }
}

static void add(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state, (void)op;
    for (uint32_t i = 0; i < x.width; i++)
        x.out[i] = x.a[i] + x.b[i];
}

static void swiglu(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state, (void)op;
    for (uint32_t i = 0; i < x.width; i++)
        x.out[i] = silu(x.a[i]) * x.b[i];
}

static void bias(const struct ref_state *state, const struct op *op, struct operands x)
{
    tensor_row_to_float(op->weight, 0, state->scratch.data);
    x.b = state->scratch.data;
    add(state, op, x);
}

static void gate(const struct ref_state *state, const struct op *op, struct operands x)
{
    uint32_t gates = activations_width(&state->activations, op->in[1]);
    for (uint32_t i = 0; i < x.width; i++)
        x.out[i] = x.a[i] * sigmoid(x.b[i % gates]);
}

/* It carries the taps - 1 rows of input before this one, oldest first. */
static void convolution(const struct ref_state *state, const struct op *op, struct operands x)
{
    float *earlier = state->carried.data, *weight = state->scratch.data;
    size_t n_earlier = op->weight->rows - 1;
    memset(x.out, 0, x.width * sizeof(float));
    for (uint32_t tap = 0; tap <= n_earlier; tap++) {
        const float *input = tap < n_earlier ? earlier + (size_t)tap * x.width : x.a;
        tensor_row_to_float(op->weight, tap, weight);
        for (uint32_t i = 0; i < x.width; i++)
            x.out[i] += weight[i] * input[i];
    }
    for (uint32_t i = 0; i < x.width; i++)
        x.out[i] = silu(x.out[i]);
    memmove(earlier, earlier + x.width, (n_earlier - 1) * x.width * sizeof(float));
    memcpy(earlier + (n_earlier - 1) * x.width, x.a, x.width * sizeof(float));
}

/* It carries S: [value_heads][key_size][value_size]. Each column of S goes its own way. */
static void delta_rule(const struct ref_state *state, const struct op *op, struct operands x)
{
    const struct delta_rule *rule = op->delta_rule;
    size_t size = rule->key_size, columns = rule->value_size, keys = rule->key_heads * size;
    float *rates = state->scratch.data;
    tensor_row_to_float(op->weight, 0, rates);
    for (uint32_t head = 0; head < rule->value_heads; head++) {
        const float *q = x.a + delta_key_head(rule, head) * size, *k = q + keys, *v = x.a + 2 * keys + head * columns;
        float q_length = sqrtf(dot(q, q, size) + op->epsilon), k_length = sqrtf(dot(k, k, size) + op->epsilon);
        float decay = expf(rates[head] * softplus(x.b[head])), strength = sigmoid(x.c[head]);
        for (size_t j = 0; j < columns; j++) {
            float *s = (float *)state->carried.data + head * size * columns + j, recalled = 0, out = 0;
            for (size_t i = 0; i < size; i++) {
                s[i * columns] *= decay;
                recalled += s[i * columns] * k[i] / k_length;
            }
            for (size_t i = 0; i < size; i++) {
                s[i * columns] += k[i] / k_length * (v[j] - recalled) * strength;
                out += s[i * columns] * q[i] / q_length;
            }
            x.out[head * columns + j] = out / sqrtf((float)size);
        }
    }
}

static void route(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state;
    find_route(op->routing, x.a, x.out);
}

/* Output `n` of one expert. */
static float expert_output(const struct ref_state *state, const struct op *op, float expert, uint32_t n, const float *a)
{
    tensor_row_to_float(op->weight, (uint32_t)expert * expert_outputs(op) + n, state->scratch.data);
    return dot(state->scratch.data, a, op->weight->columns);
}

static void to_experts(const struct ref_state *state, const struct op *op, struct operands x)
{
    for (uint32_t i = 0; i < op->routing->used; i++)
        for (uint32_t n = 0; n < expert_outputs(op); n++)
            *x.out++ = expert_output(state, op, x.b[i], n, x.a);
}

static void from_experts(const struct ref_state *state, const struct op *op, struct operands x)
{
    const float *shares = x.b + op->routing->used;
    for (uint32_t n = 0; n < expert_outputs(op); n++) {
        x.out[n] = 0;
        for (uint32_t i = 0; i < op->routing->used; i++)
            x.out[n] += shares[i] * expert_output(state, op, x.b[i], n, x.a + (size_t)i * op->weight->columns);
    }
}

/* The one op that takes all rows at once, so that each row of weights is decoded only once. */
static void matmul(const struct ref_state *state, const struct op *op, uint32_t n_rows)
{
    const struct activations *activations = &state->activations;
    float *weights = state->scratch.data;
    for (uint32_t n = 0; n < op->weight->rows; n++) {
        tensor_row_to_float(op->weight, n, weights);
        for (uint32_t row = 0; row < n_rows; row++)
            activations_row(activations, op->out, row)[n] =
                dot(weights, activations_row(activations, op->in[0], row), op->weight->columns);
    }
}

static void (*const row_ops[OP_KIND_COUNT])(const struct ref_state *, const struct op *, struct operands) = {
    [OP_EMBED] = embed,
    [OP_RMS_NORM] = rms_norm,
    [OP_ROPE] = rope,
    [OP_CACHE_APPEND] = cache_append,
    [OP_ATTENTION] = attention,
    [OP_ADD] = add,
    [OP_SWIGLU] = swiglu,
    [OP_BIAS] = bias,
    [OP_GATE] = gate,
    [OP_CONVOLUTION] = convolution,
    [OP_DELTA_RULE] = delta_rule,
    [OP_ROUTE] = route,
    [OP_TO_EXPERTS] = to_experts,
    [OP_FROM_EXPERTS] = from_experts,
};

static float *row_or_null(const struct activations *activations, int buffer, uint32_t row)
{
    return buffer == NO_BUFFER ? NULL : activations_row(activations, buffer, row);
}

void ref_run_op(const struct ref_state *state, const struct op *op, struct row_set rows)
{
    if (op->kind == OP_MATMUL) {
        matmul(state, op, rows.count);
        return;
    }
    const struct activations *activations = &state->activations;
    size_t carried_bytes = op_state_values(op) * sizeof(float);
    for (uint32_t row = 0; row < rows.count; row++) {
        struct operands operands = {
            .row = &rows.rows[row],
            .a = row_or_null(activations, op->in[0], row),
            .b = row_or_null(activations, op->in[1], row),
            .c = op_inputs(op->kind) > 2 ? activations_row(activations, op->in[2], row) : NULL,
            .out = row_or_null(activations, op->out, row),
            .width = op->in[0] == NO_BUFFER ? 0 : activations_width(activations, op->in[0]),
        };
        if (carried_bytes && (row == 0 || rows.rows[row - 1].blocks != operands.row->blocks))
            memcpy(state->carried.data, states_at(&state->states, op, operands.row->start_slot), carried_bytes);
        row_ops[op->kind](state, op, operands);
        if (carried_bytes && operands.row->end_slot != NO_SLOT)
            memcpy(states_at(&state->states, op, operands.row->end_slot), state->carried.data, carried_bytes);
    }
}
