/* Strings as arrays of runes. A rune is a code point with more bits, which say where it came from. So
 * strings index as Python's do, and whatever moves a character takes its origin along. */
#pragma once

#include "base/span.h"
#include "text/chat/run.h"

typedef uint32_t rune;

#define FROM_REQUEST ((rune)1 << 31)
#define FROM_PART_KEY ((rune)1 << 30) /* the "type" or "text" that names a field of a content part */
#define NOT_FOUND SIZE_MAX

/* Zeroed, it is empty. Copies share their runes, and adding to one changes no other. */
struct string {
    rune *runes;
    uint32_t length, capacity;
};

enum sides { SIDE_LEFT = 1, SIDE_RIGHT = 2, SIDE_BOTH = 3 };

static inline uint32_t code_of(rune character)
{
    return character & ~(FROM_REQUEST | FROM_PART_KEY);
}

static inline rune origin_of(rune character)
{
    return character & (FROM_REQUEST | FROM_PART_KEY);
}

/* The code point at an index; 0 past either end. */
static inline uint32_t string_at(struct string string, size_t index)
{
    return index < string.length ? code_of(string.runes[index]) : 0;
}

static inline struct string string_between(struct string string, size_t start, size_t end)
{
    return start < end ? (struct string){string.runes + start, end - start, 0} : (struct string){0};
}

static inline struct string string_from(struct string string, size_t start)
{
    return string_between(string, start, string.length);
}

/* A copy that never grows in place, and so may be shared between renderings. */
static inline struct string string_frozen(struct string string)
{
    return string_from(string, 0);
}

static inline bool code_is_among(uint32_t code, const char *ascii)
{
    return code > 0 && code < 128 && strchr(ascii, (int)code);
}

bool code_is_space(uint32_t code);

void string_add(struct run *run, struct string *string, struct string more);
void string_add_rune(struct run *run, struct string *string, rune character);
void string_add_utf8(struct run *run, struct string *string, struct span utf8, rune origin);
void string_add_text(struct run *run, struct string *string, const char *text);
void string_add_copies(struct run *run, struct string *string, struct string more, int64_t count);
__attribute__((format(printf, 4, 5))) void string_add_format(struct run *run, struct string *string, rune origin,
                                                             const char *format, ...);
struct string string_of(struct run *run, const char *text);

/* Terminated. */
struct span string_utf8(struct run *run, struct string string);

/* For a message: cut short. */
const char *string_shown(struct run *run, struct string string);

/* The origins of all its runes together. */
rune string_origin(struct run *run, struct string string);

/* The comparisons ignore origins. */
bool string_has_at(struct string string, size_t index, const char *ascii);
bool string_is(struct string string, const char *ascii);
bool string_equal(struct run *run, struct string a, struct string b);
int string_order(struct run *run, struct string a, struct string b);

/* The first or last occurrence, or NOT_FOUND. */
size_t string_find(struct run *run, struct string string, struct string sought, enum sides side);

/* With `characters` NULL, strips white space. */
struct string string_strip(struct run *run, struct string string, const struct string *characters, enum sides sides);
