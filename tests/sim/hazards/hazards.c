/* For each hazard, a kernel with that bug stops the simulator with a report, and its twin without the bug does not. */
#include <stdio.h>

#include "scene.h"
#include "tensix/loader.h"
#include "tensix/protocol/isa.h"
#include "testing.h"

enum { SEEDS = 3 };

#define SOFT_RESET 0xFFB121B0U
#define CONFIGURATION 0xFFEF0000U
#define WORD(opcode, fields) ((uint32_t)(opcode) << OPCODE_SHIFT | (fields))
#define BANK_PORT(port) COORDINATE(17, 12 + (port))
#define HARVESTED_CORE COORDINATE(15, 2)

/* ---- What the host does wrong ---- */

static void reset(struct card *card, bool buggy)
{
    (void)buggy;
    cores_stop(card);
}

static void reset_the_coprocessor(struct card *card, bool buggy)
{
    const uint32_t processors = 0x47800;
    const uint32_t unpackers = 3;
    uint32_t bits = processors | (buggy ? unpackers : 0);
    card_broadcast(card, SOFT_RESET, &bits, sizeof bits);
}

static void replace_code(struct card *card, bool buggy)
{
    uint32_t word = 0;
    if (!buggy)
        cores_stop(card);
    card_broadcast(card, kernel_address((struct part){.kernel = "answer_at_once", .processor = T1}), &word,
                   sizeof word);
}

/* Straight through the link, since card_read would refuse. */
static void read_a_core(struct card *card, bool buggy)
{
    uint32_t word;
    uint32_t core = buggy ? HARVESTED_CORE : HOME;
    card->link->ops->aim(card->link, 0, (struct aim){core, core, 0});
    card->link->ops->read(card->link, 0, SOURCE, &word, sizeof word);
}

static void wait_for_more(struct card *card, bool buggy)
{
    if (buggy)
        (void)card->link->ops->pause(card->link);
}

/* ---- The hazards ---- */

