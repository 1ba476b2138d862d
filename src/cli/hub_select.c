/* Which of a repository's files make the model. */
#include "hub_internal.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char single_weights[] = "model.safetensors";
static const char weights_index[] = "model.safetensors.index.json";
static const char *const optional_files[] = {"config.json",
                                             "generation_config.json",
                                             "tokenizer_config.json",
                                             "special_tokens_map.json",
                                             "chat_template.jinja",
                                             "chat_template.json",
                                             "additional_chat_templates/*.jinja",
                                             NULL};

#define FIVE_DIGITS "[0-9][0-9][0-9][0-9][0-9]"
#define PART_ENDING "-%05d-of-%05d.gguf"
enum { PART_ENDING_LENGTH = sizeof "-00001-of-00002.gguf" - 1 };

/* The usual types, as file names spell them. Q8_0 leads: close to exact, at half the size of a float. */
static const char *const default_quants[] = {"Q8_0", "Q4_K_M", "Q4_0", "BF16", "F16", "FP16", "F32", "FP32", NULL};

static bool is_listed(const struct pull *pull, const char *name)
{
    return json_object_get(pull->files, name) != NULL;
}

static ingot_status want(struct pull *pull, const char *name)
{
    for (size_t i = 0; i < pull->n_wanted; i++)
        if (strcmp(pull->wanted[i].name, name) == 0)
            return INGOT_OK;
    struct hub_file file;
    TRY(hub_find_file(pull, name, &file));
    struct hub_file *grown = reallocarray(pull->wanted, pull->n_wanted + 1, sizeof file);
    if (!grown)
        return FAIL_NO_MEMORY(pull->err);
    pull->wanted = grown;
    pull->wanted[pull->n_wanted++] = file;
    return INGOT_OK;
}

/* `model` is the file to open, or "" for the folder. */
static ingot_status obtain_model(struct pull *pull, const char *model)
{
    if (pull->http) {
        TRY(hub_check_room(pull));
        TRY(hub_check_support(pull, model));
    }
    hub_snapshot_path(pull, pull->path, model);
    return hub_obtain_wanted(pull, HUB_WHOLE);
}

/* ---- A folder of safetensors ---- */

/* Only the shards that the index names: some repositories hold the same weights twice. */
static ingot_status want_shards(struct pull *pull)
{
    TRY(want(pull, weights_index));
    TRY(hub_obtain_wanted(pull, HUB_WHOLE));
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
        status = json_is_string(shard) ? want(pull, json_string_value(shard))
                                       : FAIL(pull->err, INGOT_BAD_FILE, "%s of %s names no file for %s", weights_index,
                                              pull->repo, tensor);
        if (status != INGOT_OK)
            break;
    }
    json_decref(index);
    return status;
}

static ingot_status gather_folder(struct pull *pull)
{
    TRY(want(pull, "tokenizer.json"));
    for (const char *const *pattern = optional_files; *pattern; pattern++)
        for (void *at = json_object_iter(pull->files); at; at = json_object_iter_next(pull->files, at))
            if (fnmatch(*pattern, json_object_iter_key(at), FNM_PATHNAME) == 0)
                TRY(want(pull, json_object_iter_key(at)));
    TRY(hub_obtain_wanted(pull, HUB_WHOLE));
    if (pull->need == HUB_VOCABULARY) {
        hub_snapshot_path(pull, pull->path, "");
        return INGOT_OK;
    }
    TRY(is_listed(pull, single_weights) ? want(pull, single_weights) : want_shards(pull));
    return obtain_model(pull, "");
}

/* ---- One GGUF among many ---- */

static bool is_part(const char *name)
{
    return fnmatch("*-" FIVE_DIGITS "-of-" FIVE_DIGITS ".gguf", name, 0) == 0;
}

/* The length of a GGUF's name without its extension, and without the numbers of a part. */
static size_t stem_length(const char *name)
{
    return strlen(name) - (is_part(name) ? PART_ENDING_LENGTH : strlen(".gguf"));
}

/* Image projectors, importance matrices and heads that draft tokens are GGUF files too. */
static bool is_accessory(const char *name)
{
    static const char *const patterns[] = {"*imatrix.gguf", "mtp-*", "eagle3-*", "dflash-*", "dspark-*", NULL};
    for (const char *const *pattern = patterns; *pattern; pattern++)
        if (fnmatch(*pattern, basename(name), 0) == 0)
            return true;
    return strcasestr(name, "mmproj") != NULL;
}

/* Its first part stands for a split model, unless that is also there in one piece. */
static bool is_gguf_model(const struct pull *pull, const char *name)
{
    if (fnmatch("*.gguf", name, 0) != 0 || is_accessory(name))
        return false;
    char in_one_piece[PATH_MAX];
    snprintf(in_one_piece, sizeof in_one_piece, "%.*s.gguf", (int)stem_length(name), name);
    return !is_part(name) || (fnmatch("*-00001-of-?????.gguf", name, 0) == 0 && !is_listed(pull, in_one_piece));
}

/* Whole words only: F16 is not in "m-BF16.gguf", nor Q4_0 in "m-Q4_0_8_8.gguf". */
static bool has_quant(const char *name, const char *quant)
{
    for (const char *found = strcasestr(name, quant); found; found = strcasestr(found + 1, quant)) {
        char after = found[strlen(quant)];
        if ((found == name || strchr("-._/", found[-1])) && after && strchr("-./", after))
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
        if (!is_gguf_model(pull, name) || (quant && !has_quant(name, quant)))
            continue;
        const char *end = name + (quant ? strlen(name) : stem_length(name));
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
    if (all.count == 0)
        return FAIL(pull->err, INGOT_UNSUPPORTED, "%s has no GGUF file%s", pull->repo,
                    pull->quant ? "; leave out the :quant" : ", and no config.json with safetensors weights");
    return FAIL(pull->err, INGOT_UNSUPPORTED, "%s has no %s file; it has %s", pull->repo,
                pull->quant ? pull->quant : "Q8_0, Q4_K_M, Q4_0, BF16, F16 or F32", all.list);
}

static ingot_status choose_gguf(struct pull *pull, const char **model)
{
    if (pull->quant && is_listed(pull, pull->quant) && is_gguf_model(pull, pull->quant)) {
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
    struct matches all = match(pull, NULL);
    if (pull->quant || all.count != 1)
        return no_match(pull);
    *model = all.name;
    return INGOT_OK;
}

static ingot_status gather_gguf(struct pull *pull)
{
    const char *model = "";
    TRY(choose_gguf(pull, &model));
    TRY(want(pull, model));
    if (pull->need == HUB_VOCABULARY)
        return hub_obtain_vocabulary(pull, pull->wanted);
    int n_parts = is_part(model) ? (int)strtol(strrchr(model, '-') + 1, NULL, 10) : 1;
    for (int part = 2; part <= n_parts; part++) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%.*s" PART_ENDING, (int)stem_length(model), model, part, n_parts);
        TRY(want(pull, name));
    }
    return obtain_model(pull, model);
}

ingot_status hub_gather(struct pull *pull)
{
    pull->n_wanted = 0;
    bool has_weights = is_listed(pull, single_weights) || is_listed(pull, weights_index);
    bool is_folder = has_weights && is_listed(pull, "config.json");
    bool has_only_tokenizer = is_listed(pull, "tokenizer.json") && match(pull, NULL).count == 0;
    if (!pull->quant && (is_folder || (pull->need == HUB_VOCABULARY && has_only_tokenizer)))
        return gather_folder(pull);
    return gather_gguf(pull);
}
