/* Compute's ends of the rings, and of values. Only the unpack processor waits for blocks; the pack processor follows
 * it. */
#pragma once

#include "tensix/kernels/job.h"
#include "tensix/kernels/ring.h"
#include "tensix/kernels/units/units.h"

void await_block(enum ring_id ring);

/* Waits for a ring's next block. It stays until it is given back. */
ALWAYS_INLINE uint32_t take_block(enum ring_id ring, uint32_t bytes)
{
    if (ON_MATH)
        return 0;
    uint32_t address = ring_advance(ring, bytes);
    if (ON_UNPACK && !ring_is_filled(ring))
        await_block(ring);
    return address;
}

/* All blocks taken from the rings in a mask, once the unpackers have finished. */
void give_back(uint32_t rings);

/* The same, for blocks that math had used when it ended its last turn. The pack processor does this, so that the
 * unpackers need not run dry. */
void give_back_after_turn(uint32_t rings);

/* A tile into Dst. The second reads a core's own where it is, so the job must not have started early. */
void take_fed_tile(uint32_t dst);
void take_tile(uint32_t dst, struct value value, uint32_t tile);

/* The next block of weights is 32 fp32 numbers. Cuts them to 11 bits, and puts them in every row of a strip. */
void take_row(uint32_t dst);

/* From Dst to the core's `index`th own tile of a value, in that value's form. */
void put_tile(struct value value, uint32_t index, uint32_t dst);

/* The same for pack alone, in a turn, after the packer was claimed for the form's format. */
void put_tile_in_turn(struct value value, uint32_t index, uint32_t dst);

static inline enum number_format packed_format(enum form form)
{
    return form == FORM_ROUNDED ? FORMAT_BF16 : FORMAT_FP32;
}

/* From Dst to the mover: tiles that lie close together, in a form; or the job's strips as fp16, laid out as
 * FORM_ROUNDED is. */
void put_results(uint32_t dst, uint32_t tiles, uint32_t strips, enum form form);
void put_fp16_result(uint32_t dst);

/* The same, for a block that the caller packs itself. */
uint32_t open_result(uint32_t bytes);
void close_result(void);

/* At the end of each job. */
void log_waits(void);
