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
    int64_t goal;   /* how many it is to hold */
    bool receiving; /* this connection has delivered some */
    struct hub_checksum checksum;
    struct hub_progress progress;
};

static ingot_status start_over(struct download *download)
{
    download->bytes = 0;
    TRY(hub_checksum_start(download->pull, download->file, &download->checksum));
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

static bool is_for_header(const struct download *download)
{
    return download->goal < download->file->size;
}

/* The checksum keeps up with the download, while its bytes are still in memory. */
static void note_progress(struct download *download)
{
    if (is_for_header(download))
        return;
    hub_progress_update(&download->progress, download->bytes);
    hub_checksum_catch_up(&download->checksum, download->descriptor);
}

static ingot_status receive(struct hub_request *request, const char *data, size_t size)
{
    struct download *download = request->context;
    if (!download->receiving) {
        bool lines_up = request->first_byte == 0 || request->first_byte == download->bytes;
        bool ends_well = request->length < 0 || request->length == download->file->size - request->first_byte ||
                         request->length == download->goal - request->first_byte;
        if (!lines_up || !ends_well)
            return wrong_size(download);
        if (request->first_byte == 0)
            TRY(start_over(download));
        download->receiving = true;
        note_progress(download);
    }
    if ((int64_t)size > download->file->size - download->bytes)
        return discard(download);
    TRY(hub_write(download->pull, download->descriptor, download->path, data, size));
    download->bytes += (int64_t)size;
    request->has_enough = download->bytes > download->goal;
    note_progress(download);
    return INGOT_OK;
}

static ingot_status complete(struct download *download)
{
    struct pull *pull = download->pull;
    TRY(hub_checksum_start(pull, download->file, &download->checksum));
    if (download->bytes > download->file->size)
        TRY(start_over(download));
    if (!is_for_header(download)) /* now, since a server would not wait while gigabytes are read */
        hub_checksum_catch_up(&download->checksum, download->descriptor);
    char route[PATH_MAX];
    snprintf(route, sizeof route, "/%s/resolve/%s/", pull->repo, pull->commit);
    for (int connection = 1; download->bytes < download->goal; connection++) {
        struct hub_request request = {.route = route,
                                      .name = download->file->name,
                                      .resume_from = download->bytes,
                                      .stop_at = is_for_header(download) ? download->goal : 0,
                                      .receive = receive,
                                      .context = download};
        download->receiving = false;
        ingot_status status = hub_http_get(pull, &request);
        if (status == INGOT_OK && download->bytes < download->goal)
            return download->receiving ? discard(download) : wrong_size(download);
        bool resumable = request.interrupted && download->bytes > request.resume_from && connection < MAX_CONNECTIONS;
        if (!resumable)
            return status;
    }
    return INGOT_OK;
}

static ingot_status keep_if_right(struct download *download)
{
    char blob[PATH_MAX];
    hub_blob_path(download->pull, blob, download->file);
    hub_checksum_catch_up(&download->checksum, download->descriptor);
    if (hub_checksum_matches(&download->checksum, download->file))
        return hub_move_into_place(download->pull, download->descriptor, download->path, blob);
    TRY(start_over(download));
    return FAIL(download->pull->err, INGOT_BAD_FILE,
                "%s does not match the hub's checksum, and was discarded; run again to download it anew",
                download->file->name);
}

static ingot_status download_blob(struct pull *pull, const struct hub_file *file, int64_t goal)
{
    struct download download = {
        .pull = pull, .file = file, .goal = goal, .progress = {.stream = pull->settings->progress, .file = file}};
    hub_snapshot_path(pull, download.path, file->name);
    TRY(hub_make_parents(pull, download.path)); /* `hf cache` neither lists nor deletes a model without a snapshot */
    hub_incomplete_path(pull, download.path, file);
    TRY(hub_open(pull, download.path, &download.descriptor));
    download.bytes = hub_size_on_disk(download.path);
    download.progress.resumes = download.bytes > pull->header_bytes || file->size <= pull->header_bytes;
    if (is_for_header(&download) && download.bytes == 0)
        fprintf(pull->settings->progress, "reading the header of %s\n", file->name);
    ingot_status status = complete(&download);
    hub_progress_end(&download.progress, download.bytes);
    if (status == INGOT_OK && download.bytes == file->size)
        status = keep_if_right(&download);
    hub_checksum_end(&download.checksum);
    close(download.descriptor);
    return status;
}

/* It may have come with another commit. */
static bool has_blob(const struct pull *pull, const struct hub_file *file)
{
    if (!file->blob)
        return false;
    char blob[PATH_MAX];
    hub_blob_path(pull, blob, file);
    return hub_size_on_disk(blob) == file->size;
}

/* Looks again at what is on disk, since whoever held the lock before may have done the work. */
static ingot_status obtain_locked(struct pull *pull, const struct hub_file *file, int64_t goal)
{
    if (!has_blob(pull, file))
        TRY(pull->http ? download_blob(pull, file, goal) : hub_not_cached(pull, file->name));
    return has_blob(pull, file) && !hub_is_whole(pull, file) ? hub_link_blob(pull, file) : INGOT_OK;
}

static bool has_start(const struct pull *pull, const struct hub_file *file, int64_t bytes)
{
    if (!file->blob || bytes >= file->size)
        return false;
    char incomplete[PATH_MAX];
    hub_incomplete_path(pull, incomplete, file);
    return hub_size_on_disk(incomplete) >= bytes;
}

ingot_status hub_obtain(struct pull *pull, const struct hub_file *file, int64_t bytes)
{
    if (hub_is_whole(pull, file) || has_start(pull, file, bytes))
        return INGOT_OK;
    if (!pull->http && !has_blob(pull, file))
        return hub_not_cached(pull, file->name);
    int lock;
    TRY(hub_lock_blob(pull, file, &lock));
    ingot_status status = obtain_locked(pull, file, bytes < file->size ? bytes : file->size);
    close(lock);
    return status;
}

ingot_status hub_obtain_wanted(struct pull *pull, int64_t bytes)
{
    for (size_t i = 0; i < pull->n_wanted; i++)
        TRY(hub_obtain(pull, &pull->wanted[i], bytes));
    return INGOT_OK;
}

ingot_status hub_check_room(struct pull *pull)
{
    double needed = 0;
    char path[PATH_MAX];
    for (const struct hub_file *file = pull->wanted; file < pull->wanted + pull->n_wanted; file++) {
        if (hub_is_whole(pull, file) || has_blob(pull, file))
            continue;
        hub_incomplete_path(pull, path, file);
        needed += (double)file->size - (double)hub_size_on_disk(path);
    }
    hub_cache_path(pull, path, "blobs/");
    TRY(hub_make_parents(pull, path));
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return INGOT_OK; /* some network file systems do not say; a failed write still does */
    double room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (needed > room)
        return FAIL(pull->err, INGOT_IO, "not enough disk space: %s needs %.1f MB, and %.200s has %.1f MB free",
                    pull->repo, needed / 1e6, pull->settings->cache, room / 1e6);
    return INGOT_OK;
}
