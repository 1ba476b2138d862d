#include "cpu/panels.h"

#include "format/block.h"

/* Stored rows, which need not follow each other. */
struct rows {
    const uint8_t *starts[STRIP];
    uint32_t count;
};

/* Inlined, so that `size` is a constant and each copy one move. A row's bytes may end in half of one. */
FOR_ONE_TYPE void pack_floats(size_t size, const struct rows *rows, size_t row_bytes, uint8_t *strip)
{
    enum { RUN_BYTES = 64 }; /* a line of each row at a time, since their strides may well share a set of the cache */
    size_t at = 0;
    for (; at + RUN_BYTES <= row_bytes; at += RUN_BYTES)
        for (size_t lane = 0; lane < rows->count; lane++) {
            const uint8_t *run = rows->starts[lane] + at;
#pragma GCC unroll 32
            for (size_t i = 0; i < RUN_BYTES; i += size)
                memcpy(strip + (at + i) * STRIP + lane * size, run + i, size);
        }
    for (; at < row_bytes; at += size)
        for (size_t lane = 0; lane < rows->count; lane++)
            memcpy(strip + at * STRIP + lane * size, rows->starts[lane] + at, MIN(size, row_bytes - at));
}

/* Writes one lane of the planes of `count` numbers, and returns where it would go on. */
FOR_ONE_TYPE uint8_t *pack_planes(const uint8_t *numbers, size_t count, unsigned bits, uint8_t *restrict lane)
{
#pragma GCC unroll 4
    for (unsigned width = WIDEST_PLANE; width > 0; width /= 2) {
        if (!(bits & width))
            continue;
        const size_t words = plane_words(count, width);
#pragma GCC unroll 8
        for (size_t word = 0; word < words; word++, lane += PANEL * WORD_CODES) {
            uint32_t packed = 0, four;
#pragma GCC unroll 8
            for (size_t from = word; from < count / WORD_CODES; from += words) {
                memcpy(&four, numbers + from * WORD_CODES, sizeof four);
                packed |= (four >> plane_place(bits, width) & plane_mask(width)) << from / words * width;
            }
            memcpy(lane, &packed, sizeof packed);
        }
    }
    return lane;
}

FOR_ONE_TYPE void pack_block(enum weight_type type, const uint8_t *stored, size_t lane, uint8_t *panel_block)
{
    const struct coding *coding = &codings[type];
    struct block block;
    read_block(type, stored, &block);
    memcpy(panel_block + lane * sizeof block.unit, &block.unit, sizeof block.unit);
    if (coding->has_minimums)
        memcpy(panel_block + (PANEL + lane) * sizeof block.unit, &block.minimum_unit, sizeof block.unit);
    uint8_t *next = panel_block + PANEL * panel_factors_at(type) + lane * WORD_CODES;
    next = pack_planes(block.factors, factors_in_block(type), coding->factors.bits, next);
    for (size_t first = 0; first < coding->values; first += QUANT_BLOCK)
        next = pack_planes(block.codes + first, QUANT_BLOCK, coding->codes.bits, next);
}

FOR_ONE_TYPE void pack_blocks(enum weight_type type, const struct rows *rows, size_t columns, uint8_t *strip)
{
    for (size_t first = 0; first < rows->count; first += PANEL)
        for (size_t index = 0; index < columns / codings[type].values; index++) {
            for (size_t lane = 0, lanes = MIN(rows->count - first, PANEL); lane < lanes; lane++)
                pack_block(type, rows->starts[first + lane] + index * codings[type].bytes, lane, strip);
            strip += PANEL * panel_block_bytes(type);
        }
}

#define PACK_BLOCKS(name, ...)                                     \
    case WEIGHT_##name:                                            \
        pack_blocks(WEIGHT_##name, &rows, weight->columns, strip); \
        break;

void panels_pack(const struct tensor *weight, uint32_t first_row, uint32_t n_rows, uint8_t *strip)
{
    struct rows rows = {.count = MIN(n_rows, STRIP)};
    for (uint32_t lane = 0; lane < rows.count; lane++)
        rows.starts[lane] = tensor_row(weight, first_row + lane);
    switch (weight->type) {
        QUANTISED_TYPES(PACK_BLOCKS)
    case WEIGHT_F16:
        pack_floats(sizeof(uint16_t), &rows, tensor_row_bytes(weight), strip);
        break;
    default:
        pack_floats(sizeof(uint32_t), &rows, tensor_row_bytes(weight), strip);
    }
}

size_t panels_strip_bytes(const struct tensor *weight)
{
    if (has_blocks(weight->type))
        return STRIP * panel_block_bytes(weight->type) * (weight->columns / codings[weight->type].values);
    return STRIP * ROUND_UP(tensor_row_bytes(weight), sizeof(uint32_t));
}
