/* From `owner/repo[:quant]` to a path: the cache first, then the hub. */
#include "hub_internal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The length of the owner's or repository's name that starts `text`, by the hub's rules; 0 if there is none. */
static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_-.", text[length])))
        length++;
    bool valid = length > 0 && length <= HUB_MAX_REPO_PART && !strchr("-.", text[0]) &&
                 !strchr("-.", text[length - 1]) && !memmem(text, length, "--", 2) && !memmem(text, length, "..", 2);
    return valid ? length : 0;
}

bool hub_is_reference(const char *text)
{
    size_t owner = name_length(text);
    if (!owner || text[owner] != '/')
        return false;
    const char *name = text + owner + 1;
    size_t length = name_length(name);
    if (name[length] == ':')
        return length && name[length + 1];
    const char *extension = strrchr(name, '.');
    return length && !name[length] && !(extension && strcmp(extension, ".gguf") == 0);
}

static ingot_status begin(struct pull *pull, const char *reference)
{
    if (!hub_is_reference(reference))
        return FAIL(pull->err, INGOT_BAD_ARGUMENT, "'%s' is not of the form owner/repo[:quant]", reference);
    if (!pull->settings->cache[0])
        return FAIL(pull->err, INGOT_UNSUPPORTED, "there is no folder to keep models in; set HF_HOME or HOME");
    if (strlen(pull->settings->cache) > HUB_MAX_CACHE_PATH)
        return FAIL(pull->err, INGOT_UNSUPPORTED, "the cache's path is longer than %d bytes", HUB_MAX_CACHE_PATH);
    int slash = (int)strcspn(reference, "/");
    int end = (int)strcspn(reference, ":");
    snprintf(pull->repo, sizeof pull->repo, "%.*s", end, reference);
    snprintf(pull->folder, sizeof pull->folder, "models--%.*s--%.*s", slash, reference, end - slash - 1,
             reference + slash + 1);
    pull->quant = reference[end] ? reference + end + 1 : NULL;
    return INGOT_OK;
}

static ingot_status from_cache(struct pull *pull)
{
    TRY(hub_list_cached(pull));
    return hub_gather(pull);
}

static ingot_status from_hub(struct pull *pull)
{
    TRY(hub_http_open(pull));
    TRY(hub_list_remote(pull));
    TRY(hub_gather(pull));
    return hub_publish(pull); /* last, so that an update that is cut short leaves the old copy in use */
}

static ingot_status resolve(struct pull *pull, const char *reference, char **path)
{
    TRY(begin(pull, reference));
    if (pull->settings->offline)
        TRY(from_cache(pull));
    else if (pull->need == HUB_NEWEST || from_cache(pull) != INGOT_OK)
        TRY(from_hub(pull));
    *path = strdup(pull->path);
    return *path ? INGOT_OK : FAIL_NO_MEMORY(pull->err);
}

ingot_status hub_resolve(const struct hub_settings *settings, const char *reference, enum hub_need need, char **path,
                         ingot_error *err)
{
    struct pull pull = {.settings = settings, .need = need, .err = err};
    *path = NULL;
    ingot_status status = resolve(&pull, reference, path);
    hub_http_close(pull.http);
    free(pull.wanted);
    json_decref(pull.files);
    return status;
}
