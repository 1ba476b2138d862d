/* Attention on tensor cores, in fp16 with fp32 sums. A warp holds 16 queries of one KV head, its query heads and then
 * its rows, and walks the cache 32 positions at a time. Scores are in powers of two.
 *
 * In a wide pass each warp has queries of its own. In a narrow one all share theirs, and split the positions: chunk c
 * is always warp c % 8's in split c / 8 % 32, and parts merge in order, so a row's bits do not depend on its company.
 */
#pragma once

#include <float.h>

#include "cuda/kernels/block.h"

enum {
    TILE_QUERIES = 16,
    CHUNK = 32,
    SPLIT_POSITIONS = WARPS * CHUNK,
    MERGED_DIMENSIONS = 64, /* at a time */
    WEIGHT_SHIFT = 10,      /* keeps small weights clear of fp16's subnormals, and cancels in the end */
};

struct attention_space {
    float out[WARPS][TILE_QUERIES][MERGED_DIMENSIONS + 1];
    float greatest[WARPS][TILE_QUERIES], total[WARPS][TILE_QUERIES];
};

static_assert(sizeof(struct attention_space) <= LEAST_WORKSPACE_BYTES, "the warps' parts have room");

struct query_tile {
    const struct pass_sequence *sequence;
    uint32_t kv_head, group;
    uint32_t first, count; /* among the sequence's queries of this KV head */
};

/* Index `side` is 0 for query g, and 1 for query g + 8. */
struct running {
    uint32_t queries[MOST_HEAD_SIZE / 16][4];
    float out[MOST_HEAD_SIZE / 8][4];
    float greatest[2], total[2];
    uint32_t position[2];
};

DEVICE uint32_t group_of(const struct stage *stage)
{
    return stage->operand.width / (stage->heads.kv_heads * stage->heads.size);
}

DEVICE uint32_t query_tiles(const struct stage *stage)
{
    return DIV_UP(this_pass()->most_rows * group_of(stage), TILE_QUERIES);
}

DEVICE uint32_t splits_for(uint32_t positions)
{
    return MIN(DIV_UP(positions, SPLIT_POSITIONS), (uint32_t)MOST_SPLITS);
}

/* Every sequence gets as many as the largest needs. */
DEVICE uint32_t attention_tasks(const struct stage *stage)
{
    uint32_t each = stage->heads.partials ? query_tiles(stage) * splits_for(this_pass()->most_positions)
                                          : DIV_UP(query_tiles(stage), WARPS);
    return each * this_pass()->n_sequences * stage->heads.kv_heads;
}

/* `owner` counts the KV heads of all sequences. */
DEVICE struct query_tile query_tile_at(const struct stage *stage, uint32_t owner, uint32_t index)
{
    const struct pass_sequence *sequence = &this_pass()->sequences[owner / stage->heads.kv_heads];
    uint32_t queries = sequence->n_rows * group_of(stage), first = MIN(index * TILE_QUERIES, queries);
    struct query_tile tile = {sequence, owner % stage->heads.kv_heads, group_of(stage), first,
                              MIN(queries - first, (uint32_t)TILE_QUERIES)};
    return tile;
}

/* A tile's unused queries repeat its last. */
DEVICE uint32_t row_of_query(struct query_tile tile, uint32_t query)
{
    return tile.sequence->first_row + (tile.first + MIN(query, tile.count - 1)) / tile.group;
}

/* Among the heads of all rows. */
DEVICE size_t head_of_query(const struct heads *heads, struct query_tile tile, uint32_t query)
{
    return ((size_t)row_of_query(tile, query) * heads->kv_heads + tile.kv_head) * tile.group +
           (tile.first + MIN(query, tile.count - 1)) % tile.group;
}

DEVICE uint32_t positions_seen(struct query_tile tile)
{
    return this_pass()->rows[row_of_query(tile, tile.count - 1)].position + 1;
}

/* A lane has eight neighbours of every 32 dimensions, as it will of the keys. */
DEVICE void begin_walk(uint32_t size, const struct stage *stage, struct query_tile tile, struct running *running)
{
    const float scale = stage->heads.scale * 1.44269504F; /* log2(e) */
    EACH (side, 2) {
        const float *query =
            stage->operand.a + head_of_query(&stage->heads, tile, lane_g() + 8 * side) * stage->heads.size;
        EACH (pair, size / 8) {
            uint32_t at = pair / 4 * 32 + 8 * lane_t() + pair % 4 * 2;
            running->queries[pair / 2][pair % 2 * 2 + side] = f16_pair(
                at < stage->heads.size ? query[at] * scale : 0, at + 1 < stage->heads.size ? query[at + 1] * scale : 0);
            running->out[pair][2 * side] = running->out[pair][2 * side + 1] = 0;
        }
        running->greatest[side] = -FLT_MAX;
        running->total[side] = 0;
        running->position[side] = this_pass()->rows[row_of_query(tile, lane_g() + 8 * side)].position;
    }
}

