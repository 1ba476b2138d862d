#include "cpu/attention.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

enum {
    SPAN = 8 * BLOCK_POSITIONS,
    MOST_SPLIT_ROWS = 32, /* more are tasks enough */
};

/* The query heads that share each KV head. */
static uint32_t group_size(const struct plan *plan, const struct op *op)
{
    return plan->buffers[op->out].width / (plan->caches[op->cache].kv_heads * plan->caches[op->cache].head_size);
}

/* A span's softmax is kept as whole strips of output, and then its maximum and sum in a line of their own. */
static size_t part_floats(uint32_t head_size)
{
    return ROUND_UP(head_size, STRIP) + CACHE_LINE / sizeof(float);
}

ingot_status attention_create(struct attention_scratch *scratch, const struct plan *plan,
                              const struct capacity *capacity, uint32_t threads, ingot_error *err)
{
    size_t group = 0, kv_heads = 0, span_floats = 0;
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        if (op->kind != OP_ATTENTION)
            continue;
        struct cache cache = plan->caches[op->cache];
        group = MAX(group, group_size(plan, op));
        kv_heads = MAX(kv_heads, cache.kv_heads);
        span_floats = MAX(span_floats, part_floats(cache.head_size) * cache.kv_heads * group_size(plan, op));
    }
    scratch->queries_per_thread = BUNDLE_ROWS * group;
    size_t queries = threads * scratch->queries_per_thread,
           spans = (size_t)MOST_SPLIT_ROWS * DIV_UP(capacity->context, SPAN);
    TRY(region_reserve(&scratch->queries, queries, sizeof(struct query), "scratch", err));
    TRY(region_reserve(&scratch->totals, queries, sizeof(struct attended), "scratch", err));
    TRY(region_reserve(&scratch->parts, spans, span_floats * sizeof(float), "scratch", err));
    return region_reserve(&scratch->arrived, MOST_SPLIT_ROWS * kv_heads, sizeof(atomic_uint), "scratch", err);
}

void attention_destroy(struct attention_scratch *scratch)
{
    region_release(&scratch->queries);
    region_release(&scratch->totals);
    region_release(&scratch->parts);
    region_release(&scratch->arrived);
}

void attention_begin_step(struct attention_scratch *scratch, const struct step *step)
{
    scratch->spans = 1;
    for (uint32_t i = 0; step->n_rows <= MOST_SPLIT_ROWS && i < step->n_rows; i++)
        scratch->spans = MAX(scratch->spans, step->rows[i].position / SPAN + 1);
}

static void append(const struct stage *stage, uint32_t index)
{
    const struct kv_cache *cache = &stage->program->caches[stage->op->cache];
    const struct row *row = &stage->rows->rows[index];
    for (uint32_t head = 0, column = 0; head < cache->shape.kv_heads; head++, column += cache->shape.head_size)
        stage->program->kernels->store_position(
            kv_cache_block(cache, row->blocks[row->position / BLOCK_POSITIONS], head), row->position % BLOCK_POSITIONS,
            input(stage, 0, index) + column, input(stage, 1, index) + column);
}

/* One KV head for one bundle: a query for each row and each head of the group, row by row. */
struct walk {
    const struct stage *stage;
    const struct kv_cache *cache;
    struct bundle bundle;
    uint32_t kv_head, head_size, group, n_queries;
    uint32_t length; /* of the last row's context */
    struct query *queries;
    struct attended *totals;
};

static void start_attended(struct attended *attended, uint32_t head_size)
{
    memset(attended->output, 0, ROUND_UP(head_size, STRIP) * sizeof(float));
    attended->max = -INFINITY;
    attended->sum = 0;
}

static size_t column_of(const struct walk *walk, uint32_t query)
{
    return (size_t)(walk->kv_head * walk->group + query % walk->group) * walk->head_size;
}

static void start_queries(const struct walk *walk)
{
    const struct stage *stage = walk->stage;
    for (uint32_t q = 0; q < walk->n_queries; q++) {
        uint32_t row = walk->bundle.first + q / walk->group;
        memcpy(walk->queries[q].vector, input(stage, 0, row) + column_of(walk, q), walk->head_size * sizeof(float));
        stage->program->kernels->scale(walk->queries[q].vector, stage->op->scale, walk->queries[q].vector,
                                       walk->head_size);
        walk->queries[q].length = stage->rows->rows[row].position + 1;
    }
}

/* The first query whose context reaches past `position`. */
static uint32_t first_to_see(const struct walk *walk, uint32_t position)
{
    uint32_t rows_short =
        position + walk->bundle.count > walk->length ? position + walk->bundle.count - walk->length : 0;
    return rows_short * walk->group;
}

static struct kv_block block_at(const struct walk *walk, uint32_t position)
{
    const uint32_t *blocks = walk->stage->rows->rows[walk->bundle.first].blocks;
    return kv_cache_block(walk->cache, blocks[MIN(position, walk->length - 1) / BLOCK_POSITIONS], walk->kv_head);
}

