/* The cache on disk, laid out as huggingface_hub lays it out:
 *
 *   models--OWNER--NAME/blobs/ID                  a file's bytes, named by their hash; ID.incomplete until whole
 *   models--OWNER--NAME/snapshots/COMMIT/FILE     a relative link to the blob
 *   models--OWNER--NAME/trees/COMMIT.json         the commit's listing
 *   models--OWNER--NAME/refs/main                 the commit in use
 *   .locks/models--OWNER--NAME/ID.lock */
#include "hub_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

void hub_cache_path(const struct pull *pull, char path[PATH_MAX], const char *format, ...)
{
    int prefix = snprintf(path, PATH_MAX, "%.*s/%s/", HUB_MAX_CACHE_PATH, pull->settings->cache, pull->folder);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + prefix, PATH_MAX - prefix, format, arguments);
    va_end(arguments);
}

void hub_snapshot_path(const struct pull *pull, char path[PATH_MAX], const char *name)
{
    hub_cache_path(pull, path, "snapshots/%s%s%s", pull->commit, *name ? "/" : "", name);
}

void hub_blob_path(const struct pull *pull, char path[PATH_MAX], const struct hub_file *file)
{
    hub_cache_path(pull, path, "blobs/%s", file->blob);
}

void hub_incomplete_path(const struct pull *pull, char path[PATH_MAX], const struct hub_file *file)
{
    hub_cache_path(pull, path, "blobs/%s.incomplete", file->blob);
}

bool hub_is_whole(const struct pull *pull, const struct hub_file *file)
{
    char link[PATH_MAX];
    hub_snapshot_path(pull, link, file->name);
    return hub_size_on_disk(link) == file->size;
}

int64_t hub_size_on_disk(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : -1;
}

ingot_status hub_cannot_write(struct pull *pull, const char *path)
{
    return FAIL(pull->err, INGOT_IO, "cannot write to the cache: %s: %.400s", strerror(errno), path);
}

ingot_status hub_make_parents(struct pull *pull, const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            return hub_cannot_write(pull, folder);
    }
    return INGOT_OK;
}

ingot_status hub_open(struct pull *pull, const char *path, int *descriptor)
{
    TRY(hub_make_parents(pull, path));
    *descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666);
    return *descriptor < 0 ? hub_cannot_write(pull, path) : INGOT_OK;
}

ingot_status hub_write(struct pull *pull, int descriptor, const char *path, const char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, data + done, size - done);
        if (written < 0)
            return hub_cannot_write(pull, path);
        done += (size_t)written;
    }
    return INGOT_OK;
}

ingot_status hub_move_into_place(struct pull *pull, int descriptor, const char *from, const char *to)
{
    return fsync(descriptor) == 0 && rename(from, to) == 0 ? INGOT_OK : hub_cannot_write(pull, to);
}

ingot_status hub_replace_file(struct pull *pull, const char *path, const char *text)
{
    uint64_t unique; /* not the process id: containers that share a cache all have the same few */
    if (getentropy(&unique, sizeof unique) != 0)
        return hub_cannot_write(pull, path);
    char draft[PATH_MAX];
    hub_cache_path(pull, draft, "%" PRIx64 ".tmp", unique);
    TRY(hub_make_parents(pull, path));
    int descriptor;
    TRY(hub_open(pull, draft, &descriptor));
    ingot_status status = hub_write(pull, descriptor, path, text, strlen(text));
    if (status == INGOT_OK)
        status = hub_move_into_place(pull, descriptor, draft, path);
    if (status != INGOT_OK)
        unlink(draft);
    close(descriptor);
    return status;
}

ingot_status hub_link_blob(struct pull *pull, const struct hub_file *file)
{
    char link[PATH_MAX];
    char target[PATH_MAX];
    hub_snapshot_path(pull, link, file->name);
    char *end = target;
    for (const char *slash = strchr(file->name, '/'); slash; slash = strchr(slash + 1, '/'))
        end = stpcpy(end, "../");
    stpcpy(stpcpy(end, "../../blobs/"), file->blob);
    TRY(hub_make_parents(pull, link));
    unlink(link);
    return symlink(target, link) == 0 ? INGOT_OK : hub_cannot_write(pull, link);
}

ingot_status hub_lock_blob(struct pull *pull, const struct hub_file *file, int *descriptor)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/.locks/%s/%s.lock", HUB_MAX_CACHE_PATH, pull->settings->cache, pull->folder,
             file->blob);
    for (;;) {
        TRY(hub_open(pull, path, descriptor));
        int failed = flock(*descriptor, LOCK_EX | LOCK_NB);
        if (failed && errno == EWOULDBLOCK) {
            fprintf(pull->settings->progress, "waiting for another download of %s\n", file->name);
            failed = flock(*descriptor, LOCK_EX);
        }
        struct stat lock;
        if (failed || fstat(*descriptor, &lock) != 0) {
            ingot_status status =
                FAIL(pull->err, INGOT_IO, "cannot lock a download: %s: %.400s", strerror(errno), path);
            close(*descriptor);
            return status;
        }
        if (lock.st_nlink > 0)
            return INGOT_OK;
        close(*descriptor); /* its last holder deleted it, and a lock on a deleted file excludes nobody */
    }
}
