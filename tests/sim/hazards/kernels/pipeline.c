/* Mistakes with the coprocessor. Any thread can drive any unit, so most of these take only one. */
#include "kernel.h"

enum {
    ROW_VALUES = 16,
    PRODUCT_ROWS = 8,
    ZERO_VECTOR = 9,
    ONE_VECTOR = 10,
    SEMAPHORE = 1 << SEMAPHORE_SHIFT,
    UNPACK = UNPACR_LAST | UNPACR_USE_CONTEXT | UNPACR_HAND_OVER,
};

/* One face of ones times eight rows of sixteenths, and fp32 out to TARGET. */
static const struct setting {
    enum config_word word;
    uint32_t value;
} settings[] = {
    {CONFIG_FORMAT_OVERRIDES, 0},
    {CONFIG_ARITHMETIC, ARITHMETIC_FP32_DST},
    {CONFIG_ZERO_FLAGS_AND_RELU, 0},
    {CONFIG_DST_ACCESS, 0},
    {CONFIG_A_TILE, FORMAT_FP32 | TILE_UNCOMPRESSED},
    {CONFIG_A_TILE_SHAPE, 1},
    {CONFIG_A_TILE_WIDTH, ROW_VALUES *ROW_VALUES},
    {CONFIG_A_OUTPUT, FORMAT_TF32},
    {CONFIG_A_OPTIONS, OPTION_UNCOMPRESSED},
    {CONFIG_A_ADDRESS, ONES / 16 - 1},
    {CONFIG_A_ADDRESS_OFFSET, 0},
    {CONFIG_A_FORCED_EXPONENT, 0},
    {CONFIG_A_DESTINATION, A_DESTINATION_BIAS},
    {CONFIG_B_TILE, ROW_VALUES << TILE_WIDTH_SHIFT | FORMAT_FP32 | TILE_UNCOMPRESSED},
    {CONFIG_B_TILE_SHAPE, 1},
    {CONFIG_B_OUTPUT, FORMAT_TF32},
    {CONFIG_B_OUTPUT_STRIDES, 0},
    {CONFIG_B_OPTIONS, OPTION_UNCOMPRESSED},
    {CONFIG_B_ADDRESS, SIXTEENTHS / 16 - 1},
    {CONFIG_PACK_SOURCE_STRIDES, ROW_VALUES * sizeof(float) << PACK_ROW_STRIDE_SHIFT},
    {CONFIG_PACK_OUTPUT_BASE, 0},
    {CONFIG_PACK_READ, PACK_READ_32_BITS},
    {CONFIG_PACK_EDGE_ROWS, 0},
    {CONFIG_PACK_EDGE_MASK, PACK_ALL_COLUMNS},
    {CONFIG_PACK_COUNTERS, ROW_VALUES << PACK_PLANE_ROWS_SHIFT},
    {CONFIG_PACK_SECTIONS, 0},
    {CONFIG_PACK_ADDRESS, TARGET / 16 - 1},
    {CONFIG_PACK_FORMATS, PACK_UNCOMPRESSED},
    {CONFIG_PACK_ACCUMULATION, 0},
    {CONFIG_PACK_FIRST_ROW, 0},
};

static const uint8_t zeroed_thread_words[] = {
    THREAD_CONFIG_BANK,  THREAD_DST_OFFSET, THREAD_IGNORE_A_FORMAT, THREAD_IGNORE_B_FORMAT, THREAD_KEEP_SOURCES,
    THREAD_SOURCE_STEPS, THREAD_DST_STEPS,  THREAD_BIAS_STEPS,      THREAD_PACK_STEPS,      THREAD_UNPACK_CONTEXT,
};

static void set_up_thread(uint32_t omitted)
{
    for (uint32_t i = 0; i < COUNT_OF(zeroed_thread_words); i++)
        if (omitted != OMIT_THREAD_WORD + (uint32_t)zeroed_thread_words[i])
            configure_thread(zeroed_thread_words[i], 0);
    configure_thread(THREAD_A_ROWS, A_ROWS_FROM_ADDRESS);
    for (uint32_t set = COUNTERS_UNPACKER_A; set <= COUNTERS_PACKER; set *= 2) {
        if (omitted == OMIT_COUNTERS + set)
            continue;
        clear_counters(SETADCXY, set);
        clear_counters(SETADCZW, set);
    }
    set_value_count(COUNTERS_UNPACKER_A, ROW_VALUES * ROW_VALUES);
    set_value_count(COUNTERS_UNPACKER_B, PRODUCT_ROWS * ROW_VALUES);
    set_value_count(COUNTERS_PACKER, ROW_VALUES);
    push(SETRWC, SETRWC_ALL_COUNTERS);
}

