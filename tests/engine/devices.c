/* What "auto" does on a machine with a card. The linker puts these two in place of the driver's system calls. */
#include "testing.h"

static ingot_error err;
static bool has_card;

bool lacks(const char *path) __asm__("__wrap_system_lacks");
int open_file(const char *path, int flags) __asm__("__wrap_system_open");

bool lacks(const char *path)
{
    return !has_card || strcmp(path, "/dev/tenstorrent/0") != 0;
}

int open_file(const char *path, int flags)
{
    fail_msg("%s was opened, with flags %#x", path, flags);
    return -1;
}

static void auto_takes_the_cpu_and_names_a_card_without_opening_it(void **state)
{
    (void)state;
    has_card = true;
    ingot_device_info info;
    assert_ok(ingot_device_probe(&(ingot_device_options){"auto", .threads = 1}, &info, &err));
    assert_string_equal(info.name, "cpu");
    assert_string_equal(ingot_device_passed_over("auto"), "tt");
    assert_string_equal(ingot_device_passed_over(NULL), "tt");
    assert_null(ingot_device_passed_over("cpu"));

    has_card = false;
    assert_null(ingot_device_passed_over("auto"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(auto_takes_the_cpu_and_names_a_card_without_opening_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
