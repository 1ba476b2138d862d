#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"

static void unmap(void *mapping)
{
    const struct span *content = mapping;
    munmap((void *)content->bytes, content->length);
}

/* Not the device's number, which can change at a reboot. No program can set the time of the last change back. */
static uint64_t stamp_of(const struct stat *facts)
{
    uint64_t parts[] = {facts->st_ino,          facts->st_size,        facts->st_mtim.tv_sec,
                        facts->st_mtim.tv_nsec, facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec};
    return hash_bytes(0, parts, sizeof parts);
}

static ingot_status map_descriptor(struct arena *arena, int descriptor, struct file *file, ingot_error *err)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return FAIL(err, INGOT_IO, "cannot read %s: %m", file->path);
    if (!S_ISREG(facts.st_mode))
        return FAIL(err, INGOT_BAD_FILE, "%s is not a regular file", file->path);
    if (facts.st_size == 0)
        return FAIL(err, INGOT_BAD_FILE, "%s is empty", file->path);
    struct span *mapping = arena_alloc(arena, 1, sizeof *mapping);
    if (!mapping)
        return FAIL_NO_MEMORY(err);
    mapping->length = (size_t)facts.st_size;
    mapping->bytes = mmap(NULL, mapping->length, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping->bytes == MAP_FAILED)
        return FAIL(err, INGOT_IO, "cannot map %s: %m", file->path);
    file->content = *mapping;
    file->stamp = stamp_of(&facts);
    return arena_adopt(arena, mapping, unmap) ? INGOT_OK : FAIL_NO_MEMORY(err);
}

ingot_status file_map(struct arena *arena, const char *path, struct file *file, ingot_error *err)
{
    if (!(file->path = arena_format(arena, "%s", path)))
        return FAIL_NO_MEMORY(err);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would wait for a writer */
    if (descriptor < 0)
        return FAIL(err, INGOT_IO, "cannot open %s: %m", path);
    ingot_status status = map_descriptor(arena, descriptor, file, err);
    close(descriptor);
    return status;
}

ingot_status folder_map(struct arena *arena, const char *folder, const char *name, struct file *file, ingot_error *err)
{
    const char *path = arena_format(arena, "%s/%s", folder, name);
    return path ? file_map(arena, path, file, err) : FAIL_NO_MEMORY(err);
}

void file_release(struct span content)
{
    (void)madvise((void *)content.bytes, content.length, MADV_DONTNEED);
}

bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool folder_has(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat facts;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return lstat(path, &facts) == 0 || errno != ENOENT;
}