#define STILL_WRITING "but a transfer or the packer may still be writing there"
#define STILL_READING "but a transfer or an unpacker may still be reading there"
#define UNDECLARED "outside the regions that the host declared"
#define NO_TILE "where this board has no working tile"
#define DST_IN_USE "the packer uses Dst from row 0 while the vector unit may still be at work"
#define LEFT_OVER ", which still holds what the last program left"
#define FRESH_SUM " reads the result of the SFPMAD just before it"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
static const struct hazard {
    const char *name;
    struct scene scene;
    const char *cause;
    bool blames_host;
} hazards[] = {
    {"late_read",            {{"load_before_landing", NC}},                "a load reads 4 bytes at 0x24000 of core (2, 3), " STILL_WRITING},
    {"late_write",           {{"reuse_before_sent", B}},                   STILL_READING},
    {"unawaited_read",       {{"load_before_landing", NC, 20000}},         STILL_WRITING},
    {"unawaited_write",      {{"reuse_before_sent", B, 20000}},            STILL_READING},
    {"late_write_to_core",   {{"read_before_written", B, PEER}},           "of core (5, 7), " STILL_WRITING},
    {"late_write_to_bank",   {{"read_before_written", B, BANK}},           "where a write has not landed yet"},
    {"reordered_writes",     {{"write_twice", B}},                         STILL_WRITING},
    {"reordered_reads",      {{"await_only_the_later_read", NC}},          STILL_WRITING},
    {"flag_overtakes_data",  {{"trust_the_flags", T0}, {"send_data_and_flags", B}, true}, STILL_WRITING},

    {"poll_without_fence",   {{"poll_without_fence", T2}, {"raise_flag_later", B}}, "polls L1 without a fence"},
    {"stale_data_cache",     {{"reread_after_transfer", NC}},              "from its data cache, which is stale"},
    {"stale_code_by_core",   {{"rewrite_cached_code", T0}},                "the old is still in an instruction cache"},
    {"stale_code_by_host",   {{"answer_at_once", T1}, .host = replace_code}, "the old is still in an instruction cache"},

    {"store_then_transfer",  {{"send_a_fresh_store", B}},                  "starts a transfer on 0x24000 without reading back"},
    {"fence_then_transfer",  {{"send_a_fresh_store", B, true}},            "starts a transfer on 0x24000 without reading back"},
    {"store_then_unpack",    {{"unpack_a_fresh_store", T0}},               "starts an unpacker on 0x25000 without reading back"},
    {"command_then_counter", {{"look_at_counter_at_once", NC}},            "before reading the command register back"},
    {"busy_initiator",       {{"refill_a_busy_initiator", NC}},            "before the last request has left them"},
    {"tag_counter_wraps",    {{"overfill_a_tag", NC}},                     "more than 255 requests are out under one tag"},

    {"garbage_l1",           {{"load_unwritten", B}},                      "reads L1 at 0x27000, which nothing has written"},
    {"garbage_dst",          {{"omit_from_set_up", T1, OMIT_DST}},         "reads Dst from row 0, which still holds garbage"},
    {"garbage_config",       {{"omit_from_set_up", T2, OMIT_WORD + CONFIG_PACK_EDGE_MASK}}, "on configuration word 24" LEFT_OVER},
    {"garbage_thread_config", {{"omit_from_set_up", T0, OMIT_THREAD_WORD + THREAD_UNPACK_CONTEXT}}, "on thread configuration word 41" LEFT_OVER},
    {"garbage_unpack_counters", {{"omit_from_set_up", T0, OMIT_COUNTERS + COUNTERS_UNPACKER_B}}, "UNPACR's address counters hold garbage"},
    {"garbage_pack_counters", {{"omit_from_set_up", T2, OMIT_COUNTERS + COUNTERS_PACKER}}, "PACR's address counters hold garbage"},
    {"garbage_semaphore",    {{"omit_from_set_up", T1, OMIT_SEMAPHORE}},   "SEMPOST uses a semaphore that nothing has set up"},

    {"matrix_to_vector_0",   {{"load_a_fresh_product", T1, 0}},            "SFPLOAD reads rows of Dst within 3 instructions"},
    {"matrix_to_vector_2",   {{"load_a_fresh_product", T1, 2}},            "SFPLOAD reads rows of Dst within 3 instructions"},
    {"sum_to_sfpiadd",       {{"read_a_fresh_sum", T1, WORD(SFPIADD, 1 << 8 | SFPIADD_KEEP_LANES), 0}}, "SFPIADD" FRESH_SUM},
    {"sum_to_sfpshft",       {{"read_a_fresh_sum", T1, WORD(SFPSHFT, SFPSHFT_IMMEDIATE), 0}},           "SFPSHFT" FRESH_SUM},
    {"sum_to_sfpswap",       {{"read_a_fresh_sum", T1, WORD(SFPSWAP, 1 << 4 | SFPSWAP_ORDER), 0}},      "SFPSWAP" FRESH_SUM},
    {"sum_to_sfpshft2",      {{"read_a_fresh_sum", T1, WORD(SFPSHFT2, 1 << 4 | SFPSHFT2_ROTATE_ROW), 1}}, "SFPSHFT2" FRESH_SUM},
    {"sum_to_sfpconfig",     {{"read_a_fresh_sum", T1, WORD(SFPCONFIG, 11 << 4), 11}},                  "SFPCONFIG" FRESH_SUM},
    {"scalar_to_config",     {{"hurry_a_configuration", T2, 0}},           "a register that SETDMAREG may not have written yet"},
    {"config_to_unit",       {{"hurry_a_configuration", T2, 1}},           "the packer starts right after a configuration write"},
    {"config_in_use",        {{"reconfigure_a_busy_unpacker", T0}},        "word 76 while the first unpacker may still be using it"},
    {"thread_config_in_use", {{"reconfigure_a_busy_thread", T0}},          "thread configuration word 5 while the first unpacker"},

    {"replay_past_record",   {{"replay_too_much", T1}},                    "REPLAY plays 2 instructions, of which only 1 were recorded"},
    {"record_from_code",     {{"record_from_code", T1}},                   "it records an instruction from its code"},

    {"stall_for_wrong_unit", {{"stall_wrongly", T1, IDLE_MATRIX, BLOCK_EVERYTHING}}, DST_IN_USE},
    {"stall_lets_next_by",   {{"stall_wrongly", T1, IDLE_VECTOR, BLOCK_VECTOR}},     DST_IN_USE},
    {"stall_leaves_unit_on", {{"stall_wrongly", T1, IDLE_VECTOR, BLOCK_PACKER}},     "waits for the vector unit but does not block it"},
    {"post_before_idle",     {{"await_dst_and_pack", T2, 0, BLOCK_EVERYTHING}, {"fill_dst_and_post", T1, true}}, DST_IN_USE},
    {"semwait_lets_next_by", {{"await_dst_and_pack", T2, 0, BLOCK_SYNC}, {"fill_dst_and_post", T1, false}},      DST_IN_USE},
    {"missing_semwait",      {{"pack_much_later", T2}, {"fill_dst_and_post", T1, false}}, "no semaphore puts that after"},
    {"semaphore_overflow",   {{"post_twice", T1}},                         "SEMPOST takes a semaphore out of its range"},
    {"dst_under_packer",     {{"clear_what_is_being_packed", T1}},         "the vector unit uses Dst from row 0 while the packer"},
    {"pack_without_drain",   {{"load_what_is_being_packed", T2}},          STILL_WRITING},
    {"stall_is_no_drain",    {{"load_what_is_being_packed", T2, true}},    "no processor has drained since the packer wrote there"},
    {"unpack_without_drain", {{"refill_what_is_being_unpacked", T0}},      STILL_READING},
    {"product_is_no_drain",  {{"refill_what_is_being_unpacked", T0, true}}, "no processor has drained since an unpacker read there"},
    {"unpack_before_landing", {{"unpack_before_landing", T0}},             "an unpacker reads 512 bytes at 0x25000 of core (2, 3), " STILL_WRITING},

    {"stray_store",          {{"store_astray", T0, SOURCE - 4}},           UNDECLARED},
    {"stray_read",           {{"read_from_bank", NC, RETURN_LOW, SOURCE - 64}}, UNDECLARED},
    {"stray_write",          {{"write_to_peer", B, RETURN_LOW, ONES}},     "of core (5, 7), but that is " UNDECLARED},
    {"stray_pack",           {{"pack_astray", T2}},                        UNDECLARED},
    {"past_l1",              {{"write_to_peer", B, RETURN_LOW, L1_BYTES - 16}}, "are not in L1"},
    {"past_bank",            {{"read_from_bank", NC, TARGET_HIGH, 1}},     "past the end of DRAM bank 0"},
    {"past_pinned_memory",   {{"write_to_peer", B, RETURN_TILE, PACKED(PCIE_COORDINATE)}}, "which is not pinned"},
    {"misaligned_transfer",  {{"read_from_bank", NC, RETURN_LOW, TARGET + 16}}, "must agree modulo 64"},
    {"overlong_transfer",    {{"read_from_bank", NC, LENGTH, 16448}},      "longer than one packet"},

    {"harvested_core",       {{"write_to_peer", B, RETURN_TILE, PACKED(HARVESTED_CORE)}}, "(15, 2), " NO_TILE},
    {"harvested_bank",       {{"read_from_bank", NC, TARGET_TILE, PACKED(COORDINATE(18, 23))}, .board = "p100"}, "(18, 23), " NO_TILE},
    {"harvested_by_host",    {{"answer_at_once", B}, .host = read_a_core}, "(15, 2), " NO_TILE, true},
    {"zero_length",          {{"read_from_bank", NC, LENGTH, 0}},          "a transfer of zero length"},
    {"inline_write_to_bank", {{"write_to_bank", B, CONTROL, CONTROL_WRITE | CONTROL_INLINE}}, "an inline write"},
    {"inline_write_to_core", {{"write_to_peer", B, CONTROL, CONTROL_WRITE | CONTROL_INLINE}}, "an inline write"},
    {"reset_while_blocked",  {{"leave_a_multiply_behind", T1}, .host = reset}, "reset in the middle of a blocked MVMUL"},
    {"reset_of_coprocessor", {{"answer_at_once", B}, .host = reset_the_coprocessor}, "can leave its arithmetic wrong", true},
    {"both_nocs_on_a_port",  {{"read_over_both_nocs", NC, BANK_PORT(0), BANK}}, "both NoCs read port 2 of DRAM bank 0"},
    {"one_noc_on_two_ports", {{"read_over_both_nocs", NC, BANK_PORT(0), BANK_PORT(1)}}, "NoC 1 reaches DRAM bank 0 through two ports"},
    {"beside_the_firmware",  {{"read_from_bank", NC, TARGET_TILE, PACKED(COORDINATE(17, 16))}}, "NoC 0 reaches DRAM bank 1 through two ports"},
    {"multicasts_of_a_core", {{"multicast_twice", B}},                     "its multicast meets another"},
    {"multicasts_of_two",    {{"answer_a_multicast", B}, {"multicast_a_flag", B}, true}, "its multicast meets another"},

    {"deadlock_on_flag",     {{"poll_the_wrong_flag", NC}, {"raise_flag_later", B}}, "deadlock: it polls a word that nothing will change"},
    {"deadlock_on_counter",  {{"miscount_acknowledgements", B}},           "deadlock: it polls a word that nothing will change"},
    {"deadlock_on_semaphore", {{"await_an_unposted_semaphore", T2}},       "deadlock: SEMGET waits for a semaphore"},
    {"deadlock_on_inputs",   {{"multiply_without_inputs", T1}},            "deadlock: MVMUL waits for an unpacker"},
    {"deadlock_on_banks",    {{"unpack_into_full_banks", T0}},             "deadlock: UNPACR waits for the matrix unit"},
    {"deadlock_of_host",     {{"answer_at_once", B}, .host = wait_for_more}, "every processor has halted", true},

    {"unsimulated_replay",   {{"push_one", T1, WORD(REPLAY, 1 << 14 | 1 << 4)}}, "REPLAY (04004010) is not simulated"},
    {"unsimulated_macro",    {{"push_one", T1, WORD(0x93, 0)}},            "SFPLOADMACRO (93000000) is not simulated"},
    {"unsimulated_shift",    {{"push_one", T0, WORD(0xB8, 0xBF804C)}},     "CFGSHIFTMASK (b8bf804c) is not simulated"},
    {"unsimulated_form",     {{"push_one", T1, WORD(SFPSHFT2, 4)}},        "SFPSHFT2 (94000004) is not simulated"},
    {"unsimulated_flush",    {{"push_one", T1, WORD(WRCFG, 185)}},         "WRCFG (b00000b9) is not simulated"},
    {"unsimulated_opcode",   {{"push_one", T2, WORD(0xFF, 0)}},            "an unknown Tensix instruction (ff000000)"},
    {"unsimulated_fence",    {{"fence_instructions", B}},                  "instruction 0000100f is not simulated"},
    {"store_to_config",      {{"store_astray", T0, CONFIGURATION}},        "a store to 0xffef0000 is not simulated"},
};
// clang-format on

