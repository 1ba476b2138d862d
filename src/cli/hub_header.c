/* What the start of a download tells about the rest. The library is the judge, so no format is known here: it is shown
 * ever more of each file until it is satisfied. Those bytes stay in the incomplete blobs, and are not fetched again. */
#include "hub_internal.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { FIRST_HEADER_BYTES = 1 << 20, MAX_HEADER_BYTES = 64 << 20, MAX_OPEN_FOLDERS = 8 };

/* The user knows of no file in the cache, so `path` becomes `name` where the message starts with it. */
static void rename_in_message(ingot_error *err, const char *path, const char *name)
{
    ingot_error old = *err;
    if (strncmp(old.message, path, strlen(path)) == 0)
        snprintf(err->message, sizeof err->message, "%s%s", name, old.message + strlen(path));
}

static ingot_status try_tokenizer(const char *path, ingot_error *err)
{
    ingot_tokenizer *tokenizer;
    TRY(ingot_tokenizer_open(path, &tokenizer, err));
    ingot_tokenizer_close(tokenizer);
    return INGOT_OK;
}

/* ---- The vocabulary ---- */

ingot_status hub_obtain_vocabulary(struct pull *pull, const struct hub_file *file)
{
    for (int64_t bytes = FIRST_HEADER_BYTES;; bytes *= 2) {
        TRY(hub_obtain(pull, file, bytes));
        if (hub_is_whole(pull, file)) {
            hub_snapshot_path(pull, pull->path, file->name);
            return INGOT_OK;
        }
        hub_incomplete_path(pull, pull->path, file);
        ingot_status status = try_tokenizer(pull->path, pull->err);
        if (status == INGOT_OK)
            return INGOT_OK;
        rename_in_message(pull->err, pull->path, file->name);
        if (status != INGOT_BAD_FILE || bytes == MAX_HEADER_BYTES)
            return status;
    }
}

/* ---- A likeness of the model: files of the right sizes, with holes for what has not arrived ---- */

static ingot_status write_sparse(struct pull *pull, const struct hub_file *file, const char *path)
{
    int likeness = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (likeness < 0)
        return hub_cannot_write(pull, path);
    char incomplete[PATH_MAX];
    hub_incomplete_path(pull, incomplete, file);
    int start = open(incomplete, O_RDONLY | O_CLOEXEC);
    bool is_written = (start < 0 || sendfile(likeness, start, NULL, MAX_HEADER_BYTES + FIRST_HEADER_BYTES) >= 0) &&
                      ftruncate(likeness, file->size) == 0;
    ingot_status status = is_written ? INGOT_OK : hub_cannot_write(pull, path);
    if (start >= 0)
        close(start);
    close(likeness);
    return status;
}

static ingot_status write_likeness(struct pull *pull, const char *folder)
{
    for (const struct hub_file *file = pull->wanted; file < pull->wanted + pull->n_wanted; file++) {
        char path[PATH_MAX], link[PATH_MAX], whole[PATH_MAX];
        hub_cache_path(pull, path, "%s/%s", folder, file->name);
        hub_snapshot_path(pull, link, file->name);
        TRY(hub_make_parents(pull, path));
        if (!hub_is_whole(pull, file))
            TRY(write_sparse(pull, file, path));
        else if (!realpath(link, whole) || symlink(whole, path) != 0)
            return hub_cannot_write(pull, path);
    }
    return INGOT_OK;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

/* Holes can stop the library before it comes to the tokeniser, so that is also tried alone. */
static ingot_status try_model(const char *path, ingot_error *err)
{
    ingot_model *model;
    ingot_status status = ingot_model_open(path, &model, err);
    ingot_model_close(model);
    return status == INGOT_BAD_FILE && try_tokenizer(path, err) == INGOT_UNSUPPORTED ? INGOT_UNSUPPORTED : status;
}

/* Signals wait, so that none leaves a file in the cache that seems to hold gigabytes. */
static ingot_status judge(struct pull *pull, const char *model)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    char folder[PATH_MAX], path[PATH_MAX];
    hub_cache_path(pull, folder, "likeness-XXXXXX");
    ingot_status status = mkdtemp(folder) ? write_likeness(pull, basename(folder)) : hub_cannot_write(pull, folder);
    hub_cache_path(pull, path, "%s%s%s", basename(folder), *model ? "/" : "", model);
    if (status == INGOT_OK && (status = try_model(path, pull->err)) != INGOT_OK)
        rename_in_message(pull->err, folder, pull->repo);
    nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

/* ---- The verdict ---- */

static ingot_status obtain_headers(struct pull *pull, int64_t bytes)
{
    pull->header_bytes = bytes;
    return hub_obtain_wanted(pull, bytes);
}

/* A header that is cut short reads as damage, but for a cut in its last few bytes, which may read as anything. So
 * damage calls for twice as much, and a refusal stands only if a little more does not change it. */
ingot_status hub_check_support(struct pull *pull, const char *model)
{
    if (!*model && judge(pull, model) == INGOT_UNSUPPORTED) /* config.json and tokenizer.json may settle it */
        return INGOT_UNSUPPORTED;
    for (int64_t bytes = FIRST_HEADER_BYTES; bytes <= MAX_HEADER_BYTES; bytes *= 2) {
        TRY(obtain_headers(pull, bytes));
        ingot_status verdict = judge(pull, model);
        if (verdict == INGOT_UNSUPPORTED) {
            TRY(obtain_headers(pull, bytes + FIRST_HEADER_BYTES));
            verdict = judge(pull, model);
        }
        if (verdict != INGOT_BAD_FILE)
            return verdict == INGOT_UNSUPPORTED ? verdict : INGOT_OK;
    }
    return INGOT_OK;
}
