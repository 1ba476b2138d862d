/* A core's NoC registers (BlackholeA0/NoC/MemoryMap and Counters), and the checks on a request as it is started. */
#include "sim/chip.h"

enum niu_register {
    TARGET_LOW,
    TARGET_HIGH,
    TARGET_COORDINATE,
    RETURN_LOW,
    RETURN_HIGH,
    RETURN_COORDINATE,
    PACKET_TAG,
    CONTROL,
    LENGTH,
    LENGTH_HIGH,
    DATA,
    BROADCAST_EXCLUDE,
};

enum {
    INITIATOR_STRIDE = 0x800,
    COMMAND = 0x40,
    CLEAR_OUTSTANDING = 0x60,
    OWN_COORDINATE = 0x148,
    ATOMICS_ANSWERED = 0x200,
    WRITES_ACKNOWLEDGED = 0x204,
    READS_ANSWERED = 0x208,
    OUTSTANDING = 0x240,

    KIND_MASK = 3,
    KIND_READ = 0,
    KIND_ATOMIC = 1,
    KIND_WRITE = 2,
    INLINE = 1 << 3,
    ACKNOWLEDGED = 1 << 4,
    MULTICAST = 1 << 5,
    STATIC_CHANNEL = 1 << 7,
    RESERVE_PATH = 1 << 8,
    CHANNEL_SHIFT = 13,
    CHANNEL_MASK = 7 << CHANNEL_SHIFT,
    MULTICAST_CLASS = 4 << CHANNEL_SHIFT,

    TAG_SHIFT = 10,
    ATOMIC_ADD_WORD = 0x107C,
    MOST_BYTES = 16384,
    MOST_OUTSTANDING = 255,
};

static uint32_t own_coordinate(const struct tile *tile)
{
    return tile->y << AXIS_BITS | tile->x;
}

static uint32_t watched(struct hart *hart, const uint32_t *word)
{
    spin_watch(hart, word, *word);
    return *word;
}

static const uint32_t *counter_at(struct sim *sim, const struct niu *niu, uint32_t offset)
{
    if (offset - OUTSTANDING < sizeof niu->outstanding)
        return &niu->outstanding[(offset - OUTSTANDING) / sizeof(uint32_t)];
    if (offset != WRITES_ACKNOWLEDGED && offset != READS_ANSWERED && offset != ATOMICS_ANSWERED)
        stop(sim, "reading NoC register %#x is not simulated", offset);
    return offset == WRITES_ACKNOWLEDGED ? &niu->writes_acknowledged
           : offset == READS_ANSWERED    ? &niu->reads_answered
                                         : &niu->atomics_answered;
}

void niu_retire(struct sim *sim, struct packet *packet)
{
    if (packet->kind == ATOMIC || !sim->options.check_hazards) {
        packet_free(sim, packet);
        return;
    }
    struct packet **list = &packet->origin->nius[packet->noc].unnoticed[packet->kind][packet->tag];
    packet->next = *list;
    *list = packet;
}

static void notice(struct tile *tile, struct packet **list)
{
    while (*list) {
        struct packet *packet = *list;
        *list = packet->next;
        l1_release(tile, packet->local_address, packet->bytes, packet->kind == READ ? WRITING : READING);
        packet_free(tile->sim, packet);
    }
}

static void notice_what_is_counted(struct tile *tile, struct niu *niu, uint32_t offset)
{
    uint32_t counted_tag = (offset - OUTSTANDING) / sizeof(uint32_t);
    if (counted_tag < TAGS) {
        notice(tile, &niu->unnoticed[READ][counted_tag]);
        notice(tile, &niu->unnoticed[WRITE][counted_tag]);
    } else if (offset != ATOMICS_ANSWERED) {
        for (uint32_t tag = 0; tag < TAGS; tag++)
            notice(tile, &niu->unnoticed[offset == READS_ANSWERED ? READ : WRITE][tag]);
    }
}

