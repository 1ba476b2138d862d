#include "format/foreign.h"

#include <ctype.h>
#include <strings.h>

#include "base/characters.h"
#include "base/error.h"
#include "base/numeric.h"

static const struct {
    const char *start, *description;
} signatures[] = {
    {"version https://git-lfs", "a Git LFS pointer (`git lfs pull` fetches the real file)"},
    {"<!doctype", "an HTML page"},
    {"<html", "an HTML page"},
    {"<?xml", "an XML page"},
    {"PK\3\4", "a ZIP archive or PyTorch checkpoint"},
    {"lmgg", "an old GGML model"},
    {"tjgg", "an old GGML model"},
};

static struct span without_byte_order_mark(struct span text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return span_from(text, span_starts_with(text, mark) ? strlen(mark) : 0);
}

static bool starts_in_any_case(struct span text, const char *start)
{
    return text.length >= strlen(start) && strncasecmp(text.bytes, start, strlen(start)) == 0;
}

ingot_status refuse_foreign(const struct file *file, const char *wanted, ingot_error *err)
{
    struct span start = without_byte_order_mark(span_between(file->content, 0, MIN(file->content.length, 256)));
    while (start.length > 0 && isspace((unsigned char)start.bytes[0]))
        start = span_from(start, 1);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (starts_in_any_case(start, signatures[i].start))
            return FAIL(err, INGOT_BAD_FILE, "%s is %s, not %s", file->path, signatures[i].description, wanted);
    return INGOT_OK;
}

/* No text holds a zero byte, and nearly all UTF-16 does. */
ingot_status text_of_file(const struct file *file, const char *wanted, struct span *text, ingot_error *err)
{
    TRY(refuse_foreign(file, wanted, err));
    struct span all = file->content;
    if (all.length > (size_t)MAX_TEXT_FILE_MIB << 20)
        return FAIL(err, INGOT_UNSUPPORTED, "%s is longer than the limit of %d MiB", file->path, MAX_TEXT_FILE_MIB);
    size_t valid = valid_length(span_between(all, 0, strnlen(all.bytes, all.length)));
    if (valid < all.length)
        return FAIL(err, INGOT_BAD_FILE, "%s is not UTF-8 text (at byte %zu)", file->path, valid);
    *text = without_byte_order_mark(all);
    return INGOT_OK;
}
