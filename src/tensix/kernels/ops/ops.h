/* Each op's file holds its part for the reader, for compute and for the writer, side by side, so that what one pushes
 * and the next pops can be read together. A processor's program keeps only its own parts. */
#pragma once

#include "tensix/protocol/descriptor.h"

typedef void op_part(const struct descriptor *descriptor);

op_part begin_read, begin_write, release_write;
op_part embed_read;
op_part norm_read, norm_compute;
op_part matmul_read, matmul_compute;
op_part elementwise_read, elementwise_compute;
op_part rope_read, rope_compute;
op_part append_read, append_compute, append_write;
op_part attend_read, attend_compute;
op_part merge_read, merge_compute, merge_write;
op_part emit_write;
