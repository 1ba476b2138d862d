#include "tensix/kernels/units/pack.h"

enum { NEXT_ROWS, SKIP_HALF }; /* address modes */

static enum number_format current_format;

ALWAYS_INLINE void configure_packer(enum config_word word, uint32_t value)
{
    configure(word, value, IDLE_PACKER);
}

static void set_format(enum number_format format)
{
    current_format = format;
    configure_packer(CONFIG_PACK_SOURCE_STRIDES, FACE_SIDE * (format == FORMAT_FP32 ? 4 : 2) << PACK_ROW_STRIDE_SHIFT);
    configure_packer(CONFIG_PACK_READ, PACK_READ_32_BITS | (format == FORMAT_FP16 ? PACK_ROUND_TO_10_BITS : 0));
    configure_packer(CONFIG_PACK_FORMATS,
                     PACK_UNCOMPRESSED | format << PACK_OUTPUT_FORMAT_SHIFT | format << PACK_INPUT_FORMAT_SHIFT);
}

void pack_start(void)
{
    if (!ON_PACK)
        return;
    configure_thread(THREAD_PACK_STEPS + NEXT_ROWS, PACR_ROWS);
    configure_thread(THREAD_PACK_STEPS + SKIP_HALF, PACR_ROWS + DST_HALF);
    configure_packer(CONFIG_PACK_FIRST_ROW, 0);
    configure_packer(CONFIG_PACK_OUTPUT_BASE, 0);
    configure_packer(CONFIG_PACK_EDGE_ROWS, 0);
    configure_packer(CONFIG_PACK_EDGE_MASK, PACK_ALL_COLUMNS);
    configure_packer(CONFIG_PACK_COUNTERS, FACE_SIDE << PACK_PLANE_ROWS_SHIFT);
    configure_packer(CONFIG_PACK_SECTIONS, 0);
    configure_packer(CONFIG_PACK_ACCUMULATION, 0);
    set_format(FORMAT_FP32);
    clear_counters(SETADCXY, COUNTERS_PACKER);
    clear_counters(SETADCZW, COUNTERS_PACKER);
    set_value_count(COUNTERS_PACKER, FACE_SIDE);
}

void pack_claim(enum number_format format)
{
    dst_claim(UNIT_PACKER);
    if (ON_PACK && format != current_format) {
        configure_packer(CONFIG_ARITHMETIC, arithmetic_word(format));
        set_format(format);
    }
}

/* Of a run of blocks of eight rows, in which `mode` goes from one to the next. */
static void pack_blocks(uint32_t dst, uint32_t blocks, uint32_t mode, bool ends)
{
    set_input_row(COUNTERS_PACKER, dst);
    for (; blocks > 0; blocks--) {
        push(PACR, NEXT_ROWS << PACR_MODE_SHIFT);
        push(PACR, mode << PACR_MODE_SHIFT | (ends && blocks == 1 ? PACR_LAST : 0));
    }
}

void pack_run_at(uint32_t address)
{
    configure_packer(CONFIG_PACK_ADDRESS, unit_address(address));
}

void pack_run(uint32_t dst, uint32_t strips, bool ends)
{
    pack_blocks(dst, 2 * strips, NEXT_ROWS, ends);
}

void pack_run_by_halves(uint32_t dst, uint32_t strips)
{
    pack_blocks(dst, strips, SKIP_HALF, false);
    pack_blocks(dst + DST_HALF, strips, SKIP_HALF, true);
}

void pack(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format)
{
    if (ON_PACK)
        pack_run_at(address);
    pack_claim(format);
    if (ON_PACK)
        pack_run(dst, strips, true);
}

void pack_by_halves(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format)
{
    if (ON_PACK)
        pack_run_at(address);
    pack_claim(format);
    if (ON_PACK)
        pack_run_by_halves(dst, strips);
}
