/* The `for` statement, and its variable `loop`. */
#pragma once

#include "text/chat/interpreter.h"

/* `depth` counts the calls of a recursive loop. */
enum flow loop_execute(struct run *run, struct scope *scope, const struct node *node, struct value subject,
                       uint32_t depth, struct string *out);

/* ABSENT if it has none of that name. */
struct value loop_attribute(struct run *run, struct loop *loop, struct string name);

struct value loop_call(struct run *run, const struct loop *loop, struct arguments arguments);
