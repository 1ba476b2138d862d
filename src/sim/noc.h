/* The two networks on the chip, the DRAM banks, and the way to the host. */
#pragma once

#include "sim/events.h"
#include "sim/hart.h"

enum { NOCS = 2, NOC_COLUMNS = 17, NOC_ROWS = 12, INITIATORS = 4, TAGS = 16, BANKS = 8, BANK_PORTS = 3 };

#define BANK_SIZE (1ULL << 32)

/* A coordinate, as registers hold it. */
enum { AXIS_BITS = 6, COORDINATE_BITS = 2 * AXIS_BITS };

/* Where a tile really is. NoC 0 runs right and then down; NoC 1 runs up and then left. */
struct place {
    uint8_t x, y;
};

enum endpoint_kind { NO_ENDPOINT, CORE, BANK, HOST, MANAGEMENT };

struct endpoint {
    enum endpoint_kind kind;
    struct place place;
    uint8_t index, port; /* of the core or the bank */
};

/* Whom a report is about. */
struct actor {
    const struct tile *tile; /* NULL for the host */
    enum hart_id hart;
    uint32_t pc;
};

enum packet_kind { READ, WRITE, ATOMIC };

struct packet {
    enum packet_kind kind;
    uint8_t noc, tag, channel, initiator;
    struct actor actor;
    struct tile *origin;
    struct endpoint remote;
    uint64_t remote_address;
    uint32_t local_address, bytes;
    uint32_t count; /* an atomic's addend, and then its result; how many acknowledgements this stands for */

    struct place at, to; /* a request to DRAM looks only one router ahead */
    event_handler *on_arrival;

    /* As data on the links. */
    struct router *source;
    uint32_t flits, hops, hop_cycles;

    /* As a request to DRAM. */
    cycle arrived;
    struct packet_queue *next_queue; /* NULL at the bank's own router */
    uint8_t next_input;

    struct packet *next;       /* in a queue, or among the free */
    struct packet *next_ever;  /* allocated */
    struct packet *next_write; /* on its way to the same bank */
};

/* A core's interface to one NoC. */
struct niu {
    struct initiator {
        uint32_t registers[12];
        cycle accepted;
        uint32_t stalled; /* its request has found no room in the router */
    } initiators[INITIATORS];
    cycle free;
    uint32_t atomics_answered, writes_acknowledged, reads_answered;
    uint32_t outstanding[TAGS];
    struct packet *unnoticed[ATOMIC][TAGS]; /* reads and writes that have ended since a counter was last read */
};

struct packet_queue {
    struct packet *first, *last;
    uint32_t count;
};

enum direction { ACROSS, DOWN, LOCAL, DIRECTIONS };

/* Requests have four channels, doubled where the torus wraps so that a full ring cannot lock. */
enum { REQUEST_CHANNELS = 8, REQUEST_INPUTS = DIRECTIONS * REQUEST_CHANNELS };

struct router {
    cycle link_free[DIRECTIONS]; /* outwards */
    cycle injection_free;
    cycle reserved_until;   /* by a multicast */
    uint32_t bank_requests; /* that the bank here has taken in and not yet served */
    uint32_t occupied;      /* a mask of the inputs that hold requests */
    struct packet_queue requests[REQUEST_INPUTS];
    uint64_t turns, last_turn[REQUEST_INPUTS];
};

struct dram_bank {
    uint8_t *memory;
    double free, busy;
    struct packet_queue reads;
    uint32_t bytes_sent;              /* of the first */
    uint8_t port_readers[BANK_PORTS]; /* masks of NoCs */
    uint8_t noc_ports[NOCS];          /* masks of ports */
    struct packet *writes;            /* on their way */
};

/* niu.c: the registers. */
#define NIU_REGISTERS 0xFFB20000U
#define NIU_STRIDE 0x10000U
void niu_leave_as_used(struct tile *tile);
bool niu_write_from_host(struct tile *tile, uint32_t address, uint32_t value); /* false if it is no such register */
uint32_t niu_read(struct tile *tile, struct hart *hart, uint32_t noc, uint32_t offset);
bool niu_starts_request(uint32_t offset);
void niu_write(struct tile *tile, struct hart *hart, uint32_t noc, uint32_t offset, uint32_t value);
/* Takes an answered request over. Its near end counts as in use until a counter has been read, or the core restarts. */
void niu_retire(struct sim *sim, struct packet *packet);
void niu_notice_everything(struct tile *tile);

/* transfer.c: what a request does, once its initiator has checked it. */
struct packet *packet_new(struct sim *sim, const struct packet *like);
void packet_free(struct sim *sim, struct packet *packet);
void transfer_start(struct sim *sim, struct packet *packet, cycle now);
void transfer_multicast(struct sim *sim, struct packet *packet, struct place first, struct place last, cycle now);

/* routes.c: how long data takes. */
struct router *router_at(struct sim *sim, uint32_t noc, struct place place);
enum direction next_direction(uint32_t noc, struct place at, struct place to);
struct place neighbour(uint32_t noc, struct place place, enum direction direction, int step); /* 1 or -1 */
uint32_t hops_between(uint32_t noc, struct place from, struct place to);

/* These send data along real links, behind whatever is on them. The handler gets the time at which the tail arrives. */
void route_write(struct sim *sim, struct packet *packet, cycle start, event_handler *on_arrival);
void route_answer(struct sim *sim, struct packet *packet, uint32_t bytes, cycle start, event_handler *on_arrival);

/* Reserves a multicast's tree, and returns the time at which its tail would arrive at a distance of no hops. */
cycle route_multicast(struct sim *sim, const struct packet *packet, struct place first, struct place last, cycle now);

/* Reports a multicast that meets another, and keeps the routers for this one `until` it is acknowledged. */
void reserve_multicast_routers(struct sim *sim, const struct packet *packet, struct place first, struct place last,
                               cycle now, cycle until);

/* requests.c: reads of DRAM, which queue in the routers when their bank is behind. */
void request_send(struct sim *sim, struct packet *read, cycle now, event_handler *on_answer);
cycle bank_take_turn(struct dram_bank *bank, uint32_t bytes, cycle now); /* returns when that is over */
