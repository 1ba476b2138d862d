#include "tensix/kernels/operands.h"

static uint32_t waited[RING_COUNT]; /* cycles, in this job */

__attribute__((noinline)) void await_block(enum ring_id ring)
{
    uint32_t start = cycles_now();
    WAIT_UNTIL(ring_is_filled(ring));
    waited[ring] += cycles_now() - start;
}

static void pop_once_drained(uint32_t rings)
{
    drain();
    for (; rings; rings &= rings - 1)
        ring_pop(__builtin_ctz(rings));
}

void give_back(uint32_t rings)
{
    if (ON_UNPACK)
        pop_once_drained(rings);
}

void give_back_after_turn(uint32_t rings)
{
    if (ON_PACK)
        pop_once_drained(rings);
}

void take_fed_tile(uint32_t dst)
{
    unpack_to_dst(dst, take_block(RING_TILES, job_bytes()), job.strips);
    give_back(1 << RING_TILES);
}

void take_tile(uint32_t dst, struct value value, uint32_t tile)
{
    if (ON_MATH || owner_of(here.crew, value, tile) == here.crew->member)
        unpack_to_dst(dst, own_tile_address(value, tile / here.crew->members), job.strips);
    else
        take_fed_tile(dst);
}

void take_row(uint32_t dst)
{
    unpack_inputs_at(take_block(RING_WEIGHTS, TILE_ROW_BYTES), FP32_AS_TF32);
    unpack_rows_apart(0, 2);
    dst_claim(UNIT_MATRIX);
    if (ON_MATH)
        matrix_broadcast(dst, 2, 0);
}

/* The packer rounds to eight bits and the matrix unit then drops one, so half of that one is added first. */
static void prepare_form(uint32_t dst, uint32_t strips, enum form form)
{
    enum { HALF_THE_DROPPED_BIT = 1 << 15 };
    v_set_bits(V4, form == FORM_SHRUNK ? bits_of_power_of_two(SHRINK_LOG2) : HALF_THE_DROPPED_BIT);
    FOR_EACH_QUAD (dst, form == FORM_SHRUNK ? 2 * strips : 0) {
        v_load_quad(V0, 0);
        FOR_EACH_PART (part)
            v_multiply(V0 + part, V0 + part, V4);
        v_store_quad(0, V0);
    }
    FOR_EACH_QUAD (dst, form == FORM_ROUNDED ? 2 * strips : 0) {
        v_load_quad(V0, 0);
        FOR_EACH_PART (part)
            v_add_bits(V0 + part, V4);
        v_store_quad(0, V0);
    }
}

static void pack_in_form(uint32_t address, uint32_t dst, uint32_t strips, enum form form)
{
    if (form == FORM_ROUNDED)
        pack_by_halves(address, dst, strips, FORMAT_BF16);
    else
        pack(address, dst, strips, FORMAT_FP32);
}

void put_tile_in_turn(struct value value, uint32_t index, uint32_t dst)
{
    if (value.form != FORM_PLAIN)
        prepare_form(dst, job.strips, value.form);
    stall_until_idle(IDLE_VECTOR);
    pack_run_at(own_tile_address(value, index));
    if (value.form == FORM_ROUNDED)
        pack_run_by_halves(dst, job.strips);
    else
        pack_run(dst, job.strips, true);
    stall_until_idle(IDLE_PACKER);
}

void put_tile(struct value value, uint32_t index, uint32_t dst)
{
    if (value.form != FORM_PLAIN && vector_claim())
        prepare_form(dst, job.strips, value.form);
    pack_in_form(own_tile_address(value, index), dst, job.strips, value.form);
}

uint32_t open_result(uint32_t bytes)
{
    if (!ON_PACK)
        return 0;
    uint32_t address = ring_advance(RING_RESULTS, bytes);
    WAIT_UNTIL(ring_has_room(RING_RESULTS));
    return address;
}

void close_result(void)
{
    if (!ON_PACK)
        return;
    drain();
    ring_push(RING_RESULTS);
}

void put_results(uint32_t dst, uint32_t tiles, uint32_t strips, enum form form)
{
    if (form != FORM_PLAIN && vector_claim())
        prepare_form(dst, tiles * strips, form);
    for (; tiles > 0; tiles--, dst += strips * DST_STRIP) {
        pack_in_form(open_result(bytes_in_form(form, strips * STRIP_BYTES)), dst, strips, form);
        close_result();
    }
}

void put_fp16_result(uint32_t dst)
{
    pack_by_halves(open_result(job_bytes() / 2), dst, job.strips, FORMAT_FP16);
    close_result();
}

void log_waits(void)
{
    if (!ON_UNPACK)
        return;
    volatile struct job_times *times = job_times();
    times->waited_for_weights = waited[RING_WEIGHTS] + waited[RING_KEPT] + waited[RING_EXPERTS] +
                                waited[RING_EXPANDED] + waited[RING_EXPANDED + 1];
    times->waited_for_tiles = waited[RING_TILES];
    times->waited_for_bulk = waited[RING_BULK];
    UNROLLED_FOR (enum ring_id ring = 0; ring < RING_COUNT; ring++)
        waited[ring] = 0;
}
