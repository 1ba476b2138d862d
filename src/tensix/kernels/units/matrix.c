#include "tensix/kernels/units/matrix.h"

/* What an instruction does to the row counters afterwards. The vector unit's loads and stores use STAY. */
enum address_mode { STAY, NEXT_OUTPUTS, NEXT_INPUTS, NEXT_STRIP, NEXT_PHASE, NEXT_PHASE_BUT_ONE };

static void define_mode(enum address_mode mode, uint32_t sources, uint32_t dst)
{
    configure_thread(THREAD_SOURCE_STEPS + mode, sources);
    configure_thread(THREAD_DST_STEPS + mode, dst);
    configure_thread(THREAD_BIAS_STEPS + mode, 0);
}

void matrix_start(void)
{
    if (!ON_MATH)
        return;
    configure_thread(THREAD_IGNORE_A_FORMAT, 0);
    configure_thread(THREAD_IGNORE_B_FORMAT, 0);
    configure_thread(THREAD_KEEP_SOURCES, 0);
    configure(CONFIG_FORMAT_OVERRIDES, 0, IDLE_MATRIX);
    configure(CONFIG_ARITHMETIC, arithmetic_word(FORMAT_FP32), IDLE_MATRIX);
    configure(CONFIG_ZERO_FLAGS_AND_RELU, 0, IDLE_MATRIX);
    configure(CONFIG_DST_ACCESS, 0, IDLE_MATRIX);
    /* Source A steps a face at a time, and wraps after the fourth. */
    define_mode(STAY, 0, 0);
    define_mode(NEXT_OUTPUTS, FACE_SIDE, 0);
    define_mode(NEXT_INPUTS, FACE_SIDE | STRIP_ROWS << STEP_B_SHIFT, 0);
    define_mode(NEXT_STRIP, FACE_SIDE | STRIP_ROWS << STEP_B_SHIFT, DST_STRIP);
    define_mode(NEXT_PHASE, STEP_A_CLEAR | STEP_B_CLEAR, STEP_DST_CLEAR | 1 << STEP_PHASE_SHIFT);
    define_mode(NEXT_PHASE_BUT_ONE, STEP_A_CLEAR | STEP_B_CLEAR, STEP_DST_CLEAR | 2 << STEP_PHASE_SHIFT);
    push(SETRWC, SETRWC_ALL_COUNTERS);
}

ALWAYS_INLINE void multiply_face(uint32_t dst, enum address_mode then)
{
    push(MVMUL, then << MATRIX_MODE_SHIFT | dst);
}

void matrix_multiply(uint32_t dst, uint32_t strips, enum phases phases)
{
    dst_claim(UNIT_MATRIX);
    if (!ON_MATH)
        return;
    enum address_mode next_phase = phases == PHASES_ALL ? NEXT_PHASE : NEXT_PHASE_BUT_ONE;
    for (uint32_t phase = 0; phase < phases; phase++) {
        for (uint32_t left = strips; left > 0; left--) {
            multiply_face(dst, NEXT_OUTPUTS);
            multiply_face(dst + DST_HALF, NEXT_INPUTS);
            multiply_face(dst, NEXT_OUTPUTS);
            multiply_face(dst + DST_HALF, left > 1 ? NEXT_STRIP : next_phase);
        }
    }
    push(SETRWC, SETRWC_RELEASE_A | SETRWC_ALL_COUNTERS);
}

void matrix_release_inputs(void)
{
    if (ON_MATH)
        push(SETRWC, SETRWC_RELEASE_B | SETRWC_ALL_COUNTERS);
}

void matrix_broadcast(uint32_t dst, uint32_t rows)
{
    dst_claim(UNIT_MATRIX);
    if (!ON_MATH)
        return;
    for (uint32_t row = 0; row < rows * STRIP_ROWS; row += STRIP_ROWS)
        push(MOVB2D, MOVB2D_ROW_TO_EIGHT | row << MOVB2D_SOURCE_SHIFT | (dst + row));
    matrix_release_inputs();
}
