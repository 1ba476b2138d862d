/* What a seed decides, and that nothing a program does can take the process down. */
#include "base/random.h"
#include "scene.h"
#include "sim/sim.h"
#include "tensix/protocol/isa.h"
#include "testing.h"

enum { SEEDS = 16, RANDOM_PROGRAMS = 100, AREA_WORDS = AREA_BYTES / sizeof(uint32_t) };

static struct result result_of(const struct scene *scene, bool buggy, uint64_t seed)
{
    struct outcome outcome = play(scene, buggy, seed);
    assert_string_equal(outcome.failure.message, "");
    assert_true(outcome.result.done);
    return outcome.result;
}

/* Each seed must give the same answer twice, on the same cycle. */
static uint32_t count_answers(const struct scene *scene)
{
    uint32_t answers[SEEDS];
    uint32_t distinct = 0;
    for (uint32_t i = 0; i < SEEDS; i++) {
        struct result first = result_of(scene, true, i + 1);
        struct result again = result_of(scene, true, i + 1);
        assert_memory_equal(&first, &again, sizeof first);
        answers[i] = first.answer;
        uint32_t earliest = 0;
        while (answers[earliest] != first.answer)
            earliest++;
        distinct += earliest == i;
    }
    return distinct;
}

static void the_seed_decides_the_landing_order(void **state)
{
    (void)state;
    struct scene scene = {.lead = {.kernel = "note_landing_order", .processor = NC}};
    assert_int_equal(result_of(&scene, false, 0).answer, 0x01234567);
    assert_in_range(count_answers(&scene), SEEDS / 4, SEEDS);
}

/* To move garbage about is no mistake, so it shows only in the result. */
static void the_seed_decides_the_garbage(void **state)
{
    (void)state;
    const char *const kernels[] = {"copy_unwritten", "store_unset_vector"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        struct scene scene = {.lead = {.kernel = kernels[i], .processor = T1}};
        assert_int_equal(result_of(&scene, false, 1).answer, ANSWER);
        assert_int_equal(count_answers(&scene), SEEDS);
    }
}

/* Nor is it a mistake to see a flag late. */
static void the_data_cache_hides_a_store(void **state)
{
    (void)state;
    struct scene scene = {.lead = {.kernel = "reread_after_store", .processor = T0},
                          .partner = {.kernel = "raise_flag_later", .processor = B}};
    assert_int_equal(result_of(&scene, false, 1).answer, ANSWER);
    assert_int_equal(result_of(&scene, true, 1).answer, 0);
}

static void a_stopped_chip_stays_stopped(void **state)
{
    (void)state;
    struct sim *sim = sim_create((struct sim_options){.check_hazards = true, .seed = 1});
    assert_non_null(sim);
    uint32_t word = 0;
    sim_write(sim, SIM_BAR0, UINT64_MAX - 3, &word, sizeof word);
    const char *report = "the host: an access at 0xfffffffffffffffc of BAR 0 is in no one window";
    assert_string_equal(sim_report(sim), report);

    double stopped_at = sim_seconds(sim);
    sim_write(sim, SIM_BAR2, 0, &word, sizeof word);
    sim_read(sim, SIM_BAR0, 0, &word, sizeof word);
    sim_declare_deadlock(sim);
    assert_false(sim_run(sim, 1));
    assert_int_equal(word, UINT32_MAX);
    assert_true(sim_seconds(sim) == stopped_at);
    assert_string_equal(sim_report(sim), report);
    sim_destroy(sim);
}

/* Few of its bits are set, or nearly every instruction would be refused at the door. */
static uint32_t random_instruction(uint64_t *random)
{
    static const uint8_t opcodes[] = {MOVB2D,   MVMUL,    SETRWC,  PACR,   UNPACR,    SETDMAREG, SETADCXX, SFPLOAD,
                                      SFPLOADI, SFPSTORE, SFPIADD, SFPMAD, SFPCONFIG, WRCFG,     SETC16};
    uint32_t fields = (1U << OPCODE_SHIFT) - 1;
    for (uint32_t thinning = 0; thinning < 3; thinning++)
        fields &= (uint32_t)random_bits(random);
    return (uint32_t)opcodes[random_bits(random) % COUNT_OF(opcodes)] << OPCODE_SHIFT | fields;
}

static void random_programs_end_in_a_report(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (uint32_t program = 0; program < RANDOM_PROGRAMS; program++) {
        bool is_code = program % 4 == 0;
        uint32_t words[AREA_WORDS];
        for (size_t i = 0; i < AREA_WORDS; i++)
            words[i] = is_code ? (uint32_t)random_bits(&random) : random_instruction(&random);
        struct scene scene = {.lead = {.kernel = is_code ? "run_the_flags" : "push_the_flags", .processor = T1},
                              .flags = words};
        struct outcome outcome = play(&scene, true, program % 3);
        assert_non_null(strstr(outcome.failure.message, "core (2, 3), processor T1, in "));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_decides_the_landing_order), cmocka_unit_test(the_seed_decides_the_garbage),
        cmocka_unit_test(the_data_cache_hides_a_store),       cmocka_unit_test(a_stopped_chip_stays_stopped),
        cmocka_unit_test(random_programs_end_in_a_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
