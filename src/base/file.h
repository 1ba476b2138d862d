/* Files, mapped for reading. */
#pragma once

#include "base/arena.h"
#include "base/span.h"
#include "ingot.h"

struct file {
    const char *path;
    struct span content;
    uint64_t stamp; /* changes whenever the file is written or replaced */
};

/* The mapping, and a copy of the path, last as long as the arena. */
ingot_status file_map(struct arena *arena, const char *path, struct file *file, ingot_error *err);
ingot_status folder_map(struct arena *arena, const char *folder, const char *name, struct file *file, ingot_error *err);

/* Takes a file's pages out of the process's memory. They stay in the system's cache, and come back when read. */
void file_release(struct span content);

bool is_folder(const char *path);

/* True of a broken link too, so that mapping it reports the damage. */
bool folder_has(const char *folder, const char *name);
