/* Joins the lanes' partial results, in lane order, and sends each query's output to its head's place among the step's
 * rows. The gang shares this out by query tile and by 32 columns of the head. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/gang.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst: what has been joined so far; then a batch of lanes, each its output and its statistics, close together. */
enum { OUTPUT = 0, LANES = 2 * DST_TILE, BATCH_STRIPS = 16 };

#define FOR_EACH_OWN_COLUMN(column, gang) \
    while (gang_next_tile(&(gang)))       \
        for (uint32_t column = own_place(&(gang)); (column) < (gang).op.cache.head_tiles; (column) += (gang).size)

/* Lane 0 is a batch of its own, since the others are joined to it. */
static uint32_t batch_lanes(const struct gang *gang, uint32_t first)
{
    return first == 0 ? 1 : MIN(live_lanes(gang) - first, BATCH_STRIPS / 2 / gang->tile.strips);
}

/* ---- Mover ---- */

static void feed_lanes(const struct gang *gang, uint32_t column)
{
    const struct cache_shape *cache = &gang->op.cache;
    const struct crew *crew = &core->crews[NARROW];
    uint32_t bytes = gang->tile.strips * STRIP_BYTES;
    uint32_t rank = first_rank(gang);
    for (uint32_t first = 0, lanes; first < live_lanes(gang); first += lanes) {
        lanes = batch_lanes(gang, first);
        uint32_t to = feed_open(RING_BULK, 2 * lanes * bytes);
        for (uint32_t lane = 0; lane < lanes; lane++, to += 2 * bytes, rank = rank + 1 < gang->size ? rank + 1 : 0) {
            struct remote partial = {crew->routes[gang_core(cache->kv_heads, gang->op.kv_head, rank, crew->members)],
                                     gang->op.partials.address + gang->tile.partial};
            feed_read(moved_by(partial, column * bytes), to, bytes);
            feed_read(moved_by(partial, cache->head_tiles * bytes), to + bytes, bytes);
        }
        feed_close(RING_BULK);
    }
}

/* Each result is sent once the next one's lanes have been asked for. */
void merge_move(const struct descriptor *descriptor)
{
    struct gang gang;
    gang_start(&gang, descriptor);
    struct query_tile unsent = {0};
    uint32_t unsent_column = 0;
    await_turn();
    FOR_EACH_OWN_COLUMN (column, gang) {
        feed_lanes(&gang, column);
        if (unsent.queries > 0) {
            send_output(&gang, &unsent, unsent_column, 1);
            give_back_results();
        }
        unsent = gang.tile;
        unsent_column = column;
    }
    clear_unused_rows(&gang);
    if (unsent.queries > 0)
        send_output(&gang, &unsent, unsent_column, 1);
}

/* ---- Compute ---- */

/* What is at `own` times V0, plus what is at `other` times V3. */
ALWAYS_INLINE void blend(uint32_t own, uint32_t other)
{
    v_load(V1, own);
    v_load(V2, other);
    v_multiply(V1, V1, V0);
    v_multiply_add(V1, V2, V3, V1);
    v_store(own, V1);
}

static void join_lane(uint32_t lane, uint32_t statistics, uint32_t quads, uint32_t scale)
{
    FOR_EACH_QUAD (0, quads) {
        v_load(V0, statistics + part_offset(PART_MAX));
        v_load(V3, lane + statistics + part_offset(PART_MAX));
        v_copy(V1, V0);
        v_copy(V6, V3);
        v_order(V1, V6);
        v_store(statistics + part_offset(PART_MAX), V6);
        v_set_bits(V2, scale);
        FOR_EACH_WAY (w, 2)
            v_subtract(V0 + w, V0 + w, V6);
        FOR_EACH_WAY (w, 2)
            v_multiply(V0 + w, V0 + w, V2);
        v_exp2(2, 0);
        blend(statistics + part_offset(PART_SUM), lane + statistics + part_offset(PART_SUM));
        FOR_EACH_PART (part)
            blend(OUTPUT + part_offset(part), lane + part_offset(part));
    }
}

static void merge_column(const struct gang *gang)
{
    uint32_t strips = gang->tile.strips;
    uint32_t quads = DIV_UP(gang->tile.queries, QUAD_ROWS);
    uint32_t statistics = strips * DST_STRIP; /* from a lane's output */
    for (uint32_t first = 0, lanes; first < live_lanes(gang); first += lanes) {
        lanes = batch_lanes(gang, first);
        unpack_to_dst(first == 0 ? OUTPUT : LANES, take_block(RING_BULK, 2 * lanes * strips * STRIP_BYTES),
                      2 * lanes * strips);
        for (uint32_t lane = 0; vector_claim() && first > 0 && lane < lanes; lane++)
            join_lane(LANES + 2 * lane * statistics, statistics, quads, gang->op.scale);
        give_back(1 << RING_BULK);
    }
    finish_output(gang, OUTPUT, 1, statistics);
}

void merge_compute(const struct descriptor *descriptor)
{
    struct gang gang;
    gang_start(&gang, descriptor);
    FOR_EACH_OWN_COLUMN (column, gang)
        merge_column(&gang);
}
