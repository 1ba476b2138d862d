#include "cpu/ref_ops.h"

#include <math.h>
#include <string.h>

/* One row's view of an op. */
struct operands {
    const struct row *row;
    const float *a, *b;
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

static void embed(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state;
    tensor_row_to_float(op->weight, x.row->token, x.out);
}

static void rms_norm(const struct ref_state *state, const struct op *op, struct operands x)
{
    float *weight = state->scratch.data;
    tensor_row_to_float(op->weight, 0, weight);
    float rms = sqrtf(dot(x.a, x.a, x.width) / (float)x.width + op->epsilon);
    for (uint32_t i = 0; i < x.width; i++)
        x.out[i] = x.a[i] / rms * weight[i];
}

static void rope(const struct ref_state *state, const struct op *op, struct operands x)
{
    (void)state;
    uint32_t pairs = op->rope->head_size / 2;
    bool adjacent = op->rope->pairing == ROPE_ADJACENT;
    for (uint32_t pair = 0; pair < pairs; pair++) {
        /* The one product in fp64: far into a context, fp32 would round the angle by thousandths of a radian. */
        double angle = (double)x.row->position * op->rope->frequencies[pair];
        float cosine = (float)cos(angle), sine = (float)sin(angle);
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
        x.out[i] = x.a[i] / (1 + expf(-x.a[i])) * x.b[i];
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
    [OP_EMBED] = embed,         [OP_RMS_NORM] = rms_norm, [OP_ROPE] = rope,     [OP_CACHE_APPEND] = cache_append,
    [OP_ATTENTION] = attention, [OP_ADD] = add,           [OP_SWIGLU] = swiglu,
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
    for (uint32_t row = 0; row < rows.count; row++) {
        struct operands operands = {
            .row = &rows.rows[row],
            .a = row_or_null(activations, op->in[0], row),
            .b = row_or_null(activations, op->in[1], row),
            .out = row_or_null(activations, op->out, row),
            .width = op->in[0] == NO_BUFFER ? 0 : activations_width(activations, op->in[0]),
        };
        row_ops[op->kind](state, op, operands);
    }
}
