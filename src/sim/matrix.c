/* The matrix unit: MVMUL, MOVB2D, and the row counters that address them (WormholeB0 MatrixUnit and RWCs). */
#include "sim/numbers.h"
#include "sim/units.h"

enum {
    /* Thread configuration. */
    IGNORE_A_FORMAT = 2,
    IGNORE_B_FORMAT = 3,
    KEEP_SOURCES = 7,
    SOURCE_STEPS = 12,
    DST_STEPS = 28,
    BIAS_STEPS = 47,

    /* An address mode. */
    SOURCE_STEP = BITS(0, 6),
    SOURCE_CLEAR = 1 << 7,
    A_STEPS = SOURCE_STEP | SOURCE_CLEAR,
    B_STEPS_SHIFT = 8,
    DST_STEP = BITS(0, 10),
    DST_CLEAR = 1 << 11,
    PHASE_STEP = BITS(13, 2),
    PHASE_CLEAR = 1 << 15,
    PHASES = 4,

    /* Instructions. */
    ADDRESS_MODE = BITS(14, 3),
    MVMUL_OPTIONS = BITS(17, 7),
    MOVB2D_MODE = BITS(11, 3),
    ROW_TO_EIGHT = 2,
    MOVB2D_SOURCE = BITS(17, 6),
    MOVB2D_LOW_HALVES = 1 << 23,
    SETRWC_VALUES = BITS(4, 18),
    SETRWC_RELEASE_A = 1 << 22,
};

static uint32_t step_source(uint32_t row, uint32_t steps)
{
    return steps & SOURCE_CLEAR ? 0 : (row + field(steps, SOURCE_STEP)) % SOURCE_ROWS;
}

void apply_address_mode(struct tile *tile, struct thread *thread, uint32_t mode, bool steps_phase)
{
    uint32_t sources = thread_config_word(tile, thread, SOURCE_STEPS + mode, A_STEPS | A_STEPS << B_STEPS_SHIFT);
    uint32_t dst = thread_config_word(tile, thread, DST_STEPS + mode, DST_STEP | DST_CLEAR | PHASE_STEP | PHASE_CLEAR);
    (void)thread_config_word(tile, thread, BIAS_STEPS + mode, 0);
    thread->a_row = step_source(thread->a_row, sources);
    thread->b_row = step_source(thread->b_row, sources >> B_STEPS_SHIFT);
    thread->dst_row = dst & DST_CLEAR ? 0 : (thread->dst_row + field(dst, DST_STEP)) % DST_ADDRESSES;
    if (steps_phase)
        thread->phase = dst & PHASE_CLEAR ? 0 : (thread->phase + field(dst, PHASE_STEP)) % PHASES;
}

/* NULL until its unpacker has handed it over. */
static const struct bank *await_source(struct tile *tile, struct thread *thread, enum unit_id unpacker)
{
    const struct source *source = &tile->coprocessor.sources[unpacker];
    const struct bank *bank = &source->banks[source->matrix_bank];
    if (!bank->is_full)
        return NULL;
    start_no_sooner(thread, bank->changed_hands);
    if (tile->coprocessor.units[unpacker].n_holds)
        unit_finish_bank(tile, unpacker, (int)source->matrix_bank);
    return bank;
}

static const number_row *source_rows(const struct tile *tile, enum unit_id unpacker, uint32_t first)
{
    const struct source *source = &tile->coprocessor.sources[unpacker];
    return source->rows[source->matrix_bank] + first;
}

static uint32_t bits_of_format(enum number_format format)
{
    return format == FP16 ? SOURCE_FP16_BITS : format == TF32 ? TF32_BITS : BF16_BITS;
}

/* Starts work on the block of Dst at `row`. */
static void begin(struct tile *tile, struct thread *thread, uint32_t row, bool accumulates)
{
    (void)dst_config(tile, thread);
    (void)thread_config_word(tile, thread, IGNORE_A_FORMAT, 0);
    (void)thread_config_word(tile, thread, IGNORE_B_FORMAT, 0);
    if (accumulates)
        unit_use_dst(tile, thread, MATRIX, row, DST_BLOCK_ROWS, READING);
    unit_use_dst(tile, thread, MATRIX, row, DST_BLOCK_ROWS, WRITING);
    cycle *ready = &tile->coprocessor.dst_ready[row / DST_BLOCK_ROWS];
    start_no_sooner(thread, accumulates ? *ready : 0);
    *ready = thread->now + MATRIX_LATENCY;
    unit_begin(tile, thread, MATRIX, *ready);
}

