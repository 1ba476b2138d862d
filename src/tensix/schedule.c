#include "tensix/schedule.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "tensix/fusion.h"
#include "tensix/protocol/ops.h"

struct scheduler {
    struct schedule *schedule;
    const struct plan *plan;
    const struct storage *storage;
    const struct core_layout *layout;
    const struct crew *body, *crew; /* the step's, and the op's */
    const struct op *op;            /* in hand */
    bool in_head;
    uint32_t phase;
    uint64_t streamed[MAX_CORES]; /* bytes of matrices given to each member so far */
    uint64_t in_phase[MAX_CORES]; /* the same, in this phase */
    struct variable **buffers;    /* each buffer's present value */
    uint32_t *cache_phases;       /* when each cache was last appended to */
    const struct rope *rope;      /* the last one used */
    struct variable *rope_angles; /* its angles at this step's positions */
};

/* ---- Values and phases ---- */

static uint32_t tiles_of(const struct scheduler *s, int buffer)
{
    return DIV_UP(s->plan->buffers[buffer].width, TILE_SIDE);
}

static uint32_t index_of(const struct scheduler *s, const struct op *op)
{
    return (uint32_t)(op - s->plan->ops);
}

static struct variable *new_variable(struct scheduler *s, uint32_t tiles, uint32_t first_member, enum form form)
{
    struct variable *variable = &s->schedule->variables[s->schedule->n_variables++];
    *variable = (struct variable){
        .value = {.first_member = (uint16_t)first_member, .form = form},
        .tiles = tiles,
        .bytes = value_rounds(first_member, tiles, s->crew->members) * bytes_in_form(form, s->crew->tile_bytes),
        .written = s->phase,
        .last_read = s->phase,
        .is_head = s->in_head,
        .operand = form == FORM_PLAIN ? NULL : variable,
    };
    return variable;
}

/* For an op that can write its output in any form. */
static enum form form_for(const struct scheduler *s, const struct op *op)
{
    return feeds_only_matmuls(s->plan, index_of(s, op)) ? operand_form(s->crew) : FORM_PLAIN;
}

static void end_phase(struct scheduler *s)
{
    s->phase++;
    memset(s->in_phase, 0, sizeof s->in_phase);
}

/* For a task that reads tiles from anywhere. */
static void await_everywhere(struct scheduler *s, const struct variable *variable)
{
    if (variable->written == s->phase)
        end_phase(s);
}

/* For a task whose cores, dealt from `first_member`, each read the tiles with their own numbers. */
static void await_own_tiles(struct scheduler *s, const struct variable *variable, uint32_t first_member)
{
    if (variable->scattered || variable->value.first_member != first_member)
        await_everywhere(s, variable);
}

static void note_read(struct scheduler *s, struct variable *variable)
{
    if (variable)
        (variable->whole ? variable->whole : variable)->last_read = s->phase;
}

static struct variable *add_task(struct scheduler *s, enum descriptor_op op, uint32_t variant, struct variable *out,
                                 struct variable *a, struct variable *b)
{
    note_read(s, a);
    note_read(s, b);
    s->schedule->tasks[s->schedule->n_tasks++] = (struct task){op, variant, s->op, out, {a, b}, s->phase, s->in_head};
    return out;
}

/* The head picks its rows from what the body made, when it first needs them. */
static struct variable *value_of(struct scheduler *s, int buffer)
{
    struct variable *variable = s->buffers[buffer];
    assert(variable); /* plan_check has seen that no buffer is read before it is written */
    if (variable->is_head == s->in_head)
        return variable;
    await_everywhere(s, variable);
    return s->buffers[buffer] =
               add_task(s, DO_PICK, 0, new_variable(s, variable->tiles, 0, FORM_PLAIN), variable, NULL);
}

/* ---- Ops ---- */

static struct variable *schedule_embed(struct scheduler *s, enum embed_key key, uint32_t tiles)
{
    return add_task(s, DO_EMBED, key, new_variable(s, tiles, 0, FORM_PLAIN), NULL, NULL);
}

