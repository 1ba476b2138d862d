/* The map of a core's L1. The kernels' linker script includes this, so it holds plain numbers only. */
#pragma once

/* A core's five RISC-V processors. The hardware calls them B, T0, T1, T2 and NC. */
#define PROCESSOR_MOVER 0
#define PROCESSOR_UNPACK 1
#define PROCESSOR_MATH 2
#define PROCESSOR_PACK 3
#define PROCESSOR_FETCHER 4
#define PROCESSOR_COUNT 5

/* Each processor's own RAM, for its variables and stack. The compute processors have no more than this. */
#define LOCAL_RAM 0xFFB00000
#define LOCAL_RAM_BYTES 0x1000

/* Processor B always starts at 0; the loader moves the others' reset addresses to their slots. */
#define L1_CODE(processor)                        \
    ((processor) == PROCESSOR_MOVER     ? 0       \
     : (processor) == PROCESSOR_UNPACK  ? 0x7800  \
     : (processor) == PROCESSOR_MATH    ? 0xD800  \
     : (processor) == PROCESSOR_PACK    ? 0x14400 \
     : (processor) == PROCESSOR_FETCHER ? 0x1A000 \
                                        : L1_MAILBOX)
#define L1_CODE_BYTES(processor) (L1_CODE((processor) + 1) - L1_CODE(processor))

#define L1_MAILBOX 0x1E000   /* struct mailbox */
#define L1_CONSTANTS 0x1E200 /* struct constants */
#define L1_LAYOUT 0x1E900    /* struct core_layout */
#define L1_SCRATCH 0x1F000   /* for a job's own use: two tiles */
#define L1_SCRATCH_BYTES 0x2000

/* The rest is cut to fit the plan: queues, step record, values and rings. The core's layout says where. */
#define L1_PLAN 0x21000
#define L1_BYTES 0x180000
