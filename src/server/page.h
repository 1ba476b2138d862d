/* The chat page at /: the files of page/, built in. */
#pragma once

#include <stddef.h>

extern const struct page_file {
    const char *path, *content_type, *bytes;
    size_t length;
} page_files[]; /* up to one with no path */
