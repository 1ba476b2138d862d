/* Every constant of the timing model, in cycles unless it says otherwise, with its source.
 *
 *   BH/, WH/   pages of tenstorrent/tt-isa-documentation, for Blackhole and, where that has none, Wormhole
 *   npe        the Blackhole model in tenstorrent/tt-npe
 *   card       measurements on a p150 published in mesham/tt-sim
 *   FITTED     no figure is published; chosen so that the card's measurements come out
 *   GUESSED    no figure is published; chosen on the slow side */
#pragma once

#define CLOCK_HZ 1.35e9 /* BH/BabyRISCV/README */

enum {
    /* RISC-V: one instruction a cycle, but for these. */
    LOCAL_LOAD_CYCLES = 2,     /* BH/BabyRISCV/README; also a hit in the data cache */
    L1_LOAD_CYCLES = 8,        /* BH/BabyRISCV/README */
    REGISTER_LOAD_CYCLES = 7,  /* BH/BabyRISCV/README */
    DRAIN_LOAD_CYCLES = 3,     /* BH/BabyRISCV/README */
    L1_STORE_CYCLES = 5,       /* BH/BabyRISCV/README; one where it joins the last store's line */
    STORE_QUEUE_ENTRIES = 4,   /* BH/BabyRISCV/MemoryOrdering */
    MULTIPLY_CYCLES = 2,       /* BH/BabyRISCV/README */
    DIVIDE_LEAST_CYCLES = 6,   /* BH/BabyRISCV/README; then one for each bit of the dividend, */
    DIVIDE_MOST_CYCLES = 33,   /* up to this */
    MISPREDICTION_CYCLES = 4,  /* BH/BabyRISCV/README; the predictor, two bits a branch, is GUESSED */
    FENCE_CYCLES = 4,          /* GUESSED: the pipeline empties */
    COMPUTE_CODE_CACHE = 4096, /* bytes; card */
    B_CODE_CACHE = 2048,       /* bytes; WH/BabyRISCV/InstructionCache */
    NC_CODE_CACHE = 512,       /* bytes; WH/BabyRISCV/InstructionCache */
    NEXT_LINE_MISS_CYCLES = 1, /* card: 1.25 cycles an instruction in a loop that outgrows the cache */
    JUMP_MISS_CYCLES = 8,      /* GUESSED: an L1 load */

    /* The coprocessor: one instruction a cycle on each thread, but for these. */
    INSTRUCTION_QUEUE_ENTRIES = 28,   /* BH/BabyRISCV/PushTensixInstruction */
    INSTRUCTION_PATH_CYCLES = 4,      /* GUESSED: from the store to the wait gate */
    SCALAR_CYCLES = 3,                /* GUESSED: SETDMAREG, as the card's figure for its relatives */
    WAIT_RELEASE_CYCLES = 1,          /* BH/STALLWAIT */
    MATRIX_LATENCY = 5,               /* WH/MatrixUnit; BH/Dst for reading a block again */
    VECTOR_SLOW_CYCLES = 2,           /* BH/SFPMAD; also SFPSWAP and SFPSHFT2 */
    UNPACK_SETUP_CYCLES = 2,          /* WH/UNPACR_Regular */
    UNPACK_BYTES_PER_CYCLE = 64,      /* WH/UNPACR_Regular; Blackhole may reach twice this */
    UNPACK_BOTH_BYTES_PER_CYCLE = 80, /* WH/L1 */
    UNPACK_LATENCY = 12,              /* GUESSED: an L1 load and the conversion */
    PACK_BYTES_PER_CYCLE = 64,        /* WH/L1; counted on what is read from Dst */
    PACK_LATENCY = 16,                /* GUESSED */

    /* The NoCs. */
    FLIT_BYTES = 64,          /* BH/NoC/README; a link moves one a cycle, and a packet has one more as its header */
    HOP_CYCLES = 9,           /* BH/NoC/README */
    WRITE_HOP_CYCLES = 11,    /* npe */
    WRITE_CYCLES = 40,        /* npe: besides the hops */
    READ_CYCLES = 40,         /* FITTED: with the program's own part, npe's 65 for a core's own L1 */
    ACKNOWLEDGE_CYCLES = 40,  /* GUESSED: as a write */
    REQUEST_INTERVAL = 21,    /* npe: 6.0 bytes a cycle in transfers of 128 */
    ROUTER_BUFFER_FLITS = 8,  /* WH/DRAMTile/README; for each channel of each input */
    BANK_QUEUE_REQUESTS = 16, /* FITTED; further requests wait in the routers, and block those behind them */
    BANK_LATENCY = 126,       /* derived from Tenstorrent's NoC measurements in mesham/tt-sim */

    /* PCI Express. */
    HOST_ACCESS_CYCLES = 1890, /* 1.4 us a doorbell: another runtime's published notes, on a slow link */
    WINDOW_WORD_CYCLES = 4050, /* 9 us for a window's three words: the same notes */
    HOST_MEMORY_LATENCY = 945, /* GUESSED: half a doorbell each way */
    PCIE_PACKET_BYTES = 128,   /* BH/NoC/README */
    PCIE_OVERHEAD_BYTES = 24,  /* PCI Express: for each packet */
};

#define PORT_BYTES_PER_CYCLE 61.1 /* npe: 60.9 in transfers of 16 KiB; in and out of any tile, header included */
#define BANK_BYTES_PER_CYCLE 47.1 /* card */
#define PCIE_BYTES_PER_CYCLE 11.6 /* GUESSED: 15.7 GB/s, a quarter of what the card's slot can do */
