/* The unpackers: from L1 into the matrix unit's two source registers, or straight into Dst. */
#pragma once

#include "tensix/kernels/units/dst.h"

/* How numbers are read, and what they become. */
struct conversion {
    uint8_t from, to; /* enum number_format */
    bool transposed;  /* each face; weights only */
};

void unpack_start(void);

/* A 32 x 32 tile into source A. Block floats are read as integers under INTEGER_EXPONENT. */
void unpack_weights(uint32_t address, struct conversion conversion);

/* fp32 strips into source B, cut to the 11 bits that it holds. The format must have the weights' exponent range. */
void unpack_inputs(uint32_t address, uint32_t strips, enum number_format to);

/* Up to eight rows of 16 numbers into every eighth row of source B, for matrix_broadcast. */
void unpack_rows(uint32_t address, uint32_t rows, struct conversion conversion);

/* fp32 strips into Dst, exactly. */
void unpack_to_dst(uint32_t dst, uint32_t address, uint32_t strips);

/* Compute's end of a ring: items of one size, as many to a block as fit. Only the unpack processor gets addresses. */
struct stream {
    enum ring_id ring;
    uint32_t pages;
    uint32_t item_bytes;
    uint32_t next, end; /* in the block that is held, if any */
};

static inline struct stream stream_of(enum ring_id ring, uint32_t item_bytes)
{
    return (struct stream){.ring = ring, .pages = 1, .item_bytes = item_bytes};
}

/* An item stays in place until the next is asked for, or the stream is ended. */
uint32_t stream_next(struct stream *stream);
void stream_end(struct stream *stream);
