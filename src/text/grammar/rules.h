/* A JSON schema, compiled. A rule is a choice among shapes, each of one JSON type, with nothing left to combine or look
 * up; the shapes of arrays and objects name further rules. */
#pragma once

#include "text/grammar/literals.h"
#include "text/grammar/number.h"
#include "text/grammar/quoted.h"

enum {
    MAX_NESTING = 64,   /* of arrays and objects in an answer */
    MAX_BRANCHES = 512, /* of a rule */
    /* A height is the least nesting that a value needs. This is that of what has no value to write. */
    IMPOSSIBLE = MAX_NESTING + 1,
};

struct array_shape {
    struct rule **prefix, *rest;
    uint32_t n_prefix, least, most;
};

struct property {
    struct rule *rule;
    uint32_t next_required; /* the first from this one on that is required, or the number of properties */
};

/* Properties are written in order, and then any others. */
struct object_shape {
    struct literals keys;
    struct property *properties; /* by the order of their keys */
    struct rule *others;         /* NULL if none are written */
    struct quoted_limits other_keys;
    uint32_t most_optional; /* members beside the required ones */
    bool needs_optional;    /* at least one */
    bool is_closed;         /* others are not only unwritten, but invalid */
};

struct shape {
    enum shape_kind { SHAPE_LITERALS, SHAPE_NUMBER, SHAPE_STRING, SHAPE_ARRAY, SHAPE_OBJECT } kind;
    uint32_t index, height;
    bool is_unmeant; /* valid but never written, such as a number where a schema has properties and no type */
    union {
        struct literals literals;
        struct number_range number;
        struct quoted_limits string;
        struct array_shape array;
        struct object_shape object;
    };
};

struct branch {
    struct shape *shape;
    const json_t *chooser; /* the last schema whose oneOf led to it, or NULL */
    uint64_t choices;      /* a hash of the way through every oneOf */
};

struct rule {
    struct branch *branches;
    uint32_t n_branches, height;
    json_t **schemas; /* what it is made of: a value must be valid for all. NULL once it has its branches */
    size_t n_schemas;
};

struct rules {
    struct rule *root;
    uint32_t n_shapes;
};

/* All that the rules are made of goes into the arena. */
ingot_status rules_compile(struct arena *arena, struct span schema, bool is_lenient, struct rules *rules,
                           ingot_error *err);

static inline const struct rule *item_rule(const struct array_shape *array, uint32_t index)
{
    return index < array->n_prefix ? array->prefix[index] : array->rest;
}

static inline uint32_t next_required(const struct object_shape *object, uint32_t index)
{
    return index < object->keys.count ? object->properties[index].next_required : index;
}
