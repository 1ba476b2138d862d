/* Values as text, in each of Python's ways. */
#pragma once

#include "text/chat/value.h"

/* str() */
struct string printed(struct run *run, struct value value);

/* repr() */
void print_literal(struct run *run, struct string *out, struct value value);

/* As \x7f, \u200b or \U000e0001. */
void print_escape(struct run *run, struct string *out, rune character);

/* With its HTML escaped, unless it is markup already. */
struct value as_markup(struct run *run, struct value value);

static inline rune scalar_origin(struct value value)
{
    return value.is_from_request ? FROM_REQUEST : 0;
}
