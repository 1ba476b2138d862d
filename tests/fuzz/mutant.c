#include "mutant.h"

#include <jansson.h>

#include "base/numeric.h"
#include "base/random.h"

enum { LONGEST_RUN = 40, TRIES = 8 };

size_t below(struct mutant *mutant, size_t bound)
{
    return bound ? random_bits(&mutant->chance) % bound : 0;
}

void replace_run(struct mutant *mutant, size_t at, size_t removed, struct span added)
{
    removed = MIN(removed, mutant->length - at);
    if (mutant->length - removed + added.length > mutant->capacity)
        return;
    memmove(mutant->bytes + at + added.length, mutant->bytes + at + removed, mutant->length - at - removed);
    memcpy(mutant->bytes + at, added.bytes, added.length);
    mutant->length += added.length - removed;
}

/* ---- JSON ---- */

/* Empty if the text does not start with one. */
static struct span first_value(struct span text)
{
    json_error_t error;
    json_t *value =
        json_loadb(text.bytes, text.length, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
    json_decref(value);
    return span_between(text, 0, value ? (size_t)error.position : 0);
}

/* A value that follows one of the marks. If it is a key, and `with_member`, its colon and value too. */
static struct span any_value(struct mutant *mutant, struct span text, const char *marks, bool with_member)
{
    for (int try = 0; try < TRIES; try++) {
        size_t at = below(mutant, text.length);
        while (at < text.length && !(text.bytes[at] && strchr(marks, text.bytes[at])))
            at++;
        struct span rest = span_from(text, MIN(at + 1, text.length)), value = first_value(rest);
        if (with_member && span_starts_with(span_from(rest, value.length), ":"))
            value.length += 1 + first_value(span_from(rest, value.length + 1)).length;
        if (value.length > 0)
            return value;
    }
    return span_of("");
}

bool mutate_json(struct mutant *mutant, struct span donor)
{
    static const char *const edges[] = {"0",
                                        "1",
                                        "2",
                                        "3",
                                        "-1",
                                        "255",
                                        "65536",
                                        "2147483648",
                                        "4294967295",
                                        "9223372036854775807",
                                        "-9223372036854775808",
                                        "0.5",
                                        "1e308",
                                        "-1e308",
                                        "1e-320",
                                        "null",
                                        "true",
                                        "false",
                                        "\"\"",
                                        "\" \"",
                                        "\"\\u0000\"",
                                        "\"\\n日本\"",
                                        "[]",
                                        "{}",
                                        "[[]]",
                                        "[{}]",
                                        "[null]",
                                        "{\"\":0}"};
    enum { BY_EDGE, BY_DONOR, ADD, REMOVE, KIND_COUNT } kind = below(mutant, KIND_COUNT);
    const char *marks = kind == BY_EDGE || kind == BY_DONOR ? ":[," : "{[,";
    struct span old = any_value(mutant, (struct span){mutant->bytes, mutant->length}, marks, kind == REMOVE);
    struct span new = kind == BY_EDGE  ? span_of(edges[below(mutant, COUNT_OF(edges))])
                      : kind == REMOVE ? span_of("")
                                       : any_value(mutant, donor, marks, kind == ADD);
    if (old.length == 0)
        return false;
    size_t at = (size_t)(old.bytes - mutant->bytes);
    if (kind == ADD)
        replace_run(mutant, at, 0, span_of(","));
    if (kind == REMOVE && old.bytes[-1] == ',')
        at--;
    replace_run(mutant, at, kind == ADD ? 0 : old.length + (kind == REMOVE), new);
    return true;
}

/* ---- Bytes ---- */

void mutate(struct mutant *mutant, struct span donor)
{
    static const uint64_t edges[] = {0, 1, 0x7f, 0x80, 0x100, INT32_MAX, UINT32_MAX, 1ULL << 63, UINT64_MAX};
    if (below(mutant, 2) && mutate_json(mutant, donor))
        return;
    size_t at = below(mutant, mutant->length), run = below(mutant, LONGEST_RUN), width = 1U << below(mutant, 4);
    size_t from = below(mutant, donor.length);
    uint64_t word = below(mutant, 2) ? edges[below(mutant, COUNT_OF(edges))] : random_bits(&mutant->chance);
    switch (below(mutant, 4)) {
    case 0:
        replace_run(mutant, at, below(mutant, 8) ? run : mutant->length, span_of(""));
        break;
    case 1:
        replace_run(mutant, at, below(mutant, 2) * run, span_between(donor, from, MIN(from + run, donor.length)));
        break;
    default:
        replace_run(mutant, at, width, (struct span){(const char *)&word, width});
    }
}
