/* The filters, tests, methods and functions that a template can call. Each is a row of a table. */
#pragma once

#include "text/chat/value.h"

enum { MAX_PARAMETERS = 4 };

struct arguments {
    struct list positional;
    struct list named; /* a dict */
};

struct call {
    struct value self;                  /* what is filtered or tested, or whose method it is */
    struct value given[MAX_PARAMETERS]; /* by parameter; ABSENT for one left out */
    struct arguments rest;
    int variant;
};

typedef struct value builtin_function(struct run *run, const struct call *call);

/* A table ends with a row of zeros. */
struct builtin {
    const char *name;
    builtin_function *function;
    const char *parameters[MAX_PARAMETERS + 1]; /* "name", "name?" if optional, and last "*" to take any others */
    int variant;                                /* tells the rows of one function apart */
};

extern const struct builtin text_filters[], list_filters[], value_filters[], value_tests[];
extern const struct builtin string_methods[], list_methods[], dict_methods[], loop_methods[], global_functions[];

builtin_function filter_format, filter_indent, filter_tojson, filter_truncate, method_format;

/* NULL if the table has no such row. */
const struct builtin *builtin_find(const struct builtin *table, struct string name);
struct value builtin_call(struct run *run, const struct builtin *builtin, struct value self,
                          struct arguments arguments);

struct value apply_filter(struct run *run, struct string name, struct value subject, struct arguments arguments);
struct value apply_test(struct run *run, struct string name, struct value subject, struct arguments arguments);

/* Stable, and by the keys, of which there is one for each item. */
struct list list_sorted(struct run *run, struct list items, struct list keys, bool descending);
