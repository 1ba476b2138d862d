/* Running a template's tree. */
#pragma once

#include "text/chat/builtins.h"
#include "text/chat/syntax.h"

/* The template has one, and so has each turn of a loop, each call of a macro and each block that is captured. */
struct scope {
    struct list variables; /* a dict */
    struct scope *outer;
};

/* How statements ended. */
enum flow { FLOW_ON, FLOW_BREAK, FLOW_CONTINUE };

struct scope *scope_within(struct run *run, struct scope *outer);
void scope_assign(struct run *run, struct scope *scope, const struct node *target, struct value value);

struct value evaluate_expression(struct run *run, struct scope *scope, const struct node *node);

/* Runs a statement and those after it. */
enum flow execute_statements(struct run *run, struct scope *scope, const struct node *node, struct string *out);

struct value macro_call(struct run *run, struct value macro, struct arguments arguments);
