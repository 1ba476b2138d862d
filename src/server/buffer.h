/* Bytes that grow. A failed allocation is remembered, so that a writer checks once at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed, and its owner frees `bytes`. They are not terminated. */
struct buffer {
    char *bytes;
    size_t length, capacity;
    bool has_failed;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_drop(struct buffer *buffer, size_t length); /* from the start */
