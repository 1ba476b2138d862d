/* Which files a commit has, as the hub or the cache tells it. Names and ids are checked here, before any is a path. */
#include "hub_internal.h"

#include <ctype.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_REPLY_BYTES = 64 << 20, MAX_PAGES = 100, LISTING_FORMAT = 1 };

static bool is_hex(const char *text, size_t digits)
{
    return text && strlen(text) == digits && strspn(text, "0123456789abcdef") == digits;
}

/* Whether `name` stays inside the folder that it is joined to, and prints as itself. */
static bool is_safe_name(const char *name)
{
    for (const char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c))
            return false;
    for (const char *part = name;; part++) {
        size_t length = strcspn(part, "/");
        if (strspn(part, ".") == length) /* "", "." or ".." */
            return false;
        part += length;
        if (!*part)
            return part - name <= HUB_MAX_FILE_NAME;
    }
}

static const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static ingot_status bad_reply(struct pull *pull, const char *what)
{
    return FAIL(pull->err, INGOT_BAD_FILE, "the hub's reply about %s has no valid %s", pull->repo, what);
}

ingot_status hub_not_cached(struct pull *pull, const char *what)
{
    return FAIL(pull->err, INGOT_IO, "HF_HUB_OFFLINE is set, and the cache lacks %s of %s", what, pull->repo);
}

ingot_status hub_find_file(struct pull *pull, const char *name, struct hub_file *file)
{
    if (!is_safe_name(name))
        return FAIL(pull->err, INGOT_BAD_FILE, "%s has a file with an unsafe name: %s", pull->repo, name);
    void *listed = json_object_iter_at(pull->files, name);
    const json_t *entry = json_object_iter_value(listed);
    if (!entry)
        return pull->http ? FAIL(pull->err, INGOT_UNSUPPORTED, "%s has no %s", pull->repo, name)
                          : hub_not_cached(pull, name);
    const char *large_file_id = string_at(entry, "lfs_sha256");
    *file = (struct hub_file){.name = json_object_iter_key(listed),
                              .blob = large_file_id ? large_file_id : string_at(entry, "blob_id"),
                              .size = json_integer_value(json_object_get(entry, "size"))};
    if (file->size < 0)
        return bad_reply(pull, "file size");
    if (!is_hex(file->blob, large_file_id ? HUB_LARGE_BLOB_DIGITS : HUB_BLOB_DIGITS))
        file->blob = NULL;
    if (file->blob || !pull->http)
        return INGOT_OK;
    /* A gated repository may show its listing to everyone, with the hashes starred out. */
    return large_file_id && large_file_id[0] == '*' ? hub_gated(pull) : bad_reply(pull, "file id");
}

/* ---- From the hub ---- */

struct reply {
    struct pull *pull;
    char *text;
    size_t size;
};

static ingot_status append(struct hub_request *request, const char *data, size_t size)
{
    struct reply *reply = request->context;
    if (size > MAX_REPLY_BYTES - reply->size)
        return FAIL(reply->pull->err, INGOT_BAD_FILE, "the hub's reply is longer than %d bytes", MAX_REPLY_BYTES);
    char *text = realloc(reply->text, reply->size + size);
    if (!text)
        return FAIL_NO_MEMORY(reply->pull->err);
    memcpy(text + reply->size, data, size);
    reply->text = text;
    reply->size += size;
    return INGOT_OK;
}

static ingot_status get_json(struct pull *pull, struct hub_request *request, json_t **json)
{
    struct reply reply = {.pull = pull};
    request->receive = append;
    request->context = &reply;
    ingot_status status = hub_http_get(pull, request);
    request->context = NULL;
    if (status == INGOT_OK && !(*json = json_loadb(reply.text, reply.size, 0, NULL)))
        status = bad_reply(pull, "JSON");
    free(reply.text);
    return status;
}

static bool set_commit(struct pull *pull, const char *commit)
{
    if (!is_hex(commit, HUB_COMMIT_DIGITS))
        return false;
    memcpy(pull->commit, commit, sizeof pull->commit);
    return true;
}

