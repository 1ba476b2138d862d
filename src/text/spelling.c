#include "text/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

/* A printable Latin-1 byte is itself, and the 68 others are U+0100 onwards, in order. */
static int byte_of_character(unsigned character)
{
    enum { UP_TO_SPACE = 0x100, DELETE_TO_NO_BREAK_SPACE = 0x121, SOFT_HYPHEN = 0x143 };
    if (character < UP_TO_SPACE)
        return (int)character;
    if (character < DELETE_TO_NO_BREAK_SPACE)
        return (int)character - UP_TO_SPACE;
    if (character < SOFT_HYPHEN)
        return (int)character - DELETE_TO_NO_BREAK_SPACE + 0x7f;
    return character == SOFT_HYPHEN ? 0xad : -1;
}

static size_t unspell_byte_level(struct span spelled, char *bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < spelled.length; i++) {
        int byte = (uint8_t)spelled.bytes[i];
        if (byte >= 0x80) { /* the alphabet needs only two-byte characters */
            bool is_pair = byte >> 5 == 6 && ++i < spelled.length;
            byte = is_pair ? byte_of_character((byte & 0x1f) << 6 | (spelled.bytes[i] & 0x3f)) : -1;
        }
        if (byte < 0) {
            memcpy(bytes, spelled.bytes, spelled.length);
            return spelled.length;
        }
        bytes[count++] = (char)byte;
    }
    return count;
}

static size_t unspell_sentencepiece(struct span spelled, char *bytes)
{
    size_t count = 0;
    for (size_t at = 0; at < spelled.length; count++)
        at += unspell_first(span_from(spelled, at), &bytes[count]);
    return count;
}

size_t unspell(enum alphabet alphabet, struct span spelled, char *bytes)
{
    return alphabet == ALPHABET_BYTE_LEVEL ? unspell_byte_level(spelled, bytes) : unspell_sentencepiece(spelled, bytes);
}

bool unspell_lone_byte(struct span spelled, char *byte)
{
    const char *text = spelled.bytes;
    if (spelled.length != strlen("<0x0A>") || !span_starts_with(spelled, "<0x") || !isxdigit((uint8_t)text[3]) ||
        !isxdigit((uint8_t)text[4]) || text[5] != '>')
        return false;
    *byte = (char)strtoul((char[]){text[3], text[4], '\0'}, NULL, 16);
    return true;
}
