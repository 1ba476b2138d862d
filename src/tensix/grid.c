#include "tensix/grid.h"

/* Translated coordinates put whatever was harvested last (BlackholeA0/NoC/Coordinates). */
enum {
    NOC_WIDTH = 17,
    NOC_HEIGHT = 12,
    CORE_COLUMNS = 14,
    FIRST_CORE_ROW = 2,
    WEST_COLUMNS = 7,
    FIRST_WEST_X = 1,
    FIRST_EAST_X = 10,
    EAST_BANK_PLACE = 9, /* the real x; the west banks are at 0 */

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
    return COORDINATE(column < WEST_COLUMNS ? FIRST_WEST_X + column : FIRST_EAST_X + column - WEST_COLUMNS,
                      FIRST_CORE_ROW + index % CORE_ROWS);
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

/* NoC 0 runs one way round a torus, along a row and then down a column. NoC 1 runs the other way. */
static uint32_t hops_across(uint32_t from, uint32_t to)
{
    return (COORDINATE_X(to) + NOC_WIDTH - COORDINATE_X(from)) % NOC_WIDTH;
}

static uint32_t hops_down(uint32_t from, uint32_t to)
{
    return (COORDINATE_Y(to) + NOC_HEIGHT - COORDINATE_Y(from)) % NOC_HEIGHT;
}

/* From a port to a core. A step along the row costs most: past the middle it may share links with a bank opposite. */
static uint32_t route_cost(uint32_t from, uint32_t to)
{
    uint32_t across = hops_across(from, to);
    return (across > NOC_WIDTH / 2 ? NOC_HEIGHT * across : 0) + hops_down(from, to);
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
        grid->places[i] = core_places[nearest];
    }
}

bool grid_from_harvesting(struct harvesting harvesting, struct grid *grid)
{
    uint32_t columns = (uint32_t)__builtin_popcount(harvesting.columns & ((1U << CORE_COLUMNS) - 1));
    uint32_t banks = (uint32_t)__builtin_popcount(harvesting.banks & ((1U << MAX_BANKS) - 1));
    /* Translation hides one harvested bank at most. */
    if (columns == 0 || banks < MAX_BANKS - 1)
        return false;
    *grid = (struct grid){.n_cores = MIN(columns * CORE_ROWS, MAX_CORES), .n_banks = banks};
    grid->first = translated_core(0);
    grid->last = translated_core(grid->n_cores - 1);

    uint32_t port_places[MAX_BANKS] = {0};
    for (uint32_t bank = 0; bank < banks; bank++) {
        uint32_t side = bank / BANKS_PER_SIDE;
        uint32_t port = port_of_bank(bank, banks, harvesting.firmware_ports);
        grid->banks[bank] = COORDINATE(FIRST_BANK_X + side, FIRST_BANK_Y + bank % BANKS_PER_SIDE * BANK_PORTS + port);
        port_places[bank] = COORDINATE(side * EAST_BANK_PLACE, port_rows[bank % BANKS_PER_SIDE][port]);
    }
    uint32_t core_places[CORE_COLUMNS * CORE_ROWS] = {0};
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

/* There is more traffic between cores than one NoC can carry, so data from another core takes the shorter way. The
 * NoC that also carries the weights counts a few hops longer. */
static uint32_t route(const struct grid *grid, uint32_t core, uint32_t other)
{
    enum { WEIGHTS_TOLL = 3 };
    uint32_t from = grid->places[other], to = grid->places[core];
    bool is_nearer =
        hops_across(from, to) + hops_down(from, to) + WEIGHTS_TOLL < hops_across(to, from) + hops_down(to, from);
    return coordinate_packed(grid->cores[other]) | (is_nearer ? NOC_MEMORY : NOC_CORES) << ROUTE_NOC_SHIFT;
}

static struct crew narrow_crew(const struct grid *grid, uint32_t cores_used, uint32_t core)
{
    struct crew crew = {.teams = 1, .members = narrow_members(cores_used, grid->n_banks), .member = core};
    for (uint32_t other = 0; other < crew.members; other++)
        crew.routes[other] = route(grid, core, other);
    return crew;
}

/* NoC 0 runs down a column, and NoC 1 up. */
static uint32_t team_of_row(uint32_t row)
{
    return row == 0 ? WIDE_TEAMS + NOC_MEMORY : row == CORE_ROWS - 1 ? WIDE_TEAMS + NOC_CORES : row - 1;
}

static struct crew wide_crew(const struct grid *grid, uint32_t core)
{
    struct crew crew = {.teams = WIDE_TEAMS, .members = grid->n_cores / CORE_ROWS};
    for (uint32_t other = 0; other < grid->n_cores; other++) {
        uint32_t team = team_of_row(COORDINATE_Y(grid->cores[other]) - FIRST_CORE_ROW);
        uint32_t x = COORDINATE_X(grid->cores[other]);
        uint32_t member = x < FIRST_EAST_X ? x - FIRST_WEST_X : x - FIRST_EAST_X + WEST_COLUMNS;
        crew.routes[team * crew.members + member] = route(grid, core, other);
        if (other == core) {
            crew.team = team;
            crew.member = member;
        }
    }
    return crew;
}

struct crew grid_crew(const struct grid *grid, uint32_t cores_used, enum mode mode, uint32_t core)
{
    return mode == WIDE ? wide_crew(grid, core) : narrow_crew(grid, cores_used, core);
}