static struct variable *schedule_norm(struct scheduler *s, struct variable *in)
{
    uint32_t first = in->value.first_member;
    struct variable *summed = in;
    if (is_wide(s->crew) && s->op->weight->columns == s->plan->buffers[s->op->out].width) {
        await_own_tiles(s, in, first);
        summed =
            add_task(s, DO_SQUARES, 0, new_variable(s, MIN(in->tiles, s->crew->members), first, FORM_PLAIN), in, NULL);
    }
    await_everywhere(s, summed);
    return add_task(s, DO_NORM, 0, new_variable(s, in->tiles, first, form_for(s, s->op)), in, summed);
}

/* It runs where the newer input was made, which needs no barrier if the other is older or is there too. */
static struct variable *schedule_elementwise(struct scheduler *s, enum formula formula, enum form form,
                                             struct variable *a, struct variable *b)
{
    uint32_t first = (b && b->written > a->written ? b : a)->value.first_member;
    await_own_tiles(s, a, first);
    if (b)
        await_own_tiles(s, b, first);
    return add_task(s, DO_ELEMENTWISE, formula, new_variable(s, a->tiles, first, form), a, b);
}

static struct variable *schedule_gate(struct scheduler *s, struct variable *a, struct variable *b)
{
    if (s->plan->buffers[s->op->in[1]].width > 1)
        return schedule_elementwise(s, FORMULA_GATE, form_for(s, s->op), a, b);
    await_everywhere(s, b);
    await_own_tiles(s, a, a->value.first_member);
    struct variable *out = new_variable(s, a->tiles, a->value.first_member, form_for(s, s->op));
    return add_task(s, DO_ELEMENTWISE, FORMULA_GATE_BY_ONE, out, a, b);
}

/* Cores that are free in this phase come first, since it lasts as long as its busiest. Then those that have streamed
 * least: fetchers run ahead over several ops, so it is the running totals that must be even. */
static uint32_t deal_stripes(struct scheduler *s, const struct stored *stored, uint32_t tiles, uint32_t stripes_each)
{
    enum { PHASE_WEIGHT = 1 << 12 };
    uint32_t members = s->crew->members;
    uint32_t n_banks = s->layout->n_banks;
    uint64_t loads[MAX_CORES] = {0};
    for (uint32_t member = 0; member < members; member++)
        loads[member] = s->in_phase[member] * PHASE_WEIGHT + s->streamed[member];
    bool follows_banks = !is_wide(s->crew) && members >= n_banks;
    uint32_t first = idlest_start(loads, members, tiles, follows_banks ? stored->stripes.first_bank : 0,
                                  follows_banks ? n_banks : 1);
    for (uint32_t member = 0; member < members; member++) {
        uint64_t bytes = (uint64_t)share_of(first, tiles, member, members).count * stored->stripe_bytes * stripes_each;
        s->in_phase[member] += bytes;
        s->streamed[member] += bytes;
    }
    return first;
}

/* Gives each of the ops that a matmul stands for its run of the output, and returns the last. */
static struct variable *divide_output(struct scheduler *s, const struct stored *stored, struct variable *whole)
{
    struct variable *part = whole;
    for (uint32_t i = 0, place = whole->value.first_member; stored->joined > 0 && i <= stored->joined;
         place += stored[i++].count) {
        part = s->buffers[s->op[i].out] = new_variable(s, stored[i].count, place % s->crew->members, FORM_PLAIN);
        part->value.address = place / s->crew->members * s->crew->tile_bytes;
        part->bytes = 0;
        part->whole = whole;
    }
    return part;
}

/* A value as matmuls want it, ready for them to gather. */
static struct variable *operand_of(struct scheduler *s, struct variable *in)
{
    if (!in->operand)
        in->operand = schedule_elementwise(s, FORMULA_COPY, operand_form(s->crew), in, NULL);
    await_everywhere(s, in->operand);
    return in->operand;
}

/* What the op after the product in hand adds to it, if that can be its ending. */
static struct variable *addend_of(struct scheduler *s)
{
    const struct op *add = s->op + 1;
    return starts_add(s->plan, index_of(s, s->op)) ? value_of(s, add->in[add->in[0] == s->op->out]) : NULL;
}