void niu_notice_everything(struct tile *tile)
{
    for (struct niu *niu = tile->nius; niu < tile->nius + NOCS; niu++) {
        notice_what_is_counted(tile, niu, READS_ANSWERED);
        notice_what_is_counted(tile, niu, WRITES_ACKNOWLEDGED);
    }
}

/* A multicast is counted out once and back by every receiver, so an earlier program can leave any tag's count off. */
void niu_leave_as_used(struct tile *tile)
{
    for (struct niu *niu = tile->nius; niu < tile->nius + NOCS; niu++)
        for (uint32_t tag = 0; tag < TAGS; tag++)
            niu->outstanding[tag] = 1;
}

bool niu_write_from_host(struct tile *tile, uint32_t address, uint32_t value)
{
    uint32_t noc = (address - NIU_REGISTERS) / NIU_STRIDE;
    if (noc >= NOCS || address % NIU_STRIDE != CLEAR_OUTSTANDING)
        return false;
    for (uint32_t tag = 0; tag < TAGS; tag++)
        if (value >> tag & 1)
            tile->nius[noc].outstanding[tag] = 0;
    return true;
}

bool niu_starts_request(uint32_t offset)
{
    return offset % INITIATOR_STRIDE == COMMAND && offset / INITIATOR_STRIDE < INITIATORS;
}

uint32_t niu_read(struct tile *tile, struct hart *hart, uint32_t noc, uint32_t offset)
{
    struct niu *niu = &tile->nius[noc];
    if (niu_starts_request(offset)) {
        struct initiator *initiator = &niu->initiators[offset / INITIATOR_STRIDE];
        bool is_early = hart->time < initiator->accepted;
        hart->unconfirmed &= ~(1U << noc);
        hart->spin.disturbed |= is_early;
        return watched(hart, &initiator->stalled) || is_early;
    }
    if (offset == OWN_COORDINATE)
        return own_coordinate(tile);
    const uint32_t *counter = counter_at(tile->sim, niu, offset);
    HAZARD_IF(tile->sim, hart->unconfirmed >> noc & 1,
              "it reads a NoC counter before reading the command register back, so the two may swap");
    if (tile->shadow)
        notice_what_is_counted(tile, niu, offset);
    return watched(hart, counter);
}

static void check_control(struct sim *sim, uint32_t control)
{
    if (control & INLINE)
        stop(sim, "an inline write to L1 or DRAM can hang the card");
    uint32_t options = control & ~(KIND_MASK | CHANNEL_MASK);
    bool is_unicast = options == (ACKNOWLEDGED | STATIC_CHANNEL) && !(control & MULTICAST_CLASS);
    bool is_multicast = options == (ACKNOWLEDGED | STATIC_CHANNEL | MULTICAST | RESERVE_PATH) &&
                        control & MULTICAST_CLASS && (control & KIND_MASK) == KIND_WRITE;
    if ((!is_unicast && !is_multicast) || (control & KIND_MASK) == KIND_MASK)
        stop(sim, "NoC control word %#x is not simulated", control);
}

/* BlackholeA0/NoC/Alignment. */
static void check_shape(struct sim *sim, const struct packet *packet)
{
    if (packet->bytes == 0)
        stop(sim, "a transfer of zero length can hang the card");
    if (packet->bytes > MOST_BYTES)
        stop(sim, "a transfer of %u bytes is longer than one packet", packet->bytes);
    uint32_t alignment = packet->kind == READ && packet->remote.kind != CORE ? FLIT_BYTES : LINE_BYTES;
    if (packet->kind != ATOMIC && (packet->remote_address - packet->local_address) % alignment)
        stop(sim, "a transfer's addresses, %#x and %#llx, must agree modulo %u", packet->local_address,
             (unsigned long long)packet->remote_address, alignment);
    if (packet->remote.kind == MANAGEMENT || (packet->kind == ATOMIC && packet->remote.kind != CORE))
        stop(sim, "such a request to that kind of tile is not simulated");
}

