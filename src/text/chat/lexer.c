#include "text/chat/lexer.h"

#include <errno.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "text/chat/letters.h"
#include "text/chat/print.h"

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdefABCDEF"

struct lexer {
    struct run *run;
    struct string source;
    size_t at;
    struct lexeme *last;
};

static uint32_t peek(const struct lexer *lexer, size_t ahead)
{
    return string_at(lexer->source, lexer->at + ahead);
}

static void move_to(struct lexer *lexer, size_t end)
{
    for (; lexer->at < end; lexer->at++)
        lexer->run->line += peek(lexer, 0) == '\n';
}

static size_t past_spaces(const struct lexer *lexer, size_t at)
{
    while (code_is_space(string_at(lexer->source, at)))
        at++;
    return at;
}

/* Takes the source up to `end` as one lexeme. */
static void emit(struct lexer *lexer, enum lexeme_kind kind, size_t end, struct value value)
{
    struct lexeme *lexeme = run_allocate(lexer->run, 1, sizeof *lexeme);
    *lexeme = (struct lexeme){kind, lexer->run->line, string_between(lexer->source, lexer->at, end), value, lexeme};
    lexer->last->next = lexeme;
    lexer->last = lexeme;
    move_to(lexer, end);
}

/* ---- Inside a tag ---- */

/* Reads from `fewest` to `most` digits. */
static rune read_code(struct lexer *lexer, size_t *at, int base, size_t fewest, size_t most)
{
    char digits[9] = "";
    size_t count = 0;
    while (count < most && code_is_among(string_at(lexer->source, *at), base == 8 ? "01234567" : HEX_DIGITS))
        digits[count++] = (char)string_at(lexer->source, (*at)++);
    unsigned long code = strtoul(digits, NULL, base);
    if (count < fewest || code > INT32_MAX || !utf8proc_codepoint_valid((int32_t)code))
        run_fail(lexer->run, "a string has an escape that is not a character");
    return code;
}

/* `*at` is just past a backslash. */
static void read_escape(struct lexer *lexer, size_t *at, struct string *string)
{
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    struct run *run = lexer->run;
    uint32_t letter = string_at(lexer->source, *at);
    if (code_is_among(letter, "01234567")) {
        string_add_rune(run, string, read_code(lexer, at, 8, 1, 3));
        return;
    }
    ++*at;
    size_t n_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (n_digits)
        string_add_rune(run, string, read_code(lexer, at, 16, n_digits, n_digits));
    else if (code_is_among(letter, letters))
        string_add_rune(run, string, (rune)meanings[strchr(letters, (int)letter) - letters]);
    else if (letter == 'N')
        run_refuse(run, "the escape \\N is not supported");
    else if (letter >= 128) /* Jinja escapes it first, and the two backslashes make one */
        print_escape(run, string, letter);
    else if (letter != '\n')
        string_add(run, string, (struct string){(rune[]){'\\', letter}, 2, 0});
}

static void lex_string(struct lexer *lexer)
{
    struct string string = {0};
    size_t at = lexer->at + 1;
    while (string_at(lexer->source, at) != peek(lexer, 0)) {
        if (at >= lexer->source.length)
            run_fail(lexer->run, "a string is never closed");
        uint32_t code = string_at(lexer->source, at++);
        if (code == '\\')
            read_escape(lexer, &at, &string);
        else
            string_add_rune(lexer->run, &string, code);
    }
    emit(lexer, LEXEME_LITERAL, at + 1, STRING(string));
}

/* Takes `n_prefix` characters and the digits after them, if there are any, leaving out underscores. */
static bool read_digits(struct lexer *lexer, size_t *ahead, size_t n_prefix, const char *digits, struct string *number)
{
    if (!code_is_among(peek(lexer, *ahead + n_prefix), digits))
        return false;
    for (size_t i = 0; i < n_prefix; i++)
        string_add_rune(lexer->run, number, peek(lexer, (*ahead)++));
    while (code_is_among(peek(lexer, *ahead + (peek(lexer, *ahead) == '_')), digits)) {
        *ahead += peek(lexer, *ahead) == '_';
        string_add_rune(lexer->run, number, peek(lexer, (*ahead)++));
    }
    return true;
}

