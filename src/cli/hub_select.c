/* Which of a repository's files make the model. */
#include "hub_internal.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static const char single_weights[] = "model.safetensors";
static const char weights_index[] = "model.safetensors.index.json";
static const char *const optional_files[] = {"generation_config.json", "tokenizer_config.json",
                                             "special_tokens_map.json", "chat_template.jinja", NULL};

/* The types that Ingot runs, as file names spell them. Q8_0 leads: close to exact, at half the size of a float. */
static const char *const default_quants[] = {"Q8_0", "Q4_K_M", "Q4_0", "BF16", "F16", "FP16", "F32", "FP32", NULL};

static bool is_listed(const struct pull *pull, const char *name)
{
    return json_object_get(pull->files, name) != NULL;
}

/* ---- A folder of safetensors ---- */

/* Only the shards that the index names: some repositories hold the same weights twice. */
static ingot_status gather_shards(struct pull *pull)
{
    TRY(hub_obtain(pull, weights_index));
    char path[PATH_MAX];
    hub_snapshot_path(pull, path, weights_index);
    json_t *index = json_load_file(path, 0, NULL);
    json_t *shard_of_tensor = json_object_get(index, "weight_map");
    ingot_status status = INGOT_OK;
    if (json_object_size(shard_of_tensor) == 0)
        status = FAIL(pull->err, INGOT_BAD_FILE, "%s of %s has no weight_map", weights_index, pull->repo);
    const char *tensor;
    json_t *shard;
    json_object_foreach (shard_of_tensor, tensor, shard) {
        status = json_is_string(shard) ? hub_obtain(pull, json_string_value(shard))
                                       : FAIL(pull->err, INGOT_BAD_FILE, "%s of %s names no file for %s", weights_index,
                                              pull->repo, tensor);
        if (status != INGOT_OK)
            break;
    }
    json_decref(index);
    return status;
}

/* Weights last, so that a missing tokeniser is known before the long download. */
static ingot_status gather_folder(struct pull *pull)
{
    TRY(hub_obtain(pull, "config.json"));
    TRY(hub_obtain(pull, "tokenizer.json"));
    for (const char *const *name = optional_files; *name; name++)
        if (is_listed(pull, *name))
            TRY(hub_obtain(pull, *name));
    return is_listed(pull, single_weights) ? hub_obtain(pull, single_weights) : gather_shards(pull);
}

/* ---- One GGUF among many ---- */

static bool is_split(const char *name)
{
    return fnmatch("*-[0-9]*-of-[0-9]*.gguf", name, 0) == 0;
}

/* Image projectors and importance matrices are GGUF files too. */
static bool is_gguf_model(const char *name)
{
    return fnmatch("*.gguf", name, 0) == 0 && !strcasestr(name, "mmproj") && fnmatch("*imatrix.gguf", name, 0) != 0 &&
           !is_split(name);
}

/* Whole words only: F16 is not in "m-BF16.gguf", nor Q4_0 in "m-Q4_0_8_8.gguf". */
static bool has_quant(const char *name, const char *quant)
{
    for (const char *found = strcasestr(name, quant); found; found = strcasestr(found + 1, quant)) {
        char after = found[strlen(quant)];
        if ((found == name || strchr("-._/", found[-1])) && (after == '-' || after == '.'))
            return true;
    }
    return false;
}

struct matches {
    size_t count;
    const char *name; /* of the last */
    char list[256];   /* for a message; cut if there are very many */
};

/* The models of type `quant`, listed by name; or, if that is NULL, all of them, listed by their names' last words. */
static struct matches match(const struct pull *pull, const char *quant)
{
    struct matches matches = {0};
    for (void *at = json_object_iter(pull->files); at; at = json_object_iter_next(pull->files, at)) {
        const char *name = json_object_iter_key(at);
        if (!is_gguf_model(name) || (quant && !has_quant(name, quant)))
            continue;
        const char *end = name + strlen(name) - (quant ? 0 : strlen(".gguf"));
        const char *start = quant ? name : end;
        while (start > name && !strchr("-./", start[-1]))
            start--;
        size_t used = strlen(matches.list);
        snprintf(matches.list + used, sizeof matches.list - used, "%s%.*s", used ? ", " : "", (int)(end - start),
                 start);
        matches.name = name;
        matches.count++;
    }
    return matches;
}

static ingot_status no_match(struct pull *pull)
{
    if (!pull->http)
        return hub_not_cached(pull, pull->quant ? pull->quant : "the weights");
    struct matches all = match(pull, NULL);
    bool has_split = false;
    for (void *at = json_object_iter(pull->files); at; at = json_object_iter_next(pull->files, at)) {
        const char *name = json_object_iter_key(at);
        has_split |= is_split(name) && (pull->quant ? has_quant(name, pull->quant) : all.count == 0);
    }
    if (has_split)
        return FAIL(pull->err, INGOT_UNSUPPORTED, "that GGUF of %s is split into parts, which Ingot does not read",
                    pull->repo);
    if (all.count == 0)
        return FAIL(pull->err, INGOT_UNSUPPORTED, "%s has no GGUF file%s", pull->repo,
                    pull->quant ? "; leave out the :quant" : ", and no config.json with safetensors weights");
    return FAIL(pull->err, INGOT_UNSUPPORTED, "%s has no %s file; it has %s", pull->repo,
                pull->quant ? pull->quant : "Q8_0, Q4_K_M, Q4_0, BF16, F16 or F32", all.list);
}

static ingot_status choose_gguf(struct pull *pull, const char **model)
{
    if (pull->quant && is_gguf_model(pull->quant) && is_listed(pull, pull->quant)) {
        *model = pull->quant;
        return INGOT_OK;
    }
    const char *const asked[] = {pull->quant, NULL};
    for (const char *const *quant = pull->quant ? asked : default_quants; *quant; quant++) {
        struct matches matches = match(pull, *quant);
        if (matches.count > 1)
            return FAIL(pull->err, INGOT_UNSUPPORTED, "%s has several %s files; name one after the colon: %s",
                        pull->repo, *quant, matches.list);
        if (matches.count == 1) {
            *model = matches.name;
            return INGOT_OK;
        }
    }
    return no_match(pull);
}

ingot_status hub_gather(struct pull *pull, const char **model)
{
    *model = "";
    bool has_weights = is_listed(pull, single_weights) || is_listed(pull, weights_index);
    if (!pull->quant && has_weights && is_listed(pull, "config.json"))
        return gather_folder(pull);
    TRY(choose_gguf(pull, model));
    return hub_obtain(pull, *model);
}
