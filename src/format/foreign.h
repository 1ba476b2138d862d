/* Saying what a file is, when it is not what was wanted. */
#pragma once

#include "base/file.h"

/* Refuses the kinds of file that people get in place of a model's; passes any other. */
ingot_status refuse_foreign(const struct file *file, const char *wanted, ingot_error *err);

enum { MAX_TEXT_FILE_MIB = 128 };

/* The same, and refuses what is too long or is not UTF-8. `*text` is the content, less any byte-order mark. */
ingot_status text_of_file(const struct file *file, const char *wanted, struct span *text, ingot_error *err);

#define FAIL_CUT_OFF(err, file, format, ...) \
    FAIL((err), INGOT_BAD_FILE, "%s is cut off: " format "; download it again", (file)->path, __VA_ARGS__)
