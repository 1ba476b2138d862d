/* Grids from harvesting, against the coordinates in Tenstorrent's manual (BlackholeA0/NoC/Coordinates). */
#include "tensix/grid.h"

#include "testing.h"

static void assert_has_cores_up_to(const struct grid *grid, uint32_t last_x)
{
    uint32_t count = 0;
    for (uint32_t x = 0; x <= 16; x++) {
        for (uint32_t y = 1; y <= 11; y++) {
            bool exists = y >= 2 && x >= 1 && x <= last_x && x != 8 && x != 9;
            assert_int_equal(grid_has(grid, COORDINATE(x, y)), exists);
            count += exists;
        }
    }
    assert_int_equal(grid->n_cores, count);
    assert_int_equal(grid->first, COORDINATE(1, 2));
    assert_int_equal(grid->last, COORDINATE(last_x, 11));
}

/* Its last two columns are left alone. */
static void test_a_whole_chip(void **state)
{
    (void)state;
    struct grid grid;
    assert_true(grid_from_harvesting((struct harvesting){UINT32_MAX, UINT32_MAX, 0}, &grid));
    assert_has_cores_up_to(&grid, 14);
    assert_int_equal(grid.n_banks, 8);
    assert_true(grid_has(&grid, COORDINATE(17, 14)));
    assert_true(grid_has(&grid, COORDINATE(18, 23)));
}

static void test_a_p100(void **state)
{
    (void)state;
    struct grid grid;
    assert_true(grid_from_harvesting((struct harvesting){0x3FFF & ~0x0104, 0xFF & ~0x04, 0}, &grid));
    assert_has_cores_up_to(&grid, 14);
    assert_int_equal(grid.n_banks, 7);
    assert_true(grid_has(&grid, COORDINATE(18, 20)));
    assert_false(grid_has(&grid, COORDINATE(18, 23)));
}

static void test_newer_firmware_moves_the_western_ports(void **state)
{
    (void)state;
    struct grid grid;
    assert_true(grid_from_harvesting((struct harvesting){0x0FFF, 0xFF, 0x1110}, &grid));
    const uint32_t rows[] = {12, 16, 19, 22, 14, 17, 20, 23};
    for (uint32_t bank = 0; bank < 8; bank++)
        assert_int_equal(grid.banks[bank], COORDINATE(17 + bank / 4, rows[bank]));
}

static void test_impossible_masks(void **state)
{
    (void)state;
    struct grid grid;
    assert_false(grid_from_harvesting((struct harvesting){0, 0xFF, 0}, &grid));
    assert_false(grid_from_harvesting((struct harvesting){0x3FFF, 0x0F, 0}, &grid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_whole_chip),
        cmocka_unit_test(test_a_p100),
        cmocka_unit_test(test_newer_firmware_moves_the_western_ports),
        cmocka_unit_test(test_impossible_masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