/* Keys are taken in the order that leaves lane t with positions 8t to 8t + 7, a pair in each of `scores`. */
DEVICE void score_chunk(uint32_t size, const uint16_t *keys, const struct running *running, float scores[4][4])
{
    EACH (pair, 4) {
        const uint4 *key = (const uint4 *)(keys + (lane_g() / 2 * 8 + 2 * pair + lane_g() % 2) * size) + lane_t();
        EACH (i, size / 32) {
            uint4 eight = key[4 * i];
            multiply_f16(scores[pair], running->queries[2 * i], eight.x, eight.y);
            multiply_f16(scores[pair], running->queries[2 * i + 1], eight.z, eight.w);
        }
    }
}

/* Masks the scores, brings what has been summed to their new maximum, and turns them into weights as A. */
DEVICE void weigh_chunk(uint32_t size, uint32_t first, struct running *running, float scores[4][4], uint32_t weights[8])
{
    EACH (side, 2) {
        float greatest = running->greatest[side], own[8];
        EACH (i, 8) {
            own[i] = first + 8 * lane_t() + i <= running->position[side] ? scores[i / 2][2 * side + i % 2] : -INFINITY;
            greatest = fmaxf(greatest, own[i]);
        }
        greatest = fmaxf(greatest, exchange(greatest, 1));
        greatest = fmaxf(greatest, exchange(greatest, 2));
        float fading = power_of_two(running->greatest[side] - greatest);
        running->greatest[side] = greatest;
        running->total[side] *= fading;
        EACH (i, size / 4)
            running->out[i / 2][2 * side + i % 2] *= fading;
        EACH (i, 8) {
            own[i] = power_of_two(own[i] - greatest + WEIGHT_SHIFT);
            running->total[side] += own[i];
        }
        EACH (pair, 4)
            weights[2 * pair + side] = f16_pair(own[2 * pair], own[2 * pair + 1]);
    }
}

/* Of the chunk's positions the first `live` count. The rest may hold infinities, which a weight of 0 would not hide. */
DEVICE void add_values(uint32_t size, const uint16_t *values, uint32_t live, const uint32_t weights[8],
                       struct running *running)
{
    uint32_t masks[4];
    EACH (pair, 4) {
        uint32_t at = 8 * lane_t() + 2 * pair;
        masks[pair] = at + 1 < live ? 0xffffffff : at < live ? 0xffff : 0;
    }
    EACH (i, size / 8) {
        uint4 eight = *(const uint4 *)(values + value_index(8 * lane_t(), 8 * i + lane_g()));
        multiply_f16(running->out[i], weights, eight.x & masks[0], eight.y & masks[1]);
        multiply_f16(running->out[i], weights + 4, eight.z & masks[2], eight.w & masks[3]);
    }
}

DEVICE void walk_cache(uint32_t size, const struct stage *stage, struct query_tile tile, uint32_t first,
                       uint32_t stride, struct running *running)
{
    const struct heads *heads = &stage->heads;
    const uint32_t *table = this_pass()->tables + tile.sequence->table, end = positions_seen(tile);
    begin_walk(size, stage, tile, running);
    for (; first < end; first += stride) {
        size_t start = cache_start(heads, table[first / CACHE_POSITIONS], tile.kv_head);
        float scores[4][4] = {{0}};
        uint32_t weights[8];
        score_chunk(size, heads->keys + start + key_index(heads, first, 0), running, scores);
        weigh_chunk(size, first, running, scores, weights);
        add_values(size, heads->values + start + value_index(first, 0), end - first, weights, running);
    }
    EACH (side, 2)
        running->total[side] = sum_over(4, running->total[side]);
}

DEVICE void write_attended(uint32_t size, const struct stage *stage, struct query_tile tile,
                           const struct running *running)
{
    EACH (side, 2) {
        uint32_t query = lane_g() + 8 * side;
        float *out = stage->result.out + head_of_query(&stage->heads, tile, query) * stage->heads.size;
        float share = 1 / running->total[side];
        EACH (i, size / 4) {
            uint32_t dimension = i / 2 * 8 + 2 * lane_t() + i % 2;
            if (query < tile.count && dimension < stage->heads.size)
                out[dimension] = running->out[i / 2][2 * side + i % 2] * share;
        }
    }
}

DEVICE float *partial_of(const struct heads *heads, struct query_tile tile, uint32_t query, uint32_t split)
{
    return heads->partials +
           (head_of_query(heads, tile, query) * MOST_SPLITS + split) * (heads->padded_size + PARTIAL_EXTRA);
}

