/* The copies that the stand-in replaces, on ordinary memory. */
#include "tensix/driver/mmio.h"

#include "testing.h"

static void test_copies_from_and_to_any_host_address(void **state)
{
    (void)state;
    const char text[] = "-0123456789ab";
    uint32_t device[5] = {0};
    mmio_write(device + 1, text + 1, 3);
    assert_memory_equal(device,
                        "\0\0\0\0"
                        "0123456789ab"
                        "\0\0\0\0",
                        sizeof device);

    char host[] = "..............";
    mmio_read(device + 1, host + 1, 3);
    assert_string_equal(host, ".0123456789ab.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_copies_from_and_to_any_host_address)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
