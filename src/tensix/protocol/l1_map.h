/* The map of a core's L1. The kernels' linker script includes this, so it holds plain numbers only. */
#pragma once

/* A core's five RISC-V processors. The hardware calls them B, T0, T1, T2 and NC. */
#define PROCESSOR_WRITER 0
#define PROCESSOR_UNPACK 1
#define PROCESSOR_MATH 2
#define PROCESSOR_PACK 3
#define PROCESSOR_READER 4
#define PROCESSOR_COUNT 5

/* Each processor's own RAM, for its variables and stack. The compute processors have no more than this. */
#define LOCAL_RAM 0xFFB00000
#define LOCAL_RAM_BYTES 0x1000

/* Processor B always starts at 0; the loader moves the others' reset addresses to their slots. */
#define L1_CODE_BYTES 0x6000
#define L1_CODE(processor) ((processor)*L1_CODE_BYTES)

#define L1_MAILBOX 0x1E000 /* struct mailbox */
#define L1_ZEROS 0x1E200   /* a source of zeros for transfers */
#define L1_ZEROS_BYTES 0x200
#define L1_LAYOUT 0x1E400 /* struct core_layout */
#define L1_LAYOUT_BYTES 0x400
#define L1_SCRATCH 0x1E800 /* the packer hands two tiles back to the unpacker here */
#define L1_SCRATCH_BYTES 0x2000

/* The rest is cut to fit the plan: queue, step record, values and rings. The core's layout says where. */
#define L1_PLAN 0x20800
#define L1_BYTES 0x180000
