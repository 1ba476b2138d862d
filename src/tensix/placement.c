#include "tensix/placement.h"

#include <stdlib.h>

#include "base/error.h"
#include "tensix/fusion.h"
#include "tensix/protocol/ops.h"

enum {
    TILE_RING_BYTES = 2 * MOST_QUERY_BYTES,
    EXPERT_RING_BYTES = 64 * KIBIBYTE,
    RESULT_RING_BYTES = 32 * KIBIBYTE,
    LEAST_BULK_RING_BYTES = 96 * KIBIBYTE,

    /* What the rings aim for. */
    NARROW_BULK_RING_BYTES = 144 * KIBIBYTE,   /* an input of 4,096 columns, to be read again for each output tile */
    NARROW_WEIGHT_RING_BYTES = 320 * KIBIBYTE, /* the rest keeps weights for good */
    WIDE_BULK_RING_BYTES = 544 * KIBIBYTE,     /* the same, for a team's rows */
};

struct placer {
    struct placement *placement;
    const struct plan *plan;
    const struct capacity *capacity;
    const struct grid *grid;
    struct core_layout common;
    uint32_t wide_strips; /* the most in a team's tile */
    uint64_t end;         /* of the L1 that both modes leave alone */
};

/* ---- L1 ---- */

static struct region take(uint64_t *end, uint64_t bytes)
{
    struct region region = {(uint32_t)*end, (uint32_t)ROUND_UP(bytes, NOC_ALIGNMENT)};
    *end += ROUND_UP(bytes, NOC_ALIGNMENT);
    return region;
}

static struct queue_source source_for(const struct placer *p, enum mode mode)
{
    return (struct queue_source){p->plan,
                                 p->capacity,
                                 &p->placement->storage,
                                 &p->placement->schedules[mode],
                                 mode,
                                 p->common.modes[mode].values.address};
}

static void cut_shared_l1(struct placer *p)
{
    const struct capacity *capacity = p->capacity;
    uint64_t tables = MIN(capacity->sequences, MAX_RUNS) * DIV_UP((uint64_t)capacity->context, BLOCK_POSITIONS);
    size_t longest = 0;
    p->end = L1_PLAN;
    p->common.record = take(&p->end, sizeof(struct step_record) + (capacity->rows + tables) * sizeof(uint32_t));
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        struct queue_source source = source_for(p, mode);
        struct mode_layout *layout = &p->common.modes[mode];
        layout->n_phases = source.schedule->n_phases;
        layout->arrivals = take(&p->end, layout->n_phases).address;
        layout->queue = take(&p->end, most_descriptors(&source, &p->common) * sizeof(struct descriptor)).address;
        longest = MAX(longest, most_descriptors(&source, &p->common));
    }
    p->common.times = take(&p->end, longest * sizeof(struct job_times));
}

static uint32_t least_bulk_bytes(const struct placer *p)
{
    uint32_t bytes = LEAST_BULK_RING_BYTES;
    for (uint32_t i = 0; i < p->plan->n_caches; i++)
        bytes = MAX(bytes, 2 * cache_block_bytes(&p->placement->storage.caches[i]));
    return bytes;
}

/* Twice an item of a gate and of its partner, in the widest format. */
static uint32_t least_weight_bytes(const struct placer *p)
{
    uint32_t bytes = item_bytes(WEIGHTS_INT8, ITEM_TILES);
    for (uint32_t i = 0; i < p->plan->n_ops; i++)
        if (is_product(&p->plan->ops[i]))
            bytes = MAX(bytes, item_bytes(p->placement->storage.ops[i].encoding.format, ITEM_TILES));
    return 4 * bytes;
}

