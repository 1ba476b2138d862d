/* Writing the configuration, and the counters that unpackers and packer keep beside it. */
#include "sim/units.h"

enum { CONFIG_BANK = 0, DST_OFFSET = 1, FORMAT_OVERRIDES = 0, ZERO_FLAGS_AND_RELU = 2, DST_ACCESS = 220 };
enum { A_ROWS = 5, UNPACK_CONTEXT = 41 };          /* what the unpackers read of a thread's configuration */
enum { RESET_STATE = 4, EMPTY_CODE_CACHES = 185 }; /* words that act when they are written */

void stop_at_config(struct tile *tile, const char *kind, uint32_t index, uint32_t value, bool is_written)
{
    if (!is_written)
        stop(tile->sim, "it depends on %s word %u, which still holds what the last program left", kind, index);
    stop(tile->sim, "%s word %u is %#x, which is not simulated", kind, index, value);
}

uint32_t dst_config(struct tile *tile, const struct thread *thread)
{
    (void)thread_config_word(tile, thread, CONFIG_BANK, 0);
    (void)config_word(tile, FORMAT_OVERRIDES, 0);
    (void)config_word(tile, ZERO_FLAGS_AND_RELU, 0);
    (void)config_word(tile, DST_ACCESS, 0);
    uint32_t arithmetic = config_word(tile, ARITHMETIC_CONFIG, FP32_DST | ARITHMETIC_FORMATS);
    if (!(arithmetic & FP32_DST))
        stop(tile->sim, "a 16-bit Dst is not simulated");
    return arithmetic;
}

uint32_t dst_address(struct tile *tile, const struct thread *thread, uint32_t word)
{
    enum { ADDRESS_MASK = 2 * DST_ROWS - 1 };
    return (thread_config_word(tile, thread, DST_OFFSET, ADDRESS_MASK) + thread->dst_row + word) & ADDRESS_MASK;
}

/* Which units read a word, as a mask. */
static uint32_t readers_of(uint32_t index)
{
    if (index <= ZERO_FLAGS_AND_RELU || index == DST_ACCESS)
        return 1 << MATRIX | 1 << VECTOR | 1 << PACKER;
    if (index < 48 || (index >= 68 && index < 72) || (index >= 180 && index < 184))
        return 1 << PACKER;
    if ((index >= 58 && index < 64) || (index >= 112 && index < 160))
        return 1 << UNPACKER_B;
    return index < 112 ? 1 << UNPACKER_A : 0;
}

bool execute_set_scalar(struct tile *tile, struct thread *thread, uint32_t word)
{
    require_form(tile, word, !field(word, 7, 1));
    uint32_t *scalar = &thread->scalars[field(word, 1, 6)];
    uint32_t shift = field(word, 0, 1) * 16;
    *scalar = (*scalar & ~(0xFFFFU << shift)) | field(word, 8, 16) << shift;
    unit_begin(tile, thread, SCALAR, thread->now + SCALAR_CYCLES);
    return true;
}

bool execute_write_config(struct tile *tile, struct thread *thread, uint32_t word)
{
    struct coprocessor *coprocessor = &tile->coprocessor;
    uint32_t index = field(word, 0, 16);
    require_form(tile, word, index < CONFIG_WORDS && index != RESET_STATE && index != EMPTY_CODE_CACHES);
    if (tile->sim->options.check_hazards) {
        if (coprocessor->units[SCALAR].user == thread)
            stop(tile->sim, "WRCFG reads a register that SETDMAREG may not have written yet");
        for (enum unit_id id = 0; id < SCALAR; id++) {
            const struct unit *unit = &coprocessor->units[id];
            if (readers_of(index) >> id & 1 && (unit->n_holds || unit->dst_reads || unit->dst_writes))
                stop(tile->sim, "it writes configuration word %u while the %s may still be using it", index,
                     unit_names[id]);
        }
    }
    coprocessor->config[index] = thread->scalars[field(word, 16, 6)];
    coprocessor->config_written[index] = true;
    return true;
}

bool execute_write_thread_config(struct tile *tile, struct thread *thread, uint32_t word)
{
    uint32_t index = field(word, 16, 8);
    require_form(tile, word, index < THREAD_CONFIG_WORDS);
    for (enum unit_id id = UNPACKER_A; id <= UNPACKER_B && (index == A_ROWS || index == UNPACK_CONTEXT); id++) {
        const struct unit *unit = &tile->coprocessor.units[id];
        HAZARD_IF(tile->sim, unit->user == thread && unit->n_holds,
                  "it writes thread configuration word %u while the %s may still be using it", index, unit_names[id]);
    }
    thread->config[index] = (uint16_t)word;
    thread->config_written |= 1ULL << index;
    return true;
}

bool execute_set_counters(struct tile *tile, struct thread *thread, uint32_t word)
{
    enum { INPUT_Y = 1 << 5 }; /* above SETADC's 13 bits of value */
    require_form(tile, word,
                 opcode_of(word) == SETADC ? field(word, 13, 8) == INPUT_Y
                                           : opcode_of(word) == SETADCXX || field(word, 0, 21) == 0xF);
    for (enum unit_id unit = UNPACKER_A; unit <= PACKER; unit++) {
        struct counters *counters = &thread->counters[unit];
        for (uint32_t side = 0; field(word, 21 + unit, 1) && side < 2; side++) {
            if (opcode_of(word) == SETADC)
                counters->y[0] = field(word, 0, 13);
            else if (opcode_of(word) == SETADCXX)
                counters->x[side] = field(word, 10 * side, 10);
            else if (opcode_of(word) == SETADCXY)
                counters->x[side] = counters->y[side] = 0;
            else
                counters->z[side] = counters->w[side] = 0;
        }
    }
    return true;
}
