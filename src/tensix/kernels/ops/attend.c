/* One lane's walk through the cache. The row of scores never exists whole: each block is folded into a running
 * maximum, sum and output, so context length costs no L1. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/gang.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst. The output's tiles lie close together, as in a partial result. */
enum { OUTPUT = 0, SCORES = DST_ROWS - BLOCK_POSITION_TILES * DST_TILE, STATISTICS = SCORES - DST_TILE };

/* Keeps a count of positions looking like an ordinary float on its way through the unpacker. */
enum { VISIBLE_BIAS = 1 << 30 };

/* A masked score replaces the real one: stale data may be anything, and adding to it would not hide it. The maximum
 * starts far above it, so that a row which sees nothing of a lane gives every position a weight of zero. */
#define MASKED_SCORE (-0x1p127F)
#define FIRST_MAX (-0x1p100F)

/* Weights are multiplied as fp16, which has no subnormals here; this uses its range above 1 too. It cancels. */
#define WEIGHT_HEADROOM_LOG2 14.0F

/* Steps to the next query tile in which this core has a lane, and gives that lane. */
static bool next_own_tile(struct gang *gang, uint32_t *lane)
{
    while (gang_next_tile(gang))
        if ((*lane = own_place(gang)) < live_lanes(gang))
            return true;
    return false;
}

/* A wide step has one sequence, and each tile sees more of it than the last. If it fits, no block is fetched twice. */
static bool keeps_blocks(const struct gang *gang)
{
    const struct run *run = gang->tile.run;
    uint32_t bytes = cache_block_bytes(&gang->op.cache);
    uint32_t blocks = DIV_UP(run->position + run->n_rows, CACHE_BLOCK_POSITIONS);
    return is_wide(here.crew) && blocks <= L1_BYTES / bytes &&
           ring_holds(ring_ends[RING_BULK].ring, blocks * bytes, bytes);
}

static uint32_t queries_bytes(const struct gang *gang)
{
    return partial_bytes(gang->op.cache.head_tiles, gang->tile.strips);
}

/* ---- Mover ---- */

/* For each query and each lane of the vector unit, how many positions it sees from that lane's column on. This is all
 * that differs between the tail, causal and staircase masks. */
static void write_visible_counts(const struct query_tile *tile, uint32_t to)
{
    for (uint32_t query = 0, row = 0; query < ROUND_UP(tile->queries, QUAD_ROWS); query++) {
        uint32_t visible = VISIBLE_BIAS + tile->position + row + 1;
        volatile uint32_t *counts = (volatile uint32_t *)(to + half_row_offset(query, PART_VISIBLE / 2));
        UNROLLED_FOR (uint32_t column = 0; column < FACE_SIDE; column += 2)
            counts[column] = visible - column;
        row = row + 1 == tile->rows ? 0 : row + 1;
    }
}

/* Into a block that has the queries' tiles, and then the counts. */
static void read_queries(const struct gang *gang, uint32_t block)
{
    const struct query_tile *tile = &gang->tile;
    uint32_t head_tiles = gang->op.cache.head_tiles;
    uint32_t reads = 0;
    struct span_walk walk = {0};
    for (struct row_span span = {0}; span_next(&span, tile);) {
        if ((reads += 2 * head_tiles) > MAX_READS_PER_TAG) {
            feed_await_reads();
            reads = 2 * head_tiles;
        }
        feed_rows(walk_to_span(&walk, gang, gang->op.queries, span, 0), head_tiles,
                  block + half_row_offset(span.query, 0), tile->strips * STRIP_BYTES, span.queries);
    }
}

static void feed_block(const struct gang *gang, uint32_t index)
{
    const struct cache_shape *cache = &gang->op.cache;
    uint32_t block = step_record()->words[gang->tile.run->table + index];
    uint32_t bytes = cache_block_bytes(cache);
    /* A wide step's whole gang wants the same blocks, and those nearest the bank would starve the others. */
    FEED_UNTIL(!is_wide(here.crew) || feed_is_idle());
    uint32_t to = feed_open(RING_BULK, bytes);
    struct remote from = in_bank(cache_block_place(cache, block, gang->op.kv_head, core->n_banks));
    if (block >= cache->blocks)
        refuse(REFUSED_WINDOW);
    for (uint32_t done = 0; block < cache->blocks && done < bytes; done += NOC_MAX_BYTES)
        feed_read(moved_by(from, done), to + done, MIN(bytes - done, NOC_MAX_BYTES));
    feed_close(RING_BULK);
}

/* A tile's first block is asked for before its queries, as DRAM takes longest. Its output is sent once the next tile's
 * inputs have been asked for. */