/* Takes in the ops that are joined to it or can be its ending, and leaves the last of them in hand. */
static struct variable *schedule_matmul(struct scheduler *s, struct variable *in)
{
    uint32_t index = index_of(s, s->op);
    const struct stored *stored = &s->storage->ops[index];
    bool is_gate = starts_swiglu(s->plan, index) && stored[0].encoding.format == stored[1].encoding.format;
    struct variable *addend = addend_of(s);
    enum ending ending = is_gate ? ENDING_SWIGLU : addend ? ENDING_ADD : ENDING_NONE;
    const struct op *last = s->op + (is_gate ? 2 : addend ? 1 : stored->joined);
    struct variable *operand = operand_of(s, in);
    if (addend)
        await_everywhere(s, addend);
    uint32_t tiles = 0;
    for (uint32_t i = 0; i <= stored->joined; i++)
        tiles += stored[i].count;
    struct variable *out = new_variable(s, tiles, deal_stripes(s, stored, tiles, is_gate ? 2 : 1),
                                        stored->joined ? FORM_PLAIN : form_for(s, last));
    add_task(s, is_wide(s->crew) ? DO_BLOCKED_MATMUL : DO_MATMUL, ending, out, operand, addend);
    out = divide_output(s, stored, out);
    s->op = last;
    return out;
}

/* Takes in all the ops that starts_experts means, and an ending. Tiles follow the banks, if an expert has a multiple
 * of their number. */
static struct variable *schedule_experts(struct scheduler *s, struct variable *in)
{
    const struct routing *routing = s->op->routing;
    const struct stored *gate = &s->storage->ops[index_of(s, s->op)], *down = gate + 3;
    struct variable *operand = operand_of(s, in);
    uint32_t tiles = most_calls(s->crew, routing->experts, routing->used) * (gate->count / routing->experts);
    uint32_t first = deal_stripes(s, gate, routing->used * (gate->count / routing->experts), 2);
    struct variable *inner =
        add_task(s, DO_TO_EXPERTS, ENDING_SWIGLU, new_variable(s, tiles, first, FORM_SHRUNK), operand, NULL);

    s->op += 3;
    struct variable *addend = addend_of(s);
    const struct op *last = s->op + (addend != NULL);
    end_phase(s);
    tiles = down->count / routing->experts;
    struct variable *out = new_variable(s, tiles, deal_stripes(s, down, tiles, routing->used), form_for(s, last));
    add_task(s, DO_FROM_EXPERTS, addend ? ENDING_ADD : ENDING_NONE, out, inner, addend);
    end_phase(s); /* no other weights are fetched until then */
    s->op = last;
    return out;
}

/* In a wide step a team's first rows need the last of the team before. */
static struct variable *schedule_convolution(struct scheduler *s, struct variable *in)
{
    if (is_wide(s->crew))
        await_everywhere(s, in);
    await_own_tiles(s, in, in->value.first_member);
    return add_task(s, DO_CONVOLVE, 0, new_variable(s, in->tiles, in->value.first_member, form_for(s, s->op)), in,
                    NULL);
}

static struct variable *schedule_delta_rule(struct scheduler *s, struct variable *in)
{
    struct variable *times = value_of(s, s->op->in[1]), *strengths = value_of(s, s->op->in[2]);
    await_everywhere(s, in);
    await_everywhere(s, times);
    await_everywhere(s, strengths);
    note_read(s, strengths);
    struct variable *out =
        add_task(s, DO_DELTA_RULE, 0, new_variable(s, tiles_of(s, s->op->out), 0, FORM_PLAIN), in, times);
    s->schedule->tasks[s->schedule->n_tasks - 1].in[2] = strengths;
    out->scattered = true;
    return out;
}

static void schedule_angles(struct scheduler *s, const struct op *turn)
{
    const struct op *in_hand = s->op;
    s->op = turn;
    s->rope = turn->rope;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a RoPE op has one
    s->rope_angles = schedule_embed(s, KEY_POSITION, s->rope->turned / TILE_SIDE);
    s->op = in_hand;
}

