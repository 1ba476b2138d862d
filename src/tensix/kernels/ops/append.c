/* Cache append: compute rounds a tile to fp16, and the mover sends each row to its position's block. */
#include "tensix/protocol/append.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

void append_compute(const struct descriptor *descriptor)
{
    struct append append = append_decode(descriptor);
    FOR_EACH_OWN_TILE (index, tile, append.in, append_tiles(&append)) {
        take_tile(0, append.in, tile);
        put_fp16_result(0);
    }
}

/* As many rows from `row` as are neighbours both in the result and in the cache. Returns how many that is. */
static uint32_t store_rows(const struct append *append, uint32_t tile, uint32_t result, uint32_t first_row,
                           uint32_t row)
{
    const struct cache_shape *cache = &append->cache;
    const struct run *run = run_of_row(step_record(), row);
    uint32_t position = run->position + row - run->first_row;
    uint32_t end = MIN(run->first_row + run->n_rows, first_row + job.strips * STRIP_ROWS);
    uint32_t rows = MIN(end - row, FACE_SIDE - position % FACE_SIDE);
    uint32_t block = step_record()->words[run->table + position / CACHE_BLOCK_POSITIONS];
    if (block >= cache->blocks) {
        refuse(REFUSED_WINDOW);
        return rows;
    }
    struct remote to = in_bank(cache_block_place(cache, block, tile / cache->head_tiles, core->n_banks));
    for (uint32_t half = 0; half < 2; half++)
        noc_write(result + half_row_offset_in_form(FORM_ROUNDED, job.strips, row - first_row, half),
                  moved_by(to, cache_half_row_offset(cache, append->part, position, tile % cache->head_tiles, half)),
                  rows * CACHE_HALF_ROW_BYTES);
    return rows;
}

void append_move(const struct descriptor *descriptor)
{
    struct append append = append_decode(descriptor);
    struct row_range own = team_rows(step_record()->n_rows);
    FOR_EACH_OWN_TILE (index, tile, append.in, append_tiles(&append)) {
        uint32_t result = next_result(job_bytes() / 2);
        for (uint32_t row = own.first; row < own.end;)
            row += store_rows(&append, tile, result, own.first, row);
    }
}
