#include "ops/harness/oracle.h"

#include <math.h>
#include <string.h>

struct oracle {
    const struct plan *plan;
    double **buffers;        /* [buffer][width] */
    double **keys, **values; /* [cache][block][BLOCK_POSITIONS][kv_heads][head_size] */
    double **matrices;       /* [op]: a matmul's weights or the experts', decoded once */
    double **states;         /* [op][1 + slots][its state]: the first is that of the row that was run last */
    double *scores;          /* [context] */
};

static size_t cache_width(const struct oracle *oracle, uint32_t cache)
{
    return (size_t)oracle->plan->caches[cache].kv_heads * oracle->plan->caches[cache].head_size;
}

static double weight_at(const struct tensor *tensor, size_t row, size_t column);

static double *decode_matrix(struct sketch *sketch, const struct tensor *weight)
{
    double *matrix = sketch_allocate(sketch, weight->rows, weight->columns * sizeof *matrix);
    for (size_t row = 0; row < weight->rows; row++)
        for (size_t column = 0; column < weight->columns; column++)
            matrix[row * weight->columns + column] = weight_at(weight, row, column);
    return matrix;
}

struct oracle *oracle_create(struct sketch *sketch, const struct capacity *capacity)
{
    const struct plan *plan = &sketch->plan;
    struct oracle *oracle = sketch_allocate(sketch, 1, sizeof *oracle);
    *oracle = (struct oracle){
        .plan = plan,
        .buffers = sketch_allocate(sketch, plan->n_buffers, sizeof(double *)),
        .keys = sketch_allocate(sketch, plan->n_caches, sizeof(double *)),
        .values = sketch_allocate(sketch, plan->n_caches, sizeof(double *)),
        .matrices = sketch_allocate(sketch, plan->n_ops, sizeof(double *)),
        .states = sketch_allocate(sketch, plan->n_ops, sizeof(double *)),
        .scores = sketch_allocate(sketch, capacity->context, sizeof(double)),
    };
    for (uint32_t i = 0; i < plan->n_buffers; i++)
        oracle->buffers[i] = sketch_allocate(sketch, plan->buffers[i].width, sizeof(double));
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        size_t count = cache_width(oracle, i) * BLOCK_POSITIONS * capacity->blocks;
        oracle->keys[i] = sketch_allocate(sketch, count, sizeof(double));
        oracle->values[i] = sketch_allocate(sketch, count, sizeof(double));
    }
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        const struct op *op = &plan->ops[i];
        if (op->kind == OP_MATMUL || op->kind == OP_TO_EXPERTS || op->kind == OP_FROM_EXPERTS)
            oracle->matrices[i] = decode_matrix(sketch, op->weight);
        oracle->states[i] = sketch_allocate(sketch, (1 + capacity->slots) * op_state_values(op), sizeof(double));
    }
    return oracle;
}

void oracle_write_block(struct oracle *oracle, uint32_t cache, uint32_t block, const float *keys, const float *values)
{
    size_t count = cache_width(oracle, cache) * BLOCK_POSITIONS;
    for (size_t i = 0; i < count; i++) {
        oracle->keys[cache][block * count + i] = keys[i];
        oracle->values[cache][block * count + i] = values[i];
    }
}