static ingot_status add_page(struct pull *pull, const json_t *page)
{
    if (!json_is_array(page))
        return bad_reply(pull, "list of files");
    size_t index;
    json_t *item;
    json_array_foreach (page, index, item) {
        const char *type = string_at(item, "type");
        if (!type || strcmp(type, "file") != 0)
            continue;
        const json_t *large = json_object_get(item, "lfs");
        json_t *size = json_object_get(item, "size");
        json_t *entry = json_pack("{sO ss ss* sO* ss*}", "size", size, "blob_id", string_at(item, "oid"), "lfs_sha256",
                                  string_at(large, "oid"), "lfs_size", json_object_get(large, "size"), "xet_hash",
                                  string_at(item, "xetHash"));
        if (json_object_set_new(pull->files, string_at(item, "path"), entry) != 0 || !json_is_integer(size))
            return bad_reply(pull, "list of files");
    }
    return INGOT_OK;
}

ingot_status hub_list_remote(struct pull *pull)
{
    char route[PATH_MAX];
    struct hub_request request = {.route = route};
    json_t *reply = NULL;
    snprintf(route, sizeof route, "/api/models/%s/revision/main", pull->repo);
    TRY(get_json(pull, &request, &reply));
    bool has_commit = set_commit(pull, string_at(reply, "sha"));
    json_decref(reply);
    if (!has_commit)
        return bad_reply(pull, "commit id");

    json_decref(pull->files);
    pull->files = json_object();
    for (int page = 0; page == 0 || request.next_page[0]; page++) {
        if (page == MAX_PAGES)
            return FAIL(pull->err, INGOT_UNSUPPORTED, "%s has more than %d pages of files", pull->repo, MAX_PAGES);
        snprintf(route, sizeof route, "/api/models/%s/tree/%s?%s", pull->repo, pull->commit,
                 page == 0 ? "recursive=true&expand=false" : request.next_page);
        TRY(get_json(pull, &request, &reply));
        ingot_status status = add_page(pull, reply);
        json_decref(reply);
        TRY(status);
    }
    return INGOT_OK;
}

/* ---- In the cache ---- */

ingot_status hub_publish(struct pull *pull)
{
    json_t *listing = json_pack("{si sO}", "format_version", LISTING_FORMAT, "files", pull->files);
    char *text = json_dumps(listing, JSON_INDENT(1) | JSON_SORT_KEYS);
    json_decref(listing);
    char path[PATH_MAX];
    hub_cache_path(pull, path, "trees/%s.json", pull->commit);
    ingot_status status = text ? hub_replace_file(pull, path, text) : FAIL_NO_MEMORY(pull->err);
    free(text);
    TRY(status);
    hub_cache_path(pull, path, "refs/main");
    return hub_replace_file(pull, path, pull->commit);
}

static json_t *recorded_listing(const struct pull *pull)
{
    char path[PATH_MAX];
    hub_cache_path(pull, path, "trees/%s.json", pull->commit);
    json_t *listing = json_load_file(path, 0, NULL);
    bool known = json_integer_value(json_object_get(listing, "format_version")) == LISTING_FORMAT;
    json_t *files = known ? json_incref(json_object_get(listing, "files")) : NULL;
    json_decref(listing);
    return files;
}

/* Tools that fetch single files record no listing. They too link a file only once it is whole. */
static json_t *snapshot_listing(const struct pull *pull)
{
    char snapshot[PATH_MAX];
    hub_snapshot_path(pull, snapshot, "");
    FTS *walk = fts_open((char *[]){snapshot, NULL}, FTS_LOGICAL, NULL);
    if (!walk)
        return NULL;
    json_t *files = json_object();
    for (const FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F && entry->fts_level > 0)
            json_object_set_new(files, entry->fts_path + strlen(snapshot) + 1,
                                json_pack("{sI}", "size", (json_int_t)entry->fts_statp->st_size));
    fts_close(walk);
    return files;
}

ingot_status hub_list_cached(struct pull *pull)
{
    char path[PATH_MAX];
    char commit[HUB_COMMIT_DIGITS + 1];
    hub_cache_path(pull, path, "refs/main");
    FILE *ref = fopen(path, "re");
    bool has_commit = ref && set_commit(pull, fgets(commit, sizeof commit, ref));
    if (ref)
        fclose(ref);
    if (has_commit && !(pull->files = recorded_listing(pull)))
        pull->files = snapshot_listing(pull);
    return json_object_size(pull->files) ? INGOT_OK : hub_not_cached(pull, "a copy");
}
