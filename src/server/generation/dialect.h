/* What a chat template takes, and how its model writes. */
#pragma once

#include "call_formats.h"

enum { EFFORT_COUNT = 7 };

/* The values of `reasoning_effort`, from "none" up. */
extern const char *const effort_names[EFFORT_COUNT];

struct dialect {
    bool takes_system;
    bool takes_lone_system;     /* in a conversation where the user never speaks */
    bool takes_late_system;     /* one that is not the first message, and in its place */
    bool loses_system_in_calls; /* it shows the system message only if the user spoke last */
    bool wants_alternation;     /* of the user and the assistant, starting with the user */
    bool wants_tools;           /* it fails without a list of them, though that may be empty */

    const struct call_format *format; /* NULL if it ignores tools, or writes calls in a way that is not known */
    bool shows_calls_without_tools;
    bool wants_single_calls; /* one in a message */
    bool wants_short_ids;    /* of nine letters and digits */

    bool reasons;
    const char *thinking_switch;       /* the variable that turns reasoning on and off; may be NULL */
    const char *efforts[EFFORT_COUNT]; /* for each, the nearest that it takes; NULL if it takes none */
};
