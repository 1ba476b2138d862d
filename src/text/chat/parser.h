/* What the parsers of expressions and of statements share. */
#pragma once

#include "text/chat/lexer.h"
#include "text/chat/syntax.h"

struct parser {
    struct run *run;
    const struct lexeme *lexeme; /* the next to be read */
    unsigned mentioned;          /* the flags of the macro that is being read */
    bool is_in_loop;
};

static inline bool lexeme_is(const struct lexeme *lexeme, const char *word)
{
    return (lexeme->kind == LEXEME_NAME || lexeme->kind == LEXEME_SYMBOL) && string_is(lexeme->spelling, word);
}

const struct lexeme *parser_take(struct parser *parser);
bool parser_accept(struct parser *parser, const char *word);
void parser_expect(struct parser *parser, const char *word);
struct string parser_name(struct parser *parser);
struct node *parser_node(struct parser *parser, enum node_kind kind, struct node *subject);

/* In a list of things between commas, which is empty so far if `is_first`: false once it has taken the closer. */
bool parser_has_more(struct parser *parser, bool is_first, const char *closer);

typedef struct node *parse_function(struct parser *parser);

/* With and without `a if b else c`, and a name or something in brackets. */
parse_function parse_expression, parse_disjunction, parse_primary;

/* One element, or with commas a tuple of them. */
struct node *parse_tuple(struct parser *parser, parse_function *parse_element);

/* From past the "|". */
struct node *parse_filter(struct parser *parser, struct node *subject);
