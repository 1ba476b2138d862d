/* The gated delta rule: see protocol/delta_rule.h. A sequence's state stays in Dst while its rows go through it, all on
 * the vector unit. There a row of lanes belongs to one value, so the mover turns values and outputs on their side. */
#include "tensix/protocol/delta_rule.h"

#include "tensix/kernels/feed.h"
#include "tensix/kernels/operands.h"
#include "tensix/kernels/ops/ops.h"

/* In Dst, a slab for each 16 keys: the state, and then the key and the query in every row. After the slabs come
 * registers that have the same number all along each row. */
enum {
    STATE = 0,
    KEY = TILE_SIDE,
    QUERY = KEY + DST_HALF,
    SLAB = QUERY + DST_HALF,
    SLAB_STRIPS = TILE_SIDE / DST_STRIP, /* of its state */
    GIVEN = 2 * MAX_KEY_TILES * SLAB,
    GIVEN_STRIPS = 2,
    FACTORS = GIVEN + GIVEN_STRIPS * DST_STRIP,
    OUTPUTS = FACTORS + DST_STRIP,
};

enum { VALUE_QUADS = TILE_SIDE / QUAD_ROWS };
enum given { GIVEN_VALUES = 0, GIVEN_TIME = VALUE_QUADS, GIVEN_STRENGTH, GIVEN_RATE };

/* With g the decay, and with the factors that give k and q their lengths: */
enum factor {
    DECAY,     /* g */
    RECALL,    /* g, for k */
    STRENGTH,  /* sigmoid, for k */
    READING,   /* g, for q */
    AGREEMENT, /* q . k, for q */
};

ALWAYS_INLINE uint32_t register_offset(uint32_t index)
{
    return index / 2 * QUAD_ROWS + index % 2 * ODD_COLUMNS;
}

/* A row's output is a strip, and then room for the mover to turn it. */
enum { OUTPUT_BYTES = STRIP_BYTES + TILE_ROW_BYTES };

/* ---- The order of work: each of the core's tiles, through each row ---- */

struct cursor {
    uint32_t tile, row;
    const struct run *run;
};

static struct state_shape state_of(const struct delta_step *op)
{
    return delta_rule_state(op->value_heads * op->value_tiles, op->key_tiles);
}

static struct cursor first_cursor(uint32_t tile)
{
    return (struct cursor){tile, 0, step_record()->runs};
}

static struct cursor next_cursor(struct cursor at)
{
    if (++at.row == step_record()->n_rows)
        return first_cursor(at.tile + core->crews[NARROW].members);
    at.run += at.row == at.run->first_row + at.run->n_rows;
    return at;
}

#define FOR_EACH_ROW(at, op) \
    for (struct cursor at = first_cursor(core->self); (at).tile < state_of(op).stripes; (at) = next_cursor(at))

/* A strip's rows are gathered together: a strip for each tile of the query and the key, and then those for the rest. */
enum { OF_VALUES, OF_TIMES, OF_STRENGTHS, OF_RATES, OTHER_STRIPS };

static uint32_t gathered_bytes(const struct delta_step *op)
{
    return (2 * op->key_tiles + OTHER_STRIPS) * STRIP_BYTES;
}

/* ---- Mover ---- */

static void feed_state(const struct delta_step *op, struct cursor at)
{
    struct state_shape shape = state_of(op);
    uint32_t to = feed_open(RING_TILES, shape.stripe_bytes);
    feed_read(in_state(op->states, shape, at.run->slot, at.tile), to, shape.stripe_bytes);
    feed_close(RING_TILES);
}

static uint32_t read_strips(struct value value, uint32_t tile, uint32_t tiles, uint32_t row, uint32_t to)
{
    struct tile_walk walk = tile_walk_at_row(here.crew, job.strips, value, tile, row);
    feed_live_rows(&walk, tiles, to, STRIP_BYTES);
    return to + tiles * STRIP_BYTES;
}

/* Returns where the strips after the key's are, once they have landed. */
static uint32_t gather_strip(const struct delta_step *op, struct cursor at)
{
    uint32_t head = at.tile / op->value_tiles, all_key_tiles = op->key_heads * op->key_tiles;
    uint32_t key_head = op->is_tiled ? head % op->key_heads : head / (op->value_heads / op->key_heads);
    uint32_t to = feed_open(RING_BULK, gathered_bytes(op)), others = to + 2 * op->key_tiles * STRIP_BYTES;
    feed_read(in_bank(stripe_place(op->rates, head / TILE_SIDE, TILE_ROW_BYTES, core->n_banks)),
              others + OF_RATES * STRIP_BYTES, TILE_ROW_BYTES);
    await_turn();
    to = read_strips(op->in, key_head * op->key_tiles, op->key_tiles, at.row, to);
    to = read_strips(op->in, all_key_tiles + key_head * op->key_tiles, op->key_tiles, at.row, to);
    to = read_strips(op->in, 2 * all_key_tiles + at.tile, 1, at.row, to);
    to = read_strips(op->times, head / TILE_SIDE, 1, at.row, to);
    (void)read_strips(op->strengths, head / TILE_SIDE, 1, at.row, to);
    feed_await_reads();
    feed_close(RING_BULK);
    return others;
}

