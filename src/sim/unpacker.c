/* UNPACR, on uncompressed data in the first context (WormholeB0 UNPACR_Regular). */
#include "sim/numbers.h"
#include "sim/units.h"

enum {
    REQUIRED_FLAGS = 1 << 0 | 1 << 7, /* the last of its kind; addressed by context */
    HAND_OVER = 1 << 6,
    PLANE_STEP = BITS(15, 2),
    ROW_STEP = BITS(17, 2),
    OUTPUT_STEPS_SHIFT = 4, /* those two are the input's */
    STEP_FIELDS = BITS(15, 8),
    SECOND_UNPACKER = 1 << 23,

    ROWS_FROM_ADDRESS = 1 << 2, /* in A_ROWS */

    A_FORCED_EXPONENT = 50,
    EXPONENT = BITS(0, 8),
    A_DESTINATION_COUNTS = 1 << 8,
    A_OUTPUT_STRIDES = 57,
    B_OUTPUT_STRIDES = 59,
    A_DESTINATION = 84,
    A_TILE_WIDTH = 86,
    A_ADDRESS_OFFSET = 92,
    A_DESTINATION_BIAS = 64,
    FIRST_CONTEXT = BITS(0, 16), /* of a word that has two */
    PLANE_STRIDE = BITS(0, 16),
    ADDRESS_OFFSET = BITS(0, 16),

    /* From each unpacker's first word. */
    TILE = 0,
    TILE_SHAPE = 1,
    OUTPUT = 8,
    OPTIONS = 9,
    ADDRESS = 12,

    /* Their fields. */
    FORMAT = BITS(0, 4),
    TILE_UNCOMPRESSED = 1 << 4,
    TILE_HEIGHT = BITS(0, 8),
    TILE_DEPTH = BITS(16, 8),
    OUTPUT_SPEED = BITS(4, 2),
    TRANSPOSED = 1 << 8,
    UNCOMPRESSED = 1 << 0,
    TO_DST = 1 << 4,
    FORCES_EXPONENT = 1 << 8,
};

#define TILE_WIDTH BITS(16, 16)

struct unpacking {
    enum number_format in, out;
    bool to_dst, transposed;
    uint32_t exponent;
    uint32_t address, bytes, count;
    uint32_t first_row;
};

static uint32_t bits_in(enum number_format format)
{
    return format == BFP4 ? 4 : format == BFP8 ? 8 : format == FP16 || format == BF16 ? 16 : 32;
}

static bool is_simulated(const struct unpacking *u, enum unit_id unit, uint32_t options)
{
    bool is_block_float = u->in == BFP8 || u->in == BFP4;
    bool converts = u->in == FP32 ? (u->to_dst ? u->out == FP32 : u->out == TF32 || u->out == FP16)
                                  : !u->to_dst && u->in == u->out && (u->in == FP16 || u->in == BF16 || is_block_float);
    return converts && options & UNCOMPRESSED &&
           (!is_block_float || (unit == UNPACKER_A) == !!(options & FORCES_EXPONENT)) &&
           (unit == UNPACKER_A || !(u->to_dst || u->transposed || u->in == BFP4)) && u->count % ROW_VALUES == 0 &&
           (!u->transposed || (!u->to_dst && (u->count / ROW_VALUES | u->first_row) % ROW_VALUES == 0)) &&
           (u->to_dst || u->first_row + u->count / ROW_VALUES <= SOURCE_ROWS);
}

static struct unpacking describe(struct tile *tile, const struct thread *thread, enum unit_id unit, uint32_t word)
{
    uint32_t base = unit == UNPACKER_A ? A_WORDS : B_WORDS;
    const struct counters *counters = &thread->counters[unit];
    uint32_t layout = config_word(tile, base + TILE, FORMAT | TILE_UNCOMPRESSED | TILE_WIDTH);
    uint32_t output = config_word(tile, base + OUTPUT, FORMAT | OUTPUT_SPEED | TRANSPOSED);
    uint32_t options = config_word(tile, base + OPTIONS, UNCOMPRESSED | TO_DST | FORCES_EXPONENT);
    uint32_t shape = config_word(tile, base + TILE_SHAPE, TILE_HEIGHT | TILE_DEPTH);
    uint32_t height = field(shape, TILE_HEIGHT);
    uint32_t width = unit == UNPACKER_A ? config_word(tile, A_TILE_WIDTH, FIRST_CONTEXT) : field(layout, TILE_WIDTH);
    struct unpacking u = {
        .in = field(layout, FORMAT),
        .out = field(output, FORMAT),
        .to_dst = options & TO_DST,
        .transposed = output & TRANSPOSED,
        .count = counters->x[1] - counters->x[0] + 1,
    };
    if (counters->x[0] | (counters->y[0] & ~MOST_COUNTED_ROWS) | counters->w[0] | counters->y[1] | counters->w[1] |
        (counters->z[0] | counters->z[1]) >> 8)
        stop(tile->sim, "UNPACR's address counters hold garbage, or values that are not simulated");

