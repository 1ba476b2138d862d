/* The ops that make a value out of rows from elsewhere. These are already in an activation's format, so they go
 * straight to their place. Rows that are not there are zero, which simulators pass over cheaply. */
#include "tensix/kernels/job.h"
#include "tensix/kernels/ops/ops.h"
#include "tensix/protocol/embed.h"
#include "tensix/protocol/pick.h"

static void copy_row(struct remote from, uint32_t to_right_half, uint32_t tile, uint32_t row)
{
    noc_read(from, tile + half_row_offset(row, 0), HALF_ROW_BYTES, TAG_DIRECT);
    noc_read(moved_by(from, to_right_half), tile + half_row_offset(row, 1), HALF_ROW_BYTES, TAG_DIRECT);
}

static void end_tile(uint32_t tile, uint32_t rows)
{
    for (uint32_t row = rows; row < job.strips * STRIP_ROWS; row++)
        copy_row(in_own_l1(constants->zeros), 0, tile, row);
    WAIT_UNTIL(noc_reads_landed(TAG_DIRECT));
}

static uint32_t key_of(enum embed_key key, uint32_t row)
{
    const struct run *run = run_of_row(step_record(), row);
    return key == KEY_TOKEN ? step_record()->words[row] : run->position + row - run->first_row;
}

/* DRAM takes as long over half a row as over a whole one, so rows are fetched whole and then split. */
void embed_move(const struct descriptor *descriptor)
{
    struct embed embed = embed_decode(descriptor);
    const struct step_record *record = step_record();
    bool is_head = descriptor->flags & FLAG_HEAD;
    struct row_range own = team_rows(job.rows);
    FOR_EACH_OWN_TILE (index, tile, embed.out, embed.tiles) {
        struct remote stripe =
            in_bank(stripe_place(embed.table, tile, embed.table_rows * TILE_ROW_BYTES, core->n_banks));
        uint32_t rows = 0;
        for (; own.first + rows < own.end; rows++) {
            uint32_t key = key_of(embed.key, is_head ? record->picked[own.first + rows] : own.first + rows);
            if (key >= embed.table_rows) {
                refuse(REFUSED_WINDOW);
                break;
            }
            noc_read(moved_by(stripe, key * TILE_ROW_BYTES), L1_SCRATCH + rows * TILE_ROW_BYTES, TILE_ROW_BYTES,
                     TAG_DIRECT);
        }
        WAIT_UNTIL(noc_reads_landed(TAG_DIRECT));
        for (uint32_t row = 0; row < rows; row++)
            copy_row(in_own_l1((void *)(L1_SCRATCH + row * TILE_ROW_BYTES)), HALF_ROW_BYTES,
                     own_tile_address(embed.out, index), row);
        end_tile(own_tile_address(embed.out, index), rows);
    }
}

void pick_move(const struct descriptor *descriptor)
{
    struct pick pick = pick_decode(descriptor);
    const struct step_record *record = step_record();
    const struct crew *body = &core->crews[job.mode];
    uint32_t body_strips = team_strips(body, record->n_rows);
    FOR_EACH_OWN_TILE (index, tile, pick.out, pick.tiles) {
        for (uint32_t row = 0; row < record->n_picked; row++) {
            struct tile_walk from = tile_walk_at_row(body, body_strips, pick.in, tile, record->picked[row]);
            copy_row(tile_walk_next(&from), HALF_STRIP_BYTES, own_tile_address(pick.out, index), row);
        }
        end_tile(own_tile_address(pick.out, index), record->n_picked);
    }
}
