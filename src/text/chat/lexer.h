/* A template's source as lexemes, with its comments gone and its white space trimmed as under trim_blocks and
 * lstrip_blocks. */
#pragma once

#include "text/chat/value.h"

enum lexeme_kind {
    LEXEME_TEXT, /* between tags */
    LEXEME_NAME,
    LEXEME_SYMBOL, /* an operator, a bracket, or the "{{", "}}", "{%" or "%}" around a tag */
    LEXEME_LITERAL,
    LEXEME_END,
};

struct lexeme {
    enum lexeme_kind kind;
    uint32_t line;
    struct string spelling;
    struct value value;        /* of a literal */
    const struct lexeme *next; /* the end is followed by itself */
};

const struct lexeme *lex_template(struct run *run, struct span source);