    uint32_t destination = 0;
    bool counts_output = true;
    u.address = (config_word(tile, base + ADDRESS, ANY_BITS) + 1) * LINE_BYTES;
    if (unit == UNPACKER_A) {
        uint32_t forced = config_word(tile, A_FORCED_EXPONENT, EXPONENT | A_DESTINATION_COUNTS);
        u.address += config_word(tile, A_ADDRESS_OFFSET, ADDRESS_OFFSET) * LINE_BYTES;
        u.exponent = field(forced, EXPONENT);
        destination = config_word(tile, A_DESTINATION, FIRST_CONTEXT) - A_DESTINATION_BIAS;
        counts_output = u.to_dst || forced & A_DESTINATION_COUNTS;
    } else if (u.in == BFP8) {
        /* The exponents come first, one for each row. */
        require_form(tile, word, u.count == ROW_VALUES && width == ROW_VALUES && counters->z[0] == 0);
        u.exponent = *l1_memory(tile, u.address + counters->y[0], 1);
        u.address += ROUND_UP(height * MAX(field(shape, TILE_DEPTH), 1), LINE_BYTES);
    }
    if (counts_output && counters->z[1] > 0)
        destination += counters->z[1] *
                       config_word(tile, unit == UNPACKER_A ? A_OUTPUT_STRIDES : B_OUTPUT_STRIDES, PLANE_STRIDE) /
                       DIV_UP(bits_in(u.out), 8);
    u.address += (counters->z[0] * height + counters->y[0]) * width * bits_in(u.in) / 8;
    u.bytes = u.count * bits_in(u.in) / 8;
    u.first_row = destination / ROW_VALUES;
    (void)thread_config_word(tile, thread, UNPACK_CONTEXT, 0);
    bool rows_from_address = thread_config_word(tile, thread, A_ROWS, ROWS_FROM_ADDRESS);
    require_form(tile, word,
                 is_simulated(&u, unit, options) && destination % ROW_VALUES == 0 && rows_from_address != u.to_dst &&
                     !(u.to_dst && word & HAND_OVER) && u.count - 1 < SOURCE_ROWS * ROW_VALUES);
    return u;
}

/* The thread waits until the unpacker is free. Returns when the numbers are in place. */
static cycle take_time(struct coprocessor *coprocessor, struct thread *thread, enum unit_id unit, uint32_t bytes)
{
    start_no_sooner(thread, coprocessor->units[unit].free);
    cycle start = thread->now + UNPACK_SETUP_CYCLES;
    coprocessor->unpack_port_free =
        MAX(coprocessor->unpack_port_free, start) + DIV_UP(bytes, UNPACK_BOTH_BYTES_PER_CYCLE);
    coprocessor->units[unit].free = MAX(coprocessor->unpack_port_free, start + DIV_UP(bytes, UNPACK_BYTES_PER_CYCLE));
    return coprocessor->units[unit].free + UNPACK_LATENCY;
}

bool execute_unpack(struct tile *tile, struct thread *thread, uint32_t word)
{
    struct coprocessor *coprocessor = &tile->coprocessor;
    require_form(tile, word, (word & ALL_FIELDS & ~(HAND_OVER | STEP_FIELDS | SECOND_UNPACKER)) == REQUIRED_FLAGS);
    enum unit_id unit = word & SECOND_UNPACKER ? UNPACKER_B : UNPACKER_A;
    struct source *source = &coprocessor->sources[unit];
    struct bank *bank = &source->banks[source->unpacker_bank];
    if (bank->is_full)
        return blocked(thread, "the matrix unit to release a source bank");
    start_no_sooner(thread, bank->changed_hands);

    struct unpacking u = describe(tile, thread, unit, word);
    const uint8_t *from = l1_memory(tile, u.address, u.bytes);
    cycle done = take_time(coprocessor, thread, unit, u.bytes);
    unit_begin(tile, thread, unit, done);
    unit_use_l1(tile, unit, u.address, u.bytes, u.to_dst ? -1 : (int)source->unpacker_bank);
    if (u.to_dst)
        unit_use_dst(tile, thread, unit, u.first_row, u.count / ROW_VALUES, WRITING);
    if (does_arithmetic(tile)) {
        number_row *to = (u.to_dst ? coprocessor->dst : source->rows[source->unpacker_bank]) + u.first_row;
        unpack_numbers(from, u.in, u.out, u.exponent, u.count, *to);
        if (u.transposed)
            transpose_faces(to, u.count / ROW_VALUES);
    }

    for (uint32_t side = 0; side < 2; side++) {
        thread->counters[unit].z[side] += field(word >> side * OUTPUT_STEPS_SHIFT, PLANE_STEP);
        thread->counters[unit].y[side] += field(word >> side * OUTPUT_STEPS_SHIFT, ROW_STEP);
    }
    if (word & HAND_OVER) {
        *bank = (struct bank){true, u.out, done};
        source->unpacker_bank ^= 1;
        coprocessor->unblocked = true;
    }
    return true;
}
