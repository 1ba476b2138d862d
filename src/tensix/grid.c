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
    RELOCATED_PORTS = 0x1110, /* what newer firmware reports */
};

/* The real x of the column for each bit of the mask, and the real y of each port of a side's banks. Only speed depends
 * on these. With a harvested bank the others may be translated in another order. */
static const uint8_t column_places[CORE_COLUMNS] = {1, 16, 2, 15, 3, 14, 4, 13, 5, 12, 6, 11, 7, 10};
static const uint8_t port_rows[BANKS_PER_SIDE][BANK_PORTS] = {{0, 1, 11}, {2, 10, 3}, {9, 4, 8}, {5, 7, 6}};

/* A bank can hang if one NoC reaches it through two ports, and the firmware polls it over NoC 0. So these are the ports
 * that Tenstorrent's own software uses (tt-metal, blackhole_140_arch.yaml). */
static uint32_t port_of_bank(uint32_t bank, uint32_t n_banks, uint32_t firmware_ports)
{
    if (n_banks < MAX_BANKS || bank >= BANKS_PER_SIDE)
        return 2;
    if (firmware_ports == RELOCATED_PORTS)
        return bank == 0 ? 0 : 1;
    return bank == 0 ? 2 : 0;
}

static uint32_t translated_core(uint32_t index)
{
    uint32_t column = index / CORE_ROWS;
    return COORDINATE(column < WEST_COLUMNS ? column + 1 : column + 3, FIRST_CORE_ROW + index % CORE_ROWS);
}

/* Where each core really is, in the order of the translated coordinates. */
static void find_places(uint32_t column_mask, uint32_t *places)
{
    for (uint32_t x = 0; x < NOC_WIDTH; x++)
        for (uint32_t bit = 0; bit < CORE_COLUMNS; bit++)
            if (column_places[bit] == x && column_mask >> bit & 1)
                for (uint32_t row = 0; row < CORE_ROWS; row++)
                    *places++ = COORDINATE(x, FIRST_CORE_ROW + row);
}

/* NoC 0 carries data along the port's row and then down the core's column, one way round a torus. A step along the row
 * costs most: past the middle it may share links with a bank opposite. */
static uint32_t route_cost(uint32_t from, uint32_t to)
{
    uint32_t across = (COORDINATE_X(to) + NOC_WIDTH - COORDINATE_X(from)) % NOC_WIDTH;
    uint32_t down = (COORDINATE_Y(to) + NOC_HEIGHT - COORDINATE_Y(from)) % NOC_HEIGHT;
    return (across > NOC_WIDTH / 2 ? NOC_HEIGHT * across : 0) + down;
}

/* The banks take turns to pick the nearest core that is left. */
static void deal_cores(struct grid *grid, const uint32_t *port_places, const uint32_t *core_places)
{
    bool taken[MAX_CORES] = {0};
    for (uint32_t i = 0; i < grid->n_cores; i++) {
        uint32_t nearest = 0;
        uint32_t least = UINT32_MAX;
        for (uint32_t core = 0; core < grid->n_cores; core++) {
            uint32_t cost = route_cost(port_places[i % grid->n_banks], core_places[core]);
            if (!taken[core] && cost < least) {
                least = cost;
                nearest = core;
            }
        }
        taken[nearest] = true;
        grid->cores[i] = translated_core(nearest);
    }
}

bool grid_from_harvesting(struct harvesting harvesting, struct grid *grid)
{
    uint32_t columns = (uint32_t)__builtin_popcount(harvesting.columns & ((1U << CORE_COLUMNS) - 1));
    uint32_t banks = (uint32_t)__builtin_popcount(harvesting.banks & ((1U << MAX_BANKS) - 1));
    /* Translation hides one harvested bank at most. */
    if (columns == 0 || banks < MAX_BANKS - 1)
        return false;
    *grid = (struct grid){.n_cores = columns * CORE_ROWS, .n_banks = banks};
    grid->first = translated_core(0);
    grid->last = translated_core(grid->n_cores - 1);

    uint32_t port_places[MAX_BANKS] = {0};
    for (uint32_t bank = 0; bank < banks; bank++) {
        uint32_t side = bank / BANKS_PER_SIDE;
        uint32_t port = port_of_bank(bank, banks, harvesting.firmware_ports);
        grid->banks[bank] = COORDINATE(FIRST_BANK_X + side, FIRST_BANK_Y + bank % BANKS_PER_SIDE * BANK_PORTS + port);
        port_places[bank] = COORDINATE(side * (WEST_COLUMNS + 2), port_rows[bank % BANKS_PER_SIDE][port]);
    }
    uint32_t core_places[MAX_CORES] = {0};
    find_places(harvesting.columns, core_places);
    deal_cores(grid, port_places, core_places);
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
