/* The matrix unit's peak: 32 x 32 x 32 products of two bf16 tiles that stay in its source registers. */
#include "harness.h"
#include "tensix/kernels/units/instructions.h"

enum { FACE = 16, BLOCK = 8, TILE = 32 * 32 };

enum address_mode { NEXT_ROWS, NEXT_FACE, NEXT_PHASE };

static void unpack_operands(void)
{
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
    configure(CONFIG_A_TILE, FORMAT_BF16 | TILE_UNCOMPRESSED, 0);
    configure(CONFIG_A_OUTPUT, FORMAT_BF16 | OUTPUT_FULL_SPEED, 0);
    configure(CONFIG_A_OPTIONS, OPTION_UNCOMPRESSED, 0);
    configure(CONFIG_A_DESTINATION, A_DESTINATION_BIAS, 0);
    configure(CONFIG_A_ADDRESS, unit_address(LANDING), 0);
    configure(CONFIG_B_TILE, FORMAT_BF16 | TILE_UNCOMPRESSED, 0);
    configure(CONFIG_B_OUTPUT, FORMAT_BF16 | OUTPUT_FULL_SPEED, 0);
    configure(CONFIG_B_OPTIONS, OPTION_UNCOMPRESSED, 0);
    configure(CONFIG_B_ADDRESS, unit_address(LANDING), 0);
    set_value_count(COUNTERS_UNPACKER_A | COUNTERS_UNPACKER_B, TILE);
    push(UNPACR, UNPACR_LAST | UNPACR_USE_CONTEXT | UNPACR_HAND_OVER);
    push(UNPACR, UNPACR_LAST | UNPACR_USE_CONTEXT | UNPACR_HAND_OVER | UNPACR_B);
}

/* Each face of A meets all 32 rows of B, so Dst's eight blocks take turns. */
ALWAYS_INLINE void multiply_phase(void)
{
#pragma GCC unroll 16
    for (uint32_t step = 0; step < 16; step++) {
        enum address_mode then = step == 15 ? NEXT_PHASE : step % 4 == 3 ? NEXT_FACE : NEXT_ROWS;
        push(MVMUL, then << MATRIX_MODE_SHIFT | step % 8 * BLOCK);
    }
}

static uint32_t multiply(struct task task)
{
    configure(CONFIG_ARITHMETIC, ARITHMETIC_FP32_DST, 0);
    configure_thread(THREAD_SOURCE_STEPS + NEXT_ROWS, FACE << STEP_B_SHIFT);
    configure_thread(THREAD_SOURCE_STEPS + NEXT_FACE, FACE | FACE << STEP_B_SHIFT);
    configure_thread(THREAD_SOURCE_STEPS + NEXT_PHASE, STEP_A_CLEAR | STEP_B_CLEAR);
    configure_thread(THREAD_DST_STEPS + NEXT_PHASE, 1 << STEP_PHASE_SHIFT);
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

_Noreturn void kernel_main(void)
{
    struct task task = await_task();
    if (task.kind == MULTIPLY && ON_MATH)
        answer(multiply(task));
    if (task.kind == MULTIPLY)
        unpack_operands();
    rest();
}
