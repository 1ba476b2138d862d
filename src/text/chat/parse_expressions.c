/* Jinja's grammar of expressions, from the tightest binding to the loosest. */
#include "base/numeric.h"
#include "text/chat/parser.h"

static _Noreturn void fail_expecting(struct parser *parser, const char *wanted, const char *quote)
{
    struct string found = parser->lexeme->spelling;
    parser->run->line = parser->lexeme->line;
    if (parser->lexeme->kind == LEXEME_END)
        run_fail(parser->run, "expected %s%s%s, but the template ends", quote, wanted, quote);
    run_fail(parser->run, "expected %s%s%s, but found '%s'", quote, wanted, quote,
             string_shown(parser->run, string_between(found, 0, MIN(found.length, 40))));
}

const struct lexeme *parser_take(struct parser *parser)
{
    const struct lexeme *lexeme = parser->lexeme;
    parser->run->line = lexeme->line;
    parser->lexeme = lexeme->next;
    return lexeme;
}

bool parser_accept(struct parser *parser, const char *word)
{
    return lexeme_is(parser->lexeme, word) && parser_take(parser);
}

void parser_expect(struct parser *parser, const char *word)
{
    if (!parser_accept(parser, word))
        fail_expecting(parser, word, "'");
}

struct string parser_name(struct parser *parser)
{
    if (parser->lexeme->kind != LEXEME_NAME)
        fail_expecting(parser, "a name", "");
    return parser_take(parser)->spelling;
}

struct node *parser_node(struct parser *parser, enum node_kind kind, struct node *subject)
{
    struct node *node = run_allocate(parser->run, 1, sizeof *node);
    *node = (struct node){.kind = kind, .line = parser->run->line, .subject = subject};
    return node;
}

bool parser_has_more(struct parser *parser, bool is_first, const char *closer)
{
    if (is_first || parser_accept(parser, ","))
        return !parser_accept(parser, closer);
    parser_expect(parser, closer);
    return false;
}

static struct node *literal(struct parser *parser, struct value value)
{
    struct node *node = parser_node(parser, NODE_LITERAL, NULL);
    node->value = value;
    return node;
}

static struct node *parse_name(struct parser *parser)
{
    if (parser_accept(parser, "true") || parser_accept(parser, "True"))
        return literal(parser, BOOLEAN(true));
    if (parser_accept(parser, "false") || parser_accept(parser, "False"))
        return literal(parser, BOOLEAN(false));
    if (parser_accept(parser, "none") || parser_accept(parser, "None"))
        return literal(parser, NONE);
    struct string name = parser_name(parser);
    parser->mentioned |= string_is(name, "varargs") * FLAG_VARARGS | string_is(name, "kwargs") * FLAG_KWARGS |
                         string_is(name, "caller") * FLAG_CALLER;
    struct node *node = parser_node(parser, NODE_NAME, NULL);
    node->name = name;
    return node;
}

/* Strings side by side are one. */
static struct node *parse_literal(struct parser *parser)
{
    struct value value = parser_take(parser)->value;
    if (value.kind != KIND_STRING)
        return literal(parser, value);
    while (parser->lexeme->value.kind == KIND_STRING)
        string_add(parser->run, &value.string, parser_take(parser)->value.string);
    return literal(parser, STRING(string_frozen(value.string)));
}

static struct node *parse_collection(struct parser *parser, enum node_kind kind, const char *closer)
{
    struct node *node = parser_node(parser, kind, NULL);
    for (struct node **last = &node->arguments; parser_has_more(parser, last == &node->arguments, closer);) {
        *last = parse_expression(parser);
        last = &(*last)->next;
        if (kind == NODE_DICT) {
            parser_expect(parser, ":");
            *last = parse_expression(parser);
            last = &(*last)->next;
        }
    }
    return node;
}

struct node *parse_primary(struct parser *parser)
{
    if (parser->lexeme->kind == LEXEME_NAME)
        return parse_name(parser);
    if (parser->lexeme->kind == LEXEME_LITERAL)
        return parse_literal(parser);
    if (parser_accept(parser, "["))
        return parse_collection(parser, NODE_LIST, "]");
    if (parser_accept(parser, "{"))
        return parse_collection(parser, NODE_DICT, "}");
    if (!parser_accept(parser, "("))
        fail_expecting(parser, "an expression", "");
    struct node *node =
        lexeme_is(parser->lexeme, ")") ? parser_node(parser, NODE_TUPLE, NULL) : parse_tuple(parser, parse_expression);
    parser_expect(parser, ")");
    return node;
}

