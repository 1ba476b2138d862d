#include "text/grammar/quoted.h"

#include "base/characters.h"
#include "base/numeric.h"
#include "text/grammar/pattern.h"

enum phase { UNOPENED, BETWEEN, IN_CHARACTER, ESCAPE, HEX, PAIR_BACKSLASH, PAIR_U, PAIR_HEX, CLOSED };
enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, LAST_SURROGATE = 0xdfff };

static const char escape_letters[] = "\"\\bfnrt", escaped[] = "\"\\\b\f\n\r\t";

bool quoted_is_impossible(const struct quoted_limits *limits)
{
    return limits->least > limits->most ||
           (limits->automaton && limits->automaton->distances[FIRST_STATE] > limits->most);
}

/* The state after some character from `first` to `last`, or DEAD_STATE. */
static uint32_t state_after(const struct quoted_limits *limits, const struct quoted_cursor *cursor, uint32_t first,
                            uint32_t last)
{
    if (cursor->length == limits->most)
        return DEAD_STATE;
    return limits->automaton
               ? automaton_next(limits->automaton, cursor->state, first, last, limits->most - cursor->length - 1)
               : FIRST_STATE;
}

static bool take_character(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint32_t character)
{
    cursor->state = (uint16_t)state_after(limits, cursor, character, character);
    cursor->phase = BETWEEN;
    cursor->length++;
    return cursor->state != DEAD_STATE;
}

static bool may_close(const struct quoted_limits *limits, const struct quoted_cursor *cursor)
{
    return cursor->length >= limits->least && (!limits->automaton || limits->automaton->distances[cursor->state] == 0);
}

bool quoted_admits(const struct quoted_limits *limits, const json_t *string)
{
    struct quoted_cursor cursor = {.state = FIRST_STATE};
    for (struct span rest = {json_string_value(string), json_string_length(string)}; rest.length > 0;) {
        int32_t character;
        rest = span_from(rest, (size_t)read_character(rest, &character));
        if (!take_character(limits, &cursor, (uint32_t)character))
            return false;
    }
    return may_close(limits, &cursor);
}

/* The bytes of a character so far leave a run of characters that it can become. */
static bool take_bits(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint32_t code)
{
    static const uint32_t first_of_size[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    cursor->code = code;
    unsigned missing = 6U * --cursor->left;
    uint32_t first = MAX(code << missing, first_of_size[cursor->size]);
    uint32_t last = MIN(((code + 1) << missing) - 1, LAST_CHARACTER);
    if (first > last || (first >= HIGH_SURROGATES && last <= LAST_SURROGATE))
        return false;
    return missing == 0 ? take_character(limits, cursor, code) : state_after(limits, cursor, first, last) != DEAD_STATE;
}

static bool take_first_byte(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint8_t byte)
{
    if (byte == '"') {
        cursor->phase = CLOSED;
        return may_close(limits, cursor);
    }
    if (byte == '\\') {
        cursor->phase = ESCAPE;
        for (const char *at = escaped; *at; at++)
            if (state_after(limits, cursor, (uint8_t)*at, (uint8_t)*at) != DEAD_STATE)
                return true;
        return false;
    }
    if (byte < 0x80)
        return byte >= ' ' && take_character(limits, cursor, byte);
    cursor->phase = IN_CHARACTER;
    cursor->left = cursor->size = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
    return byte >= 0xc0 && byte < 0xf8 && take_bits(limits, cursor, byte & (0x7fU >> cursor->size));
}

static bool start_hex(struct quoted_cursor *cursor, enum phase phase)
{
    cursor->phase = phase;
    cursor->code = 0;
    cursor->left = 4;
    return true;
}

/* Under a pattern a character has one spelling, so that a date cannot be written as \u0032. */
static bool take_escape(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint8_t byte)
{
    const char *letter = memchr(escape_letters, byte, sizeof escape_letters - 1);
    if (letter)
        return take_character(limits, cursor, (uint8_t)escaped[letter - escape_letters]);
    if (limits->automaton)
        return false;
    return byte == '/' ? take_character(limits, cursor, byte) : byte == 'u' && start_hex(cursor, HEX);
}

/* Surrogates come only in pairs, which are one character. */
static bool take_hex_digit(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint8_t byte)
{
    bool is_digit = byte >= '0' && byte <= '9';
    uint8_t letter = byte | 0x20;
    if (!is_digit && (letter < 'a' || letter > 'f'))
        return false;
    cursor->code = 16 * cursor->code + (is_digit ? byte - '0' : letter - 'a' + 10);
    unsigned missing = 4U * --cursor->left;
    uint32_t first = cursor->code << missing, last = ((cursor->code + 1) << missing) - 1;
    if (cursor->phase == PAIR_HEX ? last < LOW_SURROGATES || first > LAST_SURROGATE
                                  : first >= LOW_SURROGATES && last <= LAST_SURROGATE)
        return false;
    if (missing > 0)
        return true;
    if (first < HIGH_SURROGATES || first >= LOW_SURROGATES)
        return take_character(limits, cursor, first);
    cursor->phase = PAIR_BACKSLASH;
    return true;
}

bool quoted_take(const struct quoted_limits *limits, struct quoted_cursor *cursor, uint8_t byte)
{
    switch (cursor->phase) {
    case UNOPENED:
        *cursor = (struct quoted_cursor){.phase = BETWEEN, .state = FIRST_STATE};
        return byte == '"';
    case BETWEEN:
        return take_first_byte(limits, cursor, byte);
    case IN_CHARACTER:
        return continues_character((char)byte) && take_bits(limits, cursor, cursor->code << 6 | (byte & 0x3f));
    case ESCAPE:
        return take_escape(limits, cursor, byte);
    case HEX:
    case PAIR_HEX:
        return take_hex_digit(limits, cursor, byte);
    case PAIR_BACKSLASH:
        cursor->phase = PAIR_U;
        return byte == '\\';
    case PAIR_U:
        return byte == 'u' && start_hex(cursor, PAIR_HEX);
    default:
        return false;
    }
}

bool quoted_is_complete(const struct quoted_cursor *cursor)
{
    return cursor->phase == CLOSED;
}

size_t quoted_plain_length(struct span text)
{
    size_t length = 0;
    for (; text.length > 0; length++) {
        int32_t character;
        ptrdiff_t size = read_character(text, &character);
        if (size < 0 || character < ' ' || character == '"' || character == '\\')
            return 0;
        text = span_from(text, (size_t)size);
    }
    return length;
}

int64_t quoted_plain_room(const struct quoted_limits *limits, const struct quoted_cursor *cursor)
{
    return cursor->phase == BETWEEN && !limits->automaton ? (int64_t)(limits->most - cursor->length) : -1;
}
