/* Python's binary operators. */
#pragma once

#include "text/chat/value.h"

/* From the loosest to the tightest. */
enum operation {
    OPERATION_EQUAL,
    OPERATION_UNEQUAL,
    OPERATION_LESS,
    OPERATION_AT_MOST,
    OPERATION_GREATER,
    OPERATION_AT_LEAST,
    OPERATION_IN,
    OPERATION_NOT_IN,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_JOIN,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_FLOOR_DIVIDE,
    OPERATION_REMAINDER,
    OPERATION_POWER,
    OPERATION_COUNT,
};

extern const char *const operation_symbols[OPERATION_COUNT];

struct value operate(struct run *run, enum operation operation, struct value a, struct value b);
