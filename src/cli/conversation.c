#include "conversation.h"

#include <stdlib.h>
#include <string.h>

#include "failure.h"
#include "input.h"

ingot_status request_add_variables(json_t *request, const struct options *options, ingot_error *err)
{
    static const char key[] = "chat_template_kwargs";
    if (!options->chat_template_kwargs)
        return INGOT_OK;
    json_t *variables = json_loads(options->chat_template_kwargs, 0, NULL);
    if (!json_is_object(variables)) {
        json_decref(variables);
        return FAIL(err, INGOT_BAD_ARGUMENT,
                    "--chat-template-kwargs takes a JSON object, such as '{\"enable_thinking\": false}', not '%.200s'",
                    options->chat_template_kwargs);
    }
    json_object_update(variables, json_object_get(request, key));
    return json_object_set_new(request, key, variables) == 0 ? INGOT_OK : FAIL_NO_MEMORY(err);
}

static ingot_status add_system_prompt(struct conversation *conversation, const struct options *options,
                                      ingot_error *err)
{
    struct text text = {0};
    ingot_status status =
        text_given(options->system_prompt, options->system_prompt_file, "the system prompt", &text, err);
    if (status == INGOT_OK)
        status = conversation_add(conversation, "system", text.bytes, text.length, err);
    free(text.bytes);
    conversation->n_opening = 1;
    return status;
}

ingot_status conversation_start(struct conversation *conversation, const struct options *options, ingot_error *err)
{
    if (options->system_prompt && options->system_prompt_file)
        return FAIL(err, INGOT_BAD_ARGUMENT, "give the system prompt with -sys or with -sysf, not both");
    if (!(conversation->request = json_pack("{s[]}", "messages")))
        return FAIL_NO_MEMORY(err);
    conversation->messages = json_object_get(conversation->request, "messages");
    TRY(request_add_variables(conversation->request, options, err));
    return options->system_prompt || options->system_prompt_file ? add_system_prompt(conversation, options, err)
                                                                 : INGOT_OK;
}

void conversation_close(struct conversation *conversation)
{
    ingot_template_close(conversation->chat_template);
    json_decref(conversation->request);
}

ingot_status conversation_add(struct conversation *conversation, const char *role, const char *content, size_t length,
                              ingot_error *err)
{
    json_t *message = json_pack("{ss ss%}", "role", role, "content", content, length);
    return json_array_append_new(conversation->messages, message) == 0 ? INGOT_OK : FAIL_NO_MEMORY(err);
}

void conversation_drop_last(struct conversation *conversation)
{
    json_array_remove(conversation->messages, json_array_size(conversation->messages) - 1);
}

bool conversation_drop_first_turn(struct conversation *conversation)
{
    json_array_remove(conversation->messages, conversation->n_opening);
    return json_array_remove(conversation->messages, conversation->n_opening) == 0;
}

ingot_status conversation_encode(const struct conversation *conversation, ingot_tokens *prompt, ingot_error *err)
{
    char *request = json_dumps(conversation->request, JSON_COMPACT);
    if (!request)
        return FAIL_NO_MEMORY(err);
    prompt->count = 0;
    ingot_status status = ingot_template_encode(conversation->chat_template, request, strlen(request), prompt, err);
    free(request);
    TRY(check_json_memory(blame_input(status, err), err));
    return prompt->count ? INGOT_OK : FAIL(err, INGOT_BAD_FILE, "the chat template makes an empty prompt");
}
