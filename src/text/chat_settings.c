#include "text/chat_settings.h"

#include "base/error.h"
#include "base/numeric.h"
#include "format/foreign.h"

/* Each is a token's text, or an object whose content is. A null takes the role away. */
static void read_token_roles(const struct settings *settings, struct chat_settings *chat)
{
    const struct {
        const char *key, **text;
    } roles[] = {
        {"bos_token", &chat->bos_token},
        {"eos_token", &chat->eos_token},
        {"unk_token", &chat->unk_token},
        {"pad_token", &chat->pad_token},
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        const json_t *token = json_object_get(settings->object, roles[i].key);
        if (token)
            *roles[i].text = json_string_value(json_is_object(token) ? json_object_get(token, "content") : token);
    }
}

/* One template, or a list of named ones. */
static void read_listed_templates(const struct settings *settings, struct chat_settings *chat)
{
    const json_t *templates = settings_get(settings, "chat_template");
    chat->template_source = json_string_value(templates);
    for (size_t i = 0; i < json_array_size(templates); i++) {
        const json_t *entry = json_array_get(templates, i);
        if (strcmp(text_at(entry, "name"), "default") == 0)
            chat->template_source = text_at(entry, "template");
        if (strcmp(text_at(entry, "name"), "tool_use") == 0)
            chat->tool_template_source = text_at(entry, "template");
    }
}

/* Leaves `*source` as it was if there is no such file. */
static ingot_status read_template_file(struct arena *arena, const char *folder, const char *name, const char **source,
                                       ingot_error *err)
{
    if (!folder_has(folder, name))
        return INGOT_OK;
    struct file file;
    TRY(folder_map(arena, folder, name, &file, err));
    struct span text;
    TRY(text_of_file(&file, "a chat template", &text, err));
    *source = arena_format(arena, "%.*s", (int)text.length, text.bytes);
    return *source ? INGOT_OK : FAIL_NO_MEMORY(err);
}

static bool has_template(const struct chat_settings *chat)
{
    return chat->template_source || chat->tool_template_source;
}

/* The first of three places that has any template gives them all. */
static ingot_status read_templates(struct arena *arena, const char *folder, const struct settings *config,
                                   struct chat_settings *chat, ingot_error *err)
{
    TRY(read_template_file(arena, folder, "chat_template.jinja", &chat->template_source, err));
    TRY(read_template_file(arena, folder, "additional_chat_templates/default.jinja", &chat->template_source, err));
    TRY(read_template_file(arena, folder, "additional_chat_templates/tool_use.jinja", &chat->tool_template_source,
                           err));
    if (!has_template(chat))
        read_listed_templates(config, chat);
    if (!has_template(chat)) {
        struct settings of_processor;
        TRY(settings_load(arena, folder, "chat_template.json", &of_processor, err));
        read_listed_templates(&of_processor, chat);
    }
    return INGOT_OK;
}

ingot_status chat_settings_from_folder(struct arena *arena, const char *folder, const struct settings *config,
                                       struct chat_settings *chat, ingot_error *err)
{
    *chat = (struct chat_settings){0};
    read_token_roles(config, chat);
    if (!settings_get(config, "added_tokens_decoder")) { /* a config that has this is newer than the map */
        struct settings map;
        TRY(settings_load(arena, folder, "special_tokens_map.json", &map, err));
        read_token_roles(&map, chat);
    }
    return read_templates(arena, folder, config, chat, err);
}
