/* The layout of whatever a kernel multiplies by: weights, keys and values.
 *
 * A panel holds 16 outputs side by side, so that a vector's lanes are different outputs and nothing is ever summed
 * across lanes. One layout then serves one row and many, and a sum has the same order in any tile. Floats lie as
 * [depth][PANEL], in their stored type; a quantised type lies block by block, with each fp16 number and each
 * four other bytes of the stored block widened to [PANEL] of them. */
#pragma once

#include "format/tensor.h"

enum {
    PANEL = 16,
    STRIP = 4 * PANEL, /* the outputs of one kernel call; a matrix is padded to whole strips with zeros */
    WORD_CODES = 4,    /* the bytes that one lane of an integer dot product takes */
    Q8_0_BIAS = 128,   /* codes are kept unsigned, as that dot product wants them */
};

struct strip {
    enum weight_type type;
    uint32_t depth;
    size_t panel_bytes; /* from one panel to the next */
    const void *data;
};

static inline uint32_t panels_strips(const struct tensor *weight)
{
    return (uint32_t)DIV_UP((uint64_t)weight->rows, STRIP);
}

static inline size_t panels_strip_bytes(const struct tensor *weight)
{
    return STRIP * tensor_row_bytes(weight);
}

static inline struct strip panels_strip(const struct tensor *weight, const uint8_t *packed, uint32_t strip)
{
    size_t panel_bytes = PANEL * tensor_row_bytes(weight);
    return (struct strip){weight->type, weight->columns, panel_bytes, packed + strip * panels_strip_bytes(weight)};
}

/* Fills one strip of `packed`, which is zeroed and holds all of the weight's strips. */
void panels_pack(const struct tensor *weight, uint8_t *packed, uint32_t strip);
