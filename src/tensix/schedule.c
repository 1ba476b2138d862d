#include "tensix/schedule.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "tensix/protocol/ops.h"

enum { MAX_TASKS_PER_OP = 2, MAX_GROUP = UINT8_MAX };

struct scheduler {
    struct schedule *schedule;
    const struct plan *plan;
    const struct capacity *capacity;
    uint32_t n_cores;
    const struct op *op; /* in hand */
    uint32_t phase;
    uint64_t streamed[MAX_CORES]; /* bytes of matmul weights given to each core so far */
    struct slot **buffers;        /* each buffer's present value */
    uint32_t *cache_phases;       /* when each cache was last appended to */
    const struct rope *rope;      /* the last one used */
    struct slot *rope_angles;     /* its angles at this step's positions */
};

/* ---- Values and phases ---- */

static uint32_t tiles_of(const struct scheduler *s, int buffer)
{
    return DIV_UP(s->plan->buffers[buffer].width, TILE_SIDE);
}

static struct slot *new_slot(struct scheduler *s, uint32_t tiles, uint32_t first_core)
{
    struct slot *slot = &s->schedule->slots[s->schedule->n_slots++];
    *slot = (struct slot){
        .value.first_core = first_core,
        .tiles = tiles,
        .bytes = DIV_UP(tiles, s->n_cores) * TILE_BYTES,
        .written = s->phase,
        .last_read = s->phase,
    };
    return slot;
}

/* Where to start dealing so that the cores which get a tile more than the others are those that have streamed least.
 * Readers run ahead over several ops, so it is the running totals that must be even. */
static uint32_t idlest_cores(const struct scheduler *s, uint32_t tiles)
{
    uint32_t best = 0;
    uint64_t least = UINT64_MAX;
    for (uint32_t first = 0; first < s->n_cores; first++) {
        uint64_t streamed = 0;
        for (uint32_t i = 0; i < tiles % s->n_cores; i++)
            streamed += s->streamed[(first + i) % s->n_cores];
        if (streamed < least) {
            least = streamed;
            best = first;
        }
    }
    return best;
}

/* For a task that reads tiles from anywhere. */
static void await_everywhere(struct scheduler *s, const struct slot *slot)
{
    assert(slot); /* plan_check has seen that no buffer is read before it is written */
    if (slot->written == s->phase)
        s->phase++;
}

/* For a task whose cores, dealt from `first_core`, each read the tiles with their own numbers. */
static void await_own_tiles(struct scheduler *s, const struct slot *slot, uint32_t first_core)
{
    if (slot->scattered || slot->value.first_core != first_core)
        await_everywhere(s, slot);
}

static struct task *add_task(struct scheduler *s, enum descriptor_op op, uint32_t variant, struct slot *out,
                             struct slot *a, struct slot *b)
{
    if (a)
        a->last_read = s->phase;
    if (b)
        b->last_read = s->phase;
    struct task *task = &s->schedule->tasks[s->schedule->n_tasks++];
    *task = (struct task){
        .op = op,
        .variant = variant,
        .source = s->op,
        .out = out,
        .in = {a, b},
        .phase = s->phase,
        .is_head = !s->op || s->op >= s->plan->ops + s->plan->first_head_op,
    };
    return task;
}

/* ---- Ops ---- */

static struct slot *input(const struct scheduler *s, int which)
{
    return s->buffers[s->op->in[which]];
}

static struct slot *schedule_embed(struct scheduler *s, enum embed_key key, uint32_t tiles)
{
    struct slot *out = new_slot(s, tiles, idlest_cores(s, tiles));
    add_task(s, DO_EMBED, key, out, NULL, NULL);
    return out;
}

static struct slot *schedule_norm(struct scheduler *s)
{
    struct slot *in = input(s, 0);
    await_everywhere(s, in);
    struct slot *out = new_slot(s, in->tiles, in->value.first_core);
    add_task(s, DO_NORM, 0, out, in, NULL);
    return out;
}

/* It runs where the newer input was made, which needs no barrier if the other is older or is there too. */
static struct slot *schedule_elementwise(struct scheduler *s, enum formula formula, struct slot *a, struct slot *b)
{
    uint32_t first_core = (b && b->written > a->written ? b : a)->value.first_core;
    await_own_tiles(s, a, first_core);
    if (b)
        await_own_tiles(s, b, first_core);
    struct slot *out = new_slot(s, a->tiles, first_core);
    add_task(s, DO_ELEMENTWISE, formula, out, a, b);
    return out;
}

/* The value made in this phase that the next op combines this one's output with, such as the gate for "up". */
static const struct slot *partner_of_output(const struct scheduler *s)
{
    const struct op *next = s->op + 1;
    if (next == s->plan->ops + s->plan->n_ops || (next->kind != OP_ADD && next->kind != OP_SWIGLU) ||
        (next->in[0] == s->op->out) == (next->in[1] == s->op->out))
        return NULL;
    const struct slot *partner = s->buffers[next->in[next->in[0] == s->op->out]];
    return partner->written == s->phase ? partner : NULL;
}

