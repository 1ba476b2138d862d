#include "logprobs.h"

#include <math.h>

#include "compose.h"

struct spelling {
    const char *bytes;
    size_t length;
};

static struct spelling spell(const struct reply *reply, uint32_t token)
{
    size_t length;
    bool is_control;
    const char *bytes = ingot_token_text(reply->service->tokenizer, token, &length, &is_control);
    return (struct spelling){bytes, bytes ? length : 0};
}

static json_t *token_string(const struct reply *reply, uint32_t token)
{
    struct spelling spelling = spell(reply, token);
    return string_of_bytes(spelling.bytes, spelling.length);
}

/* JSON has no infinity, and this is what OpenAI writes for it. */
static json_t *logprob_number(float logprob)
{
    return json_real(fmax(logprob, -9999));
}

static json_t *token_object(const struct reply *reply, uint32_t token, float logprob)
{
    struct spelling spelling = spell(reply, token);
    return json_pack("{sososo}", "token", token_string(reply, token), "logprob", logprob_number(logprob), "bytes",
                     array_of_bytes(spelling.bytes, spelling.length));
}

json_t *logprobs_by_token(const struct reply *reply, const struct choice *choice, size_t first, size_t end)
{
    json_t *list = json_array();
    for (size_t i = first; i < end; i++) {
        const ingot_logprobs *logprobs = &choice->tokens[i].logprobs;
        json_t *top = json_array();
        for (uint32_t j = 0; j < logprobs->n_top; j++)
            top = with_item(top, token_object(reply, logprobs->top[j].token, logprobs->top[j].logprob));
        json_t *drawn = token_object(reply, choice->tokens[i].token, logprobs->logprob);
        list = with_item(list, with_member(drawn, "top_logprobs", top));
    }
    return list;
}

/* Parts of characters all read as U+FFFD, and the first to be given keeps that key. */
static json_t *with_alternative(json_t *top, const struct reply *reply, uint32_t token, float logprob)
{
    json_t *text = token_string(reply, token);
    const char *key = json_string_value(text);
    if (!json_object_get(top, key))
        top = with_member(top, key, logprob_number(logprob));
    json_decref(text);
    return top;
}

json_t *logprobs_by_field(const struct reply *reply, const struct choice *choice, size_t first, size_t end)
{
    json_t *texts = json_array(), *numbers = json_array(), *tops = json_array(), *offsets = json_array();
    for (size_t i = first; i < end; i++) {
        const struct scored_token *drawn = &choice->tokens[i];
        json_t *top = json_object();
        for (uint32_t j = 0; j < drawn->logprobs.n_top; j++)
            top = with_alternative(top, reply, drawn->logprobs.top[j].token, drawn->logprobs.top[j].logprob);
        tops = with_item(tops, with_alternative(top, reply, drawn->token, drawn->logprobs.logprob));
        texts = with_item(texts, token_string(reply, drawn->token));
        numbers = with_item(numbers, logprob_number(drawn->logprobs.logprob));
        offsets = with_item(offsets, json_integer(drawn->offset));
    }
    return json_pack("{sosososo}", "tokens", texts, "token_logprobs", numbers, "top_logprobs", tops, "text_offset",
                     offsets);
}
