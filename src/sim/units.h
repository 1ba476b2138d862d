/* Between the coprocessor's front end and its units. */
#pragma once

#include "sim/chip.h"
#include "sim/fields.h"

/* Not shared with the kernels' own list, so that one mistake cannot be on both sides of a test. */
enum opcode {
    NOP = 0x02,
    REPLAY = 0x04,
    MOVB2D = 0x13,
    MVMUL = 0x26,
    SETRWC = 0x37,
    PACR = 0x41,
    UNPACR = 0x42,
    SETDMAREG = 0x45,
    SETADC = 0x50,
    SETADCXY = 0x51,
    SETADCZW = 0x54,
    SETADCXX = 0x5E,
    SFPLOAD = 0x70,
    SFPLOADI = 0x71,
    SFPSTORE = 0x72,
    SFPADDI = 0x75,
    SFPIADD = 0x79,
    SFPSHFT = 0x7A,
    SFPMOV = 0x7C,
    SFPMAD = 0x84,
    SFPENCC = 0x8A,
    SFPNOP = 0x8F,
    SFPCONFIG = 0x91,
    SFPSWAP = 0x92,
    SFPSHFT2 = 0x94,
    SFPARECIP = 0x99,
    STALLWAIT = 0xA2,
    SEMINIT = 0xA3,
    SEMPOST = 0xA4,
    SEMGET = 0xA5,
    SEMWAIT = 0xA6,
    WRCFG = 0xB0,
    SETC16 = 0xB2,
};

enum { ALL_FIELDS = BITS(0, 24) }; /* under the opcode */

static inline enum opcode opcode_of(uint32_t word)
{
    return (enum opcode)(word >> 24);
}

/* Runs an instruction from thread->now, which it may move on. False, with thread->blocked_on set and nothing else
 * changed, if it needs something that another thread has not done yet. */
typedef bool executor(struct tile *tile, struct thread *thread, uint32_t word);

executor execute_unpack, execute_pack, execute_set_counters;
executor execute_multiply, execute_broadcast, execute_set_row_counters;
executor execute_vector;
executor execute_set_scalar, execute_write_config, execute_write_thread_config;

static inline bool blocked(struct thread *thread, const char *on)
{
    thread->blocked_on = on;
    return false;
}

static inline void start_no_sooner(struct thread *thread, cycle time)
{
    thread->now = MAX(thread->now, time);
}

static inline bool does_arithmetic(const struct tile *tile)
{
    return !tile->sim->options.skip_arithmetic;
}

/* Stops, naming the instruction, unless it is in a form that is simulated. */
_Noreturn void stop_at_form(struct tile *tile, uint32_t word);

static inline void require_form(struct tile *tile, uint32_t word, bool is_simulated)
{
    if (!is_simulated)
        stop_at_form(tile, word);
}

/* ---- config.c ---- */

_Noreturn void stop_at_config(struct tile *tile, const char *kind, uint32_t index, uint32_t value, bool is_written);

/* A word that the instruction in hand depends on. Only the bits in `simulated` may be set. */
static inline uint32_t config_word(struct tile *tile, uint32_t index, uint32_t simulated)
{
    uint32_t value = tile->coprocessor.config[index];
    if (!tile->coprocessor.config_written[index] || value & ~simulated)
        stop_at_config(tile, "configuration", index, value, tile->coprocessor.config_written[index]);
    return value;
}

static inline uint32_t thread_config_word(struct tile *tile, const struct thread *thread, uint32_t index,
                                          uint32_t simulated)
{
    uint32_t value = thread->config[index];
    if (!(thread->config_written >> index & 1) || value & ~simulated)
        stop_at_config(tile, "thread configuration", index, value, thread->config_written >> index & 1);
    return value;
}

enum {
    ANY_BITS = -1,

    ARITHMETIC_CONFIG = 1,
    A_FORMAT = BITS(17, 4),
    B_FORMAT = BITS(21, 4),
    PACK_FORMAT = BITS(25, 4),
    FP32_DST = 1 << 29,

    /* What the unpackers read of a thread's configuration. */
    A_ROWS = 5,
    UNPACK_CONTEXT = 41,

    A_WORDS = 64, /* where each unpacker's own configuration starts */
    B_WORDS = 112,

    MOST_COUNTED_ROWS = BITS(0, 13), /* in an address counter's y */
};

/* The words that matter to every instruction that touches Dst. Returns the arithmetic word. */
uint32_t dst_config(struct tile *tile, const struct thread *thread);

/* Where a matrix or vector instruction's row of Dst is. */
uint32_t dst_address(struct tile *tile, const struct thread *thread, uint32_t word);

/* matrix.c: moves the thread's row counters on, as one of its eight address modes says. */
void apply_address_mode(struct tile *tile, struct thread *thread, uint32_t mode, bool steps_phase);

/* ---- unfinished.c: what units may still be doing ---- */

/* The instruction in hand keeps `unit` busy until `done`. */
void unit_begin(struct tile *tile, struct thread *thread, enum unit_id unit, cycle done);
void unit_use_dst(struct tile *tile, struct thread *thread, enum unit_id unit, uint32_t first_row, uint32_t rows,
                  enum access access);
void unit_use_l1(struct tile *tile, enum unit_id unit, uint32_t address, uint32_t bytes, int bank);

/* The program has waited for all of the thread's work in a unit, or for an unpacker's into one bank. */
void unit_finish(struct tile *tile, const struct thread *thread, enum unit_id unit);
void unit_finish_bank(struct tile *tile, enum unit_id unit, int bank);

static inline void pass_word(const struct unheard *from, struct unheard *to)
{
    to->reads &= from->reads;
    to->writes &= from->writes;
}

extern const char *const unit_names[UNIT_COUNT];
