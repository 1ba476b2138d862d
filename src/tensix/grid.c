#include "tensix/grid.h"

/* Translated coordinates put whatever was harvested last (BlackholeA0/NoC/Coordinates). */
enum {
    NOC_WIDTH = 17,
    NOC_HEIGHT = 12,
    CORE_COLUMNS = 14,
    CORE_ROWS = 10,
    FIRST_CORE_ROW = 2,
    WEST_COLUMNS = 7, /* from x = 1; the others start after a gap of two */

    BANKS_PER_SIDE = 4,
    FIRST_BANK_X = 17,
    FIRST_BANK_Y = 12,
    BANK_PORTS = 3,
    USED_PORT = 1, /* the one that the management firmware does not share */
};

/* Where each bank's used port really is, on a card with all eight. Only speed depends on this. */
static const uint32_t port_places[MAX_BANKS] = {
    COORDINATE(9, 1), COORDINATE(9, 10), COORDINATE(9, 7), COORDINATE(9, 4),
    COORDINATE(0, 1), COORDINATE(0, 10), COORDINATE(0, 7), COORDINATE(0, 4),
};

static uint32_t core_at(uint32_t index)
{
    uint32_t column = index / CORE_ROWS;
    return COORDINATE(column < WEST_COLUMNS ? column + 1 : column + 3, FIRST_CORE_ROW + index % CORE_ROWS);
}

/* NoC 0 carries data along the port's row and then down the core's column, one way round a torus. A step along the row
 * costs most: past the middle it would share links with the bank opposite. */
static uint32_t route_cost(uint32_t from, uint32_t to)
{
    uint32_t across = (COORDINATE_X(to) + NOC_WIDTH - COORDINATE_X(from)) % NOC_WIDTH;
    uint32_t down = (COORDINATE_Y(to) + NOC_HEIGHT - COORDINATE_Y(from)) % NOC_HEIGHT;
    return (across > NOC_WIDTH / 2 ? NOC_HEIGHT * across : 0) + down;
}

/* The banks take turns to pick the nearest core that is left. */
static void deal_cores(struct grid *grid)
{
    for (uint32_t i = 0; i < grid->n_cores; i++)
        grid->cores[i] = core_at(i);
    for (uint32_t i = 0; i < grid->n_cores; i++) {
        uint32_t port = port_places[i % grid->n_banks];
        uint32_t nearest = i;
        for (uint32_t other = i + 1; other < grid->n_cores; other++)
            if (route_cost(port, grid->cores[other]) < route_cost(port, grid->cores[nearest]))
                nearest = other;
        uint32_t picked = grid->cores[nearest];
        grid->cores[nearest] = grid->cores[i];
        grid->cores[i] = picked;
    }
}

bool grid_from_harvesting(uint32_t column_mask, uint32_t bank_mask, struct grid *grid)
{
    uint32_t columns = (uint32_t)__builtin_popcount(column_mask & ((1U << CORE_COLUMNS) - 1));
    uint32_t banks = (uint32_t)__builtin_popcount(bank_mask & ((1U << MAX_BANKS) - 1));
    /* Translation hides one harvested bank at most. */
    if (columns == 0 || banks < MAX_BANKS - 1)
        return false;
    *grid = (struct grid){.n_cores = columns * CORE_ROWS, .n_banks = banks};
    grid->first = core_at(0);
    grid->last = core_at(grid->n_cores - 1);
    for (uint32_t bank = 0; bank < banks; bank++)
        grid->banks[bank] = COORDINATE(FIRST_BANK_X + bank / BANKS_PER_SIDE,
                                       FIRST_BANK_Y + bank % BANKS_PER_SIDE * BANK_PORTS + USED_PORT);
    deal_cores(grid);
    return true;
}

bool grid_has(const struct grid *grid, uint32_t coordinate)
{
    for (uint32_t i = 0; i < grid->n_cores; i++)
        if (grid->cores[i] == coordinate)
            return true;
    for (uint32_t i = 0; i < grid->n_banks; i++)
        if (grid->banks[i] == coordinate)
            return true;
    return coordinate == ARC_COORDINATE;
}