/* The parts of one value, each `stride` floats after the last. */
struct parts {
    const float *values, *greatest, *totals;
    uint32_t count, value_stride, stride;
};

/* Gives the value, the greatest score and the total weight. */
DEVICE void merge_parts(struct parts parts, float merged[3])
{
    float value = 0, greatest = -FLT_MAX, total = 0;
    EACH_IN_EIGHTS (i, parts.count)
        greatest = fmaxf(greatest, parts.greatest[i * parts.stride]);
    EACH_IN_EIGHTS (i, parts.count) {
        float fading = power_of_two(parts.greatest[i * parts.stride] - greatest);
        value = fmaf(fading, parts.values[i * parts.value_stride], value);
        total = fmaf(fading, parts.totals[i * parts.stride], total);
    }
    merged[0] = value, merged[1] = greatest, merged[2] = total;
}

DEVICE void merge_warps(uint32_t size, const struct stage *stage, struct query_tile tile, uint32_t split,
                        const struct running *running)
{
    struct attention_space *space = (struct attention_space *)workspace();
    if (lane_t() == 0)
        EACH (side, 2) {
            space->greatest[warp_index()][lane_g() + 8 * side] = running->greatest[side];
            space->total[warp_index()][lane_g() + 8 * side] = running->total[side];
        }
    EACH (turn, size / MERGED_DIMENSIONS) {
        EACH (eight, MERGED_DIMENSIONS / 8)
            EACH (i, 4)
                space->out[warp_index()][lane_g() + i / 2 * 8][8 * eight + 2 * lane_t() + i % 2] =
                    running->out[turn * MERGED_DIMENSIONS / 8 + eight][i];
        sync_block();
        for (uint32_t i = thread_index(); i < tile.count * MERGED_DIMENSIONS; i += THREADS) {
            uint32_t query = i / MERGED_DIMENSIONS, dimension = i % MERGED_DIMENSIONS;
            struct parts parts = {&space->out[0][query][dimension],
                                  &space->greatest[0][query],
                                  &space->total[0][query],
                                  WARPS,
                                  sizeof space->out[0] / sizeof(float),
                                  TILE_QUERIES};
            float merged[3], *partial = partial_of(&stage->heads, tile, query, split);
            merge_parts(parts, merged);
            partial[turn * MERGED_DIMENSIONS + dimension] = merged[0];
            if (dimension == 0)
                partial[size] = merged[1], partial[size + 1] = merged[2];
        }
        sync_block();
    }
}

DEVICE void merge_splits(const struct stage *stage, struct query_tile tile, uint32_t splits)
{
    const struct heads *heads = &stage->heads;
    for (uint32_t i = thread_index(); i < tile.count * heads->size; i += THREADS) {
        uint32_t query = i / heads->size, dimension = i % heads->size, stride = heads->padded_size + PARTIAL_EXTRA;
        const float *first = partial_of(heads, tile, query, 0), *extra = first + heads->padded_size;
        struct parts parts = {first + dimension, extra, extra + 1, splits, stride, stride};
        float merged[3];
        merge_parts(parts, merged);
        stage->result.out[head_of_query(heads, tile, query) * heads->size + dimension] = merged[0] / merged[2];
    }
}

DEVICE void attend(uint32_t size, const struct stage *stage, uint32_t task)
{
    bool is_split = stage->heads.partials != NULL;
    uint32_t owners = this_pass()->n_sequences * stage->heads.kv_heads, tiles = query_tiles(stage);
    uint32_t index = task / owners, split = is_split ? index / tiles : 0;
    /* Late queries have the most to read, and so go first. */
    uint32_t wide_index = (DIV_UP(tiles, WARPS) - 1 - index) * WARPS + warp_index();
    struct query_tile tile = query_tile_at(stage, task % owners, is_split ? index % tiles : wide_index);
    uint32_t splits = tile.count ? splits_for(positions_seen(tile)) : 0;
    if (split >= splits)
        return;

    struct running running;
    walk_cache(size, stage, tile, is_split ? split * SPLIT_POSITIONS + warp_index() * CHUNK : 0,
               is_split ? MOST_SPLITS * SPLIT_POSITIONS : CHUNK, &running);
    if (!is_split) {
        write_attended(size, stage, tile, &running);
        return;
    }
    merge_warps(size, stage, tile, split, &running);
    if (arrives_last(&stage->heads.arrivals[head_of_query(&stage->heads, tile, 0)], splits))
        merge_splits(stage, tile, splits);
}

DEVICE void run_attention(const struct stage *stage, struct tasks tasks)
{
    FOR_EACH_TASK (task, tasks) {
        if (stage->heads.padded_size == 64)
            attend(64, stage, task);
        else if (stage->heads.padded_size == 128)
            attend(128, stage, task);
        else
            attend(MOST_HEAD_SIZE, stage, task);
    }
}
