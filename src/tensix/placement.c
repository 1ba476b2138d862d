#include "tensix/placement.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/protocol/ops.h"

_Static_assert((int)BLOCK_POSITIONS == (int)CACHE_BLOCK_POSITIONS, "the kernels walk the engine's blocks");

enum {
    SPLIT_BLOCKS = 4,
    CACHE_RING_BYTES = 128 << 10, /* what it aims for; never less than two blocks */
    OPERAND_RING_BLOCKS = 4,
    RESULT_RING_BLOCKS = 2,
    MIN_WEIGHT_RING_BLOCKS = 2,
    KIB = 1 << 10,
    MIB = 1 << 20,
};

struct placer {
    struct placement *placement;
    const struct schedule *schedule;
    const struct plan *plan;
    const struct capacity *capacity;
    uint32_t core; /* in hand */
    uint64_t bank_ends[MAX_BANKS];
    uint32_t *arrivals; /* cores that work in each phase */
};

/* ---- Descriptors ---- */

static uint32_t n_cores(const struct placer *p)
{
    return p->placement->layout.n_cores;
}

static void enqueue(struct placer *p, struct descriptor descriptor, uint32_t phase, struct origin origin)
{
    struct queue *queue = &p->placement->queues[p->core];
    descriptor.phase = (uint16_t)phase;
    descriptor.flags = origin.task && origin.task->is_head ? FLAG_HEAD : 0;
    queue->descriptors[queue->count] = descriptor;
    queue->origins[queue->count++] = origin;
}

/* Takes room in the core's bank. If that overflows, the whole placement is refused afterwards. */
static uint32_t reserve(struct placer *p, struct origin *origin, uint64_t bytes)
{
    uint64_t *end = &p->bank_ends[p->core % p->placement->layout.n_banks];
    origin->constants = (struct region){(uint32_t)*end, (uint32_t)bytes};
    *end += bytes;
    return origin->constants.address;
}

static struct descriptor describe_embed(struct placer *p, struct origin *origin)
{
    const struct task *task = origin->task;
    uint32_t rows = task->variant == KEY_TOKEN ? task->source->weight->rows : p->capacity->context;
    uint32_t table = reserve(p, origin, embed_table_bytes(rows, origin->columns.share.count));
    return embed_encode(DO_EMBED, (struct embed){task->out->value, task->out->tiles, task->variant, table, rows});
}

static struct descriptor describe_norm(struct placer *p, struct origin *origin)
{
    const struct task *task = origin->task;
    struct weight_stream gamma = norm_weights(0, origin->columns.share.count);
    struct norm norm = {
        .out = task->out->value,
        .in = task->in[0]->value,
        .tiles = task->out->tiles,
        .gamma = reserve(p, origin, weight_stream_bytes(&gamma)),
        .inverse_width = bits_of_float(1.0F / (float)task->source->weight->columns),
        .epsilon = bits_of_float(task->source->epsilon),
    };
    return norm_encode(DO_NORM, norm);
}

static struct descriptor describe_matmul(struct placer *p, struct origin *origin)
{
    const struct task *task = origin->task;
    struct matmul matmul = {
        .out = task->out->value,
        .in = task->in[0]->value,
        .out_tiles = task->out->tiles,
        .in_tiles = task->in[0]->tiles,
        .format = task->encoding.format,
        .block_bytes = WEIGHT_BLOCK_BYTES,
        .scale = bits_of_float(encoding_scale(task->encoding)),
    };
    struct weight_stream weights = matmul_weights(&matmul, origin->columns.share.count);
    matmul.weights = reserve(p, origin, weight_stream_bytes(&weights));
    return matmul_encode(DO_MATMUL, matmul);
}

