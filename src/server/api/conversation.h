/* Gathers the pieces of any API's conversation into the messages of a request. */
#pragma once

#include "buffer.h"
#include "field.h"

struct conversation {
    struct field source; /* the field that lists the messages */
    json_t *messages;
    const char *role; /* of the message being gathered, to which the rest belongs; NULL before the first */
    json_t *message;
    struct buffer text, reasoning;
};

struct conversation conversation_open(struct field source);
json_t *conversation_end(struct conversation *conversation); /* the messages, which the caller then owns */

/* Starts a message. `role` must outlive the conversation. */
void conversation_begin(struct conversation *conversation, const char *role);

/* Starts one only if the role changes: many templates insist that roles alternate. */
void conversation_turn_to(struct conversation *conversation, const char *role);

/* A whole message. `content` is a string or an array of parts, and the model is told of any that it cannot read. */
void conversation_add_result(struct conversation *conversation, struct field call_id, struct field content);

/* These add to the latest message, and pass over a field that is absent. Texts are joined by a line break. */
void conversation_set(struct conversation *conversation, const char *name, struct field string);
void conversation_add_text(struct conversation *conversation, struct field string);
void conversation_add_reasoning(struct conversation *conversation, struct field string);
void conversation_add_content(struct conversation *conversation, struct field content); /* a string, or text parts */

/* `arguments` is an object, or a string that holds one. */
void conversation_add_call(struct conversation *conversation, struct field id, json_t *name, struct field arguments);

/* Whether the latest message is one that the model can go on with: the assistant's, with no calls. */
bool conversation_can_continue(const struct conversation *conversation);
