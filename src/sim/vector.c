/* The vector unit (BlackholeA0/TensixTile/TensixCoprocessor/SFP*). */
#include <string.h>

#include "sim/numbers.h"
#include "sim/units.h"

enum {
    FREE_VECTORS = 8,
    FIRST_PROGRAMMABLE = 11,
    LAST_PROGRAMMABLE = 14,
    LANE_OPTIONS = 15,
    ROW_LANES = 8,
    QUAD_ROWS = LANES / ROW_LANES,

    MODE = BITS(0, 4),
    REGISTER_D = BITS(4, 4),
    REGISTER_C = BITS(8, 4),
    REGISTER_B = BITS(12, 4),
    REGISTER_A = BITS(16, 4),
    IMMEDIATE = BITS(12, 12),
    LONG_IMMEDIATE = BITS(8, 16),

    /* Loads and stores have other fields. */
    LOAD_IMMEDIATE = BITS(0, 16),
    LOAD_ADDRESS_MODE = BITS(13, 3),
    LOAD_FORMAT = BITS(16, 4),
    LOAD_REGISTER = BITS(20, 4),

    /* Formats and modes. */
    LOAD_LIKE_B = 0,
    LOAD_BF16 = 2,
    LOAD_FP32 = 3,
    LOADI_BF16 = 0,
    LOADI_LOW_HALF = 10,
    IADD_IMMEDIATE = 1,
    IADD_SUBTRACT = 2,
    IADD_KEEP_LANES = 4,
    NEGATE_PRODUCT = 1,
    NEGATE_ADDEND = 2,
    SHFT_IMMEDIATE = 1,
    SWAP_ORDER = 1,
    CONFIG_IMMEDIATE = 1,
    ENCC_SET_BOTH = 10,
    SHFT2_ROTATE_ROW = 3,
};

/* An instruction in hand. */
struct vector_op {
    struct tile *tile;
    struct thread *thread;
    uint32_t word;
    uint32_t mode, d, c, immediate; /* the usual fields */
};

static void require(const struct vector_op *op, bool is_simulated)
{
    require_form(op->tile, op->word, is_simulated);
}

/* A register that the hardware knows is read, and stalls for. */
static const uint32_t *operand(const struct vector_op *op, uint32_t index)
{
    require(op, index != FREE_VECTORS && index <= LAST_PROGRAMMABLE);
    start_no_sooner(op->thread, op->tile->coprocessor.vector_ready[index]);
    return op->tile->coprocessor.vectors[index];
}

/* One that it does not know is read (SFPMAD). */
static const uint32_t *unguarded_operand(const struct vector_op *op, uint32_t index)
{
    uint32_t previous = op->thread->previous;
    HAZARD_IF(op->tile->sim,
              (opcode_of(previous) == SFPMAD || opcode_of(previous) == SFPADDI) && field(previous, REGISTER_D) == index,
              "%s reads the result of the %s just before it, which the hardware does not wait for",
              instruction_name(op->word), instruction_name(previous));
    return operand(op, index);
}

static uint32_t enabled_lanes(const struct coprocessor *coprocessor)
{
    return coprocessor->lanes_can_be_masked ? coprocessor->lane_flags : UINT32_MAX;
}

/* False if the lanes need not be worked out. */
static bool begin(const struct vector_op *op, uint32_t destination, uint32_t cycles)
{
    require(op, destination < FREE_VECTORS);
    op->tile->coprocessor.vector_ready[destination] = op->thread->now + cycles;
    return does_arithmetic(op->tile);
}

static void commit(const struct vector_op *op, uint32_t destination, const uint32_t *lanes)
{
    uint32_t *vector = op->tile->coprocessor.vectors[destination];
    uint32_t enabled = enabled_lanes(&op->tile->coprocessor);
    if (enabled == UINT32_MAX)
        memcpy(vector, lanes, LANES * sizeof *lanes);
    else
        for (uint32_t lane = 0; lane < LANES; lane++)
            vector[lane] = enabled >> lane & 1 ? lanes[lane] : vector[lane];
}

/* Sets the destination to `value`, an expression of `lane`. */
#define LANEWISE(op, destination, cycles, value)      \
    do {                                              \
        if (!begin(op, destination, cycles))          \
            break;                                    \
        uint32_t lanes_[LANES];                       \
        for (uint32_t lane = 0; lane < LANES; lane++) \
            lanes_[lane] = (value);                   \
        commit(op, destination, lanes_);              \
    } while (0)

/* ---- To and from Dst: the even or the odd columns of four rows ---- */

static uint32_t take_address(const struct vector_op *op)
{
    uint32_t address = dst_address(op->tile, op->thread, op->word);
    require(op, address % 2 == 0);
    apply_address_mode(op->tile, op->thread, field(op->word, LOAD_ADDRESS_MODE), false);
    return address;
}