static void lex_number(struct lexer *lexer)
{
    struct string number = {0};
    size_t length = 0;
    bool is_hex = string_has_at(lexer->source, lexer->at, "0x") && read_digits(lexer, &length, 2, HEX_DIGITS, &number);
    read_digits(lexer, &length, 0, DIGITS, &number);
    bool is_float = false;
    if (!is_hex && string_at(lexer->source, lexer->at - 1) != '.') { /* "rows.0.1" is two indexes */
        is_float = peek(lexer, length) == '.' && read_digits(lexer, &length, 1, DIGITS, &number);
        if (code_is_among(peek(lexer, length), "eE"))
            is_float |= read_digits(lexer, &length, 1 + code_is_among(peek(lexer, length + 1), "+-"), DIGITS, &number);
    }
    const char *text = string_utf8(lexer->run, number).bytes;
    errno = 0;
    struct value value = is_float ? FLOAT(strtod(text, NULL)) : INTEGER(strtoll(text, NULL, is_hex ? 16 : 10));
    if (!is_float && errno)
        run_refuse(lexer->run, "integers of more than 64 bits are not supported");
    emit(lexer, LEXEME_LITERAL, lexer->at + length, value);
}

static void lex_name(struct lexer *lexer)
{
    size_t length = 0;
    while (peek(lexer, length) == '_' || code_is_letter(peek(lexer, length)) || code_is_digit(peek(lexer, length)))
        length++;
    if (length == 0)
        run_fail(lexer->run, "unexpected '%s'",
                 string_shown(lexer->run, string_between(lexer->source, lexer->at, lexer->at + 1)));
    emit(lexer, LEXEME_NAME, lexer->at + length, ABSENT);
}

static void lex_symbol(struct lexer *lexer)
{
    uint32_t first = peek(lexer, 0), second = peek(lexer, 1);
    bool is_pair = (code_is_among(first, "*/") && second == first) || (code_is_among(first, "=!<>") && second == '=');
    emit(lexer, LEXEME_SYMBOL, lexer->at + 1 + is_pair, ABSENT);
}

/* If the tag closes at `at`: where the text after it starts, past the white space that goes with it. Otherwise 0. */
static size_t past_closer(const struct lexer *lexer, size_t at, const char *closer)
{
    bool is_block = closer[0] != '}';
    uint32_t sign = string_at(lexer->source, at);
    bool is_signed = sign == '-' || (sign == '+' && is_block);
    if (!string_has_at(lexer->source, at + is_signed, closer))
        return 0;
    at += is_signed + 2;
    if (sign == '-')
        return past_spaces(lexer, at);
    return at + (is_block && !is_signed && string_at(lexer->source, at) == '\n');
}

static void lex_tag(struct lexer *lexer, const char *closer)
{
    emit(lexer, LEXEME_SYMBOL, lexer->at + 2, ABSENT);
    lexer->at += code_is_among(peek(lexer, 0), "+-");
    for (int n_open = 0; move_to(lexer, past_spaces(lexer, lexer->at)), lexer->at < lexer->source.length;) {
        uint32_t code = peek(lexer, 0);
        size_t end = n_open > 0 ? 0 : past_closer(lexer, lexer->at, closer);
        if (end) {
            lexer->at += code_is_among(code, "+-");
            emit(lexer, LEXEME_SYMBOL, lexer->at + 2, ABSENT);
            move_to(lexer, end);
            return;
        }
        n_open += code_is_among(code, "([{") - code_is_among(code, ")]}");
        if (code_is_among(code, "'\""))
            lex_string(lexer);
        else if (code_is_among(code, DIGITS))
            lex_number(lexer);
        else if (code_is_among(code, "+-*/%~()[]{}=!<>.:|,"))
            lex_symbol(lexer);
        else
            lex_name(lexer);
    }
}