void attend_move(const struct descriptor *descriptor)
{
    struct gang gang;
    gang_start(&gang, descriptor);
    bool keeps = keeps_blocks(&gang);
    struct query_tile unsent = {0};
    for (uint32_t lane, next = 0; next_own_tile(&gang, &lane);) {
        uint32_t queries = feed_open(RING_TILES, queries_bytes(&gang));
        write_visible_counts(&gang.tile, queries + gang.op.cache.head_tiles * gang.tile.strips * STRIP_BYTES);
        await_turn();
        next = keeps ? next : lane;
        for (bool has_queries = false; !has_queries || next < live_blocks(&gang.tile); has_queries = true) {
            if (next < live_blocks(&gang.tile)) {
                feed_block(&gang, next);
                next += gang.lanes;
            }
            if (!has_queries) {
                FEED_UNTIL(feed_has_tag());
                read_queries(&gang, queries);
                feed_close(RING_TILES);
            }
        }
        if (unsent.queries > 0) {
            send_output(&gang, &unsent, 0, gang.op.cache.head_tiles);
            give_back_results();
        }
        if (is_wide(here.crew))
            unsent = gang.tile;
    }
    if (unsent.queries > 0)
        send_output(&gang, &unsent, 0, gang.op.cache.head_tiles);
}

/* ---- Compute ---- */

struct walk {
    struct cache_shape cache;
    uint32_t scale;
    uint32_t strips, quads;
    uint32_t tile_rows; /* of Dst, from one output tile to the next */
    uint32_t queries;   /* in L1 */
};

static uint32_t cache_tile(const struct walk *walk, uint32_t part, uint32_t positions, uint32_t column)
{
    return cache_tile_offset(&walk->cache, part, positions, column) / CACHE_TILE_BYTES;
}

static void start_walk(const struct walk *walk)
{
    unpack_to_dst(STATISTICS, walk->queries + walk->cache.head_tiles * walk->strips * STRIP_BYTES, walk->strips);
    dst_clear(OUTPUT, walk->cache.head_tiles * walk->strips);
    if (!vector_claim())
        return;
    v_set(V0, FIRST_MAX);
    FOR_EACH_QUAD (STATISTICS, walk->quads) {
        v_store(part_offset(PART_MAX), V0);
        v_store(part_offset(PART_SUM), V_ZERO);
    }
}

/* S = Q K^T */
static void score_block(const struct walk *walk, uint32_t block)
{
    for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++)
        dst_clear(SCORES + positions * DST_TILE, walk->strips);
    matrix_claim(PATTERN_STRIPS);
    unpack_inputs_at(walk->queries, FP32_AS_FP16);
    unpack_weights_as((struct conversion){.from = FORMAT_FP16, .to = FORMAT_FP16, .transposed = true});
    unpack_weights_at(block);
    for (uint32_t column = 0; column < walk->cache.head_tiles; column++) {
        unpack_input_rows(column * walk->tile_rows, walk->tile_rows);
        for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++) {
            unpack_weight_tile(cache_tile(walk, PART_KEYS, positions, column));
            matrix_multiply_strips(SCORES + positions * DST_TILE, walk->strips);
        }
        if (ON_MATH)
            matrix_release_inputs();
    }
}

#define FOR_EACH_SCORE(part, step) \
    UNROLLED_FOR (uint32_t part = 0; (part) < BLOCK_POSITION_TILES * QUAD_PARTS; (part) += (step))

ALWAYS_INLINE uint32_t score_part(uint32_t part)
{
    return SCORES + part / QUAD_PARTS * DST_TILE + part_offset(part % QUAD_PARTS);
}

static void mask_scores(uint32_t start)
{
    v_load(V4, STATISTICS + part_offset(PART_VISIBLE));
    v_set_bits(V5, VISIBLE_BIAS + start);
    v_subtract_bits_from(V5, V4);
    FOR_EACH_SCORE (part, 1) {
        v_load(V1, score_part(part));
        v_set_where_at_most(V1, MASKED_SCORE, V5, part_column(part), V2);
        v_store(score_part(part), V1);
    }
}

/* Leaves the new maximum in V6, and 2^(old - new) in V0. */
static void raise_max(uint32_t scale)
{
    v_load(V3, STATISTICS + part_offset(PART_MAX));
    v_copy(V0, V3);
    FOR_EACH_SCORE (part, 1) {
        v_load(V1, score_part(part));
        v_order(V1, V0);
    }
    v_row_max();
    v_copy(V6, V0);
    v_subtract(V0, V3, V6);
    v_store(STATISTICS + part_offset(PART_MAX), V6);
    v_set_bits(V1, scale);
    v_multiply(V0, V0, V1);
    v_exp2(1, 0);
}