static struct packet describe_request(struct tile *tile, uint32_t noc, uint32_t index)
{
    struct sim *sim = tile->sim;
    const uint32_t *registers = tile->nius[noc].initiators[index].registers;
    uint32_t kind = registers[CONTROL] & KIND_MASK;
    const uint32_t *local = &registers[kind == KIND_WRITE ? TARGET_LOW : RETURN_LOW];
    const uint32_t *remote = &registers[kind == KIND_WRITE ? RETURN_LOW : TARGET_LOW];
    check_control(sim, registers[CONTROL]);
    if (local[1] != 0 || local[2] != own_coordinate(tile))
        stop(sim, "a request whose near end is not in this core's L1 is not simulated");
    if (kind == KIND_ATOMIC && (registers[LENGTH] != ATOMIC_ADD_WORD || remote[0] % LINE_BYTES))
        stop(sim, "of atomics, only adding to the first word of a line is simulated");
    if (registers[PACKET_TAG] & ~((TAGS - 1U) << TAG_SHIFT) || registers[BROADCAST_EXCLUDE])
        stop(sim, "a packet's options besides its tag are not simulated");
    return (struct packet){
        .kind = kind == KIND_READ    ? READ
                : kind == KIND_WRITE ? WRITE
                                     : ATOMIC,
        .noc = (uint8_t)noc,
        .tag = (uint8_t)(registers[PACKET_TAG] >> TAG_SHIFT),
        .channel = registers[CONTROL] >> CHANNEL_SHIFT & 3,
        .initiator = (uint8_t)index,
        .actor = sim->actor,
        .origin = tile,
        .remote = find_endpoint(sim, remote[2] % (1U << COORDINATE_BITS)),
        .remote_address = (uint64_t)remote[1] << 32 | remote[0],
        .local_address = local[0],
        .bytes = kind == KIND_ATOMIC ? sizeof(uint32_t) : registers[LENGTH],
        .count = registers[DATA],
    };
}

static void start_request(struct tile *tile, struct hart *hart, uint32_t noc, uint32_t index)
{
    struct sim *sim = tile->sim;
    struct niu *niu = &tile->nius[noc];
    struct initiator *initiator = &niu->initiators[index];
    struct packet request = describe_request(tile, noc, index);
    check_shape(sim, &request);
    HAZARD_IF(sim, request.kind == READ && niu->outstanding[request.tag] == MOST_OUTSTANDING,
              "more than %d requests are out under one tag, and its counter wraps", MOST_OUTSTANDING);

    niu->outstanding[request.tag] = (uint8_t)(niu->outstanding[request.tag] + 1);
    hart->unconfirmed |= 1U << noc;
    initiator->accepted = MAX(hart->time + 1, niu->free);
    niu->free = initiator->accepted + REQUEST_INTERVAL;
    struct packet *packet = packet_new(sim, &request);
    if (!(initiator->registers[CONTROL] & MULTICAST)) {
        transfer_start(sim, packet, initiator->accepted);
        return;
    }
    struct endpoint first = find_endpoint(sim, initiator->registers[RETURN_COORDINATE] >> COORDINATE_BITS);
    if (first.kind != CORE || request.remote.kind != CORE)
        stop(sim, "a multicast's corners must be cores");
    transfer_multicast(sim, packet, first.place, request.remote.place, initiator->accepted);
}

void niu_write(struct tile *tile, struct hart *hart, uint32_t noc, uint32_t offset, uint32_t value)
{
    uint32_t index = offset / INITIATOR_STRIDE;
    uint32_t field = offset % INITIATOR_STRIDE / sizeof(uint32_t);
    if (!niu_starts_request(offset) && (index >= INITIATORS || field > BROADCAST_EXCLUDE))
        stop(tile->sim, "writing NoC register %#x is not simulated", offset);
    struct initiator *initiator = &tile->nius[noc].initiators[index];
    HAZARD_IF(tile->sim, initiator->stalled || hart->time < initiator->accepted,
              "it changes a NoC request's registers before the last request has left them");
    if (!niu_starts_request(offset))
        initiator->registers[field] = value;
    else if (value & 1)
        start_request(tile, hart, noc, index);
}