/* ---- Between tags ---- */

/* The text up to the tag at `tag`, less the white space that goes with that. */
static void lex_text(struct lexer *lexer, size_t tag)
{
    uint32_t sign = string_at(lexer->source, tag + 2);
    bool strips_line = code_is_among(string_at(lexer->source, tag + 1), "%#") && sign != '+';
    size_t end = tag;
    while (end > lexer->at && code_is_space(string_at(lexer->source, end - 1)) &&
           (sign == '-' || string_at(lexer->source, end - 1) != '\n'))
        end--;
    bool starts_line = end == 0 || string_at(lexer->source, end - 1) == '\n';
    if (sign != '-' && !(strips_line && starts_line))
        end = tag;
    if (end > lexer->at)
        emit(lexer, LEXEME_TEXT, end, ABSENT);
    move_to(lexer, tag);
}

/* As past_closer, for a whole block tag at `at` that holds just this word. */
static size_t past_bare_tag(const struct lexer *lexer, size_t at, const char *word)
{
    if (!string_has_at(lexer->source, at, "{%"))
        return 0;
    at = past_spaces(lexer, at + 2 + code_is_among(string_at(lexer->source, at + 2), "+-"));
    return string_has_at(lexer->source, at, word) ? past_closer(lexer, past_spaces(lexer, at + strlen(word)), "%}") : 0;
}

static void lex_raw(struct lexer *lexer, size_t start)
{
    /* trim_blocks does not apply to the opening tag. */
    move_to(lexer,
            start - (string_has_at(lexer->source, start - 3, "%}\n") && string_at(lexer->source, start - 4) != '-'));
    size_t tag = lexer->at, end;
    while (!(end = past_bare_tag(lexer, tag, "endraw")))
        if (++tag >= lexer->source.length)
            run_fail(lexer->run, "'raw' is never closed");
    lex_text(lexer, tag);
    move_to(lexer, end);
}

static void skip_comment(struct lexer *lexer)
{
    size_t at = lexer->at + 2 + code_is_among(peek(lexer, 2), "+-"), end;
    while (!(end = past_closer(lexer, at, "#}")))
        if (++at >= lexer->source.length)
            run_fail(lexer->run, "a comment is never closed");
    move_to(lexer, end);
}

/* Every line ends in "\n", but for the last. */
static struct string with_plain_newlines(struct run *run, struct span source)
{
    struct string text = {0};
    string_add_utf8(run, &text, source, 0);
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++)
        if (!string_has_at(text, i, "\r\n"))
            text.runes[length++] = text.runes[i] == '\r' ? '\n' : text.runes[i];
    return string_between(text, 0, length - (string_at(text, length - 1) == '\n'));
}

const struct lexeme *lex_template(struct run *run, struct span source)
{
    run->line = 1;
    struct lexeme head = {0};
    struct lexer lexer = {.run = run, .source = with_plain_newlines(run, source), .last = &head};
    while (lexer.at < lexer.source.length) {
        size_t tag = lexer.at;
        while (tag < lexer.source.length &&
               !(string_at(lexer.source, tag) == '{' && code_is_among(string_at(lexer.source, tag + 1), "{%#")))
            tag++;
        lex_text(&lexer, tag);
        size_t raw = past_bare_tag(&lexer, tag, "raw");
        if (raw)
            lex_raw(&lexer, raw);
        else if (peek(&lexer, 1) == '#')
            skip_comment(&lexer);
        else if (tag < lexer.source.length)
            lex_tag(&lexer, peek(&lexer, 1) == '{' ? "}}" : "%}");
    }
    emit(&lexer, LEXEME_END, lexer.at, ABSENT);
    return head.next;
}