static struct variable *schedule_rope(struct scheduler *s, struct variable *in)
{
    if (s->rope != s->op->rope)
        schedule_angles(s, s->op);
    await_everywhere(s, s->rope_angles);
    if (s->rope->pairing == ROPE_HALVES)
        await_everywhere(s, in);
    await_own_tiles(s, in, in->value.first_member);
    return add_task(s, DO_ROPE, 0, new_variable(s, in->tiles, in->value.first_member, FORM_PLAIN), in, s->rope_angles);
}

static void schedule_append(struct scheduler *s, struct variable *const parts[CACHE_PART_COUNT])
{
    if (s->cache_phases[s->op->cache] == s->phase)
        end_phase(s);
    for (uint32_t part = 0; part < CACHE_PART_COUNT; part++) {
        await_own_tiles(s, parts[part], parts[part]->value.first_member);
        add_task(s, DO_APPEND, part, NULL, parts[part], NULL);
    }
    s->cache_phases[s->op->cache] = s->phase;
}

static struct variable *schedule_attention(struct scheduler *s, struct variable *queries)
{
    const struct cache_shape *cache = &s->storage->caches[s->op->cache];
    await_everywhere(s, queries);
    if (s->cache_phases[s->op->cache] == s->phase)
        end_phase(s);
    struct variable *partials = NULL;
    if (!is_wide(s->crew)) {
        partials = new_variable(s, 1, 0, FORM_PLAIN);
        partials->bytes =
            partials_room(s->crew, cache->head_tiles, queries->tiles / cache->head_tiles / cache->kv_heads) *
            DIV_UP(cache->kv_heads, s->crew->members);
        await_everywhere(s, add_task(s, DO_ATTEND, 0, partials, queries, NULL));
    }
    struct variable *out = new_variable(s, queries->tiles, queries->value.first_member, form_for(s, s->op));
    out->scattered = true;
    return partials ? add_task(s, DO_MERGE, 0, out, partials, NULL) : add_task(s, DO_ATTEND, 0, out, queries, NULL);
}

/* Returns the output of the op that is then in hand, if it has one. */
static struct variable *schedule_op(struct scheduler *s)
{
    if (s->op->kind == OP_EMBED)
        return schedule_embed(s, KEY_TOKEN, tiles_of(s, s->op->out));
    struct variable *a = value_of(s, s->op->in[0]);
    switch (s->op->kind) {
    case OP_RMS_NORM:
        return schedule_norm(s, a);
    case OP_MATMUL:
        return schedule_matmul(s, a);
    case OP_ROPE:
        return schedule_rope(s, a);
    case OP_CACHE_APPEND:
        schedule_append(s, (struct variable *[]){a, value_of(s, s->op->in[1])});
        return NULL;
    case OP_ATTENTION:
        return schedule_attention(s, a);
    case OP_BIAS:
        return schedule_elementwise(s, FORMULA_BIAS, form_for(s, s->op), a, NULL);
    case OP_GATE:
        return schedule_gate(s, a, value_of(s, s->op->in[1]));
    case OP_CONVOLUTION:
        return schedule_convolution(s, a);
    case OP_DELTA_RULE:
        return schedule_delta_rule(s, a);
    case OP_ROUTE:
        await_everywhere(s, a);
        return add_task(s, DO_ROUTE, 0, NULL, a, NULL);
    case OP_TO_EXPERTS:
        return schedule_experts(s, a);
    default:
        return schedule_elementwise(s, s->op->kind == OP_ADD ? FORMULA_ADD : FORMULA_SWIGLU, form_for(s, s->op), a,
                                    value_of(s, s->op->in[1]));
    }
}

static void schedule_section(struct scheduler *s, const struct op *end)
{
    /* The first angles need nothing, and are ready in time if they come first. */
    s->rope = NULL;
    for (const struct op *op = s->op; op < end && !s->rope; op++)
        if (op->rope)
            schedule_angles(s, op);
    for (; s->op < end; s->op++) {
        struct variable *out = schedule_op(s);
        if (out)
            s->buffers[s->op->out] = out;
    }
}