static void load(const struct vector_op *op)
{
    const number_row *dst = op->tile->coprocessor.dst;
    uint32_t format = field(op->word, LOAD_FORMAT);
    bool is_fp16 = field(dst_config(op->tile, op->thread), B_FORMAT) == FP16 && format == LOAD_LIKE_B;
    bool is_16_bits = is_fp16 || format == LOAD_BF16;
    require(op, is_16_bits || format == LOAD_FP32);
    uint32_t address = take_address(op);
    uint32_t first = address / QUAD_ROWS * QUAD_ROWS;
    unit_use_dst(op->tile, op->thread, VECTOR, is_16_bits ? dst_row_of_16_bit_row(first) : first, QUAD_ROWS, READING);
    number_row widened[QUAD_ROWS];
    for (uint32_t row = 0; is_16_bits && does_arithmetic(op->tile) && row < QUAD_ROWS; row++)
        dst_read_16_bits(dst, first + row, widened[row], is_fp16);
    const uint32_t *values = (const uint32_t *)(is_16_bits ? widened : dst + first) + address / 2 % 2;
    LANEWISE(op, field(op->word, LOAD_REGISTER), 1, values[2 * (size_t)lane]);
}

static void store(const struct vector_op *op)
{
    require(op, field(op->word, LOAD_FORMAT) == LOAD_FP32 && field(op->word, LOAD_REGISTER) <= FIRST_PROGRAMMABLE);
    (void)dst_config(op->tile, op->thread);
    const uint32_t *from = operand(op, field(op->word, LOAD_REGISTER));
    uint32_t address = take_address(op);
    uint32_t first = address / QUAD_ROWS * QUAD_ROWS;
    unit_use_dst(op->tile, op->thread, VECTOR, first, QUAD_ROWS, WRITING);
    uint32_t *values = (uint32_t *)(op->tile->coprocessor.dst + first) + address / 2 % 2;
    uint32_t enabled = does_arithmetic(op->tile) ? enabled_lanes(&op->tile->coprocessor) : 0;
    for (size_t lane = 0; enabled && lane < LANES; lane++)
        if (enabled >> lane & 1)
            values[2 * lane] = from[lane] & (from[lane] & EXPONENT_BITS ? UINT32_MAX : SIGN_BIT);
}

/* ---- Between registers ---- */

static void load_immediate(const struct vector_op *op)
{
    uint32_t destination = field(op->word, LOAD_REGISTER);
    uint32_t format = field(op->word, LOAD_FORMAT);
    uint32_t half = field(op->word, LOAD_IMMEDIATE);
    require(op, format == LOADI_BF16 || format == LOADI_LOW_HALF);
    const uint32_t *old = op->tile->coprocessor.vectors[destination];
    LANEWISE(op, destination, 1, format == LOADI_BF16 ? half << 16 : (old[lane] & BF16_BITS) | half);
}

static void multiply_add(const struct vector_op *op, const uint32_t *a, const uint32_t *b, const uint32_t *c)
{
    uint32_t lanes[LANES];
    if (!begin(op, op->d, VECTOR_SLOW_CYCLES))
        return;
    fused_multiply_add(a, op->mode & NEGATE_PRODUCT ? SIGN_BIT : 0, b, c, op->mode & NEGATE_ADDEND ? SIGN_BIT : 0,
                       lanes);
    commit(op, op->d, lanes);
}

static void add_immediate(const struct vector_op *op)
{
    uint32_t constant[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++)
        constant[lane] = field(op->word, LONG_IMMEDIATE) << 16;
    require(op, op->mode == 0);
    multiply_add(op, constant, op->tile->coprocessor.vectors[ONE_VECTOR], operand(op, op->d));
}

static uint32_t signed_immediate(const struct vector_op *op)
{
    return (uint32_t)((int32_t)(op->immediate << 20) >> 20);
}

/* Unless it keeps the lanes, only those with a negative result stay on. */
static void add_integers(const struct vector_op *op)
{
    require(op, op->mode < 8 && (op->mode & 3) != 3);
    const uint32_t *c = operand(op, op->c);
    const uint32_t *d = op->mode & IADD_IMMEDIATE ? c : unguarded_operand(op, op->d);
    uint32_t factor = op->mode & IADD_IMMEDIATE ? 0 : op->mode & IADD_SUBTRACT ? UINT32_MAX : 1;
    uint32_t constant = op->mode & IADD_IMMEDIATE ? signed_immediate(op) : 0;
    LANEWISE(op, op->d, 1, c[lane] + factor * d[lane] + constant);
    if (op->mode & IADD_KEEP_LANES)
        return;
    struct coprocessor *coprocessor = &op->tile->coprocessor;
    uint32_t negative = 0;
    for (uint32_t lane = 0; lane < LANES; lane++)
        negative |= coprocessor->vectors[op->d][lane] >> 31 << lane;
    coprocessor->lane_flags ^= (coprocessor->lane_flags ^ negative) & enabled_lanes(coprocessor);
}

static void shift(const struct vector_op *op)
{
    require(op, op->mode == SHFT_IMMEDIATE);
    const uint32_t *d = unguarded_operand(op, op->d);
    uint32_t count = signed_immediate(op);
    LANEWISE(op, op->d, 1, count >> 31 ? d[lane] >> -count % 32 : d[lane] << count % 32);
}

