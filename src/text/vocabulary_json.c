#include "text/vocabulary_json.h"

#include "base/error.h"

static bool has_text(const json_t *object, const char *key, const char *text)
{
    return strcmp(text_at(object, key), text) == 0;
}

static bool has_type(const json_t *step, const char *type)
{
    return has_text(step, "type", type);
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
    const char *type = "BPE",
               *option = FIRST_OPTION_SET(model->object, "dropout", "continuing_subword_prefix", "end_of_word_suffix");
    TRY(settings_text(model, "type", &type, err));
    if (strcmp(type, "BPE") != 0)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: tokeniser \"%s\" is not supported; Ingot reads BPE", model->path,
                    type);
    if (!json_object_size(settings_get(model, "vocab")) || !json_is_array(settings_get(model, "merges")))
        return FAIL(err, INGOT_BAD_FILE, "%s has no model.vocab or no model.merges", model->path);
    return option ? FAIL(err, INGOT_UNSUPPORTED, "%s: BPE with %s is not supported", model->path, option) : INGOT_OK;
}

/* False if the step is not one of NFC, Prepend and Replace as SentencePiece uses them, in that order. */
static bool add_normalizer_step(const json_t *step, struct normalizer *normalizer)
{
    if (has_type(step, "NFC") && !normalizer->prefix && !normalizer->marks_spaces)
        normalizer->compose = true;
    else if (has_type(step, "Prepend") && has_text(step, "prepend", SPACE_MARK) && !normalizer->prefix)
        normalizer->prefix = PREFIX_ALWAYS;
    else if (has_type(step, "Replace") && has_text(json_object_get(step, "pattern"), "String", " ") &&
             has_text(step, "content", SPACE_MARK))
        normalizer->marks_spaces = true;
    else
        return false;
    return true;
}

static ingot_status read_normalizer(const json_t *stage, struct vocabulary *vocabulary, ingot_error *err)
{
    const json_t *step;
    for (size_t i = 0; (step = step_at(stage, "normalizers", i)); i++)
        if (!add_normalizer_step(step, &vocabulary->normalizer))
            return FAIL(err, INGOT_UNSUPPORTED, "%s: normaliser \"%s\" is not supported as step %zu", vocabulary->path,
                        text_at(step, "type"), i + 1);
    if (vocabulary->normalizer.prefix && !vocabulary->normalizer.marks_spaces)
        return FAIL(err, INGOT_UNSUPPORTED, "%s: normaliser \"Prepend\" is not supported without \"Replace\"",
                    vocabulary->path);
    return INGOT_OK;
}

/* Does nothing unless the pre-tokeniser starts with Metaspace. Older files have add_prefix_space in place of a scheme.
 */
static ingot_status read_metaspace(const json_t *stage, struct vocabulary *vocabulary, ingot_error *err)
{
    const json_t *step = step_at(stage, "pretokenizers", 0);
    if (!has_type(step, "Metaspace"))
        return INGOT_OK;
    if (!has_text(step, "replacement", SPACE_MARK))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: Metaspace with the replacement \"%s\" is not supported",
                    vocabulary->path, text_at(step, "replacement"));
    struct normalizer *metaspace = &vocabulary->metaspace;
    const char *scheme = text_at(step, "prepend_scheme");
    if (strcmp(scheme, "never") == 0 || json_is_false(json_object_get(step, "add_prefix_space")))
        metaspace->prefix = PREFIX_NEVER;
    else if (strcmp(scheme, "first") == 0)
        metaspace->prefix = PREFIX_FIRST_IF_MISSING;
    else if (strcmp(scheme, "always") == 0 || !*scheme)
        metaspace->prefix = PREFIX_IF_MISSING;
    else
        return FAIL(err, INGOT_UNSUPPORTED, "%s: prepend_scheme \"%s\" is not supported", vocabulary->path, scheme);
    metaspace->marks_spaces = true;
    vocabulary->spaces_start_words = !json_is_false(json_object_get(step, "split"));
    return INGOT_OK;
}