/* Returns how much of L1 the mode needs at least. If it has that, the weight ring comes last, with all that is left. */
static uint64_t cut_mode_l1(struct placer *p, enum mode mode)
{
    struct mode_layout *layout = &p->common.modes[mode];
    const struct schedule *schedule = &p->placement->schedules[mode];
    uint64_t end = p->end;
    layout->values = take(&end, schedule->l1_bytes);
    layout->roster = take(&end, plan_has_experts(p->plan) ? sizeof(struct roster) : 0);
    layout->rings[RING_EXPERTS] =
        take(&end, plan_has_experts(p->plan) ? MAX(EXPERT_RING_BYTES, least_weight_bytes(p)) : 0);
    layout->rings[RING_TILES] = take(&end, TILE_RING_BYTES);
    uint32_t expanded = mode == WIDE ? EXPANDED_RING_BYTES : 0;
    uint64_t besides_bulk = end + RESULT_RING_BYTES + (uint64_t)EXPANDERS * expanded + least_weight_bytes(p);
    uint64_t least = besides_bulk + least_bulk_bytes(p);
    if (least > L1_BYTES)
        return least;
    uint32_t aim = MAX(mode == WIDE ? WIDE_BULK_RING_BYTES : NARROW_BULK_RING_BYTES, least_bulk_bytes(p));
    layout->rings[RING_BULK] = take(&end, MIN(aim, L1_BYTES - besides_bulk));
    layout->rings[RING_RESULTS] = take(&end, RESULT_RING_BYTES);
    for (uint32_t expander = 0; expander < EXPANDERS; expander++)
        layout->rings[RING_EXPANDED + expander] = take(&end, expanded);
    layout->rings[RING_WEIGHTS] = take(&end, L1_BYTES - end);
    return least;
}

static void keep_weights(struct placed_core *core)
{
    struct region *rings = core->layout.modes[NARROW].rings;
    uint32_t room = rings[RING_WEIGHTS].bytes - MIN(rings[RING_WEIGHTS].bytes, NARROW_WEIGHT_RING_BYTES);
    uint32_t kept = queue_keep_weights(&core->queues[NARROW], &core->layout.crews[NARROW], room);
    rings[RING_WEIGHTS].bytes -= kept;
    rings[RING_KEPT] = (struct region){L1_BYTES - kept, kept};
}

/* What the teams receive in is free on an expander: half for the weights to come, and half for those expanded. */
static void make_room_to_expand(struct core_layout *layout)
{
    struct region *rings = layout->modes[WIDE].rings;
    if (!is_expander(&layout->crews[WIDE]))
        return;
    rings[RING_RESULTS].bytes += rings[RING_EXPANDED].bytes;
    rings[RING_WEIGHTS].address -= rings[RING_EXPANDED + 1].bytes;
    rings[RING_WEIGHTS].bytes += rings[RING_EXPANDED + 1].bytes;
}

/* ---- Cores ---- */

static void join_crews(const struct placer *p, uint32_t core, struct core_layout *layout)
{
    layout->self = core;
    layout->coordinate = coordinate_packed(p->grid->cores[core]);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        struct crew crew = grid_crew(p->grid, p->placement->n_cores, mode, core);
        uint32_t most_strips = mode == WIDE ? p->wide_strips : TILE_STRIPS;
        crew.tile_bytes = MIN(team_strips(&crew, p->capacity->rows), most_strips) * STRIP_BYTES;
        layout->crews[mode] = crew;
    }
}

static ingot_status place_core(struct placer *p, uint32_t index, ingot_error *err)
{
    struct placed_core *core = &p->placement->cores[index];
    core->layout = p->common;
    join_crews(p, index, &core->layout);
    for (enum mode mode = 0; mode < MODE_COUNT && p->common.modes[mode].n_phases > 0; mode++) {
        struct queue_source source = source_for(p, mode);
        struct queue *queue = &core->queues[mode];
        TRY(queue_fill(&source, &core->layout, queue, err));
        core->layout.modes[mode].n_descriptors = queue->count;
        for (const struct descriptor *descriptor = queue->descriptors; descriptor < queue->descriptors + queue->count;
             descriptor++)
            p->placement->arrivals[mode][descriptor->phase] += (descriptor->flags & FLAG_ARRIVES) != 0;
    }
    keep_weights(core);
    make_room_to_expand(&core->layout);
    return INGOT_OK;
}