/* Sign and magnitude as an integer that sorts the same way. */
static int32_t rank_of(uint32_t bits)
{
    return (int32_t)(bits >> 31 ? bits ^ ~SIGN_BIT : bits);
}

static void order(const struct vector_op *op)
{
    require(op, op->mode == SWAP_ORDER);
    uint32_t d[LANES];
    memcpy(d, unguarded_operand(op, op->d), sizeof d);
    const uint32_t *c = unguarded_operand(op, op->c);
    LANEWISE(op, op->d, VECTOR_SLOW_CYCLES, rank_of(c[lane]) < rank_of(d[lane]) ? c[lane] : d[lane]);
    LANEWISE(op, op->c, VECTOR_SLOW_CYCLES, rank_of(c[lane]) < rank_of(d[lane]) ? d[lane] : c[lane]);
    op->thread->now += VECTOR_SLOW_CYCLES - 1;
}

static void rotate(const struct vector_op *op)
{
    require(op, op->mode == SHFT2_ROTATE_ROW && op->immediate == 0);
    const uint32_t *c = unguarded_operand(op, op->c);
    LANEWISE(op, op->d, VECTOR_SLOW_CYCLES, c[lane % ROW_LANES ? lane - 1 : lane + ROW_LANES - 1]);
    op->thread->now += VECTOR_SLOW_CYCLES - 1;
}

/* Seven bits of the reciprocal of the middle of the interval that seven bits of the mantissa give. */
static uint32_t rough_reciprocal(uint32_t bits)
{
    uint32_t exponent = bits >> 23 & 0xFF;
    uint32_t middle = 2 * (128 + (bits >> 16 & 0x7F)) + 1;
    uint32_t mantissa = (2 * 256 * 256 + middle) / (2 * middle) - 128;
    return (bits & SIGN_BIT) | (exponent == 0    ? EXPONENT_BITS
                                : exponent < 253 ? (253 - exponent) << 23 | mantissa << 16
                                                 : 0);
}

static void set_lane_flags(const struct vector_op *op)
{
    struct coprocessor *coprocessor = &op->tile->coprocessor;
    require(op, op->d == 0 && (op->mode == ENCC_SET_BOTH || (op->mode | op->immediate) == 0));
    coprocessor->lane_flags = op->mode != ENCC_SET_BOTH || op->immediate & 2 ? UINT32_MAX : 0;
    if (op->mode == ENCC_SET_BOTH)
        coprocessor->lanes_can_be_masked = op->immediate & 1;
}

/* Each row of lanes takes the first row of register 0. */
static void define_constant(const struct vector_op *op)
{
    if (op->d == LANE_OPTIONS && op->mode == CONFIG_IMMEDIATE && field(op->word, LONG_IMMEDIATE) == 0)
        return;
    require(op, op->mode == 0 && op->d >= FIRST_PROGRAMMABLE && op->d <= LAST_PROGRAMMABLE);
    const uint32_t *from = unguarded_operand(op, 0);
    uint32_t lanes[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++)
        lanes[lane] = from[lane % ROW_LANES];
    commit(op, op->d, lanes);
}

static void map_lanes(const struct vector_op *op)
{
    require(op, op->mode == 0 && op->immediate == 0);
    const uint32_t *c = operand(op, op->c);
    if (opcode_of(op->word) == SFPMOV)
        LANEWISE(op, op->d, 1, c[lane]);
    else
        LANEWISE(op, op->d, 1, rough_reciprocal(c[lane]));
}

static void multiply_add_registers(const struct vector_op *op)
{
    require(op, op->mode <= (NEGATE_PRODUCT | NEGATE_ADDEND));
    multiply_add(op, operand(op, field(op->word, REGISTER_A)), operand(op, field(op->word, REGISTER_B)),
                 operand(op, op->c));
}

static void do_nothing(const struct vector_op *op)
{
    (void)op;
}

static void (*const operations[256])(const struct vector_op *op) = {
    [SFPLOAD] = load,
    [SFPSTORE] = store,
    [SFPLOADI] = load_immediate,
    [SFPMAD] = multiply_add_registers,
    [SFPADDI] = add_immediate,
    [SFPIADD] = add_integers,
    [SFPSHFT] = shift,
    [SFPSWAP] = order,
    [SFPSHFT2] = rotate,
    [SFPMOV] = map_lanes,
    [SFPARECIP] = map_lanes,
    [SFPENCC] = set_lane_flags,
    [SFPCONFIG] = define_constant,
    [SFPNOP] = do_nothing,
};

bool execute_vector(struct tile *tile, struct thread *thread, uint32_t word)
{
    struct vector_op op = {tile,
                           thread,
                           word,
                           field(word, MODE),
                           field(word, REGISTER_D),
                           field(word, REGISTER_C),
                           field(word, IMMEDIATE)};
    require(&op, operations[opcode_of(word)]);
    operations[opcode_of(word)](&op);
    unit_begin(tile, thread, VECTOR, thread->now + VECTOR_SLOW_CYCLES);
    return true;
}