static void attend_span(const struct walk *walk, uint32_t start)
{
    for (uint32_t q = 0; q < walk->n_queries; q++)
        start_attended(&walk->queries[q].so_far, walk->head_size);
    for (uint32_t position = start; position < MIN(start + SPAN, walk->length); position += BLOCK_POSITIONS) {
        uint32_t first = first_to_see(walk, position);
        walk->stage->program->kernels->attend(&(struct visit){walk->queries + first, walk->n_queries - first, position,
                                                              block_at(walk, position),
                                                              block_at(walk, position + BLOCK_POSITIONS)});
    }
}

static void merge(const struct walk *walk, struct attended *total, const float *output, float max, float sum)
{
    const struct kernels *kernels = walk->stage->program->kernels;
    if (max > total->max) {
        float factor = expf(total->max - max);
        kernels->scale(total->output, factor, total->output, walk->head_size);
        total->sum *= factor;
        total->max = max;
    }
    float factor = expf(max - total->max);
    kernels->add_scaled(output, factor, total->output, walk->head_size);
    total->sum += sum * factor;
}

static float *part_of(const struct walk *walk, uint32_t query, uint32_t start)
{
    const struct attention_scratch *scratch = &walk->stage->program->attention;
    size_t head = (size_t)(walk->bundle.first + query / walk->group) * walk->cache->shape.kv_heads + walk->kv_head;
    size_t part = (head * scratch->spans + start / SPAN) * walk->group + query % walk->group;
    return (float *)scratch->parts.data + part * part_floats(walk->head_size);
}

/* Returns whether it was the last of the walk's spans to end. */
static bool leave_parts(const struct walk *walk, uint32_t start, atomic_uint *arrived)
{
    const size_t padded = ROUND_UP(walk->head_size, STRIP);
    for (uint32_t q = first_to_see(walk, start); q < walk->n_queries; q++) {
        const struct attended *span = &walk->queries[q].so_far;
        float *part = memcpy(part_of(walk, q, start), span->output, padded * sizeof(float));
        part[padded] = span->max;
        part[padded + 1] = span->sum;
    }
    if (++*arrived < DIV_UP(walk->length, SPAN))
        return false;
    *arrived = 0;
    return true;
}

/* Of every span in order: as other tasks have left them, or else working each out. */
static void total_spans(const struct walk *walk, bool are_left)
{
    const size_t padded = ROUND_UP(walk->head_size, STRIP);
    for (uint32_t q = 0; q < walk->n_queries; q++)
        start_attended(&walk->totals[q], walk->head_size);
    for (uint32_t start = 0; start < walk->length; start += SPAN) {
        if (!are_left)
            attend_span(walk, start);
        for (uint32_t q = first_to_see(walk, start); q < walk->n_queries; q++) {
            const struct attended *span = &walk->queries[q].so_far;
            const float *part = are_left ? part_of(walk, q, start) : NULL;
            if (part)
                merge(walk, &walk->totals[q], part, part[padded], part[padded + 1]);
            else
                merge(walk, &walk->totals[q], span->output, span->max, span->sum);
        }
    }
    for (uint32_t q = 0; q < walk->n_queries; q++) {
        struct attended *total = &walk->totals[q];
        walk->stage->program->kernels->scale(total->output, 1 / total->sum, total->output, walk->head_size);
        memcpy(output(walk->stage, walk->bundle.first + q / walk->group) + column_of(walk, q), total->output,
               walk->head_size * sizeof(float));
    }
}

static uint32_t by_kv_head_bundle_and_span(const struct stage *stage)
{
    const struct program *program = stage->program;
    return program->caches[stage->op->cache].shape.kv_heads * program->n_bundles * program->attention.spans;
}

/* A thread keeps to one head, whose cache it has at hand. The last bundles are the longest, so they come first. */
static void attention(const struct stage *stage, uint32_t task)
{
    const struct program *program = stage->program;
    const struct attention_scratch *scratch = &program->attention;
    uint32_t index = task / scratch->spans, start = task % scratch->spans * SPAN;
    struct walk walk = {
        .stage = stage,
        .cache = &program->caches[stage->op->cache],
        .bundle = program->bundles[program->n_bundles - 1 - index % program->n_bundles],
        .kv_head = index / program->n_bundles,
        .group = group_size(program->activations.plan, stage->op),
        .queries = (struct query *)scratch->queries.data + pool_thread() * scratch->queries_per_thread,
        .totals = (struct attended *)scratch->totals.data + pool_thread() * scratch->queries_per_thread,
    };
    walk.head_size = walk.cache->shape.head_size;
    walk.n_queries = walk.bundle.count * walk.group;
    walk.length = stage->rows->rows[walk.bundle.first].position + walk.bundle.count;
    if (start >= walk.length)
        return;
    start_queries(&walk);
    bool is_split = scratch->spans > 1 && walk.length > SPAN;
    if (is_split)
        attend_span(&walk, start);
    if (!is_split || leave_parts(&walk, start, (atomic_uint *)scratch->arrived.data + index))
        total_spans(&walk, is_split);
}

const struct work append_work = {.on_row = append};
const struct work attention_work = {.on_task = attention, by_kv_head_bundle_and_span};
