/* What is where on a board: harvesting, translated coordinates (BlackholeA0/NoC/Coordinates), and the firmware. */
#include "sim/chip.h"
#include "sim/fields.h"

enum {
    CORE_ROWS = 10,
    FIRST_CORE_ROW = 2,
    WEST_COLUMNS = 7,
    FIRST_EAST_X = 10,
    FIRST_BANK_X = 17,
    FIRST_BANK_Y = 12,
    BANKS_PER_SIDE = 4,
    EAST_BANK_COLUMN = 9,
    PCIE_X = 19,
    PCIE_Y = 24,
    PCIE_PLACE = 2, /* its real x */
    MANAGEMENT_X = 8,
    ALL_IN_RESET = 0x47800,
};

/* Both boards lack columns 7 and 10, as the card that the timing was measured on does; a p100 also its last bank. */
static const uint8_t working_columns[CORES / CORE_ROWS] = {1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16};
enum { ENABLED_COLUMNS = 0x0FFF };

static const uint8_t port_rows[BANKS_PER_SIDE][BANK_PORTS] = {{0, 1, 11}, {2, 10, 3}, {9, 4, 8}, {5, 7, 6}};

/* The firmware polls each bank through one port, over NoC 0 (tt-metal, blackhole_140_arch.yaml). */
static const uint8_t firmware_ports[][BANKS] = {
    [SIM_P150] = {2, 0, 0, 0, 2, 2, 2, 2},
    [SIM_P100] = {2, 2, 2, 2, 2, 2, 2},
};

void board_lay_out(struct sim *sim)
{
    sim->n_banks = sim->options.board == SIM_P100 ? BANKS - 1 : BANKS;
    for (uint32_t bank = 0; bank < sim->n_banks; bank++) {
        uint32_t port = firmware_ports[sim->options.board][bank];
        sim->banks[bank].port_readers[port] = 1;
        sim->banks[bank].noc_ports[0] = 1 << port;
    }
    for (uint32_t index = 0; index < CORES; index++) {
        struct tile *tile = &sim->tiles[index];
        uint32_t column = index / CORE_ROWS;
        tile->sim = sim;
        tile->index = index;
        tile->x = column < WEST_COLUMNS ? column + 1 : column - WEST_COLUMNS + FIRST_EAST_X;
        tile->y = FIRST_CORE_ROW + index % CORE_ROWS;
        tile->place = (struct place){working_columns[column], (uint8_t)tile->y};
        tile->reset_bits = ALL_IN_RESET;
        niu_leave_as_used(tile);
    }
}

struct tile *tile_at(struct sim *sim, struct place place)
{
    uint32_t core_row = place.y - (uint32_t)FIRST_CORE_ROW;
    for (uint32_t column = 0; column < COUNT_OF(working_columns) && core_row < CORE_ROWS; column++)
        if (working_columns[column] == place.x)
            return &sim->tiles[column * CORE_ROWS + core_row];
    return NULL;
}

struct endpoint find_endpoint(struct sim *sim, uint32_t packed_coordinate)
{
    uint32_t x = field(packed_coordinate, BITS(0, AXIS_BITS));
    uint32_t y = packed_coordinate >> AXIS_BITS;
    if (y - FIRST_CORE_ROW < CORE_ROWS && (x - 1 < WEST_COLUMNS || x >= FIRST_EAST_X)) {
        uint32_t index = (x < FIRST_EAST_X ? x - 1 : x - FIRST_EAST_X + WEST_COLUMNS) * CORE_ROWS + y - FIRST_CORE_ROW;
        if (index < CORES)
            return (struct endpoint){CORE, sim->tiles[index].place, (uint8_t)index, 0};
    }
    if (x - FIRST_BANK_X < 2 && y - FIRST_BANK_Y < BANKS_PER_SIDE * BANK_PORTS) {
        uint32_t side = x - FIRST_BANK_X;
        uint32_t on_side = (y - FIRST_BANK_Y) / BANK_PORTS;
        uint32_t port = (y - FIRST_BANK_Y) % BANK_PORTS;
        struct place place = {(uint8_t)(side * EAST_BANK_COLUMN), port_rows[on_side][port]};
        if (side * BANKS_PER_SIDE + on_side < sim->n_banks)
            return (struct endpoint){BANK, place, (uint8_t)(side * BANKS_PER_SIDE + on_side), (uint8_t)port};
    }
    if (x == PCIE_X && y == PCIE_Y)
        return (struct endpoint){.kind = HOST, .place = {PCIE_PLACE, 0}};
    if (x == MANAGEMENT_X && y == 0)
        return (struct endpoint){.kind = MANAGEMENT, .place = {MANAGEMENT_X, 0}};
    stop(sim, "an access to (%u, %u), where this board has no working tile, would hang the card", x, y);
}

uint8_t *bank_memory(struct sim *sim, struct endpoint bank, uint32_t noc, uint64_t address, uint32_t bytes, bool reads)
{
    struct dram_bank *state = &sim->banks[bank.index];
    if (address > BANK_SIZE - bytes)
        stop(sim, "an access at %#llx is past the end of DRAM bank %u", (unsigned long long)address, bank.index);
    state->port_readers[bank.port] |= reads << noc;
    state->noc_ports[noc] |= 1 << bank.port;
    HAZARD_IF(sim, state->port_readers[bank.port] == (1 << NOCS) - 1,
              "both NoCs read port %u of DRAM bank %u, the firmware included, which can hang the card", bank.port,
              bank.index);
    HAZARD_IF(sim, state->noc_ports[noc] != 1 << bank.port,
              "NoC %u reaches DRAM bank %u through two ports, the firmware's included, which can hang the card", noc,
              bank.index);
    return state->memory + address;
}

/* The firmware publishes two pointers, a table of tags, and their values. */
uint32_t management_read(struct sim *sim, uint64_t address)
{
    const uint64_t values_pointer = 0x80030430;
    const uint64_t table_pointer = 0x80030434;
    enum { TABLE = 0x10001000, VALUES = 0x10002000 };
    enum { TAG_CLOCK_MHZ = 14, TAG_FIRMWARE = 28, TAG_COLUMNS = 34, TAG_BANKS = 36 };
    const struct {
        uint32_t tag, value;
    } entries[] = {
        {TAG_CLOCK_MHZ, (uint32_t)(CLOCK_HZ / 1e6)},
        {TAG_FIRMWARE, 19 << 24 | 6 << 16}, /* 19.6, as on the measured card */
        {TAG_COLUMNS, ENABLED_COLUMNS},
        {TAG_BANKS, (1U << sim->n_banks) - 1},
    };
    uint64_t in_table = (address - TABLE) / sizeof(uint32_t);
    uint64_t in_values = (address - VALUES) / sizeof(uint32_t);
    if (address == values_pointer || address == table_pointer)
        return address == table_pointer ? TABLE : VALUES;
    if (in_table < 2)
        return in_table == 0 ? 1 : COUNT_OF(entries);
    if (in_table - 2 < COUNT_OF(entries))
        return entries[in_table - 2].tag | (uint32_t)(in_table - 2) << 16;
    if (in_values < COUNT_OF(entries))
        return entries[in_values].value;
    stop(sim, "address %#llx of the management processor is not simulated", (unsigned long long)address);
}