static void assert_says(const ingot_error *failure, const char *words, uint64_t seed)
{
    if (failure->status != INGOT_DEVICE || !strstr(failure->message, words))
        fail_msg("with seed %d, \"%s\" does not say \"%s\"", (int)seed, failure->message, words);
}

static void only_the_bug_is_reported(void **state)
{
    static const char *const processor_names[] = {"B", "T0", "T1", "T2", "NC"};
    const struct hazard *hazard = *state;
    char culprit[128];
    snprintf(culprit, sizeof culprit, "core (%u, %u), processor %s, in %s at ", COORDINATE_X(HOME), COORDINATE_Y(HOME),
             processor_names[hazard->scene.lead.processor], hazard->scene.lead.kernel);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct outcome fixed = play(&hazard->scene, false, seed);
        assert_string_equal(fixed.failure.message, "");
        assert_int_equal(fixed.result.answer, ANSWER);

        struct outcome buggy = play(&hazard->scene, true, seed);
        assert_says(&buggy.failure, hazard->cause, seed);
        assert_says(&buggy.failure, hazard->blames_host ? "the host: " : culprit, seed);
    }
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[COUNT_OF(hazards)];
    for (size_t i = 0; i < COUNT_OF(hazards); i++)
        tests[i] = (struct CMUnitTest){hazards[i].name, only_the_bug_is_reported, NULL, NULL, (void *)&hazards[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
