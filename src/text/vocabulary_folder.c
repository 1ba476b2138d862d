/* The vocabulary in a Hugging Face folder: tokenizer.json, and the files that give its tokens their roles. */
#include "base/error.h"
#include "text/chat_settings.h"
#include "text/vocabulary.h"

static bool has_type(const json_t *step, const char *type)
{
    return strcmp(text_at(step, "type"), type) == 0;
}

/* A normaliser, pre-tokeniser or post-processor is null, one step, or a Sequence of them. NULL past the last. */
static const json_t *step_at(const json_t *stage, const char *list, size_t index)
{
    if (has_type(stage, "Sequence"))
        return json_array_get(json_object_get(stage, list), index);
    return index == 0 ? stage : NULL;
}

/* The first of the options that is true, a non-empty string or a number other than 0; NULL if none is. */
static const char *first_option_set(const json_t *object, const char *const *options)
{
    for (; *options; options++) {
        const json_t *value = json_object_get(object, *options);
        if (json_is_true(value) || json_string_length(value) > 0 || json_number_value(value) != 0)
            return *options;
    }
    return NULL;
}

#define FIRST_OPTION_SET(object, ...) first_option_set((object), (const char *const[]){__VA_ARGS__, NULL})

static ingot_status check_model(const struct settings *model, ingot_error *err)
{
    if (json_is_true(settings_get(model, "byte_fallback")))
        return FAIL(err, INGOT_UNSUPPORTED, "%s has a SentencePiece tokeniser; Ingot reads byte-level BPE",
                    model->path);
    const char *type = "BPE",
               *option = FIRST_OPTION_SET(model->object, "dropout", "continuing_subword_prefix", "end_of_word_suffix");
    TRY(settings_text(model, "type", &type, err));
    if (strcmp(type, "BPE") != 0)
        return FAIL(err, INGOT_UNSUPPORTED, "%s has a %s tokeniser; Ingot reads byte-level BPE", model->path, type);
    if (!json_object_size(settings_get(model, "vocab")) || !json_is_array(settings_get(model, "merges")))
        return FAIL(err, INGOT_BAD_FILE, "%s has no model.vocab or no model.merges", model->path);
    return option ? FAIL(err, INGOT_UNSUPPORTED, "%s: BPE with %s is not supported", model->path, option) : INGOT_OK;
}

static ingot_status read_normalizer(const json_t *stage, struct vocabulary *vocabulary, ingot_error *err)
{
    const json_t *step;
    for (size_t i = 0; (step = step_at(stage, "normalizers", i)); i++) {
        if (!has_type(step, "NFC"))
            return FAIL(err, INGOT_UNSUPPORTED, "%s: normaliser \"%s\" is not supported", vocabulary->path,
                        text_at(step, "type"));
        vocabulary->compose = true;
    }
    return INGOT_OK;
}

/* The pattern that a step cuts by: empty if it cuts nothing, NULL if it does what no pattern can. */
static const char *pattern_of(const json_t *step)
{
    if (has_type(step, "ByteLevel"))
        return json_is_false(json_object_get(step, "use_regex")) ? "" : BYTE_LEVEL_PATTERN;
    if (has_type(step, "Digits") && FIRST_OPTION_SET(step, "individual_digits"))
        return DIGIT_PATTERN;
    if (has_type(step, "Split") && strcmp(text_at(step, "behavior"), "Isolated") == 0)
        return json_string_value(json_object_get(json_object_get(step, "pattern"), "Regex"));
    return NULL;
}