static ingot_status check_sentencepiece(const struct settings *model, const json_t *pretokenizer, ingot_error *err)
{
    const json_t *step;
    for (size_t i = 0; (step = step_at(pretokenizer, "pretokenizers", i)); i++)
        if (i > 0 || !has_type(step, "Metaspace"))
            return FAIL(err, INGOT_UNSUPPORTED, "%s: pre-tokeniser \"%s\" is not supported with SentencePiece",
                        model->path, text_at(step, "type"));
    if (!FIRST_OPTION_SET(model->object, "byte_fallback"))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: SentencePiece without byte_fallback is not supported", model->path);
    if (FIRST_OPTION_SET(model->object, "ignore_merges"))
        return FAIL(err, INGOT_UNSUPPORTED, "%s: SentencePiece with ignore_merges is not supported", model->path);
    return INGOT_OK;
}

/* The pattern that a step cuts by: empty if it cuts nothing, NULL if it does what no pattern can. */
static const char *pattern_of(const json_t *step)
{
    if (has_type(step, "ByteLevel"))
        return json_is_false(json_object_get(step, "use_regex")) ? "" : BYTE_LEVEL_PATTERN;
    if (has_type(step, "Digits") && FIRST_OPTION_SET(step, "individual_digits"))
        return DIGIT_PATTERN;
    if (has_type(step, "Split") && has_text(step, "behavior", "Isolated"))
        return json_string_value(json_object_get(json_object_get(step, "pattern"), "Regex"));
    return NULL;
}

static ingot_status read_family(const json_t *stage, struct vocabulary *vocabulary, ingot_error *err)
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
        return FAIL(err, INGOT_UNSUPPORTED, "%s has no ByteLevel or Metaspace pre-tokeniser", path);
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
        struct token token = {
            .text = span_of_json(json_object_get(entry, "content")),
            .kind = FIRST_OPTION_SET(entry, "special") ? TOKEN_CONTROL : TOKEN_ADDED,
            .strips_left = FIRST_OPTION_SET(entry, "lstrip"),
            .strips_right = FIRST_OPTION_SET(entry, "rstrip"),
            .is_normalized = FIRST_OPTION_SET(entry, "normalized"),
        };
        if (FIRST_OPTION_SET(entry, "single_word"))
            return FAIL(err, INGOT_UNSUPPORTED, "%s: added token \"%.*s\" has single_word, which is not supported",
                        vocabulary->path, SPAN_SHOWN(token.text));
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

/* The token that the post-processor puts before a text, or NULL. */
static const char *first_token(const json_t *stage)
{
    const json_t *step;
    for (size_t i = 0; (step = step_at(stage, "processors", i)); i++) {
        const json_t *first = json_object_get(json_array_get(json_object_get(step, "single"), 0), "SpecialToken");
        if (first)
            return text_at(first, "id");
    }
    return NULL;
}

ingot_status vocabulary_from_json(struct arena *arena, const struct settings *file, struct vocabulary *vocabulary,
                                  const char **bos, ingot_error *err)
{
    struct settings model = settings_within(file, "model");
    const json_t *pretokenizer = settings_get(file, "pre_tokenizer");
    TRY(check_model(&model, err));
    TRY(settings_flag(&model, "ignore_merges", &vocabulary->ignore_merges, err));
    TRY(read_normalizer(settings_get(file, "normalizer"), vocabulary, err));
    TRY(read_metaspace(pretokenizer, vocabulary, err));
    bool marks_spaces = vocabulary->normalizer.marks_spaces || vocabulary->metaspace.marks_spaces;
    vocabulary->alphabet = marks_spaces ? ALPHABET_SENTENCEPIECE : ALPHABET_BYTE_LEVEL;
    TRY(marks_spaces ? check_sentencepiece(&model, pretokenizer, err) : read_family(pretokenizer, vocabulary, err));
    *bos = first_token(settings_get(file, "post_processor"));
    TRY(read_tokens(arena, settings_get(&model, "vocab"), settings_get(file, "added_tokens"), vocabulary, err));
    return read_merges(arena, settings_get(&model, "merges"), vocabulary, err);
}
