/* A core's Tensix coprocessor: three threads of instructions, and the units that they share.
 *
 * An instruction takes effect as soon as it is pushed and nothing holds it up; when it would really start and finish is
 * worked out from the times that it depends on. */
#pragma once

#include "sim/events.h"
#include "sim/timing.h"

enum {
    THREADS = 3,
    ROW_VALUES = 16,
    SOURCE_ROWS = 64,
    DST_ROWS = 512,
    DST_ADDRESSES = 2 * DST_ROWS, /* rows of its 16-bit view */
    DST_BLOCK_ROWS = 8,
    LANES = 32,
    CONFIG_WORDS = 224,
    THREAD_CONFIG_WORDS = 64,
    SEMAPHORES = 8,
    QUEUE_SLOTS = 32,
    MOST_POSTS = 16,
    REPLAY_SLOTS = 32,
    MOST_HOLDS = 16,
    ZERO_VECTOR = 9,
    ONE_VECTOR = 10,
};

enum unit_id { UNPACKER_A, UNPACKER_B, PACKER, MATRIX, VECTOR, SCALAR, UNIT_COUNT };
enum number_format { FP32 = 0, FP16 = 1, TF32 = 4, BF16 = 5, BFP8 = 6, BFP4 = 7 };

typedef uint32_t number_row[ROW_VALUES] __attribute__((aligned(64)));

/* Where an unpacker or the packer reads (0) and writes (1). */
struct counters {
    uint32_t x[2], y[2], z[2], w[2];
};

/* Blocks of Dst that other threads have finished with, but that no semaphore has brought word of. */
struct unheard {
    uint64_t reads, writes;
};

struct thread {
    uint64_t executed, pushed; /* instructions, ever */
    struct slot {
        uint32_t word, pc;
        bool is_in_line; /* and not stored */
        cycle time;      /* when it was pushed; once executed, when it left the queue */
    } queue[QUEUE_SLOTS];
    cycle now;              /* when the instruction in hand starts; between instructions, the earliest the next can */
    cycle done[UNIT_COUNT]; /* with its work in each unit */
    uint32_t previous;      /* instruction */
    uint32_t wait;          /* a latched STALLWAIT or SEMWAIT, or 0 */
    const char *blocked_on;
    struct unheard unheard;

    uint32_t replay[REPLAY_SLOTS];
    uint32_t recorded, to_record, replayed; /* instructions: in the buffer, still to come, and of the REPLAY in hand */

    uint32_t a_row, b_row, dst_row, phase;
    struct counters counters[3]; /* by unit */
    uint16_t config[THREAD_CONFIG_WORDS];
    uint64_t config_written;
    uint32_t scalars[64];
};

/* Work counts as unfinished until the program has waited for it, however long ago it would really have ended. */
struct unit {
    cycle free;
    const struct thread *user; /* NULL if it has no unfinished work */
    uint64_t dst_reads, dst_writes;
    uint32_t n_holds;
    struct hold {
        uint32_t address, bytes;
        int bank; /* the source bank that it fills, or -1 */
    } holds[MOST_HOLDS];
};

struct source {
    uint32_t unpacker_bank, matrix_bank;
    struct bank {
        bool is_full;
        enum number_format format;
        cycle changed_hands;
    } banks[2];
    number_row rows[2][SOURCE_ROWS]; /* fp32's layout; fp16 keeps its own exponent */
};

struct coprocessor {
    struct thread threads[THREADS];
    struct unit units[UNIT_COUNT];
    bool unblocked; /* something has happened that another thread may be waiting for */
    struct semaphore {
        bool initialised;
        uint32_t value, most;
        uint32_t taken;           /* ever */
        cycle posted[MOST_POSTS]; /* in a circle, from the oldest that has not been taken */
        struct unheard unheard;
    } semaphores[SEMAPHORES];
    uint32_t config[CONFIG_WORDS];
    bool config_written[CONFIG_WORDS];

    cycle unpack_port_free;
    bool is_packing; /* in the middle of a run, which goes on at pack_address */
    uint32_t pack_address;

    bool lanes_can_be_masked;
    uint32_t lane_flags;
    cycle vector_ready[16];
    uint32_t vectors[16][LANES] __attribute__((aligned(64)));

    uint64_t dst_written;                                /* blocks, ever */
    uint64_t matrix_wrote_at[DST_ROWS / DST_BLOCK_ROWS]; /* counted in its thread's instructions */
    cycle dst_ready[DST_ROWS / DST_BLOCK_ROWS];
    struct source sources[2];
    number_row dst[DST_ROWS];
};

struct tile;

void coprocessor_power_on(struct tile *tile);

/* For a thread's processor, whose time may move on. False if it must block: the queue is full, or not yet empty. */
bool thread_push(struct tile *tile, uint32_t index, struct slot slot, cycle *time);
bool thread_drain(struct tile *tile, uint32_t index, cycle *time);

/* NULL if the instruction is unknown. */
const char *instruction_name(uint32_t word);