/* A finite little-endian IEEE number of `size` bytes, `fraction_bits` of them after the point. */
static double decode_float(const uint8_t *bytes, int size, int fraction_bits)
{
    uint32_t bits = 0;
    memcpy(&bits, bytes, size);
    int exponent_bits = 8 * size - 1 - fraction_bits, bias = (1 << (exponent_bits - 1)) - 1;
    int exponent = (int)(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    uint32_t significand = (bits & ((1U << fraction_bits) - 1)) | (uint32_t)(exponent > 0) << fraction_bits;
    double magnitude = ldexp(significand, MAX(exponent, 1) - bias - fraction_bits);
    return bits >> (8 * size - 1) ? -magnitude : magnitude;
}

/* The K types, from their bytes: nothing here shares code with format/tensor.h. */
static double q4_k_at(const uint8_t *block, size_t i)
{
    size_t b = i / 32;
    const uint8_t *packed = block + 4 + b;
    int scale = b < 4 ? packed[0] % 64 : packed[4] % 16 + packed[-4] / 64 * 16;
    int minimum = b < 4 ? packed[4] % 64 : packed[4] / 16 + packed[0] / 64 * 16;
    int code = block[16 + i / 64 * 32 + i % 32] >> b % 2 * 4 & 15;
    return decode_float(block, 2, 10) * scale * code - decode_float(block + 2, 2, 10) * minimum;
}

static double q6_k_at(const uint8_t *block, size_t i)
{
    int low = block[i / 128 * 64 + i % 64] >> i % 128 / 64 * 4 & 15;
    int high = block[128 + i / 128 * 32 + i % 32] >> i % 128 / 32 * 2 & 3;
    return decode_float(block + 208, 2, 10) * (int8_t)block[192 + i / 16] * (16 * high + low - 32);
}

static double weight_at(const struct tensor *tensor, size_t row, size_t column)
{
    size_t index = row * tensor->columns + column, within = index % 32;
    const uint8_t *data = tensor->data;
    switch (tensor->type) {
    case WEIGHT_F32:
        return decode_float(data + 4 * index, 4, 23);
    case WEIGHT_F16:
        return decode_float(data + 2 * index, 2, 10);
    case WEIGHT_BF16:
        return decode_float(data + 2 * index, 2, 7);
    case WEIGHT_Q8_0:
        data += index / 32 * 34;
        return decode_float(data, 2, 10) * (int8_t)data[2 + within];
    case WEIGHT_Q4_0:
        data += index / 32 * 18;
        return decode_float(data, 2, 10) * ((data[2 + within % 16] >> within / 16 * 4 & 15) - 8);
    case WEIGHT_Q5_0:
        data += index / 32 * 22;
        return decode_float(data, 2, 10) *
               ((data[6 + within % 16] >> within / 16 * 4 & 15) + 16 * (data[2 + within / 8] >> within % 8 & 1) - 16);
    case WEIGHT_Q4_K:
        return q4_k_at(data + index / 256 * 144, index % 256);
    case WEIGHT_Q6_K:
        return q6_k_at(data + index / 256 * 210, index % 256);
    default: { /* tests/model/tensor.c holds these to gguf-py */
        const struct weight_traits *traits = &weight_traits[tensor->type];
        float values[K_BLOCK];
        traits->to_float(data + index / traits->block_values * traits->block_bytes, values, traits->block_values);
        return values[index % traits->block_values];
    }
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void rms_norm(const struct op *op, const double *a, double *out, uint32_t width)
{
    double factor = pow(dot(a, a, width) / width + op->epsilon, -0.5);
    for (uint32_t i = 0; i < width; i++)
        out[i] = a[i] * factor * weight_at(op->weight, 0, i);
}

static void matmul(const struct tensor *weight, const double *matrix, const double *a, double *out)
{
    for (uint32_t n = 0; n < weight->rows; n++) {
        out[n] = 0;
        for (uint32_t k = 0; k < weight->columns; k++)
            out[n] += *matrix++ * a[k];
    }
}

/* In polar form: each pair's length is scaled, and its angle grows. */
static void turn(const struct rope *rope, uint32_t position, const double *a, double *out)
{
    uint32_t half = rope->turned / 2;
    memmove(out, a, rope->head_size * sizeof *a);
    for (uint32_t pair = 0; pair < half; pair++) {
        uint32_t x = rope->pairing == ROPE_ADJACENT ? 2 * pair : pair;
        uint32_t y = x + (rope->pairing == ROPE_ADJACENT ? 1 : half);
        double length = hypot(a[x], a[y]) * rope->magnitude;
        double angle = atan2(a[y], a[x]) + (double)position * rope->frequencies[pair];
        out[x] = length * cos(angle);
        out[y] = length * sin(angle);
    }
}

static size_t cache_offset(const struct oracle *oracle, const struct op *op, const struct row *row, uint32_t position)
{
    size_t slot = (size_t)row->blocks[position / BLOCK_POSITIONS] * BLOCK_POSITIONS + position % BLOCK_POSITIONS;
    return slot * cache_width(oracle, op->cache);
}

static void attend(const struct oracle *oracle, const struct op *op, const struct row *row, uint32_t kv_head,
                   const double *query, double *out)
{
    uint32_t size = oracle->plan->caches[op->cache].head_size;
    const double *keys = oracle->keys[op->cache] + kv_head * size, *values = oracle->values[op->cache] + kv_head * size;
    double max = -INFINITY, sum = 0;
    for (uint32_t t = 0; t <= row->position; t++) {
        oracle->scores[t] = op->scale * dot(query, keys + cache_offset(oracle, op, row, t), size);
        max = fmax(max, oracle->scores[t]);
    }
    memset(out, 0, size * sizeof *out);
    for (uint32_t t = 0; t <= row->position; t++) {
        double weight = exp(oracle->scores[t] - max);
        const double *value = values + cache_offset(oracle, op, row, t);
        sum += weight;
        for (uint32_t i = 0; i < size; i++)
            out[i] += weight * value[i];
    }
    for (uint32_t i = 0; i < size; i++)
        out[i] /= sum;
}

static void attention(const struct oracle *oracle, const struct op *op, const struct row *row, const double *a,
                      double *out, uint32_t width)
{
    const struct cache *cache = &oracle->plan->caches[op->cache];
    for (uint32_t start = 0; start < width; start += cache->head_size)
        attend(oracle, op, row, start * cache->kv_heads / width, a + start, out + start);
}

static void gate(const double *a, const double *b, bool has_one_gate, double *out, uint32_t width)
{
    for (uint32_t i = 0; i < width; i++)
        out[i] = a[i] / (1 + exp(-b[has_one_gate ? 0 : i]));
}

/* The state is what the inputs so far add to each of the next taps - 1 rows. */
static void convolve(const struct tensor *weight, double *state, const double *a, double *out)
{
    size_t later = weight->rows - 1;
    for (uint32_t n = 0; n < weight->columns; n++, state += later) {
        double sum = state[0] + weight_at(weight, later, n) * a[n];
        for (size_t i = 1; i <= later; i++)
            state[i - 1] = (i < later ? state[i] : 0) + weight_at(weight, later - i, n) * a[n];
        out[n] = sum / (1 + exp(-sum));
    }
}

/* As in the paper, with the state transposed: S = alpha S (I - beta k k^T) + beta v k^T, and out = S q. */
static void delta_rule(const struct op *op, uint32_t head, double *state, const double *a, double b, double c,
                       double *out)
{
    const struct delta_rule *rule = op->delta_rule;
    size_t size = rule->key_size, keys = rule->key_heads * size;
    size_t key_head = rule->is_tiled ? head % rule->key_heads : head * rule->key_heads / rule->value_heads;
    const double *q = a + key_head * size, *k = q + keys;
    double q_factor = pow(dot(q, q, size) + op->epsilon, -0.5), k_factor = pow(dot(k, k, size) + op->epsilon, -0.5);
    double alpha = pow(1 + exp(b), weight_at(op->weight, 0, head)), beta = 1 / (1 + exp(-c));
    for (size_t j = (size_t)head * rule->value_size; j < (head + 1UL) * rule->value_size; j++) {
        double *s = state + j * size, along_k = dot(s, k, size) * k_factor;
        for (size_t i = 0; i < size; i++)
            s[i] = alpha * (s[i] - beta * along_k * k[i] * k_factor) + beta * a[2 * keys + j] * k[i] * k_factor;
        out[j] = dot(s, q, size) * q_factor / sqrt((double)size);
    }
}

/* An expert's place is the number of those that beat it. */
static void route(const struct routing *routing, const double *logits, double *out)
{
    double sum = 0, *shares = out + routing->used;
    for (uint32_t expert = 0; expert < routing->experts; expert++) {
        uint32_t place = 0;
        for (uint32_t other = 0; other < routing->experts; other++)
            place += logits[other] > logits[expert] || (logits[other] == logits[expert] && other < expert);
        if (place < routing->used)
            out[place] = expert, shares[place] = exp(logits[expert]);
        if (place < routing->used || !routing->renormalises)
            sum += exp(logits[expert]);
    }
    for (uint32_t i = 0; i < routing->used; i++)
        shares[i] /= sum;
}

static void experts(const struct op *op, const double *matrices, const double *a, const double *chosen, double *out,
                    uint32_t width)
{
    size_t used = op->routing->used, outputs = op->weight->rows / op->routing->experts, inputs = op->weight->columns;
    memset(out, 0, width * sizeof *out);
    for (size_t i = 0; i < used; i++)
        for (size_t n = 0; n < outputs; n++) {
            const double *weights = matrices + ((size_t)chosen[i] * outputs + n) * inputs;
            if (op->kind == OP_TO_EXPERTS)
                out[i * outputs + n] = dot(weights, a, inputs);
            else
                out[n] += chosen[used + i] * dot(weights, a + i * inputs, inputs);
        }
}

static void run_op(const struct oracle *oracle, const struct op *op, const struct row *row)
{
    /* An operand that an op lacks is never read, so any buffer may stand in for it. */
    const double *a = oracle->buffers[MAX(op->in[0], 0)], *b = oracle->buffers[MAX(op->in[1], 0)];
    double *out = oracle->buffers[MAX(op->out, 0)];
    uint32_t width = oracle->plan->buffers[op->out == NO_BUFFER ? op->in[0] : op->out].width;
    const double *matrix = oracle->matrices[op - oracle->plan->ops];
    double *state = oracle->states[op - oracle->plan->ops];
    switch (op->kind) {
    case OP_EMBED:
        for (uint32_t i = 0; i < width; i++)
            out[i] = weight_at(op->weight, row->token, i);
        break;
    case OP_RMS_NORM:
        for (uint32_t run = 0; run < width; run += op->weight->columns)
            rms_norm(op, a + run, out + run, op->weight->columns);
        break;
    case OP_MATMUL:
        matmul(op->weight, matrix, a, out);
        break;
    case OP_ROPE:
        for (uint32_t head = 0; head < width; head += op->rope->head_size)
            turn(op->rope, row->position, a + head, out + head);
        break;
    case OP_CACHE_APPEND:
        memcpy(oracle->keys[op->cache] + cache_offset(oracle, op, row, row->position), a, width * sizeof *a);
        memcpy(oracle->values[op->cache] + cache_offset(oracle, op, row, row->position), b, width * sizeof *b);
        break;
    case OP_ATTENTION:
        attention(oracle, op, row, a, out, width);
        break;
    case OP_ADD:
        for (uint32_t i = 0; i < width; i++)
            out[i] = a[i] + b[i];
        break;
    case OP_SWIGLU:
        for (uint32_t i = 0; i < width; i++)
            out[i] = a[i] * b[i] / (1 + exp(-a[i]));
        break;
    case OP_BIAS:
        for (uint32_t i = 0; i < width; i++)
            out[i] = a[i] + weight_at(op->weight, 0, i);
        break;
    case OP_GATE:
        gate(a, b, oracle->plan->buffers[op->in[1]].width == 1, out, width);
        break;
    case OP_CONVOLUTION:
        convolve(op->weight, state, a, out);
        break;
    case OP_DELTA_RULE:
        for (uint32_t head = 0; head < op->delta_rule->value_heads; head++)
            delta_rule(op, head, state, a, b[head], oracle->buffers[op->in[2]][head], out);
        break;
    case OP_ROUTE:
        route(op->routing, a, out);
        break;
    default:
        experts(op, matrix, a, b, out, width);
    }
}

const double *oracle_run_row(struct oracle *oracle, const struct row *row, bool is_first)
{
    for (uint32_t i = 0; i < oracle->plan->n_ops; i++) {
        size_t count = op_state_values(&oracle->plan->ops[i]);
        double *state = oracle->states[i], *slots = state + count;
        for (size_t j = 0; is_first && j < count; j++)
            state[j] = row->start_slot == NO_SLOT ? 0 : slots[row->start_slot * count + j];
        run_op(oracle, &oracle->plan->ops[i], row);
        if (count > 0 && row->end_slot != NO_SLOT)
            memcpy(slots + row->end_slot * count, state, count * sizeof *state);
    }
    return oracle->buffers[oracle->plan->logits];
}