static void describe_card(struct placer *p)
{
    const struct grid *grid = p->grid;
    p->common = (struct core_layout){
        .n_banks = grid->n_banks,
        .weights = p->placement->storage.constants,
        .caches = p->placement->storage.cache_region,
        .grid_first = coordinate_packed(grid->first),
        .grid_last = coordinate_packed(grid->last),
        .grid_cores = grid->n_cores,
        .hub = coordinate_packed(grid->cores[HUB_CORE]),
    };
    for (uint32_t bank = 0; bank < grid->n_banks; bank++)
        p->common.banks[bank] = coordinate_packed(grid->banks[bank]);
    join_crews(p, HUB_CORE, &p->common);
}

static void cut_host_memory(struct placer *p)
{
    uint32_t bytes = results_room(&p->common.crews[NARROW], plan_logits_width(p->plan));
    p->common.results = (struct region){ROUND_UP(HOST_RECORD + p->common.record.bytes, HOST_RECORD), bytes};
}

static ingot_status schedule_modes(struct placer *p, ingot_error *err)
{
    struct placement *placement = p->placement;
    bool may_be_wide =
        p->capacity->rows > TILE_SIDE && placement->n_cores == p->grid->n_cores && !plan_has_experts(p->plan);
    for (enum mode mode = 0; mode <= (may_be_wide ? WIDE : NARROW); mode++) {
        TRY(schedule_plan(p->plan, &placement->storage, &p->common, mode, &placement->schedules[mode], err));
        /* It goes to the card in whole words. */
        size_t bytes = ROUND_UP(placement->schedules[mode].n_phases, sizeof(uint32_t));
        if (!(placement->arrivals[mode] = calloc(bytes, 1)))
            return FAIL_NO_MEMORY(err);
    }
    return INGOT_OK;
}

/* With fewer rows if need be, which changes only the values' sizes; or not at all. */
static ingot_status fit_wide_mode(struct placer *p, ingot_error *err)
{
    struct placement *placement = p->placement;
    while (p->common.modes[WIDE].n_phases > 0 && cut_mode_l1(p, WIDE) > L1_BYTES) {
        if (p->wide_strips == 1) {
            p->common.modes[WIDE].n_phases = 0;
            break;
        }
        p->wide_strips--;
        join_crews(p, HUB_CORE, &p->common);
        schedule_free(&placement->schedules[WIDE]);
        TRY(schedule_plan(p->plan, &placement->storage, &p->common, WIDE, &placement->schedules[WIDE], err));
    }
    return INGOT_OK;
}

ingot_status place_plan(const struct plan *plan, const struct capacity *capacity, const struct grid *grid,
                        uint32_t cores_used, const struct encoding *encodings, struct placement *placement,
                        ingot_error *err)
{
    *placement = (struct placement){.cores = calloc(cores_used, sizeof *placement->cores), .n_cores = cores_used};
    if (!placement->cores)
        return FAIL_NO_MEMORY(err);
    struct placer p = {placement, plan, capacity, .grid = grid, .wide_strips = WIDE_STRIPS};
    TRY(storage_plan(plan, capacity, grid->n_banks, encodings, &placement->storage, err));
    describe_card(&p);
    TRY(schedule_modes(&p, err));
    cut_shared_l1(&p);
    uint64_t needed = cut_mode_l1(&p, NARROW);
    if (needed > L1_BYTES)
        return FAIL(err, INGOT_NO_MEMORY, "this model and context need %llu KiB of each core's L1, which has %d",
                    (unsigned long long)DIV_UP(needed, KIBIBYTE), L1_BYTES / KIBIBYTE);
    TRY(fit_wide_mode(&p, err));
    cut_host_memory(&p);
    for (uint32_t core = 0; core < cores_used; core++)
        TRY(place_core(&p, core, err));
    return INGOT_OK;
}

void placement_free(struct placement *placement)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        for (uint32_t core = 0; placement->cores && core < placement->n_cores; core++)
            queue_free(&placement->cores[core].queues[mode]);
        schedule_free(&placement->schedules[mode]);
        free(placement->arrivals[mode]);
    }
    free(placement->cores);
    storage_free(&placement->storage);
}
