#include "format/foreign.h"

#include "base/error.h"
#include "base/numeric.h"

static const struct {
    const char *start, *description;
} signatures[] = {
    {"version https://git-lfs", "a Git LFS pointer (`git lfs pull` fetches the real file)"},
    {"<!DOCTYPE", "an HTML page"},
    {"<!doctype", "an HTML page"},
    {"<html", "an HTML page"},
    {"PK\3\4", "a ZIP archive or PyTorch checkpoint"},
    {"lmgg", "an old GGML model"},
    {"tjgg", "an old GGML model"},
};

ingot_status refuse_foreign(const struct file *file, const char *wanted, ingot_error *err)
{
    struct span start = span_between(file->content, 0, MIN(file->content.length, 256));
    while (span_starts_with(start, " ") || span_starts_with(start, "\n") || span_starts_with(start, "\r"))
        start = span_from(start, 1);
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (span_starts_with(start, signatures[i].start))
            return FAIL(err, INGOT_BAD_FILE, "%s is %s, not %s", file->path, signatures[i].description, wanted);
    return INGOT_OK;
}