ALWAYS_INLINE void set_vector(uint32_t vector, uint32_t upper)
{
    push(SFPLOADI, vector << 20 | SFPLOADI_BF16 << 16 | upper >> 16);
}

/* The even columns of the first four rows of Dst, from `address` 0. */
ALWAYS_INLINE void store_vector(uint32_t vector, uint32_t address)
{
    push(SFPSTORE, vector << 20 | SFPLOAD_FP32 << 16 | address);
}

/* Leaves the first block of Dst zero, and every unit idle. */
static void set_up_without(uint32_t omitted)
{
    set_up_thread(omitted);
    for (const struct setting *setting = settings; setting < settings + COUNT_OF(settings); setting++)
        if (omitted != OMIT_WORD + (uint32_t)setting->word)
            configure(setting->word, setting->value, 0);
    push(SFPENCC, 3 << 12 | SFPENCC_SET_BOTH);
    for (uint32_t address = 0; address < PRODUCT_ROWS && omitted != OMIT_DST; address += 2)
        store_vector(ZERO_VECTOR, address);
    if (omitted != OMIT_SEMAPHORE)
        push(SEMINIT, 1 << SEMAPHORE_MAX_SHIFT | SEMAPHORE);
    drain();
}

ALWAYS_INLINE void set_up(void)
{
    set_up_without(OMIT_NOTHING);
}

ALWAYS_INLINE void unpack_both(void)
{
    push(UNPACR, UNPACK);
    push(UNPACR, UNPACK | UNPACR_B);
}

ALWAYS_INLINE void answer_in_dst(void)
{
    set_vector(0, ANSWER);
    store_vector(0, 0);
}

ALWAYS_INLINE uint32_t pack_now(void)
{
    push(PACR, PACR_LAST);
    drain();
    return WORD_AT(TARGET);
}

ALWAYS_INLINE uint32_t pack_when_idle(void)
{
    stall_until_idle(IDLE_MATRIX | IDLE_VECTOR);
    return pack_now();
}

ALWAYS_INLINE uint32_t multiply_and_pack(void)
{
    push(MVMUL, 0);
    return pack_when_idle();
}

/* ---- What the last program left ---- */

KERNEL(omit_from_set_up)
{
    set_up_without(buggy ? operand : OMIT_NOTHING);
    push(SEMPOST, SEMAPHORE);
    unpack_both();
    return multiply_and_pack();
}

KERNEL(store_unset_vector)
{
    set_up();
    UNLESS_BUGGY(set_vector(0, ANSWER));
    store_vector(0, 0);
    return pack_when_idle();
}

/* ---- Gaps that the hardware does not keep ---- */

/* With `operand` instructions between them if buggy, else with three. */
KERNEL(load_a_fresh_product)
{
    set_up();
    unpack_both();
    push(MVMUL, 0);
    for (uint32_t gap = buggy ? operand : 3; gap > 0; gap--)
        push(SFPNOP, 0);
    push(SFPLOAD, SFPLOAD_FP32 << 16);
    store_vector(0, 0);
    return pack_when_idle();
}

/* The instruction `operand` reads vector 0, and leaves the answer in vector `value`. Vector 1 is zero. */
KERNEL(read_a_fresh_sum)
{
    set_up();
    set_vector(1, 0);
    set_vector(2, ANSWER);
    push(SFPMAD, 2 << 16 | ONE_VECTOR << 12 | ZERO_VECTOR << 8);
    UNLESS_BUGGY(push(SFPNOP, 0));
    WORD_AT(INSTRUCTION_BUFFER) = operand;
    store_vector(value, 0);
    return pack_when_idle();
}

