/* The table's rows are already in an activation's format, so they go straight from DRAM to their place. */
#include "tensix/protocol/embed.h"

#include "tensix/kernels/job.h"
#include "tensix/kernels/noc.h"
#include "tensix/kernels/ops/ops.h"

static void fetch_row(const struct embed *embed, uint32_t own_tiles, uint32_t index, uint32_t row)
{
    const struct record_row *entry = &step_record()->rows[row];
    uint32_t key = embed->key == KEY_TOKEN ? entry->token : entry->position;
    bool is_live = row < step_record()->n_rows;
    if (is_live && key >= embed->table_rows) {
        refuse(REFUSED_WINDOW);
        is_live = false;
    }
    uint32_t source = embed->table + (key * own_tiles + index) * TILE_ROW_BYTES;
    for (uint32_t half = 0; half < 2; half++)
        noc_read(is_live ? in_own_bank(source + half * HALF_ROW_BYTES) : in_core(core->self, L1_ZEROS),
                 embed->out.address + index * TILE_BYTES + half_row_offset(row, half), HALF_ROW_BYTES, TAG_DIRECT);
}

void embed_read(const struct descriptor *descriptor)
{
    struct embed embed = embed_decode(descriptor);
    uint32_t own_tiles = own_share(core, embed.out, embed.tiles).count;
    for (uint32_t index = 0; index < own_tiles; index++) {
        for (uint32_t row = 0; row < job.strips * STRIP_ROWS; row++)
            fetch_row(&embed, own_tiles, index, job.first_strip * STRIP_ROWS + row);
        WAIT_UNTIL(noc_reads_landed(NOC_MEMORY, TAG_DIRECT) && noc_reads_landed(NOC_CORES, TAG_DIRECT));
    }
}