static struct node *parse_argument(struct parser *parser)
{
    if (parser_accept(parser, "*"))
        return parser_node(parser, NODE_SPREAD, parse_expression(parser));
    if (parser_accept(parser, "**"))
        return parser_node(parser, NODE_SPREAD_NAMED, parse_expression(parser));
    if (!lexeme_is(parser->lexeme->next, "="))
        return parse_expression(parser);
    struct string name = parser_name(parser);
    parser_expect(parser, "=");
    struct node *node = parser_node(parser, NODE_NAMED, parse_expression(parser));
    node->name = name;
    return node;
}

/* From past the "(". */
static struct node *with_arguments(struct parser *parser, struct node *node)
{
    for (struct node **last = &node->arguments; parser_has_more(parser, last == &node->arguments, ")");
         last = &(*last)->next)
        *last = parse_argument(parser);
    return node;
}

static struct node *parse_bound(struct parser *parser)
{
    bool is_left_out = lexeme_is(parser->lexeme, ":") || lexeme_is(parser->lexeme, "]");
    return is_left_out ? literal(parser, NONE) : parse_expression(parser);
}

static struct node *parse_subscript(struct parser *parser, struct node *subject)
{
    struct node *node = parser_node(parser, NODE_ITEM, subject);
    node->arguments = parse_bound(parser);
    if (parser_accept(parser, ":")) {
        node->kind = NODE_SLICE;
        node->arguments->next = parse_bound(parser);
        node->arguments->next->next = parser_accept(parser, ":") ? parse_bound(parser) : literal(parser, NONE);
    }
    parser_expect(parser, "]");
    return node;
}

static struct node *parse_attribute(struct parser *parser, struct node *subject)
{
    bool is_index = parser->lexeme->value.kind == KIND_INTEGER;
    struct node *node = parser_node(parser, is_index ? NODE_ITEM : NODE_ATTRIBUTE, subject);
    if (is_index)
        node->arguments = parse_literal(parser);
    else
        node->name = parser_name(parser);
    return node;
}

static struct node *parse_postfixes(struct parser *parser, struct node *node)
{
    for (;;)
        if (parser_accept(parser, "."))
            node = parse_attribute(parser, node);
        else if (parser_accept(parser, "["))
            node = parse_subscript(parser, node);
        else if (parser_accept(parser, "("))
            node = with_arguments(parser, parser_node(parser, NODE_CALL, node));
        else
            return node;
}

struct node *parse_filter(struct parser *parser, struct node *subject)
{
    struct node *node = parser_node(parser, NODE_FILTER, subject);
    node->name = parser_name(parser);
    return parser_accept(parser, "(") ? with_arguments(parser, node) : node;
}

/* As in `x is divisibleby 3`. */
static bool starts_bare_argument(const struct lexeme *lexeme)
{
    if (lexeme->kind == LEXEME_NAME)
        return !lexeme_is(lexeme, "else") && !lexeme_is(lexeme, "or") && !lexeme_is(lexeme, "and");
    return lexeme->kind == LEXEME_LITERAL || lexeme_is(lexeme, "[") || lexeme_is(lexeme, "{");
}

static struct node *parse_test(struct parser *parser, struct node *subject)
{
    bool is_negated = parser_accept(parser, "not");
    struct node *node = parser_node(parser, NODE_TEST, subject);
    node->name = parser_name(parser);
    if (parser_accept(parser, "("))
        with_arguments(parser, node);
    else if (starts_bare_argument(parser->lexeme))
        node->arguments = parse_postfixes(parser, parse_primary(parser));
    return is_negated ? parser_node(parser, NODE_NOT, node) : node;
}

