#include "chat.h"

#include <stdlib.h>
#include <string.h>

#include "editor.h"
#include "failure.h"
#include "generator.h"
#include "signals.h"

#define KEPT "The conversation is as it was, and the Up key brings your message back.\n"
#define MAKE_ROOM "To make room, /forget drops the earliest turn and /clear drops them all; -c sets the context.\n"

struct chat {
    struct conversation *conversation;
    struct editor *editor;
    struct generator generator;
    struct text message;
    ingot_tokens prompt;
};

/* Sets `*is_answered` unless the model wrote nothing. A turn that fails by its own fault does not end the chat. */
static ingot_status answer_message(struct chat *chat, bool *is_answered, ingot_error *err)
{
    const struct answer *answer = &chat->generator.answer;
    if (conversation_encode(chat->conversation, &chat->prompt, err) != INGOT_OK) {
        report_failure(err);
        return INGOT_OK;
    }
    ingot_status status = generator_answer(&chat->generator, &chat->prompt, err);
    if (status == INGOT_TOO_LONG)
        report_failure(err);
    else
        TRY(status);
    if (status == INGOT_TOO_LONG || answer->fills_context)
        fputs(MAKE_ROOM, stderr);
    *is_answered = answer->n_tokens > 0 || answer->info.finish == INGOT_FINISH_END;
    return INGOT_OK;
}

/* An answer that was cut short stays as the user saw it. */
static ingot_status take_turn(struct chat *chat, ingot_error *err)
{
    const struct text *answer = &chat->generator.answer.text;
    bool is_answered = false;
    TRY(conversation_add(chat->conversation, "user", chat->message.bytes, chat->message.length, err));
    TRY(answer_message(chat, &is_answered, err));
    if (is_answered)
        return conversation_add(chat->conversation, "assistant", answer->bytes, answer->length, err);
    conversation_drop_last(chat->conversation);
    fputs(KEPT, stderr);
    return INGOT_OK;
}

static bool says(const struct text *message, const char *words)
{
    return message->length == strlen(words) && memcmp(message->bytes, words, message->length) == 0;
}

static void forget(struct chat *chat, size_t most)
{
    size_t count = 0;
    while (count < most && conversation_drop_first_turn(chat->conversation))
        count++;
    fprintf(stderr, "forgot %zu turn%s\n", count, count == 1 ? "" : "s");
}

static ingot_status take_turns(struct chat *chat, const struct options *options, const ingot_model *model,
                               ingot_error *err)
{
    TRY(editor_open(&chat->editor, err));
    TRY(generator_open(&chat->generator, options, model, NULL, err));
    signals_catch();
    fputs("Type a message. Alt-Enter starts a new line, Ctrl-C stops an answer, and Ctrl-D ends the chat.\n", stderr);
    for (;;) {
        ingot_status status = editor_read(chat->editor, &chat->message, err);
        if (status == INGOT_BAD_FILE)
            report_failure(err);
        else if (status != INGOT_OK || chat->message.length == 0 || says(&chat->message, "/exit"))
            return status;
        else if (says(&chat->message, "/forget"))
            forget(chat, 1);
        else if (says(&chat->message, "/clear"))
            forget(chat, SIZE_MAX);
        else
            TRY(take_turn(chat, err));
    }
}

ingot_status chat_hold(const struct options *options, const ingot_model *model, struct conversation *conversation,
                       ingot_error *err)
{
    struct chat chat = {.conversation = conversation};
    ingot_status status = take_turns(&chat, options, model, err);
    ingot_tokens_free(&chat.prompt);
    free(chat.message.bytes);
    editor_close(chat.editor);
    generator_close(&chat.generator);
    return status;
}
