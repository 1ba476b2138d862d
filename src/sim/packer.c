/* PACR: four rows of Dst to L1, as fp32 or rounded to 16 bits (BlackholeA0 PACR). */
#include <string.h>

#include "sim/numbers.h"
#include "sim/units.h"

enum {
    LAST = 1 << 0,
    ADDRESS_MODE = BITS(15, 2),
    ROWS = 4,

    STEPS = 37, /* thread configuration */
    ROW_STEP = BITS(0, 4),

    SOURCE_STRIDES = 12,
    OUTPUT_BASE = 17,
    READ_CONTROL = 18,
    EDGE_ROWS = 20,
    EDGE_MASK = 24,
    PLANE_COUNTERS = 28,
    SECTIONS = 68,
    ADDRESS = 69,
    FORMATS = 70,
    ACCUMULATION = 71,
    FIRST_ROW = 180,

    READ_32_BITS = 1 << 0,
    ROUND_TO_10_BITS = 1 << 3,
    ALL_COLUMNS = 0xFFFF,
    PLANE_ROWS = BITS(8, 8),
    UNCOMPRESSED = 1 << 0,
    OUTPUT_FORMAT_SHIFT = 4,
    INPUT_FORMAT_SHIFT = 8,
    ROW_NUMBER = BITS(0, 12),
};

#define ROW_STRIDE BITS(16, 16)

/* Checks that the rest of the configuration agrees with the format that it returns. */
static enum number_format output_format(struct tile *tile, const struct thread *thread, uint32_t word)
{
    enum number_format format = field(dst_config(tile, thread), PACK_FORMAT);
    (void)config_word(tile, OUTPUT_BASE, 0);
    (void)config_word(tile, EDGE_ROWS, 0);
    (void)config_word(tile, PLANE_COUNTERS, PLANE_ROWS);
    (void)config_word(tile, SECTIONS, 0);
    (void)config_word(tile, ACCUMULATION, 0);
    uint32_t read = READ_32_BITS | (format == FP16 ? ROUND_TO_10_BITS : 0);
    require_form(tile, word,
                 (format == FP32 || format == FP16 || format == BF16) &&
                     config_word(tile, READ_CONTROL, ANY_BITS) == read &&
                     config_word(tile, FORMATS, ANY_BITS) ==
                         (UNCOMPRESSED | format << OUTPUT_FORMAT_SHIFT | format << INPUT_FORMAT_SHIFT) &&
                     config_word(tile, EDGE_MASK, ANY_BITS) == ALL_COLUMNS);
    return format;
}

bool execute_pack(struct tile *tile, struct thread *thread, uint32_t word)
{
    struct coprocessor *coprocessor = &tile->coprocessor;
    struct counters *counters = &thread->counters[PACKER];
    require_form(tile, word, !(word & ALL_FIELDS & ~(LAST | ADDRESS_MODE)));
    enum number_format format = output_format(tile, thread, word);
    if (counters->x[0] | (counters->x[1] ^ (ROW_VALUES - 1)) | (counters->y[0] & ~MOST_COUNTED_ROWS) | counters->y[1] |
        counters->z[0] | counters->z[1] | counters->w[0] | counters->w[1])
        stop(tile->sim, "PACR's address counters hold garbage, or values that are not simulated");

    uint32_t row_bytes = ROW_VALUES * (format == FP32 ? 4 : 2);
    uint32_t first_row = config_word(tile, FIRST_ROW, ROW_NUMBER) +
                         counters->y[0] * field(config_word(tile, SOURCE_STRIDES, ROW_STRIDE), ROW_STRIDE) / row_bytes;
    if (!coprocessor->is_packing)
        coprocessor->pack_address = (config_word(tile, ADDRESS, ANY_BITS) + 1) * LINE_BYTES;
    uint8_t *to = l1_memory(tile, coprocessor->pack_address, ROWS * row_bytes);

    start_no_sooner(thread, coprocessor->units[PACKER].free);
    coprocessor->units[PACKER].free = thread->now + ROWS * sizeof(number_row) / PACK_BYTES_PER_CYCLE;
    unit_begin(tile, thread, PACKER, coprocessor->units[PACKER].free + PACK_LATENCY);
    unit_use_dst(tile, thread, PACKER, first_row, ROWS, READING);
    unit_use_l1(tile, PACKER, coprocessor->pack_address, ROWS * row_bytes, -1);
    l1_note_write(tile, coprocessor->pack_address, ROWS * row_bytes);
    if (does_arithmetic(tile) && format != FP32)
        pack_16_bits(coprocessor->dst[first_row], ROWS * ROW_VALUES, (uint16_t *)to, format == FP16);
    else if (does_arithmetic(tile))
        memcpy(to, coprocessor->dst + first_row, ROWS * sizeof(number_row));

    coprocessor->pack_address += ROWS * row_bytes;
    coprocessor->is_packing = !(word & LAST);
    counters->y[0] += thread_config_word(tile, thread, STEPS + field(word, ADDRESS_MODE), ROW_STEP);
    return true;
}
