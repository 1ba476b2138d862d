#include "text/grammar/pattern.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/characters.h"
#include "base/error.h"
#include "base/numeric.h"

enum { MAX_GROUP_DEPTH = 64, ENDLESS = MAX_INSTRUCTIONS + 1, A_CLASS = -1 };

struct parser {
    struct program *program;
    struct span rest;
    bool has_outer_choice; /* a | outside every group */
    ingot_error *err;
};

static const struct character_range digits[] = {{'0', '9'}};
static const struct character_range word[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
static const struct character_range line_ends[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
static const struct character_range spaces[] = {{'\t', '\r'},     {' ', ' '},       {0xa0, 0xa0},     {0x1680, 0x1680},
                                                {0x2000, 0x200a}, {0x2028, 0x2029}, {0x202f, 0x202f}, {0x205f, 0x205f},
                                                {0x3000, 0x3000}, {0xfeff, 0xfeff}};

static ingot_status refuse(const struct parser *parser, const char *what)
{
    return FAIL(parser->err, INGOT_UNSUPPORTED, "it has %s", what);
}

static bool skip(struct parser *parser, const char *text)
{
    bool is_there = span_starts_with(parser->rest, text);
    if (is_there)
        parser->rest = span_from(parser->rest, strlen(text));
    return is_there;
}

static bool is_at(const struct parser *parser, const char *bytes)
{
    return parser->rest.length > 0 && *parser->rest.bytes && strchr(bytes, *parser->rest.bytes);
}

static ingot_status read_next(struct parser *parser, int32_t *character)
{
    if (parser->rest.length == 0)
        return refuse(parser, "an unfinished class, group name or escape");
    parser->rest = span_from(parser->rest, (size_t)read_character(parser->rest, character));
    return INGOT_OK;
}

/* ---- Writing the program ---- */

static ingot_status emit(struct parser *parser, struct instruction instruction)
{
    struct program *program = parser->program;
    if (program->n_instructions == MAX_INSTRUCTIONS)
        return refuse(parser, "too many characters, once its repetitions are written out");
    instruction.part = (uint8_t)(program->n_parts - 1);
    program->instructions[program->n_instructions++] = instruction;
    return INGOT_OK;
}

static ingot_status emit_plain(struct parser *parser, enum operation operation, int32_t offset)
{
    return emit(parser, (struct instruction){.operation = operation, .offset = offset});
}

/* Makes an earlier instruction lead to the one that is emitted next. */
static void aim_here(struct program *program, uint32_t at, enum operation operation)
{
    program->instructions[at].operation = operation;
    program->instructions[at].offset = (int32_t)(program->n_instructions - at);
}

static ingot_status emit_any_text(struct parser *parser)
{
    TRY(emit_plain(parser, FORK, 3));
    TRY(emit_plain(parser, NOT_ONE_OF, 0));
    return emit_plain(parser, JUMP, -2);
}

static ingot_status add_range(struct parser *parser, uint32_t first, uint32_t last)
{
    struct program *program = parser->program;
    if (program->n_ranges == MAX_RANGES)
        return refuse(parser, "too many characters");
    program->ranges[program->n_ranges++] = (struct character_range){first, last};
    return INGOT_OK;
}

static ingot_status add_ranges(struct parser *parser, const struct character_range *ranges, size_t count,
                               bool is_inverse)
{
    uint32_t gap = 0;
    for (size_t i = 0; i < count; gap = ranges[i++].last + 1)
        TRY(is_inverse ? add_range(parser, gap, ranges[i].first - 1)
                       : add_range(parser, ranges[i].first, ranges[i].last));
    return is_inverse ? add_range(parser, gap, LAST_CHARACTER) : INGOT_OK;
}

/* ---- Characters ---- */

static ingot_status parse_hex(struct parser *parser, int count, int32_t *character)
{
    char text[5] = "";
    for (int i = 0; i < count; i++) {
        if (!is_at(parser, "0123456789abcdefABCDEF"))
            return refuse(parser, "an escape with too few hex digits");
        text[i] = *parser->rest.bytes;
        parser->rest = span_from(parser->rest, 1);
    }
    *character = (int32_t)strtol(text, NULL, 16);
    return INGOT_OK;
}

/* One character, or else an escape such as \d, whose ranges it adds. */
static ingot_status parse_character(struct parser *parser, int32_t *character)
{
    static const char letters[] = "tnvfr0", controls[] = "\t\n\v\f\r";
    bool is_escaped = skip(parser, "\\");
    TRY(read_next(parser, character));
    int32_t letter = *character;
    if (!is_escaped || letter >= 0x80 || !isalnum(letter))
        return INGOT_OK;
    if (letter == 'x' || letter == 'u')
        return parse_hex(parser, letter == 'x' ? 2 : 4, character);
    const char *control = strchr(letters, letter);
    *character = control ? controls[control - letters] : A_CLASS;
    if (letter == 'd' || letter == 'D')
        return add_ranges(parser, digits, COUNT_OF(digits), letter == 'D');
    if (letter == 'w' || letter == 'W')
        return add_ranges(parser, word, COUNT_OF(word), letter == 'W');
    if (letter == 's' || letter == 'S')
        return add_ranges(parser, spaces, COUNT_OF(spaces), letter == 'S');
    return control ? INGOT_OK : FAIL(parser->err, INGOT_UNSUPPORTED, "it has \\%c", letter);
}

static ingot_status parse_range(struct parser *parser, bool is_in_class)
{
    int32_t first, last;
    TRY(parse_character(parser, &first));
    if (first == A_CLASS)
        return INGOT_OK;
    last = first;
    if (is_in_class && !span_starts_with(parser->rest, "-]") && skip(parser, "-"))
        TRY(parse_character(parser, &last));
    return first <= last ? add_range(parser, (uint32_t)first, (uint32_t)last) : refuse(parser, "a bad range");
}

static ingot_status parse_set(struct parser *parser)
{
    struct instruction set = {.operation = ONE_OF, .first_range = (uint16_t)parser->program->n_ranges};
    if (skip(parser, ".")) {
        TRY(add_ranges(parser, line_ends, COUNT_OF(line_ends), true));
    } else if (skip(parser, "[")) {
        set.operation = skip(parser, "^") ? NOT_ONE_OF : ONE_OF;
        while (!skip(parser, "]"))
            TRY(parse_range(parser, true));
    } else {
        TRY(parse_range(parser, false));
    }
    set.n_ranges = (uint16_t)(parser->program->n_ranges - set.first_range);
    return emit(parser, set);
}

/* ---- Structure ---- */

static ingot_status parse_choice(struct parser *parser, int depth);

static ingot_status parse_group(struct parser *parser, int depth)
{
    if (depth == MAX_GROUP_DEPTH)
        return refuse(parser, "groups nested too deeply");
    TRY(parse_choice(parser, depth + 1));
    return skip(parser, ")") ? INGOT_OK : refuse(parser, "an unclosed group");
}

static ingot_status parse_atom(struct parser *parser, int depth)
{
    if (skip(parser, "^"))
        return emit_plain(parser, AT_START, 0);
    if (skip(parser, "$"))
        return emit_plain(parser, AT_END, 0);
    if (is_at(parser, "*+?"))
        return refuse(parser, "a repetition of nothing");
    if (!skip(parser, "("))
        return parse_set(parser);
    if (skip(parser, "?=") || skip(parser, "?!") || skip(parser, "?<=") || skip(parser, "?<!"))
        return refuse(parser, "a lookaround that is not a lookahead right after the first ^");
    if (skip(parser, "?<") || skip(parser, "?P<")) {
        for (int32_t letter = 0; letter != '>';)
            TRY(read_next(parser, &letter));
    } else if (!skip(parser, "?:") && is_at(parser, "?")) {
        return refuse(parser, "flags");
    }
    return parse_group(parser, depth);
}

static bool parse_count(struct parser *parser, uint32_t *count)
{
    if (!is_at(parser, "0123456789"))
        return false;
    for (*count = 0; is_at(parser, "0123456789"); parser->rest = span_from(parser->rest, 1))
        *count = MIN(10 * *count + (uint32_t)(*parser->rest.bytes - '0'), MAX_INSTRUCTIONS);
    return true;
}

/* A brace that starts no count is a character. */
static bool parse_quantifier(struct parser *parser, uint32_t *least, uint32_t *most)
{
    struct span start = parser->rest;
    *least = is_at(parser, "+");
    *most = is_at(parser, "?") ? 1 : ENDLESS;
    if (skip(parser, "*") || skip(parser, "+") || skip(parser, "?"))
        return true;
    if (skip(parser, "{") && parse_count(parser, least)) {
        if (skip(parser, ","))
            parse_count(parser, most);
        else
            *most = *least;
        if (skip(parser, "}"))
            return true;
    }
    parser->rest = start;
    return false;
}

/* All from `start` on is one atom, after a PASS that can become a way around it. */
static ingot_status repeat(struct parser *parser, uint32_t start, uint32_t least, uint32_t most)
{
    struct program *program = parser->program;
    uint32_t size = program->n_instructions - start, copies = most == ENDLESS ? MAX(least, 1) : most;
    if (least > most)
        return refuse(parser, "a bad count");
    if (copies == 0)
        aim_here(program, start, JUMP);
    for (uint32_t copy = 1; copy < copies; copy++)
        for (uint32_t i = 0; i < size; i++)
            TRY(emit(parser, program->instructions[start + i]));
    if (most == ENDLESS)
        TRY(emit_plain(parser, FORK, -(int32_t)size));
    for (uint32_t copy = least; copy < copies; copy++)
        aim_here(program, start + copy * size, FORK);
    return INGOT_OK;
}

static ingot_status parse_sequence(struct parser *parser, int depth)
{
    while (parser->rest.length > 0 && !is_at(parser, "|)")) {
        uint32_t start = parser->program->n_instructions, least, most;
        TRY(emit_plain(parser, PASS, 0));
        TRY(parse_atom(parser, depth));
        if (parse_quantifier(parser, &least, &most)) {
            skip(parser, "?"); /* a lazy one matches the same texts */
            TRY(repeat(parser, start, least, most));
        }
    }
    return INGOT_OK;
}

/* The jump at the end of each branch leads to that of the next. */
static ingot_status parse_choice(struct parser *parser, int depth)
{
    struct program *program = parser->program;
    for (uint32_t jump = 0;;) {
        uint32_t start = program->n_instructions;
        TRY(emit_plain(parser, PASS, 0));
        TRY(parse_sequence(parser, depth));
        if (jump > 0)
            aim_here(program, jump, JUMP);
        if (!skip(parser, "|"))
            return INGOT_OK;
        parser->has_outer_choice |= depth == 0;
        jump = program->n_instructions;
        TRY(emit_plain(parser, PASS, 0));
        aim_here(program, start, FORK);
    }
}

static ingot_status start_part(struct parser *parser, bool is_wanted)
{
    struct program *program = parser->program;
    if (program->n_parts == COUNT_OF(program->starts))
        return refuse(parser, "too many lookaheads");
    program->wanted_parts |= (uint32_t)is_wanted << program->n_parts;
    program->starts[program->n_parts++] = program->n_instructions;
    return INGOT_OK;
}

static ingot_status end_part(struct parser *parser)
{
    TRY(emit_any_text(parser));
    return emit_plain(parser, MATCH, 0);
}

ingot_status pattern_compile(struct program *program, struct span pattern, ingot_error *err)
{
    struct parser parser = {.program = program, .rest = pattern, .err = err};
    bool is_anchored = skip(&parser, "^"), looks_ahead = false;
    for (bool is_wanted; is_anchored && ((is_wanted = skip(&parser, "(?=")) || skip(&parser, "(?!"));) {
        TRY(start_part(&parser, is_wanted));
        TRY(parse_group(&parser, 0));
        TRY(end_part(&parser));
        looks_ahead = true;
    }
    if (!looks_ahead)
        parser.rest = pattern;

    TRY(start_part(&parser, true));
    uint32_t start = program->n_instructions;
    TRY(emit_any_text(&parser));
    TRY(parse_choice(&parser, 0));
    if (parser.rest.length > 0)
        return refuse(&parser, "an unopened group");
    if (looks_ahead && parser.has_outer_choice)
        return refuse(&parser, "a lookahead in only one of its branches");
    if (is_anchored && !parser.has_outer_choice)
        program->instructions[start].operation = JUMP; /* nothing can come before it */
    return end_part(&parser);
}
