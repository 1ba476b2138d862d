/* Writing the configuration, and the counters that unpackers and packer keep beside it. */
#include "sim/units.h"

enum { CONFIG_BANK = 0, DST_OFFSET = 1, FORMAT_OVERRIDES = 0, ZERO_FLAGS_AND_RELU = 2, DST_ACCESS = 220 };
enum { RESET_STATE = 4, EMPTY_CODE_CACHES = 185 }; /* words that act when they are written */

enum {
    SETDMAREG_HALF = BITS(0, 1),
    SETDMAREG_SCALAR = BITS(1, 6),
    SETDMAREG_SPECIAL = 1 << 7,
    SETDMAREG_VALUE = BITS(8, 16),
    WRCFG_WORD = BITS(0, 16),
    WRCFG_SCALAR = BITS(16, 6),
    SETC16_WORD = BITS(16, 8),

    COUNTER_FIELDS = BITS(0, 21),
    FIRST_COUNTER_SET = 1 << 21, /* a bit for each unit */
    CLEAR_FOUR_COUNTERS = 0xF,
    SETADC_VALUE = BITS(0, 13),
    SETADC_COUNTER = BITS(13, 8),
    INPUT_Y = 1 << 5,
    SETADCXX_INPUT = BITS(0, 10),
    SETADCXX_OUTPUT = BITS(10, 10),
};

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
    uint32_t arithmetic = config_word(tile, ARITHMETIC_CONFIG, FP32_DST | A_FORMAT | B_FORMAT | PACK_FORMAT);
    if (!(arithmetic & FP32_DST))
        stop(tile->sim, "a 16-bit Dst is not simulated");
    return arithmetic;
}

uint32_t dst_address(struct tile *tile, const struct thread *thread, uint32_t word)
{
    enum { ADDRESS_MASK = DST_ADDRESSES - 1 };
    return (thread_config_word(tile, thread, DST_OFFSET, ADDRESS_MASK) + thread->dst_row + word) & ADDRESS_MASK;
}

/* Which units read a word, as a mask. */
static uint32_t readers_of(uint32_t index)
{
    static const struct {
        uint32_t end, readers; /* each starts where the last ends */
    } runs[] = {
        {48, 1 << PACKER},  {58, 1 << UNPACKER_A},      {A_WORDS, 1 << UNPACKER_B}, {68, 1 << UNPACKER_A},
        {72, 1 << PACKER},  {B_WORDS, 1 << UNPACKER_A}, {160, 1 << UNPACKER_B},     {180, 0},
        {184, 1 << PACKER},
    };
    if (index <= ZERO_FLAGS_AND_RELU || index == DST_ACCESS)
        return 1 << MATRIX | 1 << VECTOR | 1 << PACKER;
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        if (index < runs[i].end)
            return runs[i].readers;
    return 0;
}

bool execute_set_scalar(struct tile *tile, struct thread *thread, uint32_t word)
{
    require_form(tile, word, !(word & SETDMAREG_SPECIAL));
    uint32_t *scalar = &thread->scalars[field(word, SETDMAREG_SCALAR)];
    uint32_t shift = field(word, SETDMAREG_HALF) * 16;
    *scalar = (*scalar & ~(0xFFFFU << shift)) | field(word, SETDMAREG_VALUE) << shift;
    unit_begin(tile, thread, SCALAR, thread->now + SCALAR_CYCLES);
    return true;
}

bool execute_write_config(struct tile *tile, struct thread *thread, uint32_t word)
{
    struct coprocessor *coprocessor = &tile->coprocessor;
    uint32_t index = field(word, WRCFG_WORD);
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
    coprocessor->config[index] = thread->scalars[field(word, WRCFG_SCALAR)];
    coprocessor->config_written[index] = true;
    return true;
}

bool execute_write_thread_config(struct tile *tile, struct thread *thread, uint32_t word)
{
    uint32_t index = field(word, SETC16_WORD);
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
    require_form(tile, word,
                 opcode_of(word) == SETADC
                     ? field(word, SETADC_COUNTER) == INPUT_Y
                     : opcode_of(word) == SETADCXX || field(word, COUNTER_FIELDS) == CLEAR_FOUR_COUNTERS);
    for (enum unit_id unit = UNPACKER_A; unit <= PACKER; unit++) {
        struct counters *counters = &thread->counters[unit];
        for (uint32_t side = 0; word & FIRST_COUNTER_SET << unit && side < 2; side++) {
            if (opcode_of(word) == SETADC)
                counters->y[0] = field(word, SETADC_VALUE);
            else if (opcode_of(word) == SETADCXX)
                counters->x[side] = field(word, side ? SETADCXX_OUTPUT : SETADCXX_INPUT);
            else if (opcode_of(word) == SETADCXY)
                counters->x[side] = counters->y[side] = 0;
            else
                counters->z[side] = counters->w[side] = 0;
        }
    }
    return true;
}
