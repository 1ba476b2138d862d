/* A descriptor: one op's share of work for one core. It is written once, at load. */
#pragma once

#include "tensix/protocol/layout.h"

enum descriptor_op {
    DO_NOTHING,
    DO_EMBED,
    DO_PICK,
    DO_SQUARES,
    DO_NORM,
    DO_MATMUL,
    DO_BLOCKED_MATMUL,
    DO_EXPAND,
    DO_ELEMENTWISE,
    DO_ROPE,
    DO_APPEND,
    DO_ATTEND,
    DO_MERGE,
    DO_CONVOLVE,
    DO_DELTA_RULE,
    DO_ROUTE,
    DO_TO_EXPERTS,
    DO_FROM_EXPERTS,
    DO_EMIT,
    DESCRIPTOR_OP_COUNT,
};

enum descriptor_flags {
    FLAG_ARRIVES = 1, /* the core's last work in its phase: tell the hub afterwards */
    FLAG_HEAD = 2,    /* only for the rows that want logits, and in the narrow crew */
    KNOWN_FLAGS = FLAG_ARRIVES | FLAG_HEAD,
};

enum { DESCRIPTOR_WORDS = 16, MAX_TILES = 1 << 18 /* in a value */ };

struct descriptor {
    uint8_t op, flags;
    uint16_t phase; /* it starts once the hub has ended this many phases of the step */
    uint32_t words[DESCRIPTOR_WORDS];
};

/* Why a core would not run a descriptor. It skips the rest of its queue but keeps its barriers, so the step ends. */
enum refusal {
    ACCEPTED,
    REFUSED_EMPTY,      /* a transfer or a shape of length zero */
    REFUSED_WINDOW,     /* memory outside the region it belongs in */
    REFUSED_ROWS,       /* more rows than a tile holds */
    REFUSED_FLAG,       /* an unknown op, flag or variant */
    REFUSED_BLOCK_SIZE, /* a block that the buffers were not laid out for */
    REFUSAL_COUNT,
};

#define REQUIRE(condition, refusal) \
    do {                            \
        if (!(condition))           \
            return (refusal);       \
    } while (0)

#define CHECK(call)                     \
    do {                                \
        enum refusal checked_ = (call); \
        if (checked_ != ACCEPTED)       \
            return checked_;            \
    } while (0)

/* Gives `struct name`, which must be aligned as a word is, its name_encode and name_decode. */
#define DESCRIPTOR_CODEC(name)                                                                       \
    _Static_assert(sizeof(struct name) <= sizeof(uint32_t[DESCRIPTOR_WORDS]), #name " is too long"); \
    static inline struct descriptor name##_encode(enum descriptor_op op, struct name parameters)     \
    {                                                                                                \
        struct descriptor descriptor = {.op = (uint8_t)op};                                          \
        __builtin_memcpy(descriptor.words, &parameters, sizeof parameters);                          \
        return descriptor;                                                                           \
    }                                                                                                \
    static inline struct name name##_decode(const struct descriptor *descriptor)                     \
    {                                                                                                \
        struct name parameters;                                                                      \
        __builtin_memcpy(&parameters, descriptor->words, sizeof parameters);                         \
        return parameters;                                                                           \
    }

/* What a descriptor runs in. */
struct scope {
    const struct core_layout *core;
    const struct mode_layout *mode;
    const struct crew *crew;
};

static inline struct scope scope_of(const struct core_layout *core, enum mode mode, const struct descriptor *descriptor)
{
    return (struct scope){core, &core->modes[mode], &core->crews[descriptor->flags & FLAG_HEAD ? NARROW : mode]};
}

static inline bool is_wide(const struct crew *crew)
{
    return crew->teams > 1;
}

/* The form in which a crew's matmuls take their input. */
static inline enum form operand_form(const struct crew *crew)
{
    return is_wide(crew) ? FORM_ROUNDED : FORM_SHRUNK;
}

static inline enum refusal output_check(const struct scope *scope, struct value value, uint32_t tiles)
{
    const struct crew *crew = scope->crew;
    REQUIRE(value.form == FORM_PLAIN || value.form == operand_form(crew), REFUSED_FLAG);
    REQUIRE(tiles > 0, REFUSED_EMPTY);
    REQUIRE(tiles <= MAX_TILES, REFUSED_WINDOW);
    uint64_t bytes =
        (uint64_t)value_rounds(value.first_member, tiles, crew->members) * bytes_in_form(value.form, crew->tile_bytes);
    REQUIRE(value.first_member < crew->members && region_holds(scope->mode->values, value.address, bytes),
            REFUSED_WINDOW);
    return ACCEPTED;
}

static inline enum refusal plain_check(const struct scope *scope, struct value value, uint32_t tiles)
{
    REQUIRE(value.form == FORM_PLAIN, REFUSED_FLAG);
    return output_check(scope, value, tiles);
}

/* The run of a value's tiles that starts with one. */
static inline struct value value_from(const struct crew *crew, struct value value, uint32_t tile)
{
    uint32_t place = value.first_member + tile;
    value.address += place / crew->members * bytes_in_form(value.form, crew->tile_bytes);
    value.first_member = (uint16_t)(place % crew->members);
    return value;
}

/* ---- Constants in DRAM ---- */

/* A matrix, table or vector is cut into stripes of 32 outputs, each one run of bytes, dealt round the banks as
 * a value's tiles are round the members. */
struct stripes {
    uint32_t address, first_bank;
};

struct dram_place {
    uint32_t bank, address;
};

static inline struct dram_place stripe_place(struct stripes stripes, uint32_t stripe, uint32_t stripe_bytes,
                                             uint32_t n_banks)
{
    stripe += stripes.first_bank;
    return (struct dram_place){stripe % n_banks, stripes.address + stripe / n_banks * stripe_bytes};
}

static inline enum refusal stripes_check(const struct scope *scope, struct stripes stripes, uint32_t count,
                                         uint64_t stripe_bytes)
{
    const struct core_layout *core = scope->core;
    REQUIRE(stripe_bytes > 0, REFUSED_EMPTY);
    REQUIRE(stripes.first_bank < core->n_banks && stripe_bytes <= UINT32_MAX &&
                region_holds(core->weights, stripes.address,
                             value_rounds(stripes.first_bank, count, core->n_banks) * stripe_bytes),
            REFUSED_WINDOW);
    return ACCEPTED;
}
