#include "tensix/kernels/units/pack.h"

#include "tensix/kernels/ring.h"

static enum number_format current_format;

static void configure_packer(enum config word, uint32_t value)
{
    configure(word, value, IDLE_PACKER);
}

static void set_format(enum number_format format)
{
    bool half = format == FORMAT_FP16;
    current_format = format;
    configure_packer(CONFIG_PACK_SOURCE_STRIDES, FACE_SIDE * (half ? 2 : 4) << PACK_ROW_STRIDE_SHIFT);
    configure_packer(CONFIG_PACK_READ, PACK_READ_32_BITS | (half ? PACK_ROUND_TO_10_BITS : 0));
    configure_packer(CONFIG_PACK_FORMATS,
                     PACK_UNCOMPRESSED | format << PACK_OUTPUT_FORMAT_SHIFT | format << PACK_INPUT_FORMAT_SHIFT);
}

void pack_start(void)
{
    if (!ON_PACK)
        return;
    configure_thread(THREAD_PACK_STEPS, PACR_ROWS);
    configure_packer(CONFIG_PACK_OUTPUT_BASE, 0);
    configure_packer(CONFIG_PACK_EDGE_ROWS, 0);
    configure_packer(CONFIG_PACK_EDGE_MASK, PACK_ALL_COLUMNS);
    configure_packer(CONFIG_PACK_COUNTERS, FACE_SIDE << PACK_PLANE_ROWS_SHIFT);
    configure_packer(CONFIG_PACK_SECTIONS, 0);
    configure_packer(CONFIG_PACK_ACCUMULATION, 0);
    set_format(FORMAT_FP32);
    clear_counters(SETADCZW, COUNTERS_PACKER);
}

void pack(uint32_t address, uint32_t dst, uint32_t strips, enum number_format format)
{
    dst_claim(UNIT_PACKER);
    if (!ON_PACK)
        return;
    if (format != current_format) {
        configure_packer(CONFIG_ARITHMETIC, arithmetic_word(format));
        set_format(format);
    }
    configure_packer(CONFIG_PACK_ADDRESS, unit_address(address));
    configure_packer(CONFIG_PACK_FIRST_ROW, dst);
    clear_counters(SETADCXY, COUNTERS_PACKER);
    set_value_count(COUNTERS_PACKER, FACE_SIDE);
    for (uint32_t row = PACR_ROWS; row < strips * DST_STRIP; row += PACR_ROWS)
        push(PACR, 0);
    push(PACR, PACR_LAST);
}

void pack_result(uint32_t dst, uint32_t strips, enum number_format format)
{
    if (!ON_PACK) {
        dst_claim(UNIT_PACKER);
        return;
    }
    WAIT_UNTIL(ring_has_room(RING_RESULTS, 1));
    pack(ring_take_room(RING_RESULTS, 1), dst, strips, format);
    drain();
    ring_push(RING_RESULTS, 1);
}