static struct slot *schedule_matmul(struct scheduler *s)
{
    struct slot *in = input(s, 0);
    struct encoding encoding = choose_encoding(s->op->weight);
    if (is_quantised(encoding.format)) {
        if (!in->shrunk)
            in->shrunk = schedule_elementwise(s, FORMULA_SHRINK, in, NULL);
        in = in->shrunk;
    }
    await_everywhere(s, in);
    const struct slot *partner = partner_of_output(s);
    uint32_t tiles = tiles_of(s, s->op->out);
    assert(s->n_cores > 0);
    uint32_t first_core = partner ? partner->value.first_core : idlest_cores(s, tiles);
    for (uint32_t core = 0; core < s->n_cores; core++)
        s->streamed[core] +=
            share_of(first_core, tiles, core, s->n_cores).count * tensor_row_bytes(s->op->weight) * TILE_SIDE;
    struct slot *out = new_slot(s, tiles, first_core);
    add_task(s, DO_MATMUL, 0, out, in, NULL)->encoding = encoding;
    return out;
}

static struct slot *schedule_rope(struct scheduler *s)
{
    if (s->rope != s->op->rope) {
        s->rope = s->op->rope;
        s->rope_angles = schedule_embed(s, KEY_POSITION, s->rope->head_size / TILE_SIDE);
    }
    struct slot *in = input(s, 0);
    await_everywhere(s, s->rope_angles);
    if (s->rope->pairing == ROPE_HALVES)
        await_everywhere(s, in);
    await_own_tiles(s, in, in->value.first_core);
    struct slot *out = new_slot(s, in->tiles, in->value.first_core);
    add_task(s, DO_ROPE, 0, out, in, s->rope_angles);
    return out;
}

static void schedule_append(struct scheduler *s)
{
    if (s->cache_phases[s->op->cache] == s->phase)
        s->phase++;
    for (int part = 0; part < CACHE_PART_COUNT; part++) {
        struct slot *in = input(s, part);
        await_own_tiles(s, in, in->value.first_core);
        add_task(s, DO_APPEND, (uint32_t)part, NULL, in, NULL);
    }
    s->cache_phases[s->op->cache] = s->phase;
}

uint32_t partials_per_head(const struct slot *partials, uint32_t kv_heads, uint32_t n_cores)
{
    return partials->bytes / DIV_UP(kv_heads, n_cores);
}

static struct slot *schedule_attention(struct scheduler *s)
{
    const struct cache *cache = &s->plan->caches[s->op->cache];
    uint32_t head_tiles = cache->head_size / TILE_SIDE;
    struct slot *queries = input(s, 0);
    await_everywhere(s, queries);
    if (s->cache_phases[s->op->cache] == s->phase)
        s->phase++;

    /* Each sequence's queries start a new strip. */
    uint32_t group = queries->tiles / head_tiles / cache->kv_heads;
    uint32_t sequences = MIN(s->capacity->sequences, s->capacity->rows);
    uint32_t strips = (s->capacity->rows * group + sequences * (STRIP_ROWS - 1)) / STRIP_ROWS;
    struct slot *partials = new_slot(s, 0, 0);
    partials->bytes = partial_bytes(head_tiles, strips) * DIV_UP(cache->kv_heads, s->n_cores);
    add_task(s, DO_ATTEND, 0, partials, queries, NULL);

    await_everywhere(s, partials);
    struct slot *out = new_slot(s, queries->tiles, queries->value.first_core);
    out->scattered = true;
    add_task(s, DO_MERGE, 0, out, partials, NULL);
    return out;
}

/* Returns the op's output, if it has one. */
static struct slot *schedule_op(struct scheduler *s)
{
    switch (s->op->kind) {
    case OP_EMBED:
        return schedule_embed(s, KEY_TOKEN, tiles_of(s, s->op->out));
    case OP_RMS_NORM:
        return schedule_norm(s);
    case OP_MATMUL:
        return schedule_matmul(s);
    case OP_ROPE:
        return schedule_rope(s);
    case OP_CACHE_APPEND:
        schedule_append(s);
        break;
    case OP_ATTENTION:
        return schedule_attention(s);
    case OP_ADD:
        return schedule_elementwise(s, FORMULA_ADD, input(s, 0), input(s, 1));
    case OP_SWIGLU:
        return schedule_elementwise(s, FORMULA_SWIGLU, input(s, 0), input(s, 1));
    case OP_KIND_COUNT:
        break;
    }
    return NULL;
}