bool execute_multiply(struct tile *tile, struct thread *thread, uint32_t word)
{
    const struct bank *weights = await_source(tile, thread, UNPACKER_A);
    const struct bank *inputs = await_source(tile, thread, UNPACKER_B);
    if (!weights || !inputs)
        return blocked(thread, "an unpacker to fill a source bank");
    uint32_t row = dst_address(tile, thread, word);
    require_form(tile, word,
                 !(word & MVMUL_OPTIONS) && (weights->format == FP16) == (inputs->format == FP16) &&
                     thread->a_row % ROW_VALUES == 0 && (thread->b_row | row) % DST_BLOCK_ROWS == 0);
    begin(tile, thread, row, true);
    if (does_arithmetic(tile)) {
        struct product product = {
            .weights = source_rows(tile, UNPACKER_A, thread->a_row),
            .inputs = source_rows(tile, UNPACKER_B, thread->b_row),
            .weight_mask = bits_of_format(weights->format),
            .input_mask = bits_of_format(inputs->format),
            .phase = thread->phase,
            .is_fp16 = weights->format == FP16,
        };
        multiply_accumulate(&product, tile->coprocessor.dst + row);
    }
    apply_address_mode(tile, thread, field(word, ADDRESS_MODE), true);
    return true;
}

bool execute_broadcast(struct tile *tile, struct thread *thread, uint32_t word)
{
    const struct bank *bank = await_source(tile, thread, UNPACKER_B);
    if (!bank)
        return blocked(thread, "an unpacker to fill a source bank");
    uint32_t from = thread->b_row + field(word, MOVB2D_SOURCE);
    uint32_t row = dst_address(tile, thread, word);
    require_form(tile, word,
                 field(word, MOVB2D_MODE) == ROW_TO_EIGHT && !(word & MOVB2D_LOW_HALVES) && from < SOURCE_ROWS &&
                     (from | row) % DST_BLOCK_ROWS == 0 && bank->format != BFP4);
    begin(tile, thread, bank->format == TF32 ? row : dst_row_of_16_bit_row(row), false);
    if (does_arithmetic(tile)) {
        number_row values;
        const uint32_t *source = *source_rows(tile, UNPACKER_B, from);
        for (uint32_t i = 0; i < ROW_VALUES; i++)
            values[i] = source[i] & EXPONENT_BITS ? source[i] : 0;
        for (uint32_t to = row; to < row + DST_BLOCK_ROWS; to++) {
            if (bank->format != TF32)
                dst_write_16_bits(tile->coprocessor.dst, to, values, bank->format == FP16);
            else
                __builtin_memcpy(tile->coprocessor.dst[to], values, sizeof values);
        }
    }
    apply_address_mode(tile, thread, field(word, ADDRESS_MODE), true);
    return true;
}

bool execute_set_row_counters(struct tile *tile, struct thread *thread, uint32_t word)
{
    require_form(tile, word, !(word & SETRWC_VALUES));
    uint32_t *counters[] = {&thread->a_row, &thread->b_row, &thread->dst_row, &thread->phase};
    for (uint32_t i = 0; i < COUNT_OF(counters); i++)
        *counters[i] = word >> i & 1 ? 0 : *counters[i];
    for (enum unit_id unpacker = UNPACKER_A; unpacker <= UNPACKER_B; unpacker++) {
        if (!(word & SETRWC_RELEASE_A << unpacker))
            continue;
        (void)thread_config_word(tile, thread, KEEP_SOURCES, 0);
        struct source *source = &tile->coprocessor.sources[unpacker];
        if (!source->banks[source->matrix_bank].is_full)
            stop(tile->sim, "SETRWC releases a source bank that the matrix unit does not have");
        source->banks[source->matrix_bank] = (struct bank){.changed_hands = thread->now + 1};
        source->matrix_bank ^= 1;
        tile->coprocessor.unblocked = true;
    }
    return true;
}
