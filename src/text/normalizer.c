#include "text/normalizer.h"

#include <stdlib.h>

#include "base/characters.h"
#include "base/error.h"
#include "text/spelling.h"

enum { FIRST_COMBINING_MARK = 0x300, MAX_COMBINING_MARKS = 256 };

static bool is_combining_mark(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC;
}

/* Text below the first mark is already composed. Runs of marks are limited, as utf8proc sorts them in square time. */
static ingot_status survey_marks(struct span text, bool *may_change, ingot_error *err)
{
    *may_change = false;
    for (size_t at = 0, marks = 0; at < text.length;) {
        int32_t character;
        at += (size_t)read_character(span_from(text, at), &character);
        *may_change |= character >= FIRST_COMBINING_MARK;
        marks = character >= FIRST_COMBINING_MARK && is_combining_mark(character) ? marks + 1 : 0;
        if (marks > MAX_COMBINING_MARKS)
            return FAIL(err, INGOT_BAD_ARGUMENT, "the text has more than the limit of %d combining marks in a row",
                        MAX_COMBINING_MARKS);
    }
    return INGOT_OK;
}

static ingot_status compose(struct arena *arena, struct passage *passage, ingot_error *err)
{
    bool may_change;
    passage->guarded = NULL;
    TRY(survey_marks(passage->text, &may_change, err));
    if (!may_change)
        return INGOT_OK;
    uint8_t *composed;
    ptrdiff_t length = utf8proc_map((const uint8_t *)passage->text.bytes, (ptrdiff_t)passage->text.length, &composed,
                                    UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    if (length < 0 || !arena_adopt(arena, composed, free))
        return FAIL_NO_MEMORY(err);
    passage->text = (struct span){(const char *)composed, (size_t)length};
    return INGOT_OK;
}

static bool needs_prefix(enum space_prefix prefix, const struct passage *passage)
{
    if (prefix == PREFIX_IF_MISSING || (prefix == PREFIX_FIRST_IF_MISSING && passage->is_first))
        return !span_starts_with(passage->text, " ") && !span_starts_with(passage->text, SPACE_MARK);
    return prefix == PREFIX_ALWAYS;
}

static ingot_status settle_spaces(struct arena *arena, enum space_prefix prefix, struct passage *passage,
                                  ingot_error *err)
{
    struct span text = passage->text;
    char *bytes = arena_alloc(arena, text.length + 1, sizeof *bytes);
    bool *guarded = arena_alloc(arena, text.length + 1, sizeof *guarded);
    if (!bytes || !guarded)
        return FAIL_NO_MEMORY(err);
    size_t length = 0;
    if (needs_prefix(prefix, passage))
        bytes[length++] = ' ';
    for (size_t at = 0; at < text.length; length++) {
        guarded[length] = !passage->guarded || passage->guarded[at];
        at += unspell_first(span_from(text, at), &bytes[length]);
    }
    *passage = (struct passage){{bytes, length}, guarded, passage->is_first};
    return INGOT_OK;
}

ingot_status normalize(struct arena *arena, const struct normalizer *normalizer, struct passage *passage,
                       ingot_error *err)
{
    if (normalizer->compose)
        TRY(compose(arena, passage, err));
    return normalizer->marks_spaces ? settle_spaces(arena, normalizer->prefix, passage, err) : INGOT_OK;
}