/* Turns half a quad of scores into weights against the maximum in V6, and adds them to the sum in V7. */
ALWAYS_INLINE void weigh_scores(uint32_t at, uint32_t scale)
{
    FOR_EACH_WAY (w, 2)
        v_load(V0 + w, at + w / 3 * ODD_COLUMNS);
    FOR_EACH_WAY (w, 2)
        v_subtract(V0 + w, V0 + w, V6);
    v_set_bits(V2, scale);
    FOR_EACH_WAY (w, 2)
        v_multiply(V0 + w, V0 + w, V2);
    v_exp2(2, WEIGHT_HEADROOM_LOG2);
    FOR_EACH_WAY (w, 2) {
        v_add(V7, V7, V0 + w);
        v_store(at + w / 3 * ODD_COLUMNS, V0 + w);
    }
}

/* Masks before the maximum; rescales sum and output by 2^(old max - new max); leaves the weights P in place of S. */
static void fold_block(const struct walk *walk, uint32_t start, bool needs_mask)
{
    if (!vector_claim())
        return;
    FOR_EACH_QUAD (0, walk->quads) {
        if (needs_mask)
            mask_scores(start);
        raise_max(walk->scale);
        v_load(V7, STATISTICS + part_offset(PART_SUM));
        v_multiply(V7, V7, V0);
        for (uint32_t column = 0; column < walk->cache.head_tiles; column++) {
            dst_origin(column * walk->tile_rows + quad_offset(quad));
            v_scale_quad(OUTPUT);
        }
        dst_origin(quad_offset(quad));
        FOR_EACH_SCORE (part, 2)
            weigh_scores(score_part(part), walk->scale);
        v_store(STATISTICS + part_offset(PART_SUM), V7);
    }
}

/* O += P V. P goes through L1 to become the matrix unit's input. */
static void add_values(const struct walk *walk)
{
    unpack_inputs_at(L1_SCRATCH, FP32_AS_FP16);
    unpack_weights_as(AS_STORED(FORMAT_FP16));
    for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++)
        pack(L1_SCRATCH + positions * TILE_BYTES, SCORES + positions * DST_TILE, walk->strips, FORMAT_FP32);
    dst_claim(UNIT_UNPACKER); /* so that it waits for the packer */
    matrix_claim(PATTERN_STRIPS);
    for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++) {
        unpack_input_rows(positions * TILE_ROWS, walk->tile_rows);
        for (uint32_t column = 0; column < walk->cache.head_tiles; column++) {
            unpack_weight_tile(cache_tile(walk, PART_VALUES, positions, column));
            matrix_multiply_strips(OUTPUT + column * walk->tile_rows, walk->strips);
        }
        if (ON_MATH)
            matrix_release_inputs();
    }
}

static void walk_lane(const struct gang *gang, uint32_t lane, bool keeps)
{
    const struct query_tile *tile = &gang->tile;
    struct walk walk = {
        .cache = gang->op.cache,
        .scale = gang->op.scale,
        .strips = tile->strips,
        .quads = DIV_UP(tile->queries, QUAD_ROWS),
        .tile_rows = tile->strips * DST_STRIP,
        .queries = take_block(RING_TILES, queries_bytes(gang)),
    };
    start_walk(&walk);
    for (uint32_t index = lane; index < live_blocks(tile); index += gang->lanes) {
        uint32_t block = take_block(RING_BULK, cache_block_bytes(&walk.cache));
        uint32_t start = index * CACHE_BLOCK_POSITIONS;
        score_block(&walk, block);
        fold_block(&walk, start, start + CACHE_BLOCK_POSITIONS > tile->position + 1);
        add_values(&walk);
        if (!keeps)
            give_back(1 << RING_BULK);
    }
    give_back(1 << RING_TILES);
    if (is_wide(here.crew)) {
        finish_output(gang, OUTPUT, walk.cache.head_tiles, STATISTICS);
        return;
    }
    uint32_t partial = gang->op.partials.address + tile->partial;
    uint32_t output_strips = walk.cache.head_tiles * walk.strips;
    pack(partial, OUTPUT, output_strips, FORMAT_FP32);
    pack(partial + output_strips * STRIP_BYTES, STATISTICS, walk.strips, FORMAT_FP32);
}

void attend_compute(const struct descriptor *descriptor)
{
    struct gang gang;
    gang_start(&gang, descriptor);
    struct ring_place start = ring_ends[RING_BULK].place;
    bool keeps = keeps_blocks(&gang);
    for (uint32_t lane; next_own_tile(&gang, &lane);) {
        if (keeps)
            ring_ends[RING_BULK].place = start;
        walk_lane(&gang, lane, keeps);
    }
    give_back(1 << RING_BULK);
}
