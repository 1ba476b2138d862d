#include "tensix/loader.h"

#include "base/error.h"
#include "tensix/elf_image.h"

/* These have a bit for each of their processors, which makes it start at the address in its entry register. */
#define COMPUTE_RESET_OVERRIDES 0xFFB12234U
#define FETCHER_RESET_OVERRIDE 0xFFB1223CU

#define CLEAR_TAG_COUNTS(noc) (0xFFB20060U + 0x10000U * (noc))
#define EVERY_TAG 0xFFFFU

static const struct processor {
    uint32_t reset_bit;
    uint32_t entry_register; /* 0 where the entry is fixed at address 0 */
} processors[PROCESSOR_COUNT] = {
    [PROCESSOR_MOVER] = {RESET_MOVER, 0},
    [PROCESSOR_UNPACK] = {RESET_UNPACK, 0xFFB12228U},
    [PROCESSOR_MATH] = {RESET_MATH, 0xFFB1222CU},
    [PROCESSOR_PACK] = {RESET_PACK, 0xFFB12230U},
    [PROCESSOR_FETCHER] = {RESET_FETCHER, 0xFFB12238U},
};

static uint32_t reset_bits_except(uint32_t running_mask)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < PROCESSOR_COUNT; i++)
        if (!(running_mask >> i & 1))
            bits |= processors[i].reset_bit;
    return bits;
}

static void broadcast_word(struct card *card, uint32_t address, uint32_t word)
{
    card_broadcast(card, address, &word, sizeof word);
}

void cores_stop(struct card *card)
{
    broadcast_word(card, SOFT_RESET, EVERY_PROCESSOR);
}

static ingot_status load_image(struct card *card, const ingot_program_image *source, ingot_error *err)
{
    struct elf_image image;
    TRY(elf_parse(source->elf, source->size, &image, err));
    struct region slot = {L1_CODE(source->processor), L1_CODE_BYTES(source->processor)};
    for (uint32_t i = 0; i < image.n_segments; i++) {
        const struct elf_segment *segment = &image.segments[i];
        if (segment->file_bytes > 0 && !region_holds(slot, segment->address, segment->file_bytes))
            return FAIL(err, INGOT_BAD_FILE, "%s has code at %#x, outside its place in L1", source->source,
                        segment->address);
        card_broadcast(card, segment->address, segment->data, segment->file_bytes);
    }
    uint32_t entry_register = processors[source->processor].entry_register;
    if (entry_register)
        broadcast_word(card, entry_register, image.entry);
    else if (image.entry != 0)
        return FAIL(err, INGOT_BAD_FILE, "%s starts at %#x, but its processor starts at 0", source->source,
                    image.entry);
    return INGOT_OK;
}

ingot_status cores_load(struct card *card, const ingot_program *program, const struct region *writable,
                        size_t n_writable, ingot_error *err)
{
    for (size_t i = 0; i < program->n_images; i++)
        TRY(load_image(card, &program->images[i], err));
    broadcast_word(card, COMPUTE_RESET_OVERRIDES, 1U << 0 | 1U << 1 | 1U << 2);
    broadcast_word(card, FETCHER_RESET_OVERRIDE, 1);
    /* Kernels wait for these to reach zero, and an earlier program's multicasts leave them off (NoC/Counters). */
    for (enum noc noc = 0; noc < NOC_COUNT; noc++)
        broadcast_word(card, CLEAR_TAG_COUNTS(noc), EVERY_TAG);
    if (card->link->ops->declare)
        card->link->ops->declare(card->link, program, writable, n_writable);
    return link_check(card->link, err);
}

ingot_status core_start(struct card *card, const ingot_program *program, uint32_t coordinate, ingot_error *err)
{
    uint32_t still_held = reset_bits_except(program->processor_mask);
    return card_write(card, coordinate, SOFT_RESET, &still_held, sizeof still_held, err);
}
