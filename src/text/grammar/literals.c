#include "text/grammar/literals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text/grammar/number.h"

/* Equal values are spelled alike, so 1.0 is 1. */
static char *spell(struct arena *arena, const json_t *value)
{
    double real = json_real_value(value);
    if (json_is_real(value) && real == trunc(real) && fabs(real) < 0x1p63)
        return arena_format(arena, "%lld", (long long)real);
    int digits = json_is_real(value) ? number_shortest_digits(real) : 0;
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
    return text && arena_adopt(arena, text, free) ? text : NULL;
}

bool literals_add(struct arena *arena, struct literals *literals, const json_t *value)
{
    const char *text = spell(arena, value);
    if (!text || !(literals->items = arena_grow(arena, literals->items, literals->count, sizeof *literals->items)))
        return false;
    literals->items[literals->count] = (struct literal){text, value, literals->count};
    literals->count++;
    return true;
}

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct literal *)a)->text, ((const struct literal *)b)->text);
}

void literals_sort(struct literals *literals)
{
    if (literals->count > 0)
        qsort(literals->items, literals->count, sizeof *literals->items, compare);
}

const struct literal *literals_find(const struct literals *literals, const char *text)
{
    struct literal key = {.text = text};
    return literals->count > 0 ? bsearch(&key, literals->items, literals->count, sizeof key, compare) : NULL;
}

/* The first of the cursor's literals whose next byte is at least `byte`. */
static uint32_t first_from(const struct literals *literals, struct literal_cursor cursor, unsigned byte)
{
    while (cursor.first < cursor.end) {
        uint32_t middle = (cursor.first + cursor.end) / 2;
        if ((uint8_t)literals->items[middle].text[cursor.length] < byte)
            cursor.first = middle + 1;
        else
            cursor.end = middle;
    }
    return cursor.first;
}

bool literals_take(const struct literals *literals, struct literal_cursor *cursor, uint8_t byte)
{
    if (cursor->length == 0)
        cursor->end = literals->count;
    cursor->first = first_from(literals, *cursor, byte);
    cursor->end = byte == '\0' ? cursor->first : first_from(literals, *cursor, byte + 1U);
    cursor->length++;
    return cursor->first < cursor->end;
}

const struct literal *literals_completed(const struct literals *literals, const struct literal_cursor *cursor)
{
    bool is_whole = cursor->first < cursor->end && literals->items[cursor->first].text[cursor->length] == '\0';
    return is_whole ? &literals->items[cursor->first] : NULL;
}