static uint32_t number_at(uint32_t others, uint32_t strip, uint32_t row, uint32_t column)
{
    return WORD_AT(others + strip * STRIP_BYTES + half_row_offset(row % STRIP_ROWS, column / FACE_SIDE) +
                   column % FACE_SIDE * sizeof(uint32_t));
}

/* The value in the even lanes of one of a strip's rows. That in the odd lanes is a quad on. */
static uint32_t first_column(uint32_t row)
{
    return row + row / QUAD_ROWS * QUAD_ROWS;
}

/* One row of each of two registers. */
ALWAYS_INLINE void write_lanes(uint32_t block, uint32_t row, uint32_t even, uint32_t odd)
{
    volatile uint32_t *lanes = (volatile uint32_t *)(block + row * HALF_ROW_BYTES);
    UNROLLED_FOR (uint32_t column = 0; column < FACE_SIDE; column++)
        lanes[column] = column % 2 ? odd : even;
}

static void feed_given(const struct delta_step *op, struct cursor at, uint32_t others)
{
    uint32_t head = at.tile / op->value_tiles % TILE_SIDE;
    uint32_t time = number_at(others, OF_TIMES, at.row, head), strength = number_at(others, OF_STRENGTHS, at.row, head);
    uint32_t rate = WORD_AT(others + OF_RATES * STRIP_BYTES + head * sizeof(uint32_t));
    uint32_t block = feed_open(RING_TILES, GIVEN_STRIPS * STRIP_BYTES);
    const uint32_t *values =
        (const uint32_t *)(others + OF_VALUES * STRIP_BYTES + half_row_offset(at.row % STRIP_ROWS, 0));
    for (uint32_t row = 0; row < DST_STRIP; row++) {
        const uint32_t *even =
            values + row / DST_HALF * (HALF_STRIP_BYTES / sizeof *values) + first_column(row) % FACE_SIDE;
        write_lanes(block, row, even[0], even[QUAD_ROWS]);
    }
    for (uint32_t row = 0; row < QUAD_ROWS; row++) {
        write_lanes(block, register_offset(GIVEN_TIME) + row, time, strength);
        write_lanes(block, register_offset(GIVEN_RATE) + row, rate, 0);
    }
    feed_close(RING_TILES);
    keep_feeding();
}

static void send_results(const struct delta_step *op, struct cursor at)
{
    uint32_t result = next_result(OUTPUT_BYTES);
    volatile uint32_t *turned = (volatile uint32_t *)(result + STRIP_BYTES);
    for (uint32_t row = 0; row < DST_STRIP; row++) {
        const volatile uint32_t *lanes = (const volatile uint32_t *)(result + row * HALF_ROW_BYTES);
        uint32_t column = first_column(row), even = lanes[0], odd = lanes[1];
        turned[column] = even;
        turned[column + QUAD_ROWS] = odd;
    }
    settle(&turned[TILE_SIDE - 1]);
    struct tile_walk walk = tile_walk_at_row(here.crew, job.strips, op->out, at.tile, at.row);
    struct remote to = tile_walk_next(&walk);
    noc_write((uintptr_t)turned, to, HALF_ROW_BYTES);
    noc_write((uintptr_t)(turned + FACE_SIDE), moved_by(to, HALF_STRIP_BYTES), HALF_ROW_BYTES);

    const struct stop *stop = stop_after(step_record(), at.row);
    struct state_shape shape = state_of(op);
    if (stop)
        noc_write(next_result(shape.stripe_bytes), in_state(op->states, shape, stop->slot, at.tile),
                  shape.stripe_bytes);
}

/* A row's results are sent once the next row's inputs are ready. */
void delta_rule_move(const struct descriptor *descriptor)
{
    struct delta_step op = delta_step_decode(descriptor);
    struct cursor unsent = {0};
    uint32_t others = 0;
    FOR_EACH_ROW (at, &op) {
        if (at.row == at.run->first_row && at.run->slot != ZERO_STATE)
            feed_state(&op, at);
        if (at.row % STRIP_ROWS == 0)
            others = gather_strip(&op, at);
        feed_given(&op, at, others);
        if (unsent.run)
            send_results(&op, unsent);
        unsent = at;
    }
    if (unsent.run)
        send_results(&op, unsent);
}

