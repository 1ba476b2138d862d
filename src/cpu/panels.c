#include "cpu/panels.h"

#include "format/block.h"

/* The stored rows of one panel, which need not follow each other. */
struct rows {
    const uint8_t *starts[PANEL];
    uint32_t count;
};

/* Inlined, so that `size` is a constant and each copy one move. */
FOR_ONE_TYPE void pack_floats(size_t size, const struct rows *rows, size_t columns, uint8_t *panel)
{
    for (size_t column = 0, lanes = rows->count; column < columns; column++)
#pragma GCC unroll 16
        for (size_t lane = 0; lane < lanes; lane++)
            memcpy(panel + (column * PANEL + lane) * size, rows->starts[lane] + column * size, size);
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

FOR_ONE_TYPE void pack_blocks(enum weight_type type, const struct rows *rows, size_t columns, uint8_t *panel)
{
    const struct coding *coding = &codings[type];
    for (size_t index = 0; index < columns / coding->values; index++, panel += PANEL * panel_block_bytes(type))
        for (size_t lane = 0; lane < rows->count; lane++) {
            struct block block;
            read_block(type, rows->starts[lane] + index * coding->bytes, &block);
            memcpy(panel + lane * sizeof block.unit, &block.unit, sizeof block.unit);
            if (coding->has_minimums)
                memcpy(panel + (PANEL + lane) * sizeof block.unit, &block.minimum_unit, sizeof block.unit);
            uint8_t *next = panel + PANEL * panel_factors_at(type) + lane * WORD_CODES;
            next = pack_planes(block.factors, factors_in_block(type), coding->factors.bits, next);
            for (size_t first = 0; first < coding->values; first += QUANT_BLOCK)
                next = pack_planes(block.codes + first, QUANT_BLOCK, coding->codes.bits, next);
        }
}

#define PACK_BLOCKS(name, ...)                                    \
    case WEIGHT_##name:                                           \
        pack_blocks(WEIGHT_##name, rows, weight->columns, panel); \
        break;

static void pack_panel(const struct tensor *weight, const struct rows *rows, uint8_t *panel)
{
    switch (weight->type) {
        QUANTISED_TYPES(PACK_BLOCKS)
    case WEIGHT_F32:
        pack_floats(sizeof(float), rows, weight->columns, panel);
        break;
    default:
        pack_floats(sizeof(uint16_t), rows, weight->columns, panel);
    }
}

size_t panels_row_bytes(const struct tensor *weight)
{
    uint32_t values = codings[weight->type].values;
    return values ? weight->columns / values * panel_block_bytes(weight->type) : tensor_row_bytes(weight);
}

void panels_pack(const struct tensor *weight, uint8_t *packed, uint32_t strip)
{
    uint64_t first = (uint64_t)strip * STRIP, end = MIN(first + STRIP, weight->rows);
    for (uint64_t row = first; row < end; row += PANEL) {
        struct rows rows = {.count = MIN(end - row, PANEL)};
        for (uint32_t lane = 0; lane < rows.count; lane++)
            rows.starts[lane] = tensor_row(weight, row + lane);
        pack_panel(weight, &rows, packed + row * panels_row_bytes(weight));
    }
}