/* Takes the symbol of an operation from `first` to `last`; NULL if none is next. */
static struct node *accept_operation(struct parser *parser, enum operation first, enum operation last,
                                     struct node *subject)
{
    for (enum operation operation = first; operation <= last; operation++) {
        bool is_not_in =
            operation == OPERATION_NOT_IN && lexeme_is(parser->lexeme->next, "in") && parser_accept(parser, "not");
        if (parser_accept(parser, is_not_in ? "in" : operation_symbols[operation])) {
            struct node *node = parser_node(parser, NODE_OPERATION, subject);
            node->operation = operation;
            return node;
        }
    }
    return NULL;
}

static struct node *parse_signed(struct parser *parser)
{
    run_enter(parser->run);
    struct node *node = accept_operation(parser, OPERATION_ADD, OPERATION_SUBTRACT, NULL);
    if (node) {
        node->kind = NODE_SIGN;
        node->subject = parse_signed(parser);
    } else {
        node = parse_postfixes(parser, parse_primary(parser));
    }
    run_leave(parser->run);
    return node;
}

static struct node *parse_filtered(struct parser *parser)
{
    struct node *node = parse_signed(parser);
    for (;;)
        if (parser_accept(parser, "|"))
            node = parse_filter(parser, node);
        else if (parser_accept(parser, "is"))
            node = parse_test(parser, node);
        else
            return node;
}

static struct node *parse_arithmetic(struct parser *parser, size_t level)
{
    static const enum operation levels[] = {OPERATION_ADD, OPERATION_JOIN, OPERATION_MULTIPLY, OPERATION_POWER,
                                            OPERATION_COUNT};
    if (levels[level] == OPERATION_COUNT)
        return parse_filtered(parser);
    struct node *node = parse_arithmetic(parser, level + 1);
    for (struct node *outer; (outer = accept_operation(parser, levels[level], levels[level + 1] - 1, node));) {
        outer->arguments = parse_arithmetic(parser, level + 1);
        node = outer;
    }
    return node;
}

static struct node *parse_comparison(struct parser *parser)
{
    struct node *subject = parse_arithmetic(parser, 0), *first = NULL;
    for (struct node **last = &first; (*last = accept_operation(parser, OPERATION_EQUAL, OPERATION_NOT_IN, NULL));
         last = &(*last)->next)
        (*last)->arguments = parse_arithmetic(parser, 0);
    if (!first)
        return subject;
    struct node *node = parser_node(parser, NODE_COMPARISON, subject);
    node->arguments = first;
    return node;
}

static struct node *parse_negation(struct parser *parser)
{
    if (!parser_accept(parser, "not"))
        return parse_comparison(parser);
    run_enter(parser->run);
    struct node *node = parser_node(parser, NODE_NOT, parse_negation(parser));
    run_leave(parser->run);
    return node;
}

static struct node *parse_logic(struct parser *parser, const char *word, enum node_kind kind,
                                parse_function *parse_side)
{
    struct node *node = parse_side(parser);
    while (parser_accept(parser, word)) {
        node = parser_node(parser, kind, node);
        node->arguments = parse_side(parser);
    }
    return node;
}

static struct node *parse_conjunction(struct parser *parser)
{
    return parse_logic(parser, "and", NODE_AND, parse_negation);
}

struct node *parse_disjunction(struct parser *parser)
{
    return parse_logic(parser, "or", NODE_OR, parse_conjunction);
}

struct node *parse_expression(struct parser *parser)
{
    run_enter(parser->run);
    struct node *node = parse_disjunction(parser);
    while (parser_accept(parser, "if")) {
        node = parser_node(parser, NODE_CONDITIONAL, node);
        node->condition = parse_disjunction(parser);
        if (parser_accept(parser, "else"))
            node->otherwise = parse_expression(parser);
    }
    run_leave(parser->run);
    return node;
}

static bool ends_tuple(const struct lexeme *lexeme)
{
    return lexeme_is(lexeme, ")") || lexeme_is(lexeme, "}}") || lexeme_is(lexeme, "%}") || lexeme_is(lexeme, "in");
}

struct node *parse_tuple(struct parser *parser, parse_function *parse_element)
{
    struct node *last = parse_element(parser);
    if (!lexeme_is(parser->lexeme, ","))
        return last;
    struct node *tuple = parser_node(parser, NODE_TUPLE, NULL);
    tuple->arguments = last;
    while (parser_accept(parser, ",") && !ends_tuple(parser->lexeme))
        last = last->next = parse_element(parser);
    return tuple;
}
