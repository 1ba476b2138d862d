#include "base/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static ingot_status cannot_write(const char *path, ingot_error *err)
{
    return FAIL(err, INGOT_IO, "cannot write %.400s: %m", path);
}

/* Leaves the innermost in `folder`. */
static ingot_status make_folders(const char *path, char folder[PATH_MAX], ingot_error *err)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, PATH_MAX, "%.*s", (int)(slash - path), path);
        if (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST)
            return cannot_write(folder, err);
    }
    return INGOT_OK;
}

ingot_status replacement_open(const char *path, bool waits, struct replacement *replacement, ingot_error *err)
{
    *replacement = (struct replacement){.path = path, .folder = -1};
    char folder[PATH_MAX] = ".";
    if (snprintf(replacement->passing_path, PATH_MAX, "%s.partial", path) >= PATH_MAX)
        return FAIL(err, INGOT_IO, "the path %.100s... is too long", path);
    TRY(make_folders(path, folder, err));
    if ((replacement->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return cannot_write(folder, err);
    /* Where there are no locks, two writers at worst do the work twice. */
    if (flock(replacement->folder, waits ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL(err, INGOT_IO, "another process is writing in %.400s", folder);
    unlink(replacement->passing_path);
    return INGOT_OK;
}

void replacement_close(struct replacement *replacement)
{
    if (replacement->stream) {
        fclose(replacement->stream);
        unlink(replacement->passing_path);
    }
    if (replacement->folder >= 0)
        close(replacement->folder);
}

ingot_status replacement_start(struct replacement *replacement, uint64_t bytes, ingot_error *err)
{
    int descriptor = openat(replacement->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        descriptor = open(replacement->passing_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return cannot_write(replacement->path, err);
    if (!(replacement->stream = fdopen(descriptor, "w"))) {
        close(descriptor);
        return FAIL_NO_MEMORY(err);
    }
    if (fallocate(descriptor, 0, 0, (off_t)bytes) != 0 && errno != EOPNOTSUPP)
        return FAIL(err, INGOT_IO, "cannot write %.1f MB to %.400s: %m", (double)bytes / 1e6, replacement->path);
    return INGOT_OK;
}

ingot_status replacement_append(struct replacement *replacement, const void *data, size_t bytes, ingot_error *err)
{
    return fwrite(data, 1, bytes, replacement->stream) == bytes ? INGOT_OK : cannot_write(replacement->path, err);
}

/* A link cannot replace a file, so a nameless one goes by way of the passing name too. */
ingot_status replacement_commit(struct replacement *replacement, ingot_error *err)
{
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fileno(replacement->stream));
    if (fflush(replacement->stream) != 0 ||
        (access(replacement->passing_path, F_OK) != 0 &&
         linkat(AT_FDCWD, self, AT_FDCWD, replacement->passing_path, AT_SYMLINK_FOLLOW) != 0) ||
        rename(replacement->passing_path, replacement->path) != 0)
        return cannot_write(replacement->path, err);
    return INGOT_OK;
}