/* Moves the packer's output to FLAGS. If buggy, the wait before the write (`operand` 0) or after it (1) is missing. */
KERNEL(hurry_a_configuration)
{
    set_up();
    answer_in_dst();
    stall_until_idle(IDLE_VECTOR);
    push(SETDMAREG, unit_address(FLAGS) << 8 | 0);
    push(SETDMAREG, 1);
    if (!buggy || operand != 0)
        stall_until_idle(IDLE_SCALAR);
    push(WRCFG, CONFIG_PACK_ADDRESS);
    if (!buggy || operand != 1)
        push(NOP, 0);
    (void)pack_now();
    return WORD_AT(FLAGS);
}

/* ---- Work that nothing has waited for ---- */

KERNEL(reconfigure_a_busy_unpacker)
{
    set_up();
    unpack_both();
    configure(CONFIG_A_ADDRESS, unit_address(TARGET), buggy ? IDLE_UNPACKER_B : IDLE_UNPACKER_A);
    return multiply_and_pack();
}

KERNEL(reconfigure_a_busy_thread)
{
    set_up();
    unpack_both();
    UNLESS_BUGGY(stall_until_idle(IDLE_UNPACKER_A | IDLE_UNPACKER_B));
    configure_thread(THREAD_A_ROWS, 0);
    return multiply_and_pack();
}

/* If buggy, the wait is for the units `operand`, and blocks `value`. */
KERNEL(stall_wrongly)
{
    set_up();
    answer_in_dst();
    push(STALLWAIT,
         buggy ? value << BLOCK_SHIFT | operand : (BLOCK_VECTOR | BLOCK_PACKER) << BLOCK_SHIFT | IDLE_VECTOR);
    return pack_now();
}

KERNEL(clear_what_is_being_packed)
{
    set_up();
    answer_in_dst();
    stall_until_idle(IDLE_VECTOR);
    push(PACR, PACR_LAST);
    UNLESS_BUGGY(stall_until_idle(IDLE_PACKER));
    store_vector(ZERO_VECTOR, 0);
    drain();
    return WORD_AT(TARGET);
}

/* A wait in the thread does not hold up its processor, and neither does time. */
KERNEL(load_what_is_being_packed)
{
    set_up();
    answer_in_dst();
    stall_until_idle(IDLE_VECTOR);
    push(PACR, PACR_LAST);
    if (operand)
        stall_until_idle(IDLE_PACKER);
    push(NOP, 0);
    idle_for(1000);
    UNLESS_BUGGY(drain());
    return WORD_AT(TARGET);
}

KERNEL(pack_astray)
{
    set_up();
    answer_in_dst();
    configure(CONFIG_PACK_ADDRESS, unit_address(buggy ? ONES : TARGET), 0);
    return pack_when_idle();
}

/* Source B will come from FLAGS, which a read fills. */
ALWAYS_INLINE void start_fetching_inputs(void)
{
    set_up();
    configure(CONFIG_B_ADDRESS, unit_address(FLAGS), 0);
    start(CONTROL_READ, span_of(PEER, SIXTEENTHS, FLAGS, PRODUCT_ROWS * ROW_VALUES * sizeof(float)));
}

KERNEL(unpack_before_landing)
{
    start_fetching_inputs();
    UNLESS_BUGGY(await_tag(0, 0));
    unpack_both();
    return multiply_and_pack();
}

/* With `operand` the product comes first, which the processor cannot know has begun. */
KERNEL(refill_what_is_being_unpacked)
{
    start_fetching_inputs();
    await_tag(0, 0);
    unpack_both();
    if (operand)
        push(MVMUL, 0);
    UNLESS_BUGGY(drain());
    complete(CONTROL_READ, block_of(PEER, ONES, FLAGS));
    return operand ? pack_when_idle() : multiply_and_pack();
}

/* The first input is the whole answer, and the rest are zero. */
KERNEL(unpack_a_fresh_store)
{
    set_up();
    configure(CONFIG_B_ADDRESS, unit_address(FLAGS), 0);
    WORD_AT(FLAGS) = ANSWER;
    UNLESS_BUGGY(settle(&WORD_AT(FLAGS)));
    unpack_both();
    return multiply_and_pack();
}

/* ---- Between two threads ---- */

