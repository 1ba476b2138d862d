/* One lane's walk through the cache. The row of scores never exists whole: each block is folded into a running
 * maximum, sum and output, so context length costs no L1. Scores are in units of log2. */
#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ops/team.h"
#include "tensix/kernels/units/units.h"

/* In Dst. The output's tiles and then the statistics lie close together, as in a partial result. */
enum { OUTPUT = 0, SCORES = DST_ROWS - BLOCK_POSITION_TILES * DST_TILE };

/* Keeps a count of positions looking like an ordinary float on its way through the unpacker. */
enum { VISIBLE_BIAS = 1 << 30 };

/* A masked score replaces the real one: stale data may be anything, and adding to it would not hide it. The maximum
 * starts far above it, so that a row which sees nothing of a lane gives every position a weight of zero. */
#define MASKED_SCORE (-0x1p127F)
#define FIRST_MAX (-0x1p100F)

/* Weights are multiplied as fp16, which has no subnormals here; this uses its range above 1 too. It cancels. */
#define WEIGHT_HEADROOM_LOG2 14.0F

/* Every split is pushed whole, with empty blocks past the end, so a walk leaves the ring as it found it. */
#define FOR_EACH_BLOCK(start, team, tile)                                                           \
    for (uint32_t split_ = own_lane(team, tile) * (team)->split_positions; split_ < (tile)->length; \
         split_ += (team)->size * (team)->split_positions)                                          \
        for (uint32_t start = split_; (start) < split_ + (team)->split_positions; (start) += CACHE_BLOCK_POSITIONS)

/* ---- Reader ---- */

/* For each query and each lane of the vector unit, how many positions it sees from that lane's column on. This is all
 * that differs between the tail, causal and staircase masks. */
static void feed_visible_counts(const struct query_tile *tile)
{
    uint32_t block = feed_await_room(RING_OPERANDS, 1);
    for (uint32_t query = 0; query < ROUND_UP(tile->queries, QUAD_ROWS); query++) {
        uint32_t visible = query < tile->queries ? step_record()->rows[span_at(tile, query).row].position + 1 : 0;
        uint32_t *counts = (uint32_t *)(block + half_row_offset(query, PART_VISIBLE / 2));
        for (uint32_t column = 0; column < FACE_SIDE; column += 2)
            counts[column] = VISIBLE_BIAS + visible - column;
    }
    feed_close(RING_OPERANDS);
}

static void feed_queries(const struct team *team, const struct query_tile *tile)
{
    uint32_t block = feed_await_room(RING_OPERANDS, 1);
    for (uint32_t query = 0; query < tile->queries;) {
        struct span span = span_at(tile, query);
        for (uint32_t column = 0; column < team->op.cache.head_tiles; column++)
            for (uint32_t half = 0; half < 2; half++)
                feed_read(RING_OPERANDS,
                          in_value(team->op.rows, first_tile_of_head(team, span.head) + column,
                                   half_row_offset(span.row, half)),
                          block + column * tile->strips * STRIP_BYTES + half_row_offset(query, half),
                          span.queries * HALF_ROW_BYTES);
        query += span.queries;
    }
    feed_close(RING_OPERANDS);
}

static void read_cache_block(const struct team *team, uint32_t block, uint32_t to)
{
    const struct cache_shape *cache = &team->op.cache;
    if (block >= cache->blocks) {
        refuse(REFUSED_WINDOW);
        return;
    }
    struct dram_place place = cache_block_place(cache, block, team->op.kv_head, core->n_banks);
    uint32_t bytes = cache_block_bytes(cache);
    for (uint32_t offset = 0; offset < bytes; offset += NOC_MAX_BYTES)
        feed_read(RING_CACHE, in_bank(place.bank, place.address + offset), to + offset,
                  MIN(bytes - offset, NOC_MAX_BYTES));
}

static void feed_cache(const struct team *team, const struct query_tile *tile)
{
    const uint32_t *table = &step_record()->tables[step_record()->rows[tile->first_row].table];
    FOR_EACH_BLOCK (start, team, tile) {
        uint32_t to = feed_await_room(RING_CACHE, cache_block_tiles(&team->op.cache));
        if (start < tile->length)
            read_cache_block(team, table[start / CACHE_BLOCK_POSITIONS], to);
        feed_close(RING_CACHE);
    }
}

void attend_read(const struct descriptor *descriptor)
{
    struct team team = team_of(descriptor);
    FOR_EACH_QUERY_TILE (tile, team) {
        if (own_lane(&team, &tile) >= live_lanes(&team, &tile))
            continue;
        feed_visible_counts(&tile);
        feed_queries(&team, &tile);
        feed_cache(&team, &tile);
    }
}

/* ---- Compute ---- */

struct walk {
    struct cache_shape cache;
    uint32_t scale;
    uint32_t strips, quads;
    uint32_t tile_rows;  /* of Dst, from one output tile to the next */
    uint32_t statistics; /* in Dst */
    uint32_t queries;    /* in L1 */
};

static void start_walk(const struct walk *walk)
{
    dst_clear(OUTPUT, walk->cache.head_tiles * walk->strips);
    if (!vector_claim())
        return;
    v_set(V0, FIRST_MAX);
    for (uint32_t quad = 0; quad < walk->quads; quad++) {
        v_store(walk->statistics + quad_offset(quad) + part_offset(PART_MAX), V0);
        v_store(walk->statistics + quad_offset(quad) + part_offset(PART_SUM), V_ZERO);
    }
}