/* For the ops in which a core works on its own tiles. */
static struct descriptor describe(struct placer *p, struct origin *origin)
{
    const struct task *task = origin->task;
    const struct slot *out = task->out;
    const struct slot *a = task->in[0];
    const struct slot *b = task->in[1];
    switch (task->op) {
    case DO_EMBED:
        return describe_embed(p, origin);
    case DO_NORM:
        return describe_norm(p, origin);
    case DO_MATMUL:
        return describe_matmul(p, origin);
    case DO_ELEMENTWISE:
        return elementwise_encode(
            DO_ELEMENTWISE, (struct elementwise){out->value, a->value, (b ? b : a)->value, out->tiles, task->variant});
    case DO_ROPE: {
        enum pairing pairing = task->source->rope->pairing == ROPE_HALVES ? PAIR_HALVES : PAIR_ADJACENT;
        return rotation_encode(DO_ROPE,
                               (struct rotation){out->value, a->value, b->value, out->tiles, b->tiles, pairing});
    }
    case DO_APPEND:
        return append_encode(DO_APPEND,
                             (struct append){a->value, p->placement->caches[task->source->cache], task->variant});
    default:
        return emit_encode(DO_EMIT, (struct emit){a->value, a->tiles});
    }
}

static void enqueue_attention(struct placer *p, const struct task *task)
{
    struct cache_shape cache = p->placement->caches[task->source->cache];
    const struct slot *rows = task->op == DO_ATTEND ? task->in[0] : task->out;
    const struct slot *partials = task->op == DO_ATTEND ? task->out : task->in[0];
    uint32_t partials_bytes = partials_per_head(partials, cache.kv_heads, n_cores(p));
    uint32_t member = team_member(cache.kv_heads, p->core);
    if (member >= team_size(cache.kv_heads, n_cores(p)))
        return;
    for (uint32_t kv_head = 0; kv_head < cache.kv_heads; kv_head++) {
        if (team_core(cache.kv_heads, kv_head, member, n_cores(p)) != p->core)
            continue;
        struct attention attention = {
            .rows = rows->value,
            .cache = cache,
            .kv_head = kv_head,
            .group = rows->tiles / cache.head_tiles / cache.kv_heads,
            .split_blocks = SPLIT_BLOCKS,
            .partials = {partials->value.address + kv_head / n_cores(p) * partials_bytes, partials_bytes},
            .scale = bits_of_float(task->source->scale * LOG2_E),
        };
        enqueue(p, attention_encode(task->op, attention), task->phase, (struct origin){.task = task});
    }
}

static void enqueue_task(struct placer *p, const struct task *task)
{
    if (task->op == DO_ATTEND || task->op == DO_MERGE) {
        enqueue_attention(p, task);
        return;
    }
    const struct slot *owned = task->op == DO_APPEND || task->op == DO_EMIT ? task->in[0] : task->out;
    struct origin origin = {
        .task = task,
        .columns = {share_of(owned->value.first_core, owned->tiles, p->core, n_cores(p)), n_cores(p)},
    };
    if (origin.columns.share.count == 0)
        return;
    struct descriptor descriptor = describe(p, &origin);
    enqueue(p, descriptor, task->phase, origin);
}

/* The hub's queue must be filled last: it needs to know who works in each phase. */
static void fill_queue(struct placer *p)
{
    struct queue *queue = &p->placement->queues[p->core];
    const struct task *task = p->schedule->tasks;
    const struct task *end = task + p->schedule->n_tasks;
    if (p->core == HUB_CORE)
        enqueue(p, (struct descriptor){.op = DO_BEGIN}, 0, (struct origin){0});
    for (uint32_t phase = 0; phase < p->schedule->n_phases; phase++) {
        uint32_t before = queue->count;
        for (; task < end && task->phase == phase; task++)
            enqueue_task(p, task);
        if (queue->count > before) {
            queue->descriptors[queue->count - 1].flags |= FLAG_ARRIVES;
            p->arrivals[phase]++;
        }
        if (p->core == HUB_CORE)
            enqueue(p, release_encode(DO_RELEASE, (struct release){p->arrivals[phase]}), phase, (struct origin){0});
    }
}

static size_t most_descriptors(const struct placer *p)
{
    size_t count = 1 + p->schedule->n_phases;
    for (const struct task *task = p->schedule->tasks; task < p->schedule->tasks + p->schedule->n_tasks; task++) {
        bool per_head = task->op == DO_ATTEND || task->op == DO_MERGE;
        count += per_head ? DIV_UP(p->plan->caches[task->source->cache].kv_heads, n_cores(p)) : 1;
    }
    return count;
}

