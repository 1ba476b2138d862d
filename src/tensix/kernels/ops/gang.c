#include "tensix/kernels/ops/gang.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"

void gang_start(struct gang *gang, const struct descriptor *descriptor)
{
    gang->op = attention_decode(descriptor);
    gang->size = gang_size(gang->op.cache.kv_heads, core->crews[NARROW].members);
    gang->rank = gang_rank(gang->op.cache.kv_heads, core->self);
    gang->lanes = is_wide(here.crew) ? 1 : gang->size;
    uint32_t queries = most_queries(gang->op.cache.head_tiles);
    gang->most_heads = MIN(gang->op.group, queries);
    gang->most_rows = queries / gang->most_heads;
    gang->tiles = DIV_UP(step_record()->n_rows, gang->most_rows) * DIV_UP(gang->op.group, gang->most_heads);
    gang->tile = (struct query_tile){step_record()->runs, .index = UINT32_MAX, .first_head = gang->op.group};
}

bool gang_next_tile(struct gang *gang)
{
    struct query_tile *tile = &gang->tile;
    tile->partial += partial_bytes(gang->op.cache.head_tiles, tile->strips);
    tile->first_head += tile->heads;
    tile->index++;
    if (tile->first_head == gang->op.group) {
        tile->first_head = 0;
        tile->first_row += tile->rows;
        if (tile->first_row == step_record()->n_rows)
            return false;
        if (tile->first_row == tile->run->first_row + tile->run->n_rows) {
            tile->run++;
            tile->index = 0;
        }
        uint32_t passed = tile->first_row - tile->run->first_row;
        tile->rows = MIN(tile->run->n_rows - passed, gang->most_rows);
        tile->position = tile->run->position + passed;
    }
    tile->heads = MIN(gang->op.group - tile->first_head, gang->most_heads);
    tile->queries = tile->heads * tile->rows;
    tile->strips = DIV_UP(tile->queries, STRIP_ROWS);
    return true;
}

/* A wide step's tiles go up and down the gang from the last, which sees most: that evens out their lengths. Otherwise
 * it follows the sequence's first block, and blocks that were handed out in order are then beside their lanes. */
uint32_t first_rank(const struct gang *gang)
{
    if (!is_wide(here.crew))
        return (step_record()->words[gang->tile.run->table] + gang->tile.index) % gang->size;
    uint32_t turn = (gang->tiles - 1 - gang->tile.index) % (2 * gang->size);
    return MIN(turn, 2 * gang->size - 1 - turn);
}

void finish_output(const struct gang *gang, uint32_t output, uint32_t columns, uint32_t statistics)
{
    uint32_t tile_rows = gang->tile.strips * DST_STRIP;
    uint32_t quads = vector_claim() ? DIV_UP(gang->tile.queries, QUAD_ROWS) : 0;
    FOR_EACH_QUAD (statistics, quads) {
        v_load(V0, part_offset(PART_SUM));
        v_row_sum();
        v_reciprocal(1, 2);
        for (uint32_t column = 0; column < columns; column++) {
            dst_origin(output + column * tile_rows + quad_offset(quad));
            v_scale_quad(0);
        }
    }
    put_results(output, columns, gang->tile.strips, gang->op.out.form);
}

ALWAYS_INLINE void send_rows(uint32_t from, uint32_t from_right, struct remote to, uint32_t form, uint32_t rows)
{
    uint32_t bytes = bytes_in_form(form, rows * HALF_ROW_BYTES);
    noc_write(from, to, bytes);
    noc_write(from_right, moved_by(to, half_row_offset_in_form(form, job.strips, 0, 1)), bytes);
}

static void send_column(const struct gang *gang, const struct query_tile *tile, uint32_t column)
{
    uint32_t form = gang->op.out.form;
    uint32_t result = next_result(bytes_in_form(form, tile->strips * STRIP_BYTES));
    struct span_walk walk = {0};
    for (struct row_span span = {0}; span_next(&span, tile);) {
        uint32_t from = result + half_row_offset_in_form(form, tile->strips, span.query, 0);
        send_rows(from, from + half_row_offset_in_form(form, tile->strips, 0, 1),
                  tile_walk_next(walk_to_span(&walk, gang, gang->op.out, span, column)), form, span.queries);
        for (uint32_t other = 1; other < gang->op.cache.head_tiles; other++)
            (void)tile_walk_next(&walk.tiles);
    }
}

void send_output(const struct gang *gang, const struct query_tile *tile, uint32_t first_column, uint32_t columns)
{
    for (uint32_t column = first_column; column < first_column + columns; column++)
        send_column(gang, tile, column);
}

/* Cores with nothing to merge come first. */
void clear_unused_rows(const struct gang *gang)
{
    uint32_t n_rows = step_record()->n_rows;
    uint32_t rows = ROUND_UP(n_rows, STRIP_ROWS) - n_rows;
    uint32_t tiles = gang->op.group * gang->op.cache.head_tiles;
    uint32_t zeros = (uintptr_t)constants->zeros;
    for (uint32_t tile = gang->size - 1 - gang->rank; rows > 0 && tile < tiles; tile += gang->size) {
        struct tile_walk to =
            tile_walk_at_row(here.crew, job.strips, gang->op.out, first_tile_of_head(gang, 0) + tile, n_rows);
        send_rows(zeros, zeros, tile_walk_next(&to), gang->op.out.form, rows);
    }
}
