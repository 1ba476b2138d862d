/* What the parts of the schema compiler share. */
#pragma once

#include "base/error.h"
#include "base/numeric.h"
#include "text/grammar/rules.h"

enum { MAX_BLEND = 64 };

/* Schemas that one value must all be valid for. */
struct blend {
    json_t *schemas[MAX_BLEND];
    size_t count;
};

/* A bit for each JSON type. A number is an integer or a fraction. */
enum value_type {
    TYPE_NULL = 1 << 0,
    TYPE_BOOLEAN = 1 << 1,
    TYPE_INTEGER = 1 << 2,
    TYPE_FRACTION = 1 << 3,
    TYPE_STRING = 1 << 4,
    TYPE_ARRAY = 1 << 5,
    TYPE_OBJECT = 1 << 6,
    TYPE_NUMBER = TYPE_INTEGER | TYPE_FRACTION,
    TYPE_ANY = (1 << 7) - 1,
};

struct compiler {
    struct arena *arena;
    json_t *root;
    json_t *known_rules, *known_blends, *known_automata, *checked; /* see compiler_recall */
    json_t *demands;                                               /* by name, a schema that requires that property */
    struct rule **rules;
    struct shape **shapes;
    uint32_t n_rules, n_shapes;
    size_t steps;
    bool is_lenient;
    ingot_error *err;
};

#define FOR_EACH_SCHEMA(schema, blend)                     \
    for (json_t *const *at_ = (blend)->schemas, *(schema); \
         at_ < (blend)->schemas + (blend)->count && ((schema) = *at_); at_++)

/* ---- compiler.c ---- */

/* A step is some nanoseconds or a few bytes. Every loop pays, which bounds time and memory whatever the schema. */
enum { STEPS_OF_A_KEYWORD = 16, STEPS_OF_A_REAL = 1024 };
ingot_status compiler_spend(struct compiler *compiler, size_t steps);

#define ALLOCATE(compiler, pointer, count)                                               \
    (((pointer) = arena_alloc((compiler)->arena, count, sizeof(__typeof__(*(pointer))))) \
         ? compiler_spend(compiler, (count) * sizeof(__typeof__(*(pointer))) / 2)        \
         : FAIL_NO_MEMORY((compiler)->err))

/* Has the arena release a new JSON value. Fails if that is NULL. */
ingot_status compiler_keep(struct compiler *compiler, json_t *value);

/* What was remembered under these bytes, or NULL. */
void *compiler_recall(const json_t *known, const void *key, size_t length);
ingot_status compiler_remember(struct compiler *compiler, json_t *known, const void *key, size_t length, void *thing);

/* Fails with the keyword's name and place, and the reason unless it is NULL. A lenient compiler goes on instead. */
ingot_status compiler_refuse(struct compiler *compiler, const json_t *schema, const char *keyword, const char *reason);

/* ---- keywords.c ---- */

unsigned type_of(const json_t *value);

/* Refuses a schema with a keyword that is malformed or never enforced. */
ingot_status keywords_check(struct compiler *compiler, json_t *schema);

/* NULL if it is absent or malformed. */
json_t *keyword(const json_t *schema, const char *name);

/* Whether the schema says anything of a value itself, beside what its $ref, allOf, anyOf and oneOf do. */
bool keywords_constrain(json_t *schema);

/* The types that are valid, and those of them that the author had in mind. */
void keywords_types(const struct blend *blend, unsigned *valid, unsigned *meant);

/* The tightest of two keywords such as minItems and maxItems. */
void keywords_counts(const struct blend *blend, const char *lower, const char *upper, uint32_t *least, uint32_t *most);

/* What a $ref points at, or NULL. */
json_t *keywords_resolve(json_t *root, const json_t *reference);

/* ---- rules.c ---- */

/* Passes over NULL, and a schema that is there already. */
ingot_status blend_add(struct compiler *compiler, struct blend *blend, json_t *schema);

/* The blend's rule. It gets its branches later, so schemas may recur. */
ingot_status rule_of(struct compiler *compiler, const struct blend *blend, struct rule **rule);

/* Gives it its branches now. */
ingot_status rule_expand(struct compiler *compiler, struct rule *rule);
ingot_status rule_add_branch(struct compiler *compiler, struct rule *rule, struct branch branch);

/* ---- shapes.c, arrays.c and objects.c, which see only a blend's own keywords ---- */

ingot_status shapes_add(struct compiler *compiler, const struct blend *blend, struct rule *rule);
ingot_status array_shape_of(struct compiler *compiler, const struct blend *blend, struct array_shape *array);
ingot_status object_shape_of(struct compiler *compiler, const struct blend *blend, struct object_shape *object);

/* The automaton of an array of patterns; or else NULL, with the reason in `refusal`. */
ingot_status automaton_of(struct compiler *compiler, const json_t *patterns, const struct automaton **automaton,
                          ingot_error *refusal);

/* ---- heights.c and overlaps.c, once every rule has its branches ---- */

ingot_status heights_measure(struct compiler *compiler);

/* Refuses a oneOf unless what each branch writes is surely invalid for the others. */
ingot_status overlaps_check(struct compiler *compiler);
