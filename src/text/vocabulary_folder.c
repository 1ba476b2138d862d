/* The vocabulary in a Hugging Face folder: tokenizer.json, and the files that give its tokens their roles. */
#include "base/error.h"
#include "text/chat_settings.h"
#include "text/vocabulary_json.h"

static uint32_t token_named(const struct vocabulary *vocabulary, const char *name)
{
    struct span text = span_of(name ? name : "");
    for (uint32_t i = 0; text.length > 0 && i < vocabulary->n_tokens; i++)
        if (span_equal(vocabulary->tokens[i].text, text))
            return i;
    return NO_TOKEN;
}

/* eos_token_id is one id or a list. An id past the vocabulary cannot end anything, and is passed over. */
static void mark_ends(const struct settings *config, struct vocabulary *vocabulary)
{
    const json_t *ends = settings_get(config, "eos_token_id");
    for (size_t i = 0; i < MAX(json_array_size(ends), 1); i++) {
        uint64_t end;
        if (whole_of_json(json_is_array(ends) ? json_array_get(ends, i) : ends, vocabulary->n_tokens - 1, &end))
            vocabulary->tokens[end].is_end = true;
    }
}

static ingot_status read_ends(struct arena *arena, const char *folder, struct vocabulary *vocabulary, ingot_error *err)
{
    struct settings model, generation;
    TRY(settings_load(arena, folder, "config.json", &model, err));
    TRY(settings_load(arena, folder, "generation_config.json", &generation, err));
    struct settings text_model = settings_within(&model, "text_config");
    mark_ends(&model, vocabulary);
    mark_ends(&text_model, vocabulary);
    mark_ends(&generation, vocabulary);
    uint32_t end = token_named(vocabulary, vocabulary->chat.eos_token);
    if (end != NO_TOKEN)
        vocabulary->tokens[end].is_end = true;
    return INGOT_OK;
}

static ingot_status refuse_other_files(const char *folder, ingot_error *err)
{
    static const struct {
        const char *file, *kind;
    } other_forms[] = {{"tokenizer.model", "SentencePiece"}, {"vocab.json", "BPE"}, {"tekken.json", "Mistral"}};
    for (size_t i = 0; i < COUNT_OF(other_forms); i++)
        if (folder_has(folder, other_forms[i].file))
            return FAIL(err, INGOT_UNSUPPORTED,
                        "%s has a %s %s and no tokenizer.json; load and save it with transformers to make one", folder,
                        other_forms[i].kind, other_forms[i].file);
    return folder_has(folder, "tokenizer_config.json") ? FAIL(err, INGOT_BAD_FILE, "%s has no tokenizer.json", folder)
                                                       : INGOT_OK;
}

ingot_status vocabulary_from_folder(struct arena *arena, const char *folder, struct vocabulary *vocabulary,
                                    ingot_error *err)
{
    struct settings file, config;
    TRY(settings_load(arena, folder, "tokenizer.json", &file, err));
    *vocabulary = (struct vocabulary){.path = file.path, .bos = NO_TOKEN};
    if (!file.object)
        return refuse_other_files(folder, err);

    const char *bos;
    TRY(vocabulary_from_json(arena, &file, vocabulary, &bos, err));
    TRY(settings_load(arena, folder, "tokenizer_config.json", &config, err));
    TRY(chat_settings_from_folder(arena, folder, &config, &vocabulary->chat, err));
    vocabulary->add_bos = bos || json_is_true(settings_get(&config, "add_bos_token"));
    vocabulary->bos = token_named(vocabulary, bos ? bos : vocabulary->chat.bos_token);
    return read_ends(arena, folder, vocabulary, err);
}
