/* Cache append: compute rounds a tile to fp16, and the writer sends each row to its position's block. */
#include "tensix/protocol/append.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/kernels/ring.h"
#include "tensix/kernels/units/units.h"

void append_read(const struct descriptor *descriptor)
{
    struct append append = append_decode(descriptor);
    uint32_t tiles = append_tiles(&append);
    for (uint32_t tile = own_share(core, append.in, tiles).first; tile < tiles; tile += core->n_cores)
        gather_tile(append.in, tile);
}

void append_compute(const struct descriptor *descriptor)
{
    struct append append = append_decode(descriptor);
    struct stream inputs = stream_of(RING_OPERANDS, TILE_BYTES);
    for (uint32_t left = own_share(core, append.in, append_tiles(&append)).count; left > 0; left--) {
        unpack_to_dst(0, stream_next(&inputs), job.strips);
        pack_result(0, job.strips, FORMAT_FP16);
    }
    stream_end(&inputs);
}

static void store_row(const struct append *append, uint32_t tile, uint32_t result, uint32_t row)
{
    const struct cache_shape *cache = &append->cache;
    const struct record_row *entry = &step_record()->rows[job.first_strip * STRIP_ROWS + row];
    uint32_t block = step_record()->tables[entry->table + entry->position / CACHE_BLOCK_POSITIONS];
    if (block >= cache->blocks) {
        refuse(REFUSED_WINDOW);
        return;
    }
    struct dram_place place = cache_block_place(cache, block, tile / cache->head_tiles, core->n_banks);
    for (uint32_t half = 0; half < 2; half++) {
        uint32_t offset = cache_half_row_offset(cache, append->part, entry->position, tile % cache->head_tiles, half);
        noc_write(result + half_row_offset(row, half) / (HALF_ROW_BYTES / CACHE_HALF_ROW_BYTES),
                  in_bank(place.bank, place.address + offset), CACHE_HALF_ROW_BYTES);
    }
}

void append_write(const struct descriptor *descriptor)
{
    struct append append = append_decode(descriptor);
    uint32_t tiles = append_tiles(&append);
    uint32_t rows = MIN(step_record()->n_rows - job.first_strip * STRIP_ROWS, job.strips * STRIP_ROWS);
    for (uint32_t tile = own_share(core, append.in, tiles).first; tile < tiles; tile += core->n_cores) {
        uint32_t result = ring_front(RING_RESULTS, 1);
        for (uint32_t row = 0; row < rows; row++)
            store_row(&append, tile, result, row);
        noc_await_writes();
        ring_pop(RING_RESULTS, 1);
    }
}
