/* OpenAI's /v1/completions: text that goes on from a raw prompt. */
#include "choices.h"
#include "compose.h"
#include "settings.h"

enum { DEFAULT_MAX_TOKENS = 16 }; /* OpenAI's */

/* A string, or an array of tokens. */
static json_t *read_prompt(const struct service *service, struct field prompt)
{
    if (json_is_string(prompt.json))
        return json_incref(prompt.json);
    if (json_array_size(prompt.json) == 0)
        reject(prompt, "must be a string, or an array of at least one token");
    json_t *tokens = json_array();
    for (size_t i = 0; i < count_items(prompt); i++)
        tokens = with_item(tokens, json_integer(read_token(service, item(prompt, i))));
    return tokens;
}

static json_t *read_prompts(const struct service *service, struct field prompt)
{
    json_t *first = json_array_get(prompt.json, 0), *prompts = json_array();
    if (!json_is_string(first) && !json_is_array(first))
        return with_item(prompts, read_prompt(service, prompt));
    if (count_items(prompt) > MAX_CHOICES)
        reject(prompt, "holds %zu prompts, and the most is %d", count_items(prompt), MAX_CHOICES);
    for (size_t i = 0; i < count_items(prompt); i++)
        prompts = with_item(prompts, read_prompt(service, item(prompt, i)));
    return prompts;
}

static json_t *whole_text(const struct choice *choice)
{
    return json_pack("{so}", "text", joined_text(choice, PART_TEXT));
}

static json_t *more_text(const struct choice *choice, const struct event *event)
{
    (void)choice;
    return json_pack("{so}", "text", string_of_bytes(event->text, event->kind == EVENT_TEXT ? event->length : 0));
}

static const struct choice_format format = {
    .id_prefix = "cmpl-",
    .whole_type = "text_completion",
    .chunk_type = "text_completion",
    .whole = whole_text,
    .addition = more_text,
    .logprobs = logprobs_by_field,
};

static bool open_completion(const struct service *service, const json_t *json, struct request *request,
                            struct reply **reply, struct fault *fault)
{
    struct field body = field_of_body(json, fault), logprobs = member(body, "logprobs");
    read_settings(service, body, request);
    refuse_unsupported(body, WORDS("echo", "suffix"));
    request->prompts = checked(body, read_prompts(service, required(member(body, "prompt"))));
    request->max_tokens = DEFAULT_MAX_TOKENS;
    request->sampling.wants_logprobs = logprobs.json != NULL;
    request->sampling.top_logprobs = as_integer(logprobs, 0, INGOT_MAX_TOP_LOGPROBS, 0);
    return choices_open(service, body, &format, request, reply);
}

const struct api completions_api = {
    open_completion, choices_start, choices_take, choices_finish, choices_break_off, reply_close, PING_COMMENT,
};