/* ---- Compute ---- */

#define FOR_EACH_SLAB(slabs) \
    for (uint32_t slab_ = 0, end_ = (slabs)*SLAB; origin_if(slab_ < end_, slab_); slab_ += SLAB)

#define FOR_EACH_SIDE(side) UNROLLED_FOR (uint32_t side = 0; (side) <= ODD_COLUMNS; (side) += ODD_COLUMNS)

static void take_state(const struct delta_step *op, uint32_t slot)
{
    uint32_t block = slot == ZERO_STATE ? 0 : take_block(RING_TILES, state_of(op).stripe_bytes);
    for (uint32_t slab = 0; slab < 2U * op->key_tiles; slab++) {
        if (slot == ZERO_STATE)
            dst_clear(slab * SLAB + STATE, SLAB_STRIPS);
        else
            unpack_to_dst(slab * SLAB + STATE, block + slab * SLAB_STRIPS * STRIP_BYTES, SLAB_STRIPS);
    }
    give_back(1 << RING_TILES);
}

static void put_state(const struct delta_step *op)
{
    pack_claim(FORMAT_FP32);
    if (!ON_PACK)
        return;
    pack_run_at(open_result(state_of(op).stripe_bytes));
    for (uint32_t slab = 0, slabs = 2 * op->key_tiles; slab < slabs; slab++)
        pack_run(slab * SLAB + STATE, SLAB_STRIPS, slab + 1 == slabs);
    close_result();
}

/* They are cut to 11 bits on the way, and only then given their lengths. */
static void take_query_and_key(uint32_t strips, uint32_t row, uint32_t slabs)
{
    unpack_inputs_at(strips, FP32_AS_TF32);
    dst_claim(UNIT_MATRIX);
    for (uint32_t is_key = 0; is_key < 2; is_key++) {
        unpack_from_halves(is_key * slabs * DST_HALF + row % STRIP_ROWS, 1, slabs);
        for (uint32_t slab = 0; ON_MATH && slab < slabs; slab++)
            matrix_broadcast_row(slab * SLAB + (is_key ? KEY : QUERY), slab);
        if (ON_MATH)
            matrix_release_inputs();
    }
}

/* V0 = log(1 + e^V3), as max(x, 0) + 2 artanh(t / (2 + t)) with t = e^-|x|. */
static void v_softplus(void)
{
    v_set(V1, LOG2_E);
    v_multiply(V0, V3, V1);
    v_multiply_subtract(V1, V3, V1, V_ZERO);
    v_await_multiply();
    v_order(V0, V1);
    v_exp2(1, 0);
    v_copy(V4, V0);
    v_add_constant(V0, 2);
    v_reciprocal(1, 2);
    v_multiply(V0, V0, V4);
    v_multiply(V2, V0, V0);
    v_set(V1, 2.0F / 9);
    UNROLLED_FOR (uint32_t term = 4; term > 0; term--) {
        v_set(V4, 2.0F / (float)(2 * term - 1));
        v_multiply_add(V1, V1, V2, V4);
    }
    v_copy(V4, V_ZERO);
    v_order(V4, V3);
    v_multiply_add(V0, V0, V1, V3);
}

/* V0 = 1 / sqrt((the sum of a register's lanes + epsilon) * size) */
static void v_inverse_length(uint32_t epsilon, uint32_t size)
{
    v_row_sum();
    v_set_bits(V1, epsilon);
    v_set_bits(V2, size);
    v_add(V0, V0, V1);
    v_multiply(V0, V0, V2);
    v_reciprocal_root();
}

static void find_factors(const struct delta_step *op)
{
    v_load(V3, GIVEN + register_offset(GIVEN_TIME));
    v_softplus();
    v_load(V1, GIVEN + register_offset(GIVEN_RATE));
    v_set(V2, LOG2_E);
    v_multiply(V0, V0, V1);
    v_multiply(V0, V0, V2);
    v_exp2(1, 0);
    v_copy(V7, V0);
    v_store(FACTORS + register_offset(DECAY), V7);
    v_load(V3, GIVEN + register_offset(GIVEN_STRENGTH));
    v_sigmoid(1, V3);
    v_copy(V3, V0);

    UNROLLED_FOR (uint32_t i = 0; i < 3; i++)
        v_copy(V4 + i, V_ZERO);
    FOR_EACH_SLAB (2 * op->key_tiles) {
        FOR_EACH_SIDE (side) {
            v_load(V0, KEY + side);
            v_load(V1, QUERY + side);
            v_multiply_add(V4, V0, V0, V4);
            v_multiply_add(V5, V1, V1, V5);
            v_multiply_add(V6, V0, V1, V6);
        }
    }
    v_copy(V0, V4);
    v_inverse_length(op->epsilon, bits_of_float(1));
    v_multiply(V1, V0, V7);
    v_multiply(V2, V0, V3);
    v_store(FACTORS + register_offset(RECALL), V1);
    v_store(FACTORS + register_offset(STRENGTH), V2);
    v_copy(V0, V5);
    v_inverse_length(op->epsilon, op->key_size);
    v_multiply(V1, V0, V7);
    v_multiply(V0, V0, V6);
    v_store(FACTORS + register_offset(READING), V1);
    v_row_sum();
    v_store(FACTORS + register_offset(AGREEMENT), V0);
}

