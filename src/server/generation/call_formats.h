/* The ways in which models write a tool call. Each is a few rules for parser.c: at this place, this marker leads to
 * that place. */
#pragma once

#include <stdbool.h>

#define REASONING_START "<think>"
#define REASONING_END "</think>"

/* An id that every template takes. */
#define PLAIN_CALL_ID "call00000"

enum place {
    AT_START, /* of the answer, white space apart; the rules of IN_TEXT hold too */
    IN_TEXT,

    /* Only white space comes before these places' markers. */
    BEFORE_CALL,
    AMONG_MEMBERS, /* of an envelope: the JSON object around a name and arguments */
    BEFORE_NAME,
    BEFORE_ARGUMENTS,
    AMONG_PARAMETERS,
    AFTER_CALL,

    /* Whatever comes before these places' markers is their content. */
    IN_NAME,
    IN_ID,
    IN_KEY,
    IN_VALUE,
    IN_CDATA,

    /* These end by themselves. */
    IN_ARGUMENTS,
    IN_OTHER_MEMBER,
    IN_DOUBT, /* after a call in the reasoning, which counts only if that is never closed */
};

struct rule {
    enum place from;
    const char *marker; /* NULL ends a list, in which the first that matches wins */
    enum place to;
};

struct call_format {
    const char *name;
    const struct rule *rules;
    const char *before_name, *after_name; /* as the template writes them, up to the arguments */
    const char *before_envelope;          /* NULL if it has none; otherwise envelope_rules hold too */
    const char *arguments_key;            /* in the envelope */
    bool has_json_arguments;
};

extern const struct rule envelope_rules[];

enum {
    FORMAT_HERMES,
    FORMAT_QWEN_XML,
    FORMAT_MINICPM,
    FORMAT_MISTRAL_LIST,
    FORMAT_MISTRAL_WITH_IDS,
    FORMAT_MISTRAL,
    FORMAT_BARE,
    FORMAT_COUNT
};

extern const struct call_format call_formats[FORMAT_COUNT];
