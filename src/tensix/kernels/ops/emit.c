/* Logits go from the cores that made them straight into host memory. */
#include "tensix/protocol/emit.h"

#include "tensix/kernels/noc.h"
#include "tensix/kernels/ops/ops.h"

void emit_write(const struct descriptor *descriptor)
{
    struct emit emit = emit_decode(descriptor);
    struct share share = own_share(core, emit.in, emit.tiles);
    uint32_t host_row = core->logits.address;
    for (uint32_t wanted = step_record()->logit_rows; wanted; wanted &= wanted - 1) {
        uint32_t row = (uint32_t)__builtin_ctz(wanted);
        for (uint32_t index = 0; index < share.count; index++) {
            uint32_t to = host_row + (share.first + index * core->n_cores) * TILE_ROW_BYTES;
            for (uint32_t half = 0; half < 2; half++)
                noc_write(emit.in.address + index * TILE_BYTES + half_row_offset(row, half),
                          in_host(to + half * HALF_ROW_BYTES), HALF_ROW_BYTES);
        }
        host_row += emit.tiles * TILE_ROW_BYTES;
    }
}
