/* A card's examination, on a stand-in for its driver: each stage catches its own fault, and the earlier ones pass. */
#include <stdlib.h>

#include "card/examination.h"
#include "card/machine.h"
#include "tensix/grid.h"

#define SOME_CORE COORDINATE(5, 7)
#define SOME_BANK COORDINATE(18, 17)

static char transcript[TRANSCRIPT_BYTES];

static ingot_status examine(ingot_error *err)
{
    transcript[0] = '\0';
    return tt_backend.examine(&(struct device_options){0}, add_finding, transcript, err);
}

static void assert_fails(const char *last_passed, const char *start, const char *advice)
{
    ingot_error err;
    assert_int_not_equal(examine(&err), INGOT_OK);
    assert_ptr_equal(strstr(err.message, start), err.message);
    assert_says(err.message, advice);
    size_t length = strlen(transcript);
    const char *line_end = length ? memrchr(transcript, '\n', length - 1) : NULL;
    const char *last_line = line_end ? line_end + 1 : transcript;
    assert_int_equal(strcspn(last_line, ":"), strlen(last_passed));
    assert_memory_equal(last_line, last_passed, strlen(last_passed));
}

static void test_a_sound_card(void **state)
{
    (void)state;
    ingot_error err;
    assert_ok(examine(&err));
    assert_says(transcript, "card: Blackhole, board 0040, at 0003:c1:02.1, under tt-kmd 2.10.1\n");
    assert_says(transcript, "firmware: 19.6.0");
    assert_says(transcript, "of 512 GB/s, over one step");
    /* Weights that were already in L1 would come faster than DRAM can give them. */
    assert_in_range(strtoul(strstr(transcript, "bandwidth:") + strlen("bandwidth:"), NULL, 10), 300, 512);
}

static void test_reaching_the_card(void **state)
{
    (void)state;
    stand_in.firmware_is_silent = true;
    assert_fails("card", "power: the driver would not power the card up", "tt-flash");
    stand_in.version[1] = 9;
    assert_fails("permissions", "card: tt-kmd 2.9.1 is too old", "install 2.10 or later");
    stand_in.version[1] = 10;
    stand_in.device_id = 0x401E;
    assert_fails("permissions", "card: card 0 is a Wormhole", "only on Blackhole");
    stand_in.is_busy = true;
    assert_fails("driver", "permissions: card 0 is in use", "/proc/driver/tenstorrent/0/pids");
    stand_in.has_permission = false;
    assert_fails("driver", "permissions: no permission", "udev rule");
    stand_in.has_driver = false;
    assert_fails("", "driver: Tenstorrent's driver is not loaded", "modprobe");
}

/* ---- Firmware ---- */

static struct lie {
    uint32_t mask, truth, lie;
} lie;

static void tell_lie(struct access *access)
{
    if (access->coordinate == ARC_COORDINATE && (*access->words & lie.mask) == lie.truth)
        *access->words = (*access->words & ~lie.mask) | lie.lie;
}

static void test_firmware_and_harvesting(void **state)
{
    (void)state;
    stand_in.tamper = tell_lie;
    lie = (struct lie){0, 0, UINT32_MAX};
    assert_fails("power", "firmware: the card does not answer", "tt-smi -r");
    lie = (struct lie){0xFFF00000, 0x10000000, 0x20000000}; /* pointers to outside its RAM */
    assert_fails("power", "firmware: the card's firmware publishes no telemetry", "tt-flash");
    lie = (struct lie){UINT32_MAX, 1, 2 << 16}; /* the table's version */
    assert_fails("power", "firmware: the card's telemetry is of version 2", "update Ingot");
    lie = (struct lie){0xFFFF, 34, 999}; /* the tag of the columns */
    assert_fails("firmware", "harvesting: the card's firmware does not say which cores", "tt-flash");
    lie = (struct lie){UINT32_MAX, 0xFF, 0x0F}; /* the banks */
    assert_fails("firmware", "harvesting: the card reports core columns 0xfff and DRAM banks 0xf,", "tt-smi -r");
}

/* ---- Memories ---- */

static void stick_a_bit(struct access *access)
{
    if (access->coordinate == SOME_CORE && access->address == 1 << 20)
        *access->words |= 1 << 9;
}

/* Reads with address line 30 high see what is there with it low. */
static void ground_an_address_line(struct access *access)
{
    static uint32_t at_zero;
    if (access->coordinate != SOME_BANK || access->count == 1)
        return;
    if (access->is_write && (access->address & ~(1U << 30)) == 0)
        at_zero = *access->words;
    else if (access->address == 0)
        *access->words = at_zero;
}

static void test_memories(void **state)
{
    (void)state;
    stand_in.tamper = stick_a_bit;
    assert_fails("harvesting", "L1: core (5, 7) holds", "at 0x100000");
    stand_in.tamper = ground_an_address_line;
    assert_fails("L1", "DRAM: bank (18, 17) holds", "trained");
}

/* ---- Programs ---- */

static uint32_t dead_core; /* 0 for all */

static void keep_in_reset(struct access *access)
{
    if (access->address == SOFT_RESET_REGISTER && (!dead_core || access->coordinate == dead_core))
        *access->words = ALL_IN_RESET;
}

static void test_cores_that_do_not_start(void **state)
{
    (void)state;
    stand_in.tamper = keep_in_reset;
    dead_core = 0;
    assert_fails("DRAM", "one core: the device hung", "1 not started; look for IOMMU faults");
    dead_core = SOME_CORE;
    assert_fails("one core", "all cores: the device hung: core (5, 7): not started", "tt-smi -r");
}

/* ---- Ops ---- */

static const char *last_sound_stage;

/* Halves or doubles each value, or every other one, on its way to DRAM. */
static void spoil_weights(struct access *access)
{
    if (access->is_write && COORDINATE_X(access->coordinate) >= 17 && strstr(transcript, last_sound_stage))
        for (size_t i = 0; i < access->count; i++)
            access->words[i] ^= 1 << 23;
}

static void test_each_op_notices_wrong_numbers(void **state)
{
    (void)state;
    const char *const stages[] = {"all cores",   "embed",       "add",         "swiglu",      "rms_norm",
                                  "rope",        "attention",   "bias",        "gate",        "convolution",
                                  "delta_rule",  "route",       "matmul F32",  "matmul F16",  "matmul BF16",
                                  "matmul Q8_0", "matmul Q4_0", "matmul Q4_K", "matmul Q6_K", "matmul Q5_0"};
    stand_in.tamper = spoil_weights;
    for (size_t i = 1; i < COUNT_OF(stages); i++) {
        char line_start[32];
        (void)snprintf(line_start, sizeof line_start, "\n%s:", stages[i - 1]);
        last_sound_stage = line_start;
        assert_fails(stages[i - 1], stages[i], "and should be");
    }
    last_sound_stage = NULL;
}

static void test_a_slow_card(void **state)
{
    (void)state;
    stand_in.slowdown = 10;
    assert_fails("matmul Q5_0", "bandwidth: only", "hot or short of power");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CHECKED(test_a_sound_card),
        UNCHECKED(test_reaching_the_card),
        UNCHECKED(test_firmware_and_harvesting),
        UNCHECKED(test_memories),
        UNCHECKED(test_cores_that_do_not_start),
        UNCHECKED(test_each_op_notices_wrong_numbers),
        UNCHECKED(test_a_slow_card),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
