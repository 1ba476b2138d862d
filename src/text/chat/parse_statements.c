/* Jinja's grammar of tags. Each parser starts past its tag's name, and stops before the "%}" that ends it all. */
#include "base/numeric.h"
#include "text/chat/parser.h"

static struct node *parse_statements(struct parser *parser);

/* From the end of one tag to the name of the tag that closes it. */
static struct node *parse_body(struct parser *parser)
{
    parser_accept(parser, ":");
    parser_expect(parser, "%}");
    struct node *body = parse_statements(parser);
    parser_accept(parser, "{%");
    return body;
}

static struct node *parse_body_until(struct parser *parser, const char *closer)
{
    struct node *body = parse_body(parser);
    parser_expect(parser, closer);
    return body;
}

static void check_target(struct parser *parser, const struct node *target)
{
    if (target->kind == NODE_TUPLE)
        for (const struct node *part = target->arguments; part; part = part->next)
            check_target(parser, part);
    else if (target->kind != NODE_NAME && target->kind != NODE_ATTRIBUTE)
        run_fail(parser->run, "only a name or a namespace's attribute can be assigned to");
}

static struct node *parse_target(struct parser *parser)
{
    struct node *target = parse_primary(parser);
    if (parser_accept(parser, ".")) {
        target = parser_node(parser, NODE_ATTRIBUTE, target);
        target->name = parser_name(parser);
    }
    check_target(parser, target);
    return target;
}

static struct node *parse_if(struct parser *parser)
{
    run_enter(parser->run);
    struct node *node = parser_node(parser, NODE_IF, NULL);
    node->condition = parse_tuple(parser, parse_disjunction);
    node->body = parse_body(parser);
    if (parser_accept(parser, "elif"))
        node->otherwise = parse_if(parser);
    else if (parser_accept(parser, "else"))
        node->otherwise = parse_body_until(parser, "endif");
    else
        parser_expect(parser, "endif");
    run_leave(parser->run);
    return node;
}

static struct node *parse_for(struct parser *parser)
{
    struct node *node = parser_node(parser, NODE_FOR, NULL);
    node->target = parse_tuple(parser, parse_target);
    parser_expect(parser, "in");
    node->subject = parse_tuple(parser, parse_disjunction);
    if (parser_accept(parser, "if"))
        node->condition = parse_expression(parser);
    if (parser_accept(parser, "recursive"))
        node->flags = FLAG_RECURSIVE;
    bool was_in_loop = parser->is_in_loop;
    parser->is_in_loop = true;
    node->body = parse_body(parser);
    parser->is_in_loop = was_in_loop;
    if (parser_accept(parser, "else"))
        node->otherwise = parse_body(parser);
    parser_expect(parser, "endfor");
    return node;
}

/* The output of a body, through any filters that come before it. */
static struct node *parse_capture(struct parser *parser, bool starts_with_filter, const char *closer)
{
    struct node *capture = parser_node(parser, NODE_CAPTURE, NULL);
    struct node *node = starts_with_filter ? parse_filter(parser, capture) : capture;
    while (parser_accept(parser, "|"))
        node = parse_filter(parser, node);
    bool was_in_loop = parser->is_in_loop;
    parser->is_in_loop = false;
    capture->body = parse_body_until(parser, closer);
    parser->is_in_loop = was_in_loop;
    return node;
}

static struct node *parse_set(struct parser *parser)
{
    struct node *node = parser_node(parser, NODE_SET, NULL);
    node->target = parse_tuple(parser, parse_target);
    node->subject =
        parser_accept(parser, "=") ? parse_tuple(parser, parse_expression) : parse_capture(parser, false, "endset");
    return node;
}

static struct node *parse_with(struct parser *parser)
{
    struct node *node = parser_node(parser, NODE_WITH, NULL);
    for (struct node **last = &node->arguments; !lexeme_is(parser->lexeme, "%}"); last = &(*last)->next) {
        if (node->arguments)
            parser_expect(parser, ",");
        *last = parser_node(parser, NODE_SET, NULL);
        (*last)->target = parse_tuple(parser, parse_target);
        parser_expect(parser, "=");
        (*last)->subject = parse_expression(parser);
    }
    node->body = parse_body_until(parser, "endwith");
    return node;
}

static struct node *parse_filter_block(struct parser *parser)
{
    return parser_node(parser, NODE_PRINT, parse_capture(parser, true, "endfilter"));
}

/* transformers' mark around what the assistant wrote. It changes nothing in the text. */
static struct node *parse_generation(struct parser *parser)
{
    return parser_node(parser, NODE_PRINT, parse_capture(parser, false, "endgeneration"));
}