/* S = Q K^T */
static void score_block(const struct walk *walk, uint32_t block)
{
    const struct conversion keys = {.from = FORMAT_FP16, .to = FORMAT_FP16, .transposed = true};
    for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++)
        dst_clear(SCORES + positions * DST_TILE, walk->strips);
    for (uint32_t column = 0; column < walk->cache.head_tiles; column++) {
        unpack_inputs(walk->queries + column * walk->strips * STRIP_BYTES, walk->strips, FORMAT_FP16);
        for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++) {
            unpack_weights(block + cache_tile_offset(&walk->cache, PART_KEYS, positions, column), keys);
            matrix_multiply(SCORES + positions * DST_TILE, walk->strips, PHASES_ALL);
        }
        matrix_release_inputs();
    }
}

enum { SCORE_PARTS = BLOCK_POSITION_TILES * QUAD_PARTS };

static uint32_t score_part(uint32_t quad, uint32_t part)
{
    return SCORES + part / QUAD_PARTS * DST_TILE + quad_offset(quad) + part_offset(part % QUAD_PARTS);
}

/* Scales and masks a quad's scores, and raises V0 to their maximum, lane by lane. */
static void mask_scores(const struct walk *walk, uint32_t quad, uint32_t start)
{
    v_load(V4, walk->statistics + quad_offset(quad) + part_offset(PART_VISIBLE));
    v_set_bits(V5, VISIBLE_BIAS + start);
    v_subtract_bits_from(V5, V4);
    v_set_bits(V4, walk->scale);
    for (uint32_t part = 0; part < SCORE_PARTS; part++) {
        v_load(V1, score_part(quad, part));
        v_multiply(V1, V1, V4);
        v_set_where_at_most(V1, MASKED_SCORE, V5, part_column(part), V2);
        v_store(score_part(quad, part), V1);
        v_order(V1, V0);
    }
}

/* Turns a quad's scores into weights against the maximum in V6, and adds them to the sum in V7. */
static void weigh_scores(uint32_t quad)
{
    for (uint32_t part = 0; part < SCORE_PARTS; part++) {
        v_load(V0, score_part(quad, part));
        v_subtract(V0, V0, V6);
        v_add_constant(V0, WEIGHT_HEADROOM_LOG2);
        v_exp2();
        v_store(score_part(quad, part), V0);
        v_add(V7, V7, V0);
    }
}

/* Masks before the maximum; rescales sum and output by 2^(old max - new max); leaves the weights P in place of S. */
static void fold_block(const struct walk *walk, uint32_t start)
{
    if (!vector_claim())
        return;
    for (uint32_t quad = 0; quad < walk->quads; quad++) {
        uint32_t max = walk->statistics + quad_offset(quad) + part_offset(PART_MAX);
        uint32_t sum = walk->statistics + quad_offset(quad) + part_offset(PART_SUM);
        v_load(V0, max);
        v_copy(V3, V0);
        mask_scores(walk, quad, start);
        v_row_max();
        v_copy(V6, V0);
        v_store(max, V6);

        v_subtract(V0, V3, V6);
        v_exp2();
        for (uint32_t tile = OUTPUT; tile < walk->statistics; tile += walk->tile_rows)
            v_scale_quad(tile + quad_offset(quad));
        v_load(V7, sum);
        v_multiply(V7, V7, V0);

        weigh_scores(quad);
        v_store(sum, V7);
    }
}

/* O += P V. P goes through L1 to become the matrix unit's input. */
static void add_values(const struct walk *walk, uint32_t block)
{
    const struct conversion values = {.from = FORMAT_FP16, .to = FORMAT_FP16};
    for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++)
        pack(L1_SCRATCH + positions * TILE_BYTES, SCORES + positions * DST_TILE, walk->strips, FORMAT_FP32);
    dst_claim(UNIT_UNPACKER); /* so that it waits for the packer */
    for (uint32_t positions = 0; positions < BLOCK_POSITION_TILES; positions++) {
        unpack_inputs(L1_SCRATCH + positions * TILE_BYTES, walk->strips, FORMAT_FP16);
        for (uint32_t column = 0; column < walk->cache.head_tiles; column++) {
            unpack_weights(block + cache_tile_offset(&walk->cache, PART_VALUES, positions, column), values);
            matrix_multiply(OUTPUT + column * walk->tile_rows, walk->strips, PHASES_ALL);
        }
        matrix_release_inputs();
    }
}

static void walk_lane(const struct team *team, const struct query_tile *tile)
{
    struct stream operands = stream_of(RING_OPERANDS, OPERAND_BLOCK_BYTES);
    struct stream blocks = stream_of(RING_CACHE, cache_block_bytes(&team->op.cache));
    blocks.pages = cache_block_tiles(&team->op.cache);
    struct walk walk = {
        .cache = team->op.cache,
        .scale = team->op.scale,
        .strips = tile->strips,
        .quads = DIV_UP(tile->queries, QUAD_ROWS),
        .tile_rows = tile->strips * DST_STRIP,
        .statistics = OUTPUT + team->op.cache.head_tiles * tile->strips * DST_STRIP,
    };
    unpack_to_dst(walk.statistics, stream_next(&operands), walk.strips);
    walk.queries = stream_next(&operands);
    start_walk(&walk);
    FOR_EACH_BLOCK (start, team, tile) {
        uint32_t block = stream_next(&blocks);
        if (start >= tile->length)
            continue;
        score_block(&walk, block);
        fold_block(&walk, start);
        add_values(&walk, block);
    }
    pack(team->op.partials.address + tile->partial, OUTPUT, (walk.cache.head_tiles + 1) * walk.strips, FORMAT_FP32);
    stream_end(&blocks);
    stream_end(&operands);
}

void attend_compute(const struct descriptor *descriptor)
{
    struct team team = team_of(descriptor);
    FOR_EACH_QUERY_TILE (tile, team)
        if (own_lane(&team, &tile) < live_lanes(&team, &tile))
            walk_lane(&team, &tile);
}
