/* A file that takes its name only once it is whole. Until then it has none, so that a kill leaves nothing behind. On a
 * file system without such files it has a fixed passing name, which the next writer takes over. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "ingot.h"

struct replacement {
    const char *path;
    char passing_path[PATH_MAX];
    int folder; /* locked, so that it has one writer at a time */
    FILE *stream;
};

/* Makes the folders of `path`. If another is writing there, it waits or else fails. Close it also on failure. */
ingot_status replacement_open(const char *path, bool waits, struct replacement *replacement, ingot_error *err);
void replacement_close(struct replacement *replacement);

/* Reserves the whole length, so that a full disk is known before any work. */
ingot_status replacement_start(struct replacement *replacement, uint64_t bytes, ingot_error *err);
ingot_status replacement_append(struct replacement *replacement, const void *data, size_t bytes, ingot_error *err);

/* Does not wait for the disk: readers must check what they read. */
ingot_status replacement_commit(struct replacement *replacement, ingot_error *err);
