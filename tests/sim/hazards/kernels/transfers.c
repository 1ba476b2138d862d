/* Mistakes with the NoCs. */
#include "kernel.h"

/* ---- Late and out of order ---- */

/* These two let `operand` cycles pass, which is no way to wait. */
KERNEL(load_before_landing)
{
    start(CONTROL_READ, block_of(BANK, SOURCE, TARGET));
    idle_for(operand);
    UNLESS_BUGGY(await_tag(0, 0));
    return WORD_AT(TARGET);
}

KERNEL(reuse_before_sent)
{
    start(CONTROL_WRITE, block_of(PEER, TARGET, SOURCE));
    idle_for(operand);
    UNLESS_BUGGY(await_tag(0, 0));
    WORD_AT(SOURCE) = 0;
    return fetch(PEER, TARGET);
}

/* Writes a block to the tile `operand`, and reads it back. */
KERNEL(read_before_written)
{
    start(CONTROL_WRITE, block_of(operand, TARGET, SOURCE));
    UNLESS_BUGGY(await_tag(0, 0));
    return fetch(operand, TARGET);
}

KERNEL(write_twice)
{
    start(CONTROL_WRITE, block_of(PEER, TARGET, ONES));
    UNLESS_BUGGY(await_tag(0, 0));
    complete(CONTROL_WRITE, block_of(PEER, TARGET, SOURCE));
    return fetch(PEER, TARGET);
}

KERNEL(await_only_the_later_read)
{
    uint32_t answer = ANSWER;
    for (uint32_t block = TARGET; block < TARGET + AREA_BYTES; block += BLOCK_BYTES) {
        struct transfer later = block_of(BANK, SOURCE, UNWRITTEN);
        later.tag = 1;
        start(CONTROL_READ, block_of(BANK, SOURCE, block));
        complete(CONTROL_READ, later);
        UNLESS_BUGGY(await_tag(0, 0));
        answer &= WORD_AT(block);
    }
    return answer;
}

enum { MESSAGE_BYTES = 32 };

/* From the peer. */
KERNEL(send_data_and_flags)
{
    for (uint32_t offset = 0; offset < AREA_BYTES; offset += MESSAGE_BYTES) {
        start(CONTROL_WRITE, span_of(HOME, TARGET + offset, SOURCE, MESSAGE_BYTES));
        UNLESS_BUGGY(await_tag(0, 0));
        complete(CONTROL_WRITE, span_of(HOME, FLAGS + offset, SOURCE, sizeof(uint32_t)));
    }
    return ANSWER;
}

KERNEL(trust_the_flags)
{
    uint32_t answer = ANSWER;
    for (uint32_t offset = 0; offset < AREA_BYTES; offset += MESSAGE_BYTES) {
        await_flag(FLAGS + offset);
        answer &= WORD_AT(TARGET + offset);
    }
    return answer;
}

/* No mistake: the tags of eight reads in the order that they land, a hexadecimal digit each. */
KERNEL(note_landing_order)
{
    enum { READS = 8 };
    for (uint32_t tag = 0; tag < READS; tag++)
        start(CONTROL_READ, (struct transfer){.tag = tag,
                                              .tile = PACKED(BANK),
                                              .local = UNWRITTEN + tag * 2 * AREA_BYTES,
                                              .bytes = 2 * AREA_BYTES});
    uint32_t digits = 0;
    for (uint32_t tag = 0, awaited = (1 << READS) - 1; awaited; tag = (tag + 1) % READS) {
        if (awaited >> tag & 1 && !NIU(0)[OUTSTANDING + tag]) {
            awaited ^= 1 << tag;
            digits = digits << 4 | tag;
        }
    }
    return digits;
}

/* ---- The registers ---- */

/* With `operand`, it has a fence, which is not enough. */
KERNEL(send_a_fresh_store)
{
    prepare(CONTROL_WRITE, block_of(PEER, TARGET, TARGET));
    WORD_AT(TARGET) = ANSWER;
    if (operand)
        fence();
    UNLESS_BUGGY(settle(&WORD_AT(TARGET)));
    launch(0);
    await_tag(0, 0);
    return fetch(PEER, TARGET);
}

KERNEL(look_at_counter_at_once)
{
    prepare(CONTROL_READ, block_of(BANK, SOURCE, TARGET));
    NIU(0)[COMMAND] = 1;
    UNLESS_BUGGY((void)NIU(0)[COMMAND]);
    await_tag(0, 0);
    return WORD_AT(TARGET);
}

