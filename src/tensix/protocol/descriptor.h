/* A descriptor: one op's share of work for one core. It is written once, at load. */
#pragma once

#include "tensix/protocol/layout.h"

enum descriptor_op {
    DO_BEGIN,
    DO_RELEASE,
    DO_EMBED,
    DO_NORM,
    DO_MATMUL,
    DO_ELEMENTWISE,
    DO_ROPE,
    DO_APPEND,
    DO_ATTEND,
    DO_MERGE,
    DO_EMIT,
    DESCRIPTOR_OP_COUNT,
};

enum descriptor_flags {
    FLAG_ARRIVES = 1, /* the core's last work in its phase: tell the hub afterwards */
    FLAG_HEAD = 2,    /* only for the rows that want logits */
    KNOWN_FLAGS = FLAG_ARRIVES | FLAG_HEAD,
};

enum { DESCRIPTOR_WORDS = 16 };

struct descriptor {
    uint8_t op, flags;
    uint16_t phase; /* it starts once the hub has ended this many phases of the step */
    uint32_t words[DESCRIPTOR_WORDS];
};

/* Why a core would not run a descriptor. It skips the work but keeps its barriers, so the step still ends. */
enum refusal {
    ACCEPTED,
    REFUSED_EMPTY,      /* a transfer or a shape of length zero */
    REFUSED_WINDOW,     /* memory outside the region it belongs in */
    REFUSED_ROWS,       /* more rows than a tile holds */
    REFUSED_FLAG,       /* an unknown op, flag or variant */
    REFUSED_RING_WRAP,  /* a ring's pages do not divide into the blocks pushed */
    REFUSED_RING_DRIFT, /* the pushes would not leave a ring's pointer where they found it */
    REFUSED_BLOCK_SIZE, /* not the block size that the buffers were laid out for */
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

/* Gives `struct name`, which must be all words, its name_encode and name_decode. */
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

static inline enum refusal value_check(const struct core_layout *layout, struct value value, uint32_t tiles)
{
    REQUIRE(tiles > 0, REFUSED_EMPTY);
    uint64_t bytes = (uint64_t)((tiles - 1) / layout->n_cores + 1) * TILE_BYTES;
    REQUIRE(value.first_core < layout->n_cores && region_holds(layout->values, value.address, bytes), REFUSED_WINDOW);
    return ACCEPTED;
}

/* What a descriptor takes from the weight ring: passes of equally many items, back to back in the core's bank.
 * A block holds as many whole items as fit, and each pass starts a new block. */
struct weight_stream {
    uint32_t address, passes, items;
    uint32_t item_bytes, last_item_bytes; /* the last pass may have smaller items */
};

static inline uint32_t weight_item_bytes(const struct weight_stream *stream, uint32_t pass)
{
    return pass + 1 < stream->passes ? stream->item_bytes : stream->last_item_bytes;
}

static inline uint64_t weight_stream_bytes(const struct weight_stream *stream)
{
    if (stream->passes == 0)
        return 0;
    return ((uint64_t)(stream->passes - 1) * stream->item_bytes + stream->last_item_bytes) * stream->items;
}

static inline enum refusal weight_stream_check(const struct core_layout *layout, struct weight_stream stream)
{
    REQUIRE(region_holds(layout->weights, stream.address, weight_stream_bytes(&stream)), REFUSED_WINDOW);
    return ACCEPTED;
}
