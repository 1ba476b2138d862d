/* The public face of chat templates. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/model.h"
#include "text/chat/chat.h"

struct ingot_template {
    const struct tokenizer *tokenizer; /* may be NULL */
    struct chat_settings settings;
    struct chat_template usual, for_tools;
    bool has_tool_template;
};

static ingot_status parse_sources(ingot_template *self, const char *source, size_t length, ingot_error *err)
{
    const struct chat_settings *settings = &self->settings;
    if (source)
        return chat_parse((struct span){source, length}, &self->usual, err);
    if (!self->tokenizer)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a chat template needs a source or a tokeniser");
    if (!settings->template_source)
        return FAIL(err, INGOT_UNSUPPORTED, "the model has no chat template, so it takes only raw prompts (--raw)");
    TRY(chat_parse(span_of(settings->template_source), &self->usual, err));
    self->has_tool_template = settings->tool_template_source;
    return self->has_tool_template ? chat_parse(span_of(settings->tool_template_source), &self->for_tools, err)
                                   : INGOT_OK;
}

ingot_status ingot_template_open(const ingot_tokenizer *tokenizer, const char *source, size_t length,
                                 ingot_template **chat_template, ingot_error *err)
{
    ingot_template *self = *chat_template = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY(err);
    if (tokenizer) {
        self->tokenizer = tokenizer->inner;
        self->settings = *tokenizer_chat_settings(tokenizer->inner);
    }
    ingot_status status = parse_sources(self, source, length, err);
    if (status != INGOT_OK) {
        ingot_template_close(self);
        *chat_template = NULL;
    }
    return status;
}

void ingot_template_close(ingot_template *chat_template)
{
    if (!chat_template)
        return;
    arena_free(&chat_template->usual.arena);
    arena_free(&chat_template->for_tools.arena);
    free(chat_template);
}

static ingot_status read_request(const char *text, size_t length, json_t **request, ingot_error *err)
{
    json_error_t error;
    *request = json_loadb(text, length, JSON_ALLOW_NUL, &error);
    return *request ? INGOT_OK
                    : FAIL(err, INGOT_BAD_ARGUMENT, "chat request: bad JSON at line %d: %s", error.line, error.text);
}

/* This and the next release the request. */
static ingot_status render(const ingot_template *self, json_t *request, struct chat_prompt *prompt, ingot_error *err)
{
    bool is_for_tools = self->has_tool_template && json_is_array(json_object_get(request, "tools"));
    ingot_status status =
        chat_render(is_for_tools ? &self->for_tools : &self->usual, &self->settings, request, prompt, err);
    json_decref(request);
    return status;
}

/* As in transformers, the template alone decides whether there is a BOS. */
static ingot_status encode(const ingot_template *self, json_t *request, ingot_tokens *tokens, ingot_error *err)
{
    struct chat_prompt prompt = {0};
    struct token_list list = {tokens->ids, tokens->count, tokens->capacity};
    ingot_status status = render(self, request, &prompt, err);
    if (status == INGOT_OK)
        status = tokenizer_encode_guarded(self->tokenizer, prompt.text, prompt.length, prompt.guarded, prompt.n_guarded,
                                          &list, err);
    *tokens = (ingot_tokens){list.ids, status == INGOT_OK ? list.count : tokens->count, list.capacity};
    chat_prompt_free(&prompt);
    return status;
}

ingot_status ingot_template_render(const ingot_template *chat_template, const char *request, size_t length,
                                   char **prompt, size_t *prompt_length, ingot_error *err)
{
    *prompt = NULL;
    *prompt_length = 0;
    json_t *json;
    TRY(read_request(request, length, &json, err));
    struct chat_prompt rendered = {0};
    ingot_status status = render(chat_template, json, &rendered, err);
    if (status == INGOT_OK) {
        *prompt = rendered.text;
        *prompt_length = rendered.length;
        rendered.text = NULL;
    }
    chat_prompt_free(&rendered);
    return status;
}

ingot_status ingot_template_encode(const ingot_template *chat_template, const char *request, size_t length,
                                   ingot_tokens *tokens, ingot_error *err)
{
    if (!chat_template->tokenizer)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a chat template that was opened without a tokeniser cannot encode");
    json_t *json;
    TRY(read_request(request, length, &json, err));
    return encode(chat_template, json, tokens, err);
}

static ingot_status request_of(const ingot_message *messages, size_t n_messages, json_t **request, ingot_error *err)
{
    json_t *array = json_array();
    for (size_t i = 0; i < n_messages; i++) {
        json_error_t error = {.text = "out of memory"};
        const char *content = messages[i].content ? messages[i].content : "";
        size_t length = messages[i].length && messages[i].content ? messages[i].length : strlen(content);
        json_t *message = json_pack_ex(&error, 0, "{ss ss%}", "role", messages[i].role, "content", content, length);
        if (json_array_append_new(array, message) != 0) {
            json_decref(array);
            return FAIL(err, INGOT_BAD_ARGUMENT, "chat request: messages[%zu]: %s", i, error.text);
        }
    }
    *request = json_pack("{so}", "messages", array);
    return *request ? INGOT_OK : FAIL_NO_MEMORY(err);
}

ingot_status ingot_encode_chat(const ingot_tokenizer *tokenizer, const ingot_message *messages, size_t n_messages,
                               ingot_tokens *tokens, ingot_error *err)
{
    ingot_template *chat_template;
    TRY(ingot_template_open(tokenizer, NULL, 0, &chat_template, err));
    json_t *request;
    ingot_status status = request_of(messages, n_messages, &request, err);
    if (status == INGOT_OK)
        status = encode(chat_template, request, tokens, err);
    ingot_template_close(chat_template);
    return status;
}
