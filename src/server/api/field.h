/* Reading a request's JSON. A field knows where it lies, so a refusal can name it. The first refusal stands, and
 * reading goes on as if the field were absent: a reader checks once, at its end. Null counts as absent. */
#pragma once

#include <jansson.h>

#include "fault.h"

struct field {
    json_t *json; /* borrowed; NULL if absent */
    struct fault *fault;
    char path[sizeof((struct fault *)0)->param]; /* such as "messages[2].content" */
};

struct field field_of_body(const json_t *body, struct fault *fault); /* clears the fault */
bool is_sound(struct field field);                                   /* nothing has been refused so far */

/* The message is the field's path, and then this. */
__attribute__((format(printf, 2, 3))) void reject(struct field field, const char *format, ...);

/* Returns `made`, and fails the reading if memory for it ran out. */
void *checked(struct field field, void *made);

/* ---- Fields within fields ---- */

struct field member(struct field object, const char *name);
size_t count_items(struct field array); /* 0 once anything has been refused, so that loops end */
struct field item(struct field array, size_t index);
struct field required(struct field field);
struct field either(struct field first, struct field second); /* the first, unless only the second is given */

/* ---- Values ---- */

bool as_flag(struct field field, bool otherwise);
double as_number(struct field field, double least, double most, double otherwise);
int64_t as_integer(struct field field, int64_t least, int64_t most, int64_t otherwise);
json_t *as_string(struct field field); /* borrowed, or NULL */
json_t *as_object(struct field field); /* likewise */

bool is_word(struct field field, const char *word);
bool is_among(struct field field, const char *const *words);    /* which end with NULL */
bool expect_word(struct field field, const char *const *words); /* likewise, and refuses any other that is given */

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