/* Posts once the other thread is waiting; if buggy and `operand`, with the vector unit still at work. */
KERNEL(fill_dst_and_post)
{
    set_up();
    answer_in_dst();
    WORD_AT(FLAGS) = true;
    await_flag(FLAGS + BLOCK_BYTES);
    if (!buggy || !operand)
        stall_until_idle(IDLE_VECTOR);
    push(SEMPOST, SEMAPHORE);
    return ANSWER;
}

/* If buggy, its wait blocks `value`. */
KERNEL(await_dst_and_pack)
{
    set_up_thread(OMIT_NOTHING);
    await_flag(FLAGS);
    push(SEMWAIT, (buggy ? value : BLOCK_PACKER) << BLOCK_SHIFT | SEMAPHORE | WAIT_WHILE_ZERO);
    push(PACR, PACR_LAST);
    WORD_AT(FLAGS + BLOCK_BYTES) = true;
    drain();
    return WORD_AT(TARGET);
}

/* The other thread is long done, but only time says so. */
KERNEL(pack_much_later)
{
    await_flag(FLAGS);
    WORD_AT(FLAGS + BLOCK_BYTES) = true;
    idle_for(20000);
    set_up_thread(OMIT_NOTHING);
    UNLESS_BUGGY(push(SEMWAIT, BLOCK_PACKER << BLOCK_SHIFT | SEMAPHORE | WAIT_WHILE_ZERO));
    return pack_now();
}

KERNEL(post_twice)
{
    set_up();
    push(SEMPOST, SEMAPHORE);
    UNLESS_BUGGY(push(SEMGET, SEMAPHORE));
    push(SEMPOST, SEMAPHORE);
    return ANSWER;
}

/* ---- Waiting for ever ---- */

KERNEL(await_an_unposted_semaphore)
{
    set_up();
    UNLESS_BUGGY(push(SEMPOST, SEMAPHORE));
    push(SEMWAIT, BLOCK_EVERYTHING << BLOCK_SHIFT | SEMAPHORE | WAIT_WHILE_ZERO);
    push(SEMGET, SEMAPHORE);
    drain();
    return ANSWER;
}

KERNEL(multiply_without_inputs)
{
    set_up();
    push(UNPACR, UNPACK);
    UNLESS_BUGGY(push(UNPACR, UNPACK | UNPACR_B));
    return multiply_and_pack();
}

KERNEL(unpack_into_full_banks)
{
    set_up();
    unpack_both();
    push(UNPACR, UNPACK);
    push(MVMUL, 0);
    UNLESS_BUGGY(push(SETRWC, SETRWC_RELEASE_A | SETRWC_ALL_COUNTERS));
    push(UNPACR, UNPACK);
    return pack_when_idle();
}

/* Ends with an MVMUL in its thread that, if buggy, can never start. */
KERNEL(leave_a_multiply_behind)
{
    set_up();
    UNLESS_BUGGY(unpack_both());
    push(MVMUL, 0);
    return ANSWER;
}

/* ---- Instructions that the host has chosen ---- */

KERNEL(push_one)
{
    WORD_AT(INSTRUCTION_BUFFER) = buggy ? operand : NOP << OPCODE_SHIFT;
    return ANSWER;
}

KERNEL(push_the_flags)
{
    set_up();
    unpack_both();
    for (uint32_t address = FLAGS; address < FLAGS + AREA_BYTES; address += sizeof(uint32_t))
        WORD_AT(INSTRUCTION_BUFFER) = WORD_AT(address);
    return ANSWER;
}

KERNEL(replay_too_much)
{
    set_up();
    set_vector(0, ANSWER);
    push_by_store(REPLAY, 1 << REPLAY_COUNT_SHIFT | REPLAY_RECORD);
    push_by_store(SFPSTORE, SFPLOAD_FP32 << 16);
    push(REPLAY, (buggy ? 2 : 1) << REPLAY_COUNT_SHIFT);
    return pack_when_idle();
}

KERNEL(record_from_code)
{
    set_up();
    set_vector(0, ANSWER);
    push_by_store(REPLAY, 1 << REPLAY_COUNT_SHIFT | REPLAY_RECORD);
    if (buggy)
        store_vector(0, 0);
    else
        push_by_store(SFPSTORE, SFPLOAD_FP32 << 16);
    push(REPLAY, 1 << REPLAY_COUNT_SHIFT);
    return pack_when_idle();
}