static ingot_status read_pretokenizer(const json_t *stage, struct vocabulary *vocabulary, ingot_error *err)
{
    const char *path = vocabulary->path, *patterns[MAX_PATTERNS] = {0};
    const json_t *step, *last = NULL;
    for (size_t i = 0, count = 0; (step = step_at(stage, "pretokenizers", i)); i++) {
        const char *pattern = pattern_of(step), *option = FIRST_OPTION_SET(step, "add_prefix_space", "invert");
        if (!pattern || (*pattern && count == MAX_PATTERNS))
            return FAIL(err, INGOT_UNSUPPORTED, "%s: pre-tokeniser \"%s\" is not supported as step %zu", path,
                        text_at(step, "type"), i + 1);
        if (option)
            return FAIL(err, INGOT_UNSUPPORTED, "%s: a pre-tokeniser with %s is not supported", path, option);
        if (*pattern)
            patterns[count++] = pattern;
        last = step;
    }
    if (!has_type(last, "ByteLevel"))
        return FAIL(err, INGOT_UNSUPPORTED, "%s has no ByteLevel pre-tokeniser; Ingot reads byte-level BPE", path);
    if (!(vocabulary->family = text_family_with(patterns)))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: the pre-tokeniser that splits by \"%s\" is not supported", path,
                    patterns[0] ? patterns[0] : "");
    return INGOT_OK;
}

static ingot_status put_token(struct vocabulary *vocabulary, size_t room, const json_t *id, struct token token,
                              ingot_error *err)
{
    uint64_t index;
    if (!whole_of_json(id, room - 1, &index))
        return FAIL(err, INGOT_BAD_FILE, "%s: token \"%.*s\" has no id from 0 to %zu", vocabulary->path,
                    SPAN_SHOWN(token.text), room - 1);
    vocabulary->tokens[index] = token;
    vocabulary->n_tokens = MAX(vocabulary->n_tokens, (uint32_t)index + 1);
    return INGOT_OK;
}

static ingot_status read_tokens(struct arena *arena, json_t *normal, const json_t *added, struct vocabulary *vocabulary,
                                ingot_error *err)
{
    enum { MAX_HOLES = 1 << 16 };
    size_t room = MIN(json_object_size(normal) + json_array_size(added) + MAX_HOLES, MAX_TOKENS);
    if (!(vocabulary->tokens = arena_alloc(arena, room, sizeof *vocabulary->tokens)))
        return FAIL_NO_MEMORY(err);
    const char *text;
    json_t *id;
    json_object_foreach (normal, text, id) {
        TRY(put_token(vocabulary, room, id, (struct token){.text = span_of(text), .kind = TOKEN_NORMAL}, err));
    }
    for (size_t i = 0; i < json_array_size(added); i++) {
        const json_t *entry = json_array_get(added, i);
        struct token token = {.text = span_of_json(json_object_get(entry, "content")),
                              .kind = FIRST_OPTION_SET(entry, "special") ? TOKEN_CONTROL : TOKEN_ADDED};
        const char *option = FIRST_OPTION_SET(entry, "lstrip", "rstrip", "single_word");
        if (option)
            return FAIL(err, INGOT_UNSUPPORTED, "%s: added token \"%.*s\" has %s, which is not supported",
                        vocabulary->path, SPAN_SHOWN(token.text), option);
        TRY(put_token(vocabulary, room, json_object_get(entry, "id"), token, err));
    }
    return INGOT_OK;
}

/* A merge is "left right" in older files, and ["left", "right"] in newer ones. */
static ingot_status read_merges(struct arena *arena, const json_t *merges, struct vocabulary *vocabulary,
                                ingot_error *err)
{
    vocabulary->n_merges = (uint32_t)json_array_size(merges);
    if (!(vocabulary->merges = arena_alloc(arena, vocabulary->n_merges, sizeof *vocabulary->merges)))
        return FAIL_NO_MEMORY(err);
    for (uint32_t i = 0; i < vocabulary->n_merges; i++) {
        const json_t *merge = json_array_get(merges, i);
        vocabulary->merges[i] = json_is_array(merge) ? (struct merge){span_of_json(json_array_get(merge, 0)),
                                                                      span_of_json(json_array_get(merge, 1))}
                                                     : merge_of_line(span_of_json(merge));
    }
    return INGOT_OK;
}