static void schedule_ops(struct scheduler *s)
{
    for (s->op = s->plan->ops; s->op < s->plan->ops + s->plan->n_ops; s->op++) {
        struct slot *out = schedule_op(s);
        if (out)
            s->buffers[s->op->out] = out;
    }
    s->op = NULL;
    struct slot *logits = s->buffers[s->plan->logits];
    await_own_tiles(s, logits, logits->value.first_core);
    add_task(s, DO_EMIT, 0, NULL, logits, NULL);
    s->schedule->n_phases = s->phase + 1;
}

/* ---- L1 ---- */

/* Each value takes the lowest place that no value still to be read has. */
static void assign_addresses(struct schedule *schedule)
{
    for (struct slot *slot = schedule->slots; slot < schedule->slots + schedule->n_slots; slot++) {
        uint64_t address = L1_PLAN;
        for (bool moved = true; moved && address < L1_BYTES;) {
            moved = false;
            for (const struct slot *other = schedule->slots; other < slot; other++) {
                uint64_t other_end = (uint64_t)other->value.address + other->bytes;
                if (other->last_read >= slot->written && other->value.address < address + slot->bytes &&
                    address < other_end) {
                    address = other_end;
                    moved = true;
                }
            }
        }
        slot->value.address = (uint32_t)address;
        schedule->l1_bytes = MAX(schedule->l1_bytes, address + slot->bytes - L1_PLAN);
    }
}

/* ---- The whole ---- */

static ingot_status check_op(const struct plan *plan, const struct op *op, ingot_error *err)
{
    if (op->weight && op->weight->type > WEIGHT_Q4_0)
        return FAIL(err, INGOT_UNSUPPORTED, "Tensix does not run %s weights", weight_traits[op->weight->type].name);
    if (op->kind == OP_ROPE) {
        uint32_t unit = op->rope->pairing == ROPE_HALVES ? 2 * TILE_SIDE : TILE_SIDE;
        if (op->rope->head_size % unit != 0)
            return FAIL(err, INGOT_UNSUPPORTED, "RoPE on Tensix needs a head size that is a multiple of %u, not %u",
                        unit, op->rope->head_size);
    }
    if (op->kind == OP_ATTENTION) {
        const struct cache *cache = &plan->caches[op->cache];
        uint32_t group = plan->buffers[op->out].width / cache->head_size / cache->kv_heads;
        if (group > MAX_GROUP)
            return FAIL(err, INGOT_UNSUPPORTED, "attention on Tensix takes up to %d heads for each KV head, not %u",
                        MAX_GROUP, group);
    }
    return INGOT_OK;
}

static ingot_status check_plan(const struct plan *plan, ingot_error *err)
{
    for (uint32_t i = 0; i < plan->n_caches; i++) {
        uint32_t size = plan->caches[i].head_size;
        if (size % TILE_SIDE != 0 || size > MAX_HEAD_TILES * TILE_SIDE)
            return FAIL(err, INGOT_UNSUPPORTED,
                        "attention on Tensix needs a head size that is a multiple of %d, up to %d, not %u", TILE_SIDE,
                        MAX_HEAD_TILES * TILE_SIDE, size);
    }
    for (uint32_t i = 0; i < plan->n_ops; i++)
        TRY(check_op(plan, &plan->ops[i], err));
    if (plan->n_ops >= UINT16_MAX / MAX_TASKS_PER_OP - 1)
        return FAIL(err, INGOT_UNSUPPORTED, "a plan of %u ops has more phases than Tensix counts", plan->n_ops);
    return INGOT_OK;
}

ingot_status schedule_plan(const struct plan *plan, const struct capacity *capacity, uint32_t n_cores,
                           struct schedule *schedule, ingot_error *err)
{
    *schedule = (struct schedule){0};
    TRY(check_plan(plan, err));
    size_t most_tasks = (size_t)plan->n_ops * MAX_TASKS_PER_OP + 1;
    schedule->tasks = calloc(most_tasks, sizeof *schedule->tasks);
    schedule->slots = calloc(most_tasks, sizeof *schedule->slots);
    struct scheduler s = {
        .schedule = schedule,
        .plan = plan,
        .capacity = capacity,
        .n_cores = n_cores,
        .phase = 1, /* in phase 0 the hub hands out the step record */
        .buffers = calloc(plan->n_buffers, sizeof(struct slot *)),
        .cache_phases = calloc(plan->n_caches + 1, sizeof(uint32_t)),
    };
    bool has_memory = schedule->tasks && schedule->slots && s.buffers && s.cache_phases;
    if (has_memory) {
        schedule_ops(&s);
        assign_addresses(schedule);
    }
    free(s.buffers);
    free(s.cache_phases);
    return has_memory ? INGOT_OK : FAIL_NO_MEMORY(err);
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->tasks);
    free(schedule->slots);
}