/* From past the "(". */
static void parse_parameters(struct parser *parser, struct node *macro)
{
    for (struct node **last = &macro->arguments; parser_has_more(parser, last == &macro->arguments, ")");
         last = &(*last)->next) {
        *last = parser_node(parser, NODE_NAMED, NULL);
        (*last)->name = parser_name(parser);
        if (parser_accept(parser, "="))
            (*last)->subject = parse_expression(parser);
    }
}

static void parse_macro_body(struct parser *parser, struct node *macro, const char *closer)
{
    unsigned mentioned = parser->mentioned;
    parser->mentioned = 0;
    macro->body = parse_capture(parser, false, closer);
    macro->flags = parser->mentioned;
    parser->mentioned |= mentioned;
}

static struct node *parse_macro(struct parser *parser)
{
    struct node *macro = parser_node(parser, NODE_MACRO, NULL), *node = parser_node(parser, NODE_SET, macro);
    node->target = parser_node(parser, NODE_NAME, NULL);
    node->target->name = macro->name = parser_name(parser);
    parser_expect(parser, "(");
    parse_parameters(parser, macro);
    parse_macro_body(parser, macro, "endmacro");
    return node;
}

/* A call with one more argument: the body, as a macro named `caller`. */
static struct node *parse_call_block(struct parser *parser)
{
    struct node *macro = parser_node(parser, NODE_MACRO, NULL), *caller = parser_node(parser, NODE_NAMED, macro);
    caller->name = macro->name = string_frozen(string_of(parser->run, "caller"));
    if (parser_accept(parser, "("))
        parse_parameters(parser, macro);
    struct node *call = parse_expression(parser);
    if (call->kind != NODE_CALL)
        run_fail(parser->run, "'call' must be followed by a call");
    caller->next = call->arguments;
    call->arguments = caller;
    parse_macro_body(parser, macro, "endcall");
    return parser_node(parser, NODE_PRINT, call);
}

static struct node *parse_jump(struct parser *parser, enum node_kind kind)
{
    if (!parser->is_in_loop)
        run_fail(parser->run, "'%s' is not directly in a loop", kind == NODE_BREAK ? "break" : "continue");
    return parser_node(parser, kind, NULL);
}

static struct node *parse_tag(struct parser *parser)
{
    static const struct {
        const char *name;
        parse_function *parse;
    } tags[] = {
        {"if", parse_if},
        {"for", parse_for},
        {"set", parse_set},
        {"with", parse_with},
        {"filter", parse_filter_block},
        {"generation", parse_generation},
        {"macro", parse_macro},
        {"call", parse_call_block},
    };
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (parser_accept(parser, tags[i].name))
            return tags[i].parse(parser);
    if (parser_accept(parser, "break"))
        return parse_jump(parser, NODE_BREAK);
    if (parser_accept(parser, "continue"))
        return parse_jump(parser, NODE_CONTINUE);
    run_refuse(parser->run, "the tag '%s' is not supported", string_shown(parser->run, parser_name(parser)));
}

static struct node *parse_statement(struct parser *parser)
{
    const struct lexeme *first = parser_take(parser);
    if (first->kind == LEXEME_TEXT) {
        struct node *text = parser_node(parser, NODE_LITERAL, NULL);
        text->value = STRING(first->spelling);
        return parser_node(parser, NODE_PRINT, text);
    }
    bool prints = lexeme_is(first, "{{");
    struct node *node =
        prints ? parser_node(parser, NODE_PRINT, parse_tuple(parser, parse_expression)) : parse_tag(parser);
    parser_expect(parser, prints ? "}}" : "%}");
    return node;
}

static bool ends_body(const struct lexeme *lexeme)
{
    const struct lexeme *name = lexeme->next;
    return lexeme->kind == LEXEME_END ||
           (lexeme_is(lexeme, "{%") &&
            (string_has_at(name->spelling, 0, "end") || lexeme_is(name, "else") || lexeme_is(name, "elif")));
}

static struct node *parse_statements(struct parser *parser)
{
    run_enter(parser->run);
    struct node *first = NULL;
    for (struct node **last = &first; !ends_body(parser->lexeme); last = &(*last)->next)
        *last = parse_statement(parser);
    run_leave(parser->run);
    return first;
}

const struct node *parse_template(struct run *run, struct span source)
{
    struct parser parser = {.run = run, .lexeme = lex_template(run, source)};
    const struct node *first = parse_statements(&parser);
    if (parser_accept(&parser, "{%"))
        run_fail(run, "'%s' has nothing to close", string_shown(run, parser_name(&parser)));
    return first;
}