static ingot_status fill_queues(struct placer *p, ingot_error *err)
{
    size_t room = most_descriptors(p);
    for (p->core = n_cores(p); p->core-- > 0;) {
        struct queue *queue = &p->placement->queues[p->core];
        queue->descriptors = calloc(room, sizeof *queue->descriptors);
        queue->origins = calloc(room, sizeof *queue->origins);
        if (!queue->descriptors || !queue->origins)
            return FAIL_NO_MEMORY(err);
        fill_queue(p);
    }
    return INGOT_OK;
}

/* ---- Memory ---- */

static uint64_t place_caches(struct placer *p)
{
    uint64_t end = 0;
    for (uint32_t i = 0; i < p->plan->n_caches; i++) {
        const struct cache *cache = &p->plan->caches[i];
        /* Capped so that the count of runs cannot wrap; the cap is itself far more than a card holds. */
        uint32_t blocks = MIN(p->capacity->blocks, INT32_MAX / cache->kv_heads);
        p->placement->caches[i] =
            (struct cache_shape){(uint32_t)end, blocks, cache->kv_heads, cache->head_size / TILE_SIDE};
        end += cache_bytes(&p->placement->caches[i], p->placement->layout.n_banks);
    }
    return end;
}

static ingot_status cut_dram(struct placer *p, uint64_t cache_end, ingot_error *err)
{
    struct core_layout *layout = &p->placement->layout;
    uint64_t end = 0;
    for (uint32_t bank = 0; bank < layout->n_banks; bank++)
        end = MAX(end, p->bank_ends[bank]);
    if (end > BANK_BYTES)
        return FAIL(err, INGOT_NO_MEMORY, "the weights need %llu MiB and the cache %llu MiB of a DRAM bank that has %u",
                    (unsigned long long)DIV_UP(end - cache_end, MIB), (unsigned long long)DIV_UP(cache_end, MIB),
                    BANK_BYTES / MIB);
    layout->caches = (struct region){0, (uint32_t)cache_end};
    layout->weights = (struct region){(uint32_t)cache_end, (uint32_t)(end - cache_end)};
    return INGOT_OK;
}

/* A whole number of every layer's blocks, and a whole number of laps in every layer's split. */
static ingot_status size_cache_ring(const struct placer *p, uint32_t *pages, ingot_error *err)
{
    uint32_t largest = 0;
    for (uint32_t i = 0; i < p->plan->n_caches; i++)
        largest = MAX(largest, cache_block_tiles(&p->placement->caches[i]));
    for (uint32_t blocks = SPLIT_BLOCKS; blocks > 0; blocks /= 2) {
        *pages = blocks * largest;
        bool suits = blocks <= 2 || *pages * CACHE_TILE_BYTES <= CACHE_RING_BYTES;
        for (uint32_t i = 0; i < p->plan->n_caches; i++)
            suits = suits &&
                    cache_ring_check(*pages, cache_block_tiles(&p->placement->caches[i]), SPLIT_BLOCKS) == ACCEPTED;
        if (suits)
            return INGOT_OK;
    }
    return FAIL(err, INGOT_UNSUPPORTED, "attention on Tensix cannot mix this model's head sizes");
}

static uint32_t take(uint64_t *end, uint64_t bytes)
{
    uint32_t address = (uint32_t)*end;
    *end += ROUND_UP(bytes, NOC_ALIGNMENT);
    return address;
}

static struct ring_layout take_ring(uint64_t *end, uint32_t page_bytes, uint32_t pages)
{
    return (struct ring_layout){take(end, (uint64_t)page_bytes * pages), page_bytes, pages};
}

