#include "tensix/kernels/units/unpack.h"

#include "tensix/kernels/ring.h"
#include "tensix/protocol/matmul.h"

enum { UNPACK = UNPACR_LAST | UNPACR_USE_CONTEXT };

/* How each unpacker is set up now; zero before its first use. */
static uint32_t setting_a, setting_b;

static bool needs_setting(uint32_t *setting, struct conversion conversion)
{
    uint32_t wanted = 1 | conversion.from << 8 | conversion.to << 16 | conversion.transposed << 24;
    bool differs = *setting != wanted;
    *setting = wanted;
    return differs;
}

static void configure_a(enum config word, uint32_t value)
{
    configure(word, value, IDLE_UNPACKER_A);
}

static void configure_b(enum config word, uint32_t value)
{
    configure(word, value, IDLE_UNPACKER_B);
}

void unpack_start(void)
{
    if (!ON_UNPACK)
        return;
    configure_thread(THREAD_UNPACK_CONTEXT, 0);
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
    configure_a(CONFIG_A_TILE_SHAPE, 4 << TILE_DEPTH_SHIFT | 1);
    configure_a(CONFIG_A_TILE_WIDTH, FACE_VALUES);
    configure_a(CONFIG_A_ADDRESS_OFFSET, 0);
    configure_a(CONFIG_A_FORCED_EXPONENT, INTEGER_EXPONENT);
    configure_b(CONFIG_B_TILE_SHAPE, 2 << TILE_DEPTH_SHIFT | 1);
    configure_b(CONFIG_B_OPTIONS, OPTION_UNCOMPRESSED);
    clear_counters(SETADCXY, COUNTERS_UNPACKER_A | COUNTERS_UNPACKER_B);
    clear_counters(SETADCZW, COUNTERS_UNPACKER_A | COUNTERS_UNPACKER_B);
}

/* Only Dst can hold fp32, so the conversion also says where the numbers go. */
static void set_up_a(struct conversion conversion)
{
    if (!needs_setting(&setting_a, conversion))
        return;
    bool to_dst = conversion.to == FORMAT_FP32;
    configure_a(CONFIG_A_TILE, conversion.from | TILE_UNCOMPRESSED);
    configure_a(CONFIG_A_OUTPUT, conversion.to | OUTPUT_FULL_SPEED | (conversion.transposed ? OUTPUT_TRANSPOSED : 0));
    configure_a(CONFIG_A_OPTIONS, OPTION_UNCOMPRESSED | (to_dst ? OPTION_TO_DST : OPTION_FORCED_EXPONENT));
    if (!to_dst) {
        configure_a(CONFIG_A_DESTINATION, A_DESTINATION_BIAS);
        set_value_count(COUNTERS_UNPACKER_A, TILE_VALUES);
    }
}

static void set_up_b(struct conversion conversion)
{
    if (!needs_setting(&setting_b, conversion))
        return;
    uint32_t value_bytes = conversion.to == FORMAT_TF32 ? 4 : 2;
    configure_b(CONFIG_B_TILE, FACE_SIDE << TILE_WIDTH_SHIFT | conversion.from | TILE_UNCOMPRESSED);
    configure_b(CONFIG_B_OUTPUT, conversion.to | OUTPUT_FULL_SPEED);
    configure_b(CONFIG_B_OUTPUT_STRIDES, STRIP_ROWS * FACE_SIDE * value_bytes);
}

void unpack_weights(uint32_t address, struct conversion conversion)
{
    if (!ON_UNPACK)
        return;
    set_up_a(conversion);
    configure(CONFIG_A_ADDRESS, unit_address(address), IDLE_UNPACKER_A);
    push(UNPACR, UNPACK | UNPACR_HAND_OVER);
}

void unpack_inputs(uint32_t address, uint32_t strips, enum number_format to)
{
    if (!ON_UNPACK)
        return;
    set_up_b((struct conversion){.from = FORMAT_FP32, .to = to});
    configure(CONFIG_B_ADDRESS, unit_address(address), IDLE_UNPACKER_B);
    set_value_count(COUNTERS_UNPACKER_B, strips * STRIP_ROWS * TILE_SIDE);
    push(UNPACR, UNPACK | UNPACR_B | UNPACR_HAND_OVER);
}

void unpack_rows(uint32_t address, uint32_t rows, struct conversion conversion)
{
    if (!ON_UNPACK)
        return;
    set_up_b(conversion);
    configure(CONFIG_B_ADDRESS, unit_address(address), IDLE_UNPACKER_B);
    set_value_count(COUNTERS_UNPACKER_B, FACE_SIDE);
    for (uint32_t row = 1; row < rows; row++)
        push(UNPACR, UNPACK | UNPACR_B | UNPACR_NEXT_INPUT_PLANE | UNPACR_NEXT_OUTPUT_PLANE);
    push(UNPACR, UNPACK | UNPACR_B | UNPACR_HAND_OVER);
    clear_counters(SETADCZW, COUNTERS_UNPACKER_B);
}

void unpack_to_dst(uint32_t dst, uint32_t address, uint32_t strips)
{
    dst_claim(UNIT_UNPACKER);
    if (!ON_UNPACK)
        return;
    set_up_a((struct conversion){.from = FORMAT_FP32, .to = FORMAT_FP32});
    configure_a(CONFIG_A_DESTINATION, A_DESTINATION_BIAS + dst * FACE_SIDE);
    configure_a(CONFIG_A_ADDRESS, unit_address(address));
    set_value_count(COUNTERS_UNPACKER_A, strips * STRIP_ROWS * TILE_SIDE);
    stall_until_idle(IDLE_UNPACKER_B);
    configure_thread(THREAD_A_ROWS, 0); /* Dst needs this off, and both source registers need it on */
    push(UNPACR, UNPACK);
    stall_until_idle(IDLE_UNPACKER_A);
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
}

uint32_t stream_next(struct stream *stream)
{
    if (!ON_UNPACK)
        return 0;
    if (stream->end - stream->next < stream->item_bytes) {
        stream_end(stream);
        stream->next = ring_front(stream->ring, stream->pages);
        stream->end = stream->next + stream->pages * core->rings[stream->ring].page_bytes;
    }
    stream->next += stream->item_bytes;
    return stream->next - stream->item_bytes;
}

void stream_end(struct stream *stream)
{
    if (!ON_UNPACK || stream->end == 0)
        return;
    drain(); /* the unpackers may still be reading the block */
    ring_pop(stream->ring, stream->pages);
    stream->next = stream->end = 0;
}
