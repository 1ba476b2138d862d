/* One file, from the hub into the snapshot. */
#include "hub_internal.h"

#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 5 }; /* for one file; only a connection that made headway is followed by another */

struct download {
    struct pull *pull;
    const struct hub_file *file;
    char path[PATH_MAX]; /* of the incomplete file */
    int descriptor;
    int64_t bytes;  /* in that file */
    bool receiving; /* this connection has delivered some */
    struct hub_progress progress;
};

static ingot_status start_over(struct download *download)
{
    download->bytes = 0;
    return ftruncate(download->descriptor, 0) == 0 ? INGOT_OK : hub_cannot_write(download->pull, download->path);
}

static ingot_status wrong_size(const struct download *download)
{
    return FAIL(download->pull->err, INGOT_BAD_FILE, "the hub lists %s with %" PRId64 " bytes, but sent something else",
                download->file->name, download->file->size);
}

/* Bytes that turn out not to be the file must not be there to resume from. */
static ingot_status discard(struct download *download)
{
    TRY(start_over(download));
    return wrong_size(download);
}

static ingot_status receive(struct hub_request *request, const char *data, size_t size)
{
    struct download *download = request->context;
    if (!download->receiving) {
        bool lines_up = request->first_byte == 0 || request->first_byte == download->bytes;
        if (!lines_up || (request->length >= 0 && request->length != download->file->size - request->first_byte))
            return wrong_size(download);
        if (request->first_byte == 0)
            TRY(start_over(download));
        download->receiving = true;
        hub_progress_update(&download->progress, download->bytes);
    }
    if ((int64_t)size > download->file->size - download->bytes)
        return discard(download);
    TRY(hub_write(download->pull, download->descriptor, download->path, data, size));
    download->bytes += (int64_t)size;
    hub_progress_update(&download->progress, download->bytes);
    return INGOT_OK;
}

static ingot_status check_room(const struct download *download)
{
    struct statvfs disk;
    if (fstatvfs(download->descriptor, &disk) != 0 || disk.f_blocks == 0)
        return INGOT_OK; /* some network file systems do not say; a failed write still does */
    double needed = (double)(download->file->size - download->bytes);
    double room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (needed > room)
        return FAIL(download->pull->err, INGOT_IO,
                    "not enough disk space: %s needs %.1f MB, and %.200s has %.1f MB free", download->file->name,
                    needed / 1e6, download->pull->settings->cache, room / 1e6);
    return INGOT_OK;
}

static ingot_status complete(struct download *download)
{
    struct pull *pull = download->pull;
    if (download->bytes > download->file->size)
        TRY(start_over(download));
    TRY(check_room(download));
    char route[PATH_MAX];
    snprintf(route, sizeof route, "/%s/resolve/%s/", pull->repo, pull->commit);
    for (int connection = 1; download->bytes < download->file->size; connection++) {
        struct hub_request request = {.route = route,
                                      .name = download->file->name,
                                      .resume_from = download->bytes,
                                      .receive = receive,
                                      .context = download};
        download->receiving = false;
        ingot_status status = hub_http_get(pull, &request);
        if (status == INGOT_OK && download->bytes < download->file->size)
            return download->receiving ? discard(download) : wrong_size(download);
        bool resumable = request.interrupted && download->bytes > request.resume_from && connection < MAX_CONNECTIONS;
        if (!resumable)
            return status;
    }
    return INGOT_OK;
}

static ingot_status download_blob(struct pull *pull, const struct hub_file *file, const char *blob_path)
{
    struct download download = {
        .pull = pull, .file = file, .progress = {.stream = pull->settings->progress, .file = file}};
    hub_cache_path(pull, download.path, "blobs/%s.incomplete", file->blob);
    TRY(hub_open(pull, download.path, &download.descriptor));
    download.bytes = hub_size_on_disk(download.path);
    ingot_status status = complete(&download);
    hub_progress_end(&download.progress, download.bytes);
    if (status == INGOT_OK)
        status = hub_move_into_place(pull, download.descriptor, download.path, blob_path);
    close(download.descriptor);
    return status;
}

/* Looks again at what is on disk, since whoever held the lock before may have done the work. */
static ingot_status obtain_locked(struct pull *pull, const struct hub_file *file, const char *link)
{
    char blob[PATH_MAX];
    hub_cache_path(pull, blob, "blobs/%s", file->blob);
    if (hub_size_on_disk(blob) != file->size)
        TRY(download_blob(pull, file, blob));
    return hub_size_on_disk(link) == file->size ? INGOT_OK : hub_link_blob(pull, file);
}

ingot_status hub_obtain(struct pull *pull, const char *name)
{
    struct hub_file file;
    TRY(hub_find_file(pull, name, &file));
    char link[PATH_MAX];
    hub_snapshot_path(pull, link, name);
    if (hub_size_on_disk(link) == file.size)
        return INGOT_OK;
    if (!pull->http)
        return hub_not_cached(pull, name);
    int lock;
    TRY(hub_lock_blob(pull, &file, &lock));
    ingot_status status = obtain_locked(pull, &file, link);
    close(lock);
    return status;
}