/* The weight ring gets all that is left: the further the readers run ahead, the less DRAM idles. */
static ingot_status cut_l1(struct placer *p, ingot_error *err)
{
    struct core_layout *layout = &p->placement->layout;
    uint32_t cache_pages = 0;
    TRY(size_cache_ring(p, &cache_pages, err));
    uint32_t longest_queue = 0;
    for (uint32_t core = 0; core < layout->n_cores; core++)
        longest_queue = MAX(longest_queue, p->placement->queues[core].count);
    uint64_t table_entries =
        MIN(p->capacity->sequences, p->capacity->rows) * DIV_UP((uint64_t)p->capacity->context, BLOCK_POSITIONS);
    uint64_t record_bytes = sizeof(struct step_record) + table_entries * sizeof(uint32_t);

    uint64_t end = L1_PLAN;
    layout->values = (struct region){take(&end, p->schedule->l1_bytes), (uint32_t)p->schedule->l1_bytes};
    layout->record = (struct region){take(&end, record_bytes), (uint32_t)record_bytes};
    layout->queue = take(&end, longest_queue * sizeof(struct descriptor));
    uint32_t times_bytes = longest_queue * (uint32_t)sizeof(struct job_times);
    layout->times = (struct region){take(&end, times_bytes), times_bytes};
    layout->rings[RING_OPERANDS] = take_ring(&end, OPERAND_BLOCK_BYTES, OPERAND_RING_BLOCKS);
    layout->rings[RING_CACHE] = take_ring(&end, CACHE_TILE_BYTES, cache_pages);
    layout->rings[RING_RESULTS] = take_ring(&end, TILE_BYTES, RESULT_RING_BLOCKS);
    uint64_t needed = end + MIN_WEIGHT_RING_BLOCKS * WEIGHT_BLOCK_BYTES;
    if (needed > L1_BYTES)
        return FAIL(err, INGOT_NO_MEMORY, "this model and context need %llu KiB of each core's L1, which has %d",
                    (unsigned long long)DIV_UP(needed, KIB), L1_BYTES / KIB);
    layout->rings[RING_WEIGHTS] = take_ring(&end, WEIGHT_BLOCK_BYTES, (uint32_t)(L1_BYTES - end) / WEIGHT_BLOCK_BYTES);
    return INGOT_OK;
}

static void cut_host_memory(struct placer *p)
{
    struct core_layout *layout = &p->placement->layout;
    uint32_t row_bytes = DIV_UP(p->plan->buffers[p->plan->logits].width, TILE_SIDE) * TILE_ROW_BYTES;
    layout->logits =
        (struct region){HOST_RECORD + ROUND_UP(layout->record.bytes, NOC_ALIGNMENT), p->capacity->rows * row_bytes};
}

static ingot_status place(struct placer *p, ingot_error *err)
{
    uint64_t cache_end = place_caches(p);
    for (uint32_t bank = 0; bank < MAX_BANKS; bank++)
        p->bank_ends[bank] = cache_end;
    TRY(fill_queues(p, err));
    TRY(cut_dram(p, cache_end, err));
    TRY(cut_l1(p, err));
    cut_host_memory(p);
    return INGOT_OK;
}

ingot_status place_schedule(const struct schedule *schedule, const struct plan *plan, const struct capacity *capacity,
                            const struct grid *grid, uint32_t cores_used, struct placement *placement, ingot_error *err)
{
    *placement = (struct placement){
        .layout = {.n_cores = cores_used,
                   .n_banks = grid->n_banks,
                   .n_phases = schedule->n_phases,
                   .grid_first = grid->first,
                   .grid_last = grid->last,
                   .grid_cores = grid->n_cores},
        .caches = calloc(plan->n_caches + 1, sizeof(struct cache_shape)),
    };
    memcpy(placement->layout.cores, grid->cores, sizeof grid->cores);
    memcpy(placement->layout.banks, grid->banks, sizeof grid->banks);
    struct placer p = {placement, schedule, plan, capacity, .arrivals = calloc(schedule->n_phases, sizeof(uint32_t))};
    ingot_status status = placement->caches && p.arrivals ? place(&p, err) : FAIL_NO_MEMORY(err);
    free(p.arrivals);
    return status;
}

void placement_free(struct placement *placement)
{
    for (uint32_t core = 0; core < MAX_CORES; core++) {
        free(placement->queues[core].descriptors);
        free(placement->queues[core].origins);
    }
    free(placement->caches);
}