KERNEL(refill_a_busy_initiator)
{
    prepare(CONTROL_READ, block_of(BANK, SOURCE, TARGET));
    for (uint32_t block = TARGET; block < TARGET + AREA_BYTES; block += BLOCK_BYTES) {
        while (!buggy && NIU(0)[COMMAND])
            continue;
        NIU(0)[RETURN_LOW] = block;
        launch(0);
    }
    await_tag(0, 0);
    return WORD_AT(TARGET + AREA_BYTES - BLOCK_BYTES);
}

/* Host memory answers slowly enough for reads to pile up. */
KERNEL(overfill_a_tag)
{
    enum { READS = 600, BYTES = 2048, SAFE_READS = 128 };
    for (uint32_t read = 0; read < READS; read++) {
        if (!buggy && read % SAFE_READS == 0)
            await_tag(0, 0);
        start(CONTROL_READ, (struct transfer){.tile = PACKED(PCIE_COORDINATE),
                                              .remote_high = order->host_high,
                                              .local = UNWRITTEN + read * BYTES,
                                              .bytes = BYTES});
    }
    await_tag(0, 0);
    return WORD_AT(UNWRITTEN + (READS - 1) * BYTES);
}

/* The next three have `value` in the register `operand`, if buggy. */
ALWAYS_INLINE void complete_altered(uint32_t control, struct transfer transfer, bool buggy, uint32_t index,
                                    uint32_t value)
{
    prepare(control, transfer);
    if (buggy)
        NIU(0)[index] = value;
    launch(0);
    await_tag(0, 0);
}

KERNEL(read_from_bank)
{
    complete_altered(CONTROL_READ, block_of(BANK, SOURCE, TARGET), buggy, operand, value);
    return WORD_AT(TARGET);
}

KERNEL(write_to_bank)
{
    complete_altered(CONTROL_WRITE, block_of(BANK, TARGET, SOURCE), buggy, operand, value);
    return fetch(BANK, TARGET);
}

KERNEL(write_to_peer)
{
    complete_altered(CONTROL_WRITE, block_of(PEER, TARGET, SOURCE), buggy, operand, value);
    return fetch(PEER, TARGET);
}

/* ---- Sharing ---- */

/* Over NoC 1 it reads through the port `operand`, and then through `value` if buggy. */
KERNEL(read_over_both_nocs)
{
    struct transfer transfer = block_of(operand, SOURCE, TARGET);
    transfer.noc = 1;
    complete(CONTROL_READ, transfer);
    transfer.tile = PACKED(buggy ? value : operand);
    complete(CONTROL_READ, transfer);
    return WORD_AT(TARGET) & fetch(BANK, SOURCE);
}

enum { RECEIVERS = (COORDINATE_X(PEER - HOME) + 1) * (COORDINATE_Y(PEER - HOME) + 1) - 1 };

/* A word to the rectangle that has the two cores as its corners. It spoils the count under its tag. */
ALWAYS_INLINE void multicast(uint32_t to)
{
    enum { FIRST_CORNER_SHIFT = 12 };
    struct transfer transfer = span_of(PEER, to, SOURCE, sizeof(uint32_t));
    transfer.tile |= PACKED(HOME) << FIRST_CORNER_SHIFT;
    transfer.tag = 1;
    start(CONTROL_MULTICAST, transfer);
}

ALWAYS_INLINE void await_multicasts(uint32_t count)
{
    while (NIU(0)[WRITES_ACKNOWLEDGED] != count * RECEIVERS)
        continue;
}

KERNEL(multicast_twice)
{
    multicast(TARGET);
    UNLESS_BUGGY(await_multicasts(1));
    multicast(TARGET + BLOCK_BYTES);
    await_multicasts(2);
    return fetch(PEER, TARGET) & fetch(PEER, TARGET + BLOCK_BYTES);
}

/* From the peer: a flag to all, and another once that is over. */
KERNEL(multicast_a_flag)
{
    idle_for(20000);
    multicast(FLAGS);
    await_multicasts(1);
    complete(CONTROL_WRITE, span_of(HOME, FLAGS + BLOCK_BYTES, SOURCE, sizeof(uint32_t)));
    return ANSWER;
}

KERNEL(answer_a_multicast)
{
    await_flag(buggy ? FLAGS : FLAGS + BLOCK_BYTES);
    multicast(TARGET);
    await_multicasts(1);
    return fetch(PEER, TARGET);
}

/* Takes the sender for one of the receivers. */
KERNEL(miscount_acknowledgements)
{
    multicast(TARGET);
    while (NIU(0)[WRITES_ACKNOWLEDGED] < RECEIVERS + (uint32_t)buggy)
        continue;
    return fetch(PEER, TARGET);
}
