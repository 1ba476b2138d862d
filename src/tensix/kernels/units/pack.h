/* The packer: from Dst to L1. */
#pragma once

#include "tensix/kernels/units/dst.h"

void pack_start(void);

/* Strips as fp32, or rounded to 16 bits. */
void pack(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format);

/* Strips rounded to 16 bits: all left halves, then all right. */
void pack_by_halves(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format);

/* For turns: takes Dst to set the format; then packs without taking it, and waits until it has. */
void pack_claim(enum number_format format);
void pack_in_turn(uint32_t address, uint32_t dst, uint32_t strips);
