/* What is answered without running the model: its description, and its tokeniser. */
#include <stdlib.h>

#include "api.h"
#include "compose.h"
#include "settings.h"

/* ---- Models ---- */

/* One object serves both APIs. The context is under each name that clients look for. */
static json_t *model_object(const struct service *service)
{
    const ingot_model_info *info = ingot_model_describe(service->model);
    json_int_t context = service->session.context;
    json_t *openai = json_pack("{sosssiss}", "id", string_of_text(service->name), "object", "model", "created", 0,
                               "owned_by", "ingot");
    json_t *anthropic =
        json_pack("{sssssosssI}", "type", "model", "lifecycle", "active", "display_name", string_of_text(service->name),
                  "created_at", "1970-01-01T00:00:00Z", "max_input_tokens", context);
    json_t *meta = json_pack("{sIsIsIsIsI}", "n_ctx", context, "n_ctx_train", (json_int_t)info->trained_context,
                             "n_vocab", (json_int_t)info->vocabulary, "n_params", (json_int_t)info->parameters, "size",
                             (json_int_t)info->weight_bytes);
    json_t *others = json_pack("{sIsIso}", "context_length", context, "max_model_len", context, "meta", meta);
    return with_members(with_members(openai, anthropic), others);
}

json_t *describe_model(const struct service *service, const json_t *body, struct fault *fault)
{
    return checked(field_of_body(body, fault), model_object(service));
}

json_t *list_models(const struct service *service, const json_t *body, struct fault *fault)
{
    json_t *list = json_pack("{sss[o]sbsoso}", "object", "list", "data", model_object(service), "has_more", false,
                             "first_id", string_of_text(service->name), "last_id", string_of_text(service->name));
    return checked(field_of_body(body, fault), list);
}

/* ---- Tokens ---- */

/* A piece that is not whole UTF-8 is given as its bytes. */
static json_t *token_with_piece(const ingot_tokenizer *tokenizer, uint32_t token)
{
    size_t length;
    bool is_control;
    const char *bytes = ingot_token_text(tokenizer, token, &length, &is_control);
    json_t *piece = json_stringn(bytes, length);
    return json_pack("{sIso}", "id", (json_int_t)token, "piece", piece ? piece : array_of_bytes(bytes, length));
}

json_t *tokenize(const struct service *service, const json_t *json, struct fault *fault)
{
    struct field body = field_of_body(json, fault);
    json_t *content = as_string(required(member(body, "content")));
    unsigned flags = (as_flag(member(body, "add_special"), false) ? INGOT_ADD_BOS : 0) |
                     (as_flag(member(body, "parse_special"), true) ? INGOT_PARSE_SPECIAL : 0);
    bool wants_pieces = as_flag(member(body, "with_pieces"), false);
    if (!is_sound(body))
        return NULL;

    ingot_tokens tokens = {0};
    ingot_error err;
    ingot_status status =
        ingot_encode(service->tokenizer, json_string_value(content), json_string_length(content), flags, &tokens, &err);
    json_t *list = succeeded(status, &err, "content", fault) ? json_array() : NULL;
    for (size_t i = 0; list && i < tokens.count; i++)
        list = with_item(list, wants_pieces ? token_with_piece(service->tokenizer, tokens.ids[i])
                                            : json_integer(tokens.ids[i]));
    ingot_tokens_free(&tokens);
    return checked(body, json_pack("{so}", "tokens", list));
}

json_t *detokenize(const struct service *service, const json_t *json, struct fault *fault)
{
    struct field body = field_of_body(json, fault), tokens = required(member(body, "tokens"));
    struct buffer text = {0};
    for (size_t i = 0; i < count_items(tokens); i++) {
        size_t length;
        bool is_control;
        const char *bytes =
            ingot_token_text(service->tokenizer, read_token(service, item(tokens, i)), &length, &is_control);
        buffer_add(&text, bytes, bytes ? length : 0);
    }
    json_t *answer = is_sound(body) ? checked(body, json_pack("{so}", "content", string_of_buffer(&text))) : NULL;
    free(text.bytes);
    return answer;
}
