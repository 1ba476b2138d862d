/* A template as a tree. */
#pragma once

#include "text/chat/operators.h"

enum node_kind {
    /* Expressions */
    NODE_LITERAL,     /* value */
    NODE_NAME,        /* name */
    NODE_LIST,        /* [arguments] */
    NODE_TUPLE,       /* (arguments) */
    NODE_DICT,        /* {arguments}, in which keys and values alternate */
    NODE_ATTRIBUTE,   /* subject.name */
    NODE_ITEM,        /* subject[arguments] */
    NODE_SLICE,       /* subject[arguments], which are three */
    NODE_CALL,        /* subject(arguments) */
    NODE_FILTER,      /* subject | name(arguments) */
    NODE_TEST,        /* subject is name(arguments) */
    NODE_NOT,         /* not subject */
    NODE_SIGN,        /* operation subject */
    NODE_OPERATION,   /* subject operation arguments */
    NODE_COMPARISON,  /* subject arguments, each a NODE_OPERATION with no subject */
    NODE_AND,         /* subject and arguments */
    NODE_OR,          /* subject or arguments */
    NODE_CONDITIONAL, /* subject if condition else otherwise */
    NODE_CAPTURE,     /* the output of body */
    NODE_MACRO,       /* name(arguments) body; each parameter is a NODE_NAMED, with its default if it has one */

    /* Among arguments */
    NODE_NAMED,        /* name=subject */
    NODE_SPREAD,       /* *subject */
    NODE_SPREAD_NAMED, /* **subject */

    /* Statements */
    NODE_PRINT, /* subject */
    NODE_IF,    /* condition body otherwise */
    NODE_FOR,   /* for target in subject if condition: body otherwise */
    NODE_SET,   /* target = subject */
    NODE_WITH,  /* arguments, each a NODE_SET; body */
    NODE_BREAK,
    NODE_CONTINUE,
};

enum node_flags {
    FLAG_RECURSIVE = 1, /* of a loop */
    FLAG_VARARGS = 2,   /* a macro that mentions one of these three takes it */
    FLAG_KWARGS = 4,
    FLAG_CALLER = 8,
};

struct node {
    enum node_kind kind;
    uint32_t line;
    enum operation operation;
    unsigned flags;
    struct string name;
    struct value value;
    struct node *subject, *arguments, *target, *condition, *body, *otherwise;
    struct node *next; /* statement or argument */
};

/* Its first statement; NULL if it is empty. */
const struct node *parse_template(struct run *run, struct span source);
