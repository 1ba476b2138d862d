#include "cuda/tiles.h"

#include <assert.h>

#include "format/block.h"

#define FORM_ROW(name, ...) {__VA_ARGS__},
static const struct form forms[FORM_COUNT] = {FORMS(FORM_ROW)};

static enum form_name form_of(enum weight_type type)
{
    const struct coding *coding = &codings[type];
    if (!coding->values)
        return type == WEIGHT_F32 ? FORM_F32 : type == WEIGHT_F16 ? FORM_F16 : FORM_BF16;
    const struct form *form = forms;
    for (; form < forms + FORM_COUNT; form++)
        if (form->bits == MAX(coding->codes.bits, 4U) && form->run == coding->run &&
            form->has_table == (coding->levels != NULL) && form->has_factors == (coding->factors.bits > 0) &&
            form->has_minimums == coding->has_minimums)
            break;
    assert(form < forms + FORM_COUNT);
    return (enum form_name)(form - forms);
}

struct matrix matrix_for(const struct tensor *tensor, uint32_t experts)
{
    const struct coding *coding = &codings[tensor->type];
    struct matrix matrix = {
        .form_name = form_of(tensor->type),
        .outputs = tensor->rows / experts,
        .n_tiles = DIV_UP(tensor->rows / experts, TILE_OUTPUTS),
        .n_strips = DIV_UP(tensor->columns, STRIP_INPUTS),
        .bias = coding->bias,
        .scale_offset = coding->scale_offset,
        .scale_gain = coding->scale_gain,
        .unit_is_bf16 = coding->unit_is_a_power,
    };
    matrix.form = forms[matrix.form_name];
    matrix.tile_bytes = matrix.n_strips * strip_bytes(matrix.form) +
                        (matrix.form.has_factors ? matrix.n_strips / STRIPS_PER_UNIT * UNITS_BYTES : 0);
    for (uint32_t code = 0; coding->levels && code < sizeof matrix.levels; code++)
        matrix.levels[code / 4] |= (uint32_t)(coding->levels[code] + 128) << code % 4 * 8;
    return matrix;
}

/* Where one output of a tile goes. */
struct place {
    uint32_t *tile;
    uint32_t output;
};

static inline uint32_t *strip_of(struct form form, struct place place, uint32_t input)
{
    return place.tile + input / STRIP_INPUTS * strip_bytes(form) / sizeof(uint32_t);
}

/* A word of the lane that has this input. */
static inline uint32_t *word_of(struct form form, struct place place, uint32_t input, uint32_t word)
{
    return strip_of(form, place, input) + word_index(form, word, place.output % 8 * 4 + input / 4 % 4);
}

/* Pairs lie in the order of a tensor core's registers. */
FOR_ONE_TYPE void write_floats(struct form form, const uint8_t *stored, uint32_t count, struct place place)
{
    uint32_t bytes = form.bits / 8;
    for (uint32_t input = 0; input < count; input += 2) {
        uint32_t pair = 4 * (input / SLICE_INPUTS % SLICES) + (input & 2) + place.output / 8;
        uint32_t *to = word_of(form, place, input, pair * bytes / 2);
        if (input + 1 < count)
            memcpy(to, stored + input * bytes, 2 * bytes);
        else
            memcpy(to, stored + input * bytes, bytes);
    }
}

static inline void write_quad(struct form form, const uint8_t *codes, uint32_t input, struct place place)
{
    const uint32_t low_bits = 0x0f0f0f0f, quad = 2 * (input / SLICE_INPUTS % SLICES) + place.output / 8;
    uint32_t word;
    memcpy(&word, codes, sizeof word);
    if (form.bits == 8) {
        *word_of(form, place, input, quad) = word;
        return;
    }
    uint32_t high_at = quad * (form.bits - 4);
    *word_of(form, place, input, quad / 2) |= (word & low_bits) << quad % 2 * 4;
    if (form.bits > 4)
        *word_of(form, place, input, 4 + high_at / 8) |= (word >> 4 & low_bits) << high_at % 8;
}

static inline void write_factor(struct form form, uint32_t factor, uint32_t input, bool is_minimum, struct place place)
{
    uint32_t byte = (is_minimum * STRIP_INPUTS + input % STRIP_INPUTS) / form.run * factor_bytes(form);
    uint32_t *factors = strip_of(form, place, input) + form.bits * LANES;
    factors[byte / 4 * TILE_OUTPUTS + output_index(place.output)] |= factor << byte % 4 * 8;
}

FOR_ONE_TYPE void write_blocks(enum weight_type type, struct form form, const uint8_t *stored, uint32_t count,
                               struct place place)
{
    const bool has_factors = factors_in_block(type) > 0;
    for (uint32_t first = 0; first < count; first += codings[type].values, stored += codings[type].bytes) {
        struct block block;
        read_block(type, stored, &block);
        for (uint32_t i = 0; i < codings[type].values; i += 4)
            write_quad(form, block.codes + i, first + i, place);
        for (uint32_t run = 0; run < runs_in_block(type); run++) {
            uint32_t input = first + run * form.run;
            write_factor(form, has_factors ? block.factors[run] : block.unit, input, false, place);
            if (codings[type].has_minimums)
                write_factor(form, has_factors ? block.factors[runs_in_block(type) + run] : block.minimum_unit, input,
                             true, place);
        }
        if (has_factors)
            strip_of(form, place, count)[first / K_BLOCK * TILE_OUTPUTS + output_index(place.output)] =
                block.unit | (uint32_t)block.minimum_unit << 16;
    }
}

static void write_output(const struct tensor *tensor, struct form form, const uint8_t *stored, struct place place)
{
    switch (tensor->type) {
#define WRITE_BLOCKS(name, ...)                                            \
    case WEIGHT_##name:                                                    \
        write_blocks(WEIGHT_##name, form, stored, tensor->columns, place); \
        break;
        QUANTISED_TYPES(WRITE_BLOCKS)
    case WEIGHT_F32:
        write_floats(forms[FORM_F32], stored, tensor->columns, place);
        break;
    default: /* F16 lies just as BF16 does */
        write_floats(forms[FORM_BF16], stored, tensor->columns, place);
    }
}

/* What is past the matrix's edges has weights of zero, or else scales of zero. */
void write_tile(const struct tensor *tensor, const struct matrix *matrix, uint32_t tile, uint32_t *words)
{
    uint32_t expert_start = tile / matrix->n_tiles * matrix->outputs, first = tile % matrix->n_tiles * TILE_OUTPUTS;
    memset(words, 0, matrix->tile_bytes);
    for (uint32_t output = 0; output < TILE_OUTPUTS && first + output < matrix->outputs; output++)
        write_output(tensor, matrix->form, tensor_row(tensor, expert_start + first + output),
                     (struct place){words, output});
}