static uint32_t token_named(const struct vocabulary *vocabulary, const char *name)
{
    struct span text = span_of(name ? name : "");
    for (uint32_t i = 0; text.length > 0 && i < vocabulary->n_tokens; i++)
        if (span_equal(vocabulary->tokens[i].text, text))
            return i;
    return NO_TOKEN;
}

static void read_bos(const json_t *post_processor, const struct settings *config, struct vocabulary *vocabulary)
{
    const json_t *step;
    const char *name = vocabulary->chat.bos_token;
    vocabulary->add_bos = json_is_true(settings_get(config, "add_bos_token"));
    for (size_t i = 0; (step = step_at(post_processor, "processors", i)); i++) {
        const json_t *first = json_object_get(json_array_get(json_object_get(step, "single"), 0), "SpecialToken");
        if (first) {
            name = text_at(first, "id");
            vocabulary->add_bos = true;
        }
    }
    vocabulary->bos = token_named(vocabulary, name);
}

/* eos_token_id is one id or a list. An id past the vocabulary cannot end anything, and is passed over. */
static ingot_status read_ends(struct arena *arena, const char *folder, const char *file, struct vocabulary *vocabulary,
                              ingot_error *err)
{
    struct settings config;
    TRY(settings_load(arena, folder, file, &config, err));
    const json_t *ends = settings_get(&config, "eos_token_id");
    for (size_t i = 0; i < MAX(json_array_size(ends), 1); i++) {
        uint64_t end;
        if (whole_of_json(json_is_array(ends) ? json_array_get(ends, i) : ends, vocabulary->n_tokens - 1, &end))
            vocabulary->tokens[end].is_end = true;
    }
    return INGOT_OK;
}

static ingot_status refuse_other_files(const char *folder, ingot_error *err)
{
    if (folder_has(folder, "tokenizer.model"))
        return FAIL(err, INGOT_UNSUPPORTED, "%s has a SentencePiece tokenizer.model and no tokenizer.json", folder);
    if (folder_has(folder, "vocab.json") || folder_has(folder, "tokenizer_config.json"))
        return FAIL(err, INGOT_BAD_FILE, "%s has no tokenizer.json", folder);
    return INGOT_OK;
}

ingot_status vocabulary_from_folder(struct arena *arena, const char *folder, struct vocabulary *vocabulary,
                                    ingot_error *err)
{
    struct settings file, config;
    TRY(settings_load(arena, folder, "tokenizer.json", &file, err));
    *vocabulary = (struct vocabulary){.path = file.path, .bos = NO_TOKEN};
    if (!file.object)
        return refuse_other_files(folder, err);

    struct settings model = settings_within(&file, "model");
    TRY(check_model(&model, err));
    TRY(settings_flag(&model, "ignore_merges", &vocabulary->ignore_merges, err));
    TRY(read_normalizer(settings_get(&file, "normalizer"), vocabulary, err));
    TRY(read_pretokenizer(settings_get(&file, "pre_tokenizer"), vocabulary, err));
    TRY(read_tokens(arena, settings_get(&model, "vocab"), settings_get(&file, "added_tokens"), vocabulary, err));
    TRY(read_merges(arena, settings_get(&model, "merges"), vocabulary, err));

    TRY(settings_load(arena, folder, "tokenizer_config.json", &config, err));
    TRY(chat_settings_from_folder(arena, folder, &config, &vocabulary->chat, err));
    read_bos(settings_get(&file, "post_processor"), &config, vocabulary);
    uint32_t end = token_named(vocabulary, vocabulary->chat.eos_token);
    if (end != NO_TOKEN)
        vocabulary->tokens[end].is_end = true;
    TRY(read_ends(arena, folder, "config.json", vocabulary, err));
    return read_ends(arena, folder, "generation_config.json", vocabulary, err);
}
