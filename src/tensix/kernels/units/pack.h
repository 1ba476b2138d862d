/* The packer: from Dst to L1. */
#pragma once

#include "tensix/kernels/units/dst.h"

void pack_start(void);

/* Strips as fp32, or rounded to 16 bits. */
void pack(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format);

/* Strips rounded to 16 bits: all left halves, then all right. */
void pack_by_halves(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format);

/* For turns and relays: takes Dst to set the format. The pack processor alone then packs runs, without taking it. */
void pack_claim(enum number_format format);
void pack_run_at(uint32_t address);
void pack_run(uint32_t dst, uint32_t strips, bool ends);
void pack_run_by_halves(uint32_t dst, uint32_t strips);
