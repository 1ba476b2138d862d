#include "tensix/kernels/units/matrix.h"

/* An address mode is what an instruction does to the row counters afterwards. Mode 0 does nothing, for the vector
 * unit's loads and stores; the others are each pattern's own. Source A has four faces, and wraps after the last. */
enum { MODES = 8, NEXT_FACE = FACE_SIDE, LAST_FACE = 3 * FACE_SIDE, NEXT_EIGHT = STRIP_ROWS << STEP_B_SHIFT };
enum { ONE_PHASE = 1 << STEP_PHASE_SHIFT, TWO_PHASES = 2 * ONE_PHASE, FIRST_PHASE = 4 * ONE_PHASE };

static const struct address_mode {
    uint16_t sources, dst;
} patterns[][MODES] = {
    [PATTERN_STRIPS] = {[STRIPS_OUTPUTS] = {NEXT_FACE},
                        [STRIPS_INPUTS] = {NEXT_FACE | NEXT_EIGHT},
                        [STRIPS_STRIP] = {NEXT_FACE | NEXT_EIGHT, DST_STRIP},
                        [STRIPS_PHASE] = {STEP_A_CLEAR | STEP_B_CLEAR, STEP_DST_CLEAR | ONE_PHASE},
                        [WHOLE_STRIP] = {LAST_FACE | 2 * NEXT_EIGHT},
                        [WHOLE_INPUTS] = {NEXT_FACE | 3 * NEXT_EIGHT}},
    [PATTERN_TILES] = {[TILES_OUTPUTS] = {NEXT_FACE},
                       [TILES_PHASE] = {LAST_FACE, ONE_PHASE},
                       [TILES_TWO_PHASES] = {LAST_FACE, TWO_PHASES},
                       [TILES_INPUTS] = {NEXT_FACE | NEXT_EIGHT, FIRST_PHASE},
                       [FACE_TILE] = {2 * NEXT_EIGHT},
                       [FACE_PHASE] = {2 * NEXT_EIGHT, TWO_PHASES},
                       [FACE_INPUTS] = {3 * NEXT_EIGHT, TWO_PHASES}},
    [PATTERN_ASTRIDE] = {[ASTRIDE_OUTPUTS] = {NEXT_FACE},
                         [ASTRIDE_PHASE] = {STEP_A_CLEAR, ONE_PHASE},
                         [ASTRIDE_ON] = {NEXT_FACE | NEXT_EIGHT},
                         [ASTRIDE_BACK] = {STEP_A_CLEAR | 7 * NEXT_EIGHT, ONE_PHASE},
                         [ASTRIDE_END] = {STEP_A_CLEAR | NEXT_EIGHT, FIRST_PHASE}},
    [PATTERN_BLOCKS] = {[BLOCKS_OUTPUTS] = {NEXT_FACE},
                        [BLOCKS_STRIP] = {LAST_FACE | NEXT_EIGHT},
                        [BLOCKS_PHASE] = {LAST_FACE | STEP_B_CLEAR, ONE_PHASE},
                        [BLOCKS_TILE] = {NEXT_FACE | STEP_B_CLEAR, FIRST_PHASE | DST_WIDE_TILE}},
    [PATTERN_COPY] = {[COPY_ROWS] = {NEXT_EIGHT},
                      [COPY_FACE] = {NEXT_FACE | STEP_B_CLEAR},
                      [COPY_PHASE] = {NEXT_FACE | STEP_B_CLEAR, ONE_PHASE}},
};

static void set_pattern(enum pattern pattern)
{
    for (uint32_t mode = 1; mode < MODES; mode++) {
        configure_thread(THREAD_SOURCE_STEPS + mode, patterns[pattern][mode].sources);
        configure_thread(THREAD_DST_STEPS + mode, patterns[pattern][mode].dst);
    }
}