static void schedule_ops(struct scheduler *s)
{
    s->op = s->plan->ops;
    schedule_section(s, s->plan->ops + s->plan->first_head_op);
    s->in_head = true;
    s->crew = &s->layout->crews[NARROW];
    if (is_wide(s->body))
        memset(s->streamed, 0, sizeof s->streamed);
    schedule_section(s, s->plan->ops + s->plan->n_ops);
    s->op = NULL;
    add_task(s, DO_EMIT, 0, NULL, value_of(s, s->plan->logits), NULL);
    s->schedule->n_phases = s->phase + 1;
}

/* ---- L1 ---- */

static bool lives_beside(const struct variable *a, const struct variable *b)
{
    return a->last_read >= b->written && b->last_read >= a->written;
}

/* Bytes times phases. By bytes alone, the residuals end up above everything that they ever live beside. */
static uint64_t area_of(const struct variable *variable)
{
    return (uint64_t)variable->bytes * (variable->last_read - variable->written + 1);
}

static int by_falling_area(const void *first, const void *second)
{
    const struct variable *a = *(struct variable *const *)first, *b = *(struct variable *const *)second;
    return area_of(a) != area_of(b) ? (area_of(a) < area_of(b)) - (area_of(a) > area_of(b)) : (a > b) - (a < b);
}

/* From the largest down, each value takes the lowest place that none has which lives at the same time. */
static void assign_addresses(struct schedule *schedule, struct variable **order)
{
    for (uint32_t i = 0; i < schedule->n_variables; i++)
        order[i] = &schedule->variables[i];
    qsort(order, schedule->n_variables, sizeof(struct variable *), by_falling_area);
    for (uint32_t i = 0; i < schedule->n_variables; i++) {
        struct variable *variable = order[i];
        if (variable->whole) { /* it has no bytes, and so comes after that */
            variable->value.address += variable->whole->value.address;
            continue;
        }
        uint64_t address = 0;
        for (bool moved = true; moved && address < L1_BYTES;) {
            moved = false;
            for (struct variable **other = order; other < order + i; other++) {
                uint64_t other_end = (uint64_t)(*other)->value.address + (*other)->bytes;
                if (lives_beside(variable, *other) && (*other)->value.address < address + variable->bytes &&
                    address < other_end) {
                    address = other_end;
                    moved = true;
                }
            }
        }
        variable->value.address = (uint32_t)address;
        schedule->l1_bytes = MAX(schedule->l1_bytes, address + variable->bytes);
    }
}

/* ---- The whole ---- */

ingot_status schedule_plan(const struct plan *plan, const struct storage *storage, const struct core_layout *layout,
                           enum mode mode, struct schedule *schedule, ingot_error *err)
{
    size_t most_tasks = ((size_t)plan->n_ops + 1) * MAX_TASKS_PER_OP;
    *schedule = (struct schedule){.tasks = calloc(most_tasks, sizeof *schedule->tasks),
                                  .variables = calloc(most_tasks, sizeof *schedule->variables)};
    struct scheduler s = {
        .schedule = schedule,
        .plan = plan,
        .storage = storage,
        .layout = layout,
        .body = &layout->crews[mode],
        .crew = &layout->crews[mode],
        .phase = 1, /* in phase 0 the hub hands out the step record */
        .buffers = calloc(plan->n_buffers, sizeof(struct variable *)),
        .cache_phases = calloc(plan->n_caches + 1, sizeof(uint32_t)),
    };
    struct variable **order = calloc(most_tasks, sizeof(struct variable *));
    bool has_memory = order && schedule->tasks && schedule->variables && s.buffers && s.cache_phases;
    if (has_memory) {
        schedule_ops(&s);
        assign_addresses(schedule, order);
    }
    free(order);
    free(s.buffers);
    free(s.cache_phases);
    return has_memory ? INGOT_OK : FAIL_NO_MEMORY(err);
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->tasks);
    free(schedule->variables);
}
