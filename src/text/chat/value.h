/* The values of a template, which behave as Python's do. Only a namespace and a generator ever change. */
#pragma once

#include "text/chat/runes.h"

enum kind {
    KIND_ABSENT, /* never a template's value: an argument that was not given, or a key that is not there */
    KIND_UNDEFINED,
    KIND_NONE,
    KIND_BOOLEAN,
    KIND_INTEGER,
    KIND_FLOAT,
    KIND_STRING,
    KIND_LIST,
    KIND_TUPLE,
    KIND_RANGE,
    KIND_KEYS,
    KIND_VALUES,
    KIND_ITEMS,
    KIND_DICT,
    KIND_GENERATOR,
    KIND_NAMESPACE,
    KIND_LOOP,
    KIND_MACRO,
    KIND_BUILTIN,
};

/* As a string: zeroed it is empty, and adding to one copy changes no other. */
struct list {
    struct value *items;
    uint32_t length, capacity;
};

struct value {
    enum kind kind;
    bool is_from_request; /* a number, a boolean or none; a string knows that of each rune */
    bool is_markup;       /* a string marked `safe`, which escapes the HTML in whatever is added to it */
    union {
        int64_t integer; /* or a boolean */
        double real;
        struct string string; /* or the name that is undefined */
        struct list list;     /* from KIND_LIST to KIND_DICT, in which keys and values alternate */
        struct list *shared;  /* what a generator has left, or a namespace's dict */
        struct loop *loop;
        struct {
            const struct node *macro;
            struct scope *scope;
        };
        struct {
            const struct builtin *builtin;
            const struct value *self; /* NULL unless it is a method */
        };
    };
};

#define ABSENT ((struct value){.kind = KIND_ABSENT})
#define NONE ((struct value){.kind = KIND_NONE})
#define UNDEFINED(name) ((struct value){.kind = KIND_UNDEFINED, .string = (name)})
#define BOOLEAN(truth) ((struct value){.kind = KIND_BOOLEAN, .integer = (bool)(truth)})
#define INTEGER(number) ((struct value){.kind = KIND_INTEGER, .integer = (int64_t)(number)})
#define FLOAT(number) ((struct value){.kind = KIND_FLOAT, .real = (number)})
#define STRING(text) ((struct value){.kind = KIND_STRING, .string = (text)})
#define COLLECTION(which, members) ((struct value){.kind = (which), .list = (members)})

static inline bool is_given(struct value value)
{
    return value.kind != KIND_ABSENT;
}

/* Given, and not as none. */
static inline bool is_set(struct value value)
{
    return is_given(value) && value.kind != KIND_NONE;
}

static inline struct value value_or(struct value value, struct value otherwise)
{
    return is_given(value) ? value : otherwise;
}

static inline bool is_integer(struct value value)
{
    return value.kind == KIND_BOOLEAN || value.kind == KIND_INTEGER;
}

static inline bool is_number(struct value value)
{
    return is_integer(value) || value.kind == KIND_FLOAT;
}

static inline bool is_list_or_tuple(struct value value)
{
    return value.kind == KIND_LIST || value.kind == KIND_TUPLE;
}

static inline bool holds_list(struct value value)
{
    return value.kind >= KIND_LIST && value.kind <= KIND_DICT;
}

/* Other text, as much markup as the model is. */
static inline struct value string_like(struct value model, struct string string)
{
    return (struct value){.kind = KIND_STRING, .is_markup = model.is_markup, .string = string};
}

static inline struct list list_from(struct list list, size_t start)
{
    return start < list.length ? (struct list){list.items + start, list.length - start, 0} : (struct list){0};
}

void list_add(struct run *run, struct list *list, struct value item);
void list_add_all(struct run *run, struct list *list, struct list more);
struct list list_reversed(struct run *run, struct list list);

/* These two change the list in place, and so every copy of it. */
void list_clear(struct list *list);
void dict_set(struct run *run, struct list *dict, struct value key, struct value value);

/* ABSENT where the key is not there. */
struct value dict_get(struct run *run, struct list dict, struct value key);
struct value dict_get_named(struct list dict, const char *name);

/* Its KIND_KEYS, KIND_VALUES or KIND_ITEMS. */
struct list dict_view(struct run *run, struct list dict, enum kind view);

/* A generator or a namespace. */
struct value value_shared(struct run *run, enum kind kind, struct list list);

/* Python's name for its type. */
const char *value_type(struct value value);
bool value_truth(struct value value);
bool value_equal(struct run *run, struct value a, struct value b);

/* Negative, zero or positive; NaN where a NaN is compared. */
double value_order(struct run *run, struct value a, struct value b);

/* These fail for a value of another kind. */
_Noreturn void value_mismatch(struct run *run, struct value value, const char *wanted);
void value_need_defined(struct run *run, struct value value);
int64_t value_integer(struct run *run, struct value value);
double value_real(struct run *run, struct value value);
struct string value_string(struct run *run, struct value value);
struct list value_dict(struct run *run, struct value value);
size_t value_length(struct run *run, struct value value);

/* What a loop over it sees. That uses a generator up. */
struct list value_items(struct run *run, struct value value);
