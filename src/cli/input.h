/* The user's text. */
#pragma once

#include "ingot.h"

enum {
    MAX_INPUT_MIB = 16,   /* a prompt, a request and the like */
    MAX_CORPUS_MIB = 256, /* a text to tokenise or to score */
};

/* Starts zeroed, and its owner frees `bytes`. */
struct text {
    char *bytes;
    size_t length, capacity;
};

ingot_status text_append(struct text *text, const char *bytes, size_t length, ingot_error *err);

/* All of a file, or of stdin if `path` is NULL, less any byte-order mark. It must be UTF-8. */
ingot_status text_read(const char *path, int most_mib, struct text *text, ingot_error *err);

/* A prompt from the command line: `literal` unless that is NULL, and otherwise what text_read gives, with tidy lines.
 * `what` names it in a message. */
ingot_status text_given(const char *literal, const char *path, const char *what, struct text *text, ingot_error *err);

/* Turns CRLF into LF and drops one final newline, so that it does not matter which editor saved the text. */
void text_tidy_lines(struct text *text);
