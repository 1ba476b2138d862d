/* Products of 32 x 32 x 32: on operands that stay in the source registers, and on weights that come from DRAM. */
#include "harness.h"
#include "tensix/kernels/units/instructions.h"

enum { FACE = 16, BLOCK = 8, TILE = 32 * 32, UNPACK = UNPACR_LAST | UNPACR_USE_CONTEXT | UNPACR_HAND_OVER };

enum address_mode { NEXT_ROWS, NEXT_FACE, NEXT_PHASE };

/* ---- Unpacking ---- */

static void set_up_unpackers(void)
{
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
    configure(CONFIG_A_TILE, FORMAT_BFP4 | TILE_UNCOMPRESSED, 0);
    configure(CONFIG_A_TILE_WIDTH, FACE * FACE, 0);
    configure(CONFIG_A_TILE_SHAPE, TILE / (FACE * FACE), 0);
    configure(CONFIG_A_OUTPUT, FORMAT_BFP4 | OUTPUT_FULL_SPEED, 0);
    configure(CONFIG_A_OPTIONS, OPTION_UNCOMPRESSED | OPTION_FORCED_EXPONENT, 0);
    configure(CONFIG_A_DESTINATION, A_DESTINATION_BIAS, 0);
    configure(CONFIG_A_ADDRESS, unit_address(LANDING), 0);
    configure(CONFIG_B_TILE, FORMAT_BF16 | TILE_UNCOMPRESSED, 0);
    configure(CONFIG_B_OUTPUT, FORMAT_BF16 | OUTPUT_FULL_SPEED, 0);
    configure(CONFIG_B_OPTIONS, OPTION_UNCOMPRESSED, 0);
    configure(CONFIG_B_ADDRESS, unit_address(SOURCE), 0);
    set_value_count(COUNTERS_UNPACKER_A | COUNTERS_UNPACKER_B, TILE);
}

static void unpack_run(uint32_t tiles)
{
    push(UNPACR, UNPACK | UNPACR_B);
    for (uint32_t tile = 0; tile < tiles; tile++)
        push(UNPACR, UNPACK | UNPACR_NEXT_INPUT_PLANE);
}

static void unpack_blocks(struct task task)
{
    for (uint32_t block = 0; block < task.count; block++) {
        WAIT_UNTIL(WORD_AT(BLOCKS_LANDED) > block);
        configure(CONFIG_A_ADDRESS, unit_address(LANDING + block % task.depth * BLOCK_BYTES), 0);
        clear_counters(SETADCZW, COUNTERS_UNPACKER_A);
        for (uint32_t run = 0; run < BLOCK_RUNS; run++)
            unpack_run(RUN_TILES);
        drain();
        WORD_AT(BLOCKS_USED) = block + 1;
    }
}

/* ---- Multiplying ---- */

/* Each face of A meets all 32 rows of B, so Dst's eight blocks take turns. */
ALWAYS_INLINE void multiply_phase(void)
{
#pragma GCC unroll 16
    for (uint32_t step = 0; step < 16; step++) {
        enum address_mode then = step == 15 ? NEXT_PHASE : step % 4 == 3 ? NEXT_FACE : NEXT_ROWS;
        push(MVMUL, then << MATRIX_MODE_SHIFT | step % 8 * BLOCK);
    }
}

static void set_up_matrix_unit(void)
{
    configure(CONFIG_ARITHMETIC, ARITHMETIC_FP32_DST, 0);
    configure_thread(THREAD_SOURCE_STEPS + NEXT_ROWS, FACE << STEP_B_SHIFT);
    configure_thread(THREAD_SOURCE_STEPS + NEXT_FACE, FACE | FACE << STEP_B_SHIFT);
    configure_thread(THREAD_SOURCE_STEPS + NEXT_PHASE, STEP_A_CLEAR | STEP_B_CLEAR);
    configure_thread(THREAD_DST_STEPS + NEXT_PHASE, 1 << STEP_PHASE_SHIFT);
}

static uint32_t multiply_in_place(struct task task)
{
    multiply_phase(); /* waits for the operands */
    drain();
    uint32_t start = cycles_now();
    for (uint32_t left = task.count * task.depth; left > 0; left -= 2) {
        multiply_phase();
        multiply_phase();
    }
    drain();
    return cycles_now() - start;
}

static uint32_t multiply_blocks(struct task task)
{
    uint32_t start = cycles_now();
    for (uint32_t run = 0; run < task.count * BLOCK_RUNS; run++) {
#pragma GCC unroll 8
        for (uint32_t left = RUN_TILES; left > 0; left--) {
            multiply_phase();
            push(SETRWC, SETRWC_ALL_COUNTERS | SETRWC_RELEASE_A | (left == 1 ? SETRWC_RELEASE_B : 0));
        }
    }
    drain();
    return cycles_now() - start;
}

_Noreturn void kernel_main(void)
{
    struct task task = await_task();
    if (task.kind != MULTIPLY && task.kind != MATMUL)
        rest();
    if (ON_MATH) {
        set_up_matrix_unit();
        answer(task.kind == MULTIPLY ? multiply_in_place(task) : multiply_blocks(task));
    }
    set_up_unpackers();
    if (task.kind == MULTIPLY)
        unpack_run(1);
    else
        unpack_blocks(task);
    rest();
}
