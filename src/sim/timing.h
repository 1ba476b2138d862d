/* Every constant of the timing model, in cycles unless it says otherwise, with its source.
 *
 *   BH/, WH/   pages of tenstorrent/tt-isa-documentation, for Blackhole and, where that has none, Wormhole
 *   npe        the Blackhole model in tenstorrent/tt-npe
 *   card       measurements on a p150 published in mesham/tt-sim
 *   FITTED     no figure is published; chosen so that the card's measurements come out (docs/timing.md)
 *   GUESSED    no figure is published; chosen on the slow side */
#pragma once

/* To see how much a result leans on the latencies, build with -DLATENCY_SCALE=2. Rates and sizes stay as they are. */
#ifndef LATENCY_SCALE
#define LATENCY_SCALE 1
#endif
#define LATENCY(cycles) (LATENCY_SCALE * (cycles))

#define CLOCK_HZ 1.35e9 /* BH/BabyRISCV/README */

enum {
    /* RISC-V: one instruction a cycle, but for these. */
    LOCAL_LOAD_CYCLES = LATENCY(2),     /* BH/BabyRISCV/README; also a hit in the data cache */
    L1_LOAD_CYCLES = LATENCY(8),        /* BH/BabyRISCV/README */
    REGISTER_LOAD_CYCLES = LATENCY(7),  /* BH/BabyRISCV/README */
    DRAIN_LOAD_CYCLES = LATENCY(3),     /* BH/BabyRISCV/README */
    L1_STORE_CYCLES = 5,                /* BH/BabyRISCV/README; one where it joins the last store's line */
    STORE_QUEUE_ENTRIES = 4,            /* BH/BabyRISCV/MemoryOrdering */
    MULTIPLY_CYCLES = LATENCY(2),       /* BH/BabyRISCV/README */
    DIVIDE_LEAST_CYCLES = 6,            /* BH/BabyRISCV/README; then one for each bit of the dividend, */
    DIVIDE_MOST_CYCLES = 33,            /* up to this */
    MISPREDICTION_CYCLES = LATENCY(4),  /* BH/BabyRISCV/README; the predictor, two bits a branch, is GUESSED */
    FENCE_CYCLES = LATENCY(4),          /* GUESSED: the pipeline empties */
    COMPUTE_CODE_CACHE = 4096,          /* bytes; card */
    B_CODE_CACHE = 2048,                /* bytes; WH/BabyRISCV/InstructionCache */
    NC_CODE_CACHE = 512,                /* bytes; WH/BabyRISCV/InstructionCache */
    NEXT_LINE_MISS_CYCLES = LATENCY(1), /* card: 1.25 cycles an instruction in a loop that outgrows the cache */
    JUMP_MISS_CYCLES = LATENCY(8),      /* GUESSED: an L1 load */

    /* The coprocessor: one instruction a cycle on each thread, but for these. */
    INSTRUCTION_QUEUE_ENTRIES = 28,       /* BH/BabyRISCV/PushTensixInstruction */
    INSTRUCTION_PATH_CYCLES = LATENCY(4), /* GUESSED: from the store to the wait gate */
    SCALAR_CYCLES = LATENCY(3),           /* GUESSED: SETDMAREG, as the card's figure for its relatives */
    WAIT_RELEASE_CYCLES = LATENCY(1),     /* BH/STALLWAIT */
    MATRIX_LATENCY = LATENCY(5),          /* WH/MatrixUnit; BH/Dst for reading a block again */
    VECTOR_SLOW_CYCLES = LATENCY(2),      /* BH/SFPMAD; also SFPSWAP and SFPSHFT2 */
    UNPACK_SETUP_CYCLES = 2,              /* WH/UNPACR_Regular */
    UNPACK_BYTES_PER_CYCLE = 64,          /* WH/UNPACR_Regular; Blackhole may reach twice this */
    UNPACK_BOTH_BYTES_PER_CYCLE = 80,     /* WH/L1 */
    UNPACK_LATENCY = LATENCY(12),         /* GUESSED: an L1 load and the conversion */
    PACK_BYTES_PER_CYCLE = 64,            /* WH/L1; counted on what is read from Dst */
    PACK_LATENCY = LATENCY(16),           /* GUESSED */

    /* The NoCs. */
    FLIT_BYTES = 64,                  /* BH/NoC/README; a link moves one a cycle, and a header takes one */
    HOP_CYCLES = LATENCY(9),          /* BH/NoC/README */
    WRITE_HOP_CYCLES = LATENCY(11),   /* npe */
    WRITE_CYCLES = LATENCY(40),       /* npe: besides the hops */
    READ_CYCLES = LATENCY(65),        /* npe: besides the hops */
    ACKNOWLEDGE_CYCLES = LATENCY(40), /* GUESSED: as a write */
    REQUEST_INTERVAL = 21,            /* npe: 6.0 bytes a cycle in transfers of 128 */
    ROUTER_BUFFER_FLITS = 16,         /* WH/DRAMTile/README; for each channel of each input */

    /* DRAM. */
    BANK_LATENCY = LATENCY(126), /* derived from Tenstorrent's NoC measurements in mesham/tt-sim */
    BANK_QUEUE_REQUESTS = 10,    /* FITTED; further requests wait in the routers, and block those behind */
    BANK_BUFFER_FLITS = 48,      /* FITTED; a bank stalls when its port is further behind than this */
    PIECE_BYTES = 4096,          /* FITTED; answers from different banks share a link in pieces of this size */

    /* PCI Express. */
    HOST_ACCESS_CYCLES = LATENCY(1890), /* 1.4 us a doorbell: another runtime's notes, on a slow link */
    WINDOW_WORD_CYCLES = LATENCY(4050), /* 9 us for a window's three words: the same notes */
    HOST_MEMORY_LATENCY = LATENCY(945), /* GUESSED: half a doorbell each way */
    PCIE_PACKET_BYTES = 128,            /* BH/NoC/README */
    PCIE_OVERHEAD_BYTES = 24,           /* PCI Express: for each packet */
};

#define PORT_BYTES_PER_CYCLE 61.1 /* npe: 60.9 in transfers of 16 KiB; in and out of any tile, header included */
#define BANK_BYTES_PER_CYCLE 47.1 /* card */
#define BANK_REQUEST_CYCLES 16.4  /* tt-metal issue 55898: the least time between two requests */
#define PCIE_BYTES_PER_CYCLE 11.6 /* GUESSED: 15.7 GB/s, a quarter of what the card's slot can do */
