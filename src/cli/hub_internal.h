/* What the parts of the hub client share. */
#pragma once

#include <jansson.h>

#include "failure.h"
#include "hub.h"

/* Checked at the door, so that every path built from such pieces fits in PATH_MAX. */
enum { HUB_MAX_CACHE_PATH = 2048, HUB_MAX_FILE_NAME = 512, HUB_MAX_REPO_PART = 96 };
enum { HUB_COMMIT_DIGITS = 40, HUB_BLOB_DIGITS = 40, HUB_LARGE_BLOB_DIGITS = 64 };

/* One reference on its way to a path. */
struct pull {
    const struct hub_settings *settings;
    enum hub_need need;
    ingot_error *err;
    char repo[2 * HUB_MAX_REPO_PART + 2];    /* owner/name */
    char folder[2 * HUB_MAX_REPO_PART + 16]; /* models--owner--name */
    const char *quant;                       /* NULL: none was asked for */
    char commit[HUB_COMMIT_DIGITS + 1];
    json_t *files;         /* the commit's listing, {name: {size, blob_id, lfs_sha256}}, as huggingface_hub caches it */
    struct hub_http *http; /* NULL while only the cache is consulted */
    struct hub_file *wanted; /* the files that make the model */
    size_t n_wanted;
    int64_t header_bytes; /* how much of each was fetched in order to judge the model */
    char path[PATH_MAX];  /* the result */
};

/* A file of the listing, with a name and a blob id that are safe in a path. It lasts as the listing does. */
struct hub_file {
    const char *name;
    const char *blob; /* NULL if only the cache is consulted, and it does not say */
    int64_t size;
};

/* ---- hub_select.c: which files make the model ---- */

/* Brings them into the snapshot, and sets `path`. */
ingot_status hub_gather(struct pull *pull);

/* ---- hub_header.c: what the start of a file tells ---- */

/* Fetches as much of a GGUF file as holds its vocabulary, and sets `path` to that. */
ingot_status hub_obtain_vocabulary(struct pull *pull, const struct hub_file *file);

/* INGOT_UNSUPPORTED if the library says so of the wanted files. `model` is the one to open, or "" for their folder. */
ingot_status hub_check_support(struct pull *pull, const char *model);

/* ---- hub_listing.c: which files a commit has ---- */

/* Both set `commit` and `files`. */
ingot_status hub_list_remote(struct pull *pull);
ingot_status hub_list_cached(struct pull *pull);

ingot_status hub_find_file(struct pull *pull, const char *name, struct hub_file *file);

/* Reports that the cache lacks `what`. The user sees this only when offline. */
ingot_status hub_not_cached(struct pull *pull, const char *what);

/* Records the listing, and makes its commit the one that later runs use. */
ingot_status hub_publish(struct pull *pull);

/* ---- hub_download.c ---- */

#define HUB_WHOLE INT64_MAX

/* Makes sure that the cache holds the first `bytes` of the file: in the snapshot if that is all of it, and otherwise in
 * its incomplete blob. */
ingot_status hub_obtain(struct pull *pull, const struct hub_file *file, int64_t bytes);
ingot_status hub_obtain_wanted(struct pull *pull, int64_t bytes);

/* Whether the disk has room for all that is wanted. */
ingot_status hub_check_room(struct pull *pull);

/* ---- hub_checksum.c ---- */

struct hub_checksum {
    struct evp_md_ctx_st *digest;
    int64_t bytes; /* of the file, that it covers so far */
};

/* Starts a zeroed checksum, or starts one again. End it also on failure. */
ingot_status hub_checksum_start(struct pull *pull, const struct hub_file *file, struct hub_checksum *checksum);
void hub_checksum_catch_up(struct hub_checksum *checksum, int descriptor);
bool hub_checksum_matches(struct hub_checksum *checksum, const struct hub_file *file);
void hub_checksum_end(struct hub_checksum *checksum);

/* ---- hub_cache.c: the cache on disk ---- */

/* A path inside the repository's folder. */
__attribute__((format(printf, 3, 4))) void hub_cache_path(const struct pull *pull, char path[PATH_MAX],
                                                          const char *format, ...);
void hub_snapshot_path(const struct pull *pull, char path[PATH_MAX], const char *name);
void hub_blob_path(const struct pull *pull, char path[PATH_MAX], const struct hub_file *file);
void hub_incomplete_path(const struct pull *pull, char path[PATH_MAX], const struct hub_file *file);

/* Whether the snapshot holds all of the file. */
bool hub_is_whole(const struct pull *pull, const struct hub_file *file);

/* -1 unless `path` leads to a regular file. */
int64_t hub_size_on_disk(const char *path);

ingot_status hub_make_parents(struct pull *pull, const char *path);

/* Opens `path` for reading and appending, and creates it and its folders if need be. */
ingot_status hub_open(struct pull *pull, const char *path, int *descriptor);

/* Flushes the open file `from` to the disk and then renames it, so that `to` is never partial, even after a crash. */
ingot_status hub_move_into_place(struct pull *pull, int descriptor, const char *from, const char *to);

ingot_status hub_write(struct pull *pull, int descriptor, const char *path, const char *data, size_t size);
ingot_status hub_replace_file(struct pull *pull, const char *path, const char *text);
ingot_status hub_link_blob(struct pull *pull, const struct hub_file *file);

/* Waits for the lock that huggingface_hub also takes on this blob. Closing `descriptor` releases it. */
ingot_status hub_lock_blob(struct pull *pull, const struct hub_file *file, int *descriptor);

/* Reports errno. */
ingot_status hub_cannot_write(struct pull *pull, const char *path);

/* ---- hub_http.c ---- */

struct hub_request {
    const char *route;   /* what follows the endpoint in the URL */
    const char *name;    /* if not NULL, a file name to escape and append to the route */
    int64_t resume_from; /* asks for the bytes from here on; the server may still send them all */
    int64_t stop_at;     /* unless 0, no byte from here on is asked for */
    ingot_status (*receive)(struct hub_request *request, const char *data, size_t size); /* never an error page */
    void *context;
    bool has_enough; /* `receive` sets it to hang up on a server that sends more than it was asked for */

    /* The response, known before `receive` is first called. */
    int64_t first_byte;   /* where in the file the body starts */
    int64_t length;       /* of the body; -1 if not stated */
    char next_page[2048]; /* the query that asks for the next page; empty on the last */
    bool interrupted;     /* known afterwards: the connection failed, and another may not */
};

ingot_status hub_http_open(struct pull *pull);
ingot_status hub_gated(struct pull *pull); /* reports that the user has not been given access */
ingot_status hub_http_get(struct pull *pull, struct hub_request *request);
void hub_http_close(struct hub_http *http);

/* ---- hub_progress.c ---- */

struct hub_progress {
    FILE *stream;
    const struct hub_file *file;
    bool resumes; /* what an earlier run began */
    bool started;
    bool terminal;
    int64_t bytes_at_start;
    double started_at, shown_at; /* seconds */
};

void hub_progress_update(struct hub_progress *progress, int64_t bytes);
void hub_progress_end(struct hub_progress *progress, int64_t bytes);