/* Every thread has these settings and row counters of its own. */
void matrix_start(void)
{
    configure_thread(THREAD_IGNORE_A_FORMAT, 0);
    configure_thread(THREAD_IGNORE_B_FORMAT, 0);
    configure_thread(THREAD_KEEP_SOURCES, 0);
    for (uint32_t mode = 0; mode < MODES; mode++)
        configure_thread(THREAD_BIAS_STEPS + mode, 0);
    configure_thread(THREAD_SOURCE_STEPS, 0);
    configure_thread(THREAD_DST_STEPS, 0);
    push(SETRWC, SETRWC_ALL_COUNTERS);
    if (ON_UNPACK)
        set_pattern(PATTERN_COPY);
    if (!ON_MATH)
        return;
    configure(CONFIG_FORMAT_OVERRIDES, 0, IDLE_MATRIX);
    configure(CONFIG_ARITHMETIC, arithmetic_word(FORMAT_FP32), IDLE_MATRIX);
    configure(CONFIG_ZERO_FLAGS_AND_RELU, 0, IDLE_MATRIX);
    configure(CONFIG_DST_ACCESS, 0, IDLE_MATRIX);
}

void matrix_claim(enum pattern pattern)
{
    static enum pattern current;
    dst_claim(UNIT_MATRIX);
    if (!ON_MATH || pattern == current)
        return;
    current = pattern;
    stall_until_idle(IDLE_MATRIX);
    set_pattern(pattern);
}

ALWAYS_INLINE void multiply_strip(uint32_t then)
{
    multiply_face(0, STRIPS_OUTPUTS);
    multiply_face(DST_HALF, STRIPS_INPUTS);
    multiply_face(0, STRIPS_OUTPUTS);
    multiply_face(DST_HALF, then);
}

ALWAYS_INLINE void multiply_strips(uint32_t strips)
{
    UNROLLED_FOR (uint32_t phase = 0; phase < 4; phase++)
        UNROLLED_FOR (uint32_t strip = 1; strip <= strips; strip++)
            multiply_strip(strip < strips ? STRIPS_STRIP : STRIPS_PHASE);
}

/* The same sums in the same order, but no rows of Dst come again before they can be read. */
static void multiply_whole_tile(void)
{
    UNROLLED_FOR (uint32_t step = 0; step < 8; step++) {
        UNROLLED_FOR (uint32_t strip = 0; strip < TILE_STRIPS; strip++) {
            multiply_face(strip * DST_STRIP, STRIPS_OUTPUTS);
            multiply_face(strip * DST_STRIP + DST_HALF, strip + 1 < TILE_STRIPS ? WHOLE_STRIP
                                                        : step % 2              ? STRIPS_PHASE
                                                                                : WHOLE_INPUTS);
        }
    }
}

void matrix_multiply_strips(uint32_t dst, uint32_t strips)
{
    if (!ON_MATH)
        return;
    dst_origin(dst);
    if (strips == TILE_STRIPS)
        multiply_whole_tile();
    UNROLLED_FOR (uint32_t count = TILE_STRIPS - 1; count > 0; count--)
        if (strips == count)
            multiply_strips(count);
    push(SETRWC, SETRWC_RELEASE_A | SETRWC_ALL_COUNTERS);
    dst_origin(0);
}

void matrix_record_block(uint32_t strips)
{
    if (!ON_MATH)
        return;
    push_by_store(REPLAY, 4 * strips << REPLAY_COUNT_SHIFT | REPLAY_RECORD);
    for (uint32_t phase = 0; phase < 2; phase++) {
        for (uint32_t strip = 0; strip < strips; strip++) {
            uint32_t then = strip + 1 < strips ? BLOCKS_STRIP : phase == 0 ? BLOCKS_PHASE : BLOCKS_TILE;
            push_by_store(MVMUL, BLOCKS_OUTPUTS << MATRIX_MODE_SHIFT | strip * DST_STRIP);
            push_by_store(MVMUL, then << MATRIX_MODE_SHIFT | (strip * DST_STRIP + DST_HALF));
        }
    }
}
