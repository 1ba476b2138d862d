/* Upper and lower case, as Python has them. */
#pragma once

#include "text/chat/runes.h"

enum casing {
    CASING_LOWER,
    CASING_UPPER,
    CASING_SENTENCE, /* str.capitalize */
    CASING_TITLE,    /* str.title: a capital after whatever is not a letter */
    CASING_WORDS,    /* Jinja's title: a capital after a space, a hyphen or a bracket */
};

struct string string_recased(struct run *run, struct string string, enum casing casing);

bool code_is_letter(uint32_t code);
bool code_is_digit(uint32_t code);

/* Whether it has letters of one case, and none of the other. */
bool string_has_casing(struct run *run, struct string string, enum casing casing);
