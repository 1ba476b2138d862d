/* ChatML: each turn is <|im_start|>role\ncontent<|im_end|>\n. */
#include "text/chat/chat.h"

#include "base/error.h"
#include "text/token_list.h"
#include "text/vocabulary.h"

#define TURN_START "<|im_start|>"
#define TURN_END "<|im_end|>"

struct writer {
    const struct tokenizer *tokenizer;
    uint32_t turn_start, turn_end;
    struct arena arena;
    struct token_list *tokens;
    ingot_error *err;
};

static ingot_status open_turn(struct writer *writer, const char *role, struct span content)
{
    /* One text, since the newline may merge with the content's first characters. */
    char *text = arena_alloc(&writer->arena, strlen(role) + 1 + content.length, 1);
    if (!text)
        return FAIL_NO_MEMORY(writer->err);
    char *end = stpcpy(text, role);
    *end++ = '\n';
    if (content.length > 0)
        end = mempcpy(end, content.bytes, content.length);
    TRY(token_list_append(writer->tokens, writer->turn_start, writer->err));
    return tokenizer_encode(writer->tokenizer, text, (size_t)(end - text), 0, writer->tokens, writer->err);
}

static ingot_status write_turn(struct writer *writer, const char *role, struct span content)
{
    if (strcmp(role, "system") != 0 && strcmp(role, "user") != 0 && strcmp(role, "assistant") != 0)
        return FAIL(writer->err, INGOT_BAD_ARGUMENT, "the role \"%s\" is not system, user or assistant", role);
    TRY(open_turn(writer, role, content));
    TRY(token_list_append(writer->tokens, writer->turn_end, writer->err));
    return tokenizer_encode(writer->tokenizer, "\n", 1, 0, writer->tokens, writer->err);
}

/* Copies a template's fixed text up to `closer`, undoing a string literal's escapes. */
static void copy_fixed_text(const char *text, char closer, char *copy)
{
    for (; *text && *text != closer; text++) {
        bool is_escaped = *text == '\\' && closer != '{' && text[1];
        text += is_escaped;
        *copy++ = is_escaped && *text == 'n' ? '\n' : *text;
    }
    *copy = '\0';
}

/* A system turn that the template spells out whole, with no variable in it, is the one it inserts by default. */
static ingot_status write_default_system_turn(struct writer *writer, const char *template)
{
    static const char opening[] = TURN_START "system\n";
    char *fixed = arena_alloc(&writer->arena, strlen(template) + 1, 1);
    if (!fixed)
        return FAIL_NO_MEMORY(writer->err);
    for (const char *at = template; (at = strstr(at, TURN_START "system")); at++) {
        bool is_quoted = at > template && (at[-1] == '\'' || at[-1] == '"');
        copy_fixed_text(at, is_quoted ? at[-1] : '{', fixed);
        const char *end = strstr(fixed, TURN_END);
        if (end && span_starts_with(span_of(fixed), opening))
            return write_turn(writer, "system", span_between(span_of(fixed), strlen(opening), (size_t)(end - fixed)));
    }
    return INGOT_OK;
}

static ingot_status write_conversation(struct writer *writer, const struct chat_message *messages, size_t n_messages)
{
    uint32_t bos;
    const char *template = tokenizer_chat_template(writer->tokenizer, &bos);
    if (writer->turn_start == NO_TOKEN || writer->turn_end == NO_TOKEN)
        return FAIL(writer->err, INGOT_UNSUPPORTED,
                    "the model has no ChatML tokens, and ChatML is the only chat format supported");
    if (template && (!strstr(template, TURN_START) || strstr(template, "<|im_sep|>")))
        return FAIL(writer->err, INGOT_UNSUPPORTED,
                    "the model's chat template is not ChatML, the only chat format supported");

    if (template ? bos != NO_TOKEN && strstr(template, "bos_token") : tokenizer_bos(writer->tokenizer, &bos))
        TRY(token_list_append(writer->tokens, bos, writer->err));
    if (template && n_messages > 0 && strcmp(messages[0].role, "system") != 0)
        TRY(write_default_system_turn(writer, template));
    for (size_t i = 0; i < n_messages; i++)
        TRY(write_turn(writer, messages[i].role, (struct span){messages[i].content, messages[i].length}));
    return open_turn(writer, "assistant", span_of(""));
}

ingot_status chat_encode(const struct tokenizer *tokenizer, const struct chat_message *messages, size_t n_messages,
                         struct token_list *tokens, ingot_error *err)
{
    struct writer writer = {
        .tokenizer = tokenizer,
        .turn_start = tokenizer_control(tokenizer, TURN_START),
        .turn_end = tokenizer_control(tokenizer, TURN_END),
        .tokens = tokens,
        .err = err,
    };
    size_t count = tokens->count;
    ingot_status status = write_conversation(&writer, messages, n_messages);
    arena_free(&writer.arena);
    if (status != INGOT_OK)
        tokens->count = count;
    return status;
}
