/* The packer: from Dst to L1. */
#pragma once

#include "tensix/kernels/units/dst.h"

void pack_start(void);

/* Strips as fp32, or rounded to fp16. */
void pack(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format);

/* The same into the next block of the result ring, for the writer. */
void pack_result(uint32_t dst, uint32_t strips, enum number_format format);