/* V4 and V5 become S^T k for two quads of values, and V6 and V7 S^T q, each still spread over its lanes. */
ALWAYS_INLINE void read_state(uint32_t quad, uint32_t slabs)
{
    FOR_EACH_PART (i)
        v_copy(V4 + i, V_ZERO);
    FOR_EACH_SLAB (slabs) {
        FOR_EACH_SIDE (side) {
            v_load(V0, KEY + side);
            v_load(V1, QUERY + side);
            UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
                v_load(V2, STATE + (quad + i) * QUAD_ROWS + side);
                v_multiply_add(V4 + i, V2, V0, V4 + i);
                v_multiply_add(V6 + i, V2, V1, V6 + i);
            }
        }
    }
}

/* Turns V4 and V5 into the corrections d = (v - g S^T k) * strength. The new state's S^T q is g S^T q + d (q . k). */
ALWAYS_INLINE void correct(uint32_t quad)
{
    UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
        v_copy(V0, V4 + i);
        v_row_sum();
        v_load(V1, FACTORS + register_offset(RECALL));
        v_load(V2, GIVEN + register_offset(GIVEN_VALUES + quad + i));
        v_multiply_subtract(V2, V0, V1, V2);
        v_load(V1, FACTORS + register_offset(STRENGTH));
        v_multiply(V4 + i, V2, V1);
        v_copy(V0, V6 + i);
        v_row_sum();
        v_load(V1, FACTORS + register_offset(READING));
        v_multiply(V0, V0, V1);
        v_load(V1, FACTORS + register_offset(AGREEMENT));
        v_multiply_add(V0, V4 + i, V1, V0);
        v_store(OUTPUTS + register_offset(quad + i), V0);
    }
}

/* S = g S + k d^T */
ALWAYS_INLINE void write_state(uint32_t quad, uint32_t slabs)
{
    v_load(V6, FACTORS + register_offset(DECAY));
    FOR_EACH_SLAB (slabs) {
        FOR_EACH_SIDE (side) {
            v_load(V0, KEY + side);
            UNROLLED_FOR (uint32_t i = 0; i < 2; i++) {
                v_load(V2 + i, STATE + (quad + i) * QUAD_ROWS + side);
                v_multiply(V2 + i, V2 + i, V6);
            }
            UNROLLED_FOR (uint32_t i = 0; i < 2; i++)
                v_multiply_add(V2 + i, V0, V4 + i, V2 + i);
            UNROLLED_FOR (uint32_t i = 0; i < 2; i++)
                v_store(STATE + (quad + i) * QUAD_ROWS + side, V2 + i);
        }
    }
}

static void advance(const struct delta_step *op)
{
    if (!vector_claim())
        return;
    find_factors(op);
    UNROLLED_FOR (uint32_t quad = 0; quad < VALUE_QUADS; quad += 2) {
        read_state(quad, 2 * op->key_tiles);
        correct(quad);
        write_state(quad, 2 * op->key_tiles);
    }
}

void delta_rule_compute(const struct descriptor *descriptor)
{
    struct delta_step op = delta_step_decode(descriptor);
    uint32_t strips = 0;
    FOR_EACH_ROW (at, &op) {
        if (at.row == at.run->first_row)
            take_state(&op, at.run->slot);
        if (at.row % STRIP_ROWS == 0) {
            give_back(1 << RING_BULK);
            strips = take_block(RING_BULK, gathered_bytes(&op));
        }
        take_query_and_key(strips, at.row, 2 * op.key_tiles);
        unpack_to_dst(GIVEN, take_block(RING_TILES, GIVEN_STRIPS * STRIP_BYTES), GIVEN_STRIPS);
        give_back(1 << RING_TILES);
        advance(&op);
        pack(open_result(OUTPUT_BYTES), OUTPUTS, 1, FORMAT_FP32);
        close_result();
        if (stop_after(step_record(), at.row))
            put_state(&op);
    }
    give_back(1 << RING_BULK);
}
