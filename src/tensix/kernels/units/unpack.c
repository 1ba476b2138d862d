#include "tensix/kernels/units/unpack.h"

#include "tensix/protocol/weights.h"

ALWAYS_INLINE void configure_a(enum config_word word, uint32_t value)
{
    configure(word, value, IDLE_UNPACKER_A);
}

ALWAYS_INLINE void configure_b(enum config_word word, uint32_t value)
{
    configure(word, value, IDLE_UNPACKER_B);
}

static void define_input_kind(enum input_kind kind, enum number_format from, enum number_format to,
                              uint32_t value_bytes)
{
    set_scalar(input_scalar(kind, 0), FACE_SIDE << TILE_WIDTH_SHIFT | from | TILE_UNCOMPRESSED);
    set_scalar(input_scalar(kind, 1), to | OUTPUT_FULL_SPEED);
    set_scalar(input_scalar(kind, 2), STRIP_ROWS * FACE_SIDE * value_bytes);
}

void unpack_start(void)
{
    if (!ON_UNPACK)
        return;
    define_input_kind(FP32_AS_TF32, FORMAT_FP32, FORMAT_TF32, 4);
    define_input_kind(FP32_AS_FP16, FORMAT_FP32, FORMAT_FP16, 2);
    define_input_kind(STORED_FP16, FORMAT_FP16, FORMAT_FP16, 2);
    define_input_kind(STORED_BF16, FORMAT_BF16, FORMAT_BF16, 2);
    define_input_kind(STORED_BFP8, FORMAT_BFP8, FORMAT_BFP8, 1);
    configure_thread(THREAD_UNPACK_CONTEXT, 0);
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
    configure_a(CONFIG_A_TILE_SHAPE, 1 << TILE_DEPTH_SHIFT | 1);
    configure_a(CONFIG_A_TILE_WIDTH, FACE_SIDE);
    configure_a(CONFIG_A_ADDRESS_OFFSET, 0);
    configure_a(CONFIG_A_FORCED_EXPONENT, INTEGER_EXPONENT | A_DESTINATION_COUNTS);
    configure_b(CONFIG_B_TILE_SHAPE, 1 << TILE_DEPTH_SHIFT | NESTED_EXPONENT_BYTES);
    configure_b(CONFIG_B_OPTIONS, OPTION_UNCOMPRESSED);
    clear_counters(SETADCXY, COUNTERS_UNPACKER_A | COUNTERS_UNPACKER_B);
    clear_counters(SETADCZW, COUNTERS_UNPACKER_A | COUNTERS_UNPACKER_B);
}

/* Only Dst can hold fp32, so the conversion also says where the numbers go. */
void unpack_weights_as(struct conversion conversion)
{
    static uint32_t setting;
    uint32_t wanted = conversion.from | conversion.to << 8 | conversion.transposed << 16 | 1 << 24;
    if (setting == wanted || !ON_UNPACK)
        return;
    setting = wanted;
    bool to_dst = conversion.to == FORMAT_FP32;
    set_scalar(0, conversion.from | TILE_UNCOMPRESSED);
    set_scalar(1, conversion.to | OUTPUT_FULL_SPEED | (conversion.transposed ? OUTPUT_TRANSPOSED : 0));
    set_scalar(2, OPTION_UNCOMPRESSED | (to_dst ? OPTION_TO_DST : OPTION_FORCED_EXPONENT));
    set_scalar(3, to_dst ? TILE_BYTES : FACE_VALUES / 2); /* from one plane of the output to the next */
    set_scalar(4, A_DESTINATION_BIAS);
    configure_from_scalars((enum config_word[]){CONFIG_A_TILE, CONFIG_A_OUTPUT, CONFIG_A_OPTIONS,
                                                CONFIG_A_OUTPUT_STRIDES, CONFIG_A_DESTINATION},
                           5, IDLE_UNPACKER_A);
}

void unpack_to_dst(uint32_t dst, uint32_t address, uint32_t strips)
{
    if (ON_UNPACK) {
        unpack_weights_as(AS_STORED(FORMAT_FP32));
        configure_a(CONFIG_A_DESTINATION, A_DESTINATION_BIAS + dst * FACE_SIDE);
        unpack_weights_at(address);
    }
    dst_claim(UNIT_UNPACKER);
    if (!ON_UNPACK)
        return;
    stall_until_idle(IDLE_UNPACKER_B);
    configure_thread(THREAD_A_ROWS, 0); /* Dst needs this off, and both source registers need it on */
    for (uint32_t row = 0; row < strips * DST_STRIP; row += TILE_ROWS)
        unpack_weight_rows(row, MIN(strips * DST_STRIP - row, TILE_ROWS), UNPACR_NEXT_OUTPUT_PLANE);
    clear_counters(SETADCZW, COUNTERS_UNPACKER_A);
    stall_until_idle(IDLE_UNPACKER_A);
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
}
