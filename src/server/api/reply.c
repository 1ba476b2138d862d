#include "reply.h"

#include <stdlib.h>

#include "chance.h"
#include "compose.h"

bool reply_open(const struct service *service, struct field body, const struct request *request, struct reply **reply)
{
    json_t *model = checked(body, string_of_text(service->name));
    *reply = is_sound(body) ? checked(body, malloc(sizeof **reply)) : NULL;
    if (!*reply) {
        json_decref(model);
        return false;
    }
    **reply = (struct reply){
        .service = service,
        .request = request,
        .body = body.json,
        .model = model,
        .created = time(NULL),
        .n_choices = request->n_choices * (request->prompts ? json_array_size(request->prompts) : 1),
    };
    random_name((*reply)->id, sizeof(*reply)->id);
    return true;
}

void reply_close(struct reply *reply)
{
    if (!reply)
        return;
    for (struct choice *choice = reply->choices; choice < reply->choices + reply->n_choices; choice++) {
        for (size_t i = 0; i < choice->n_parts; i++) {
            free(choice->parts[i].text.bytes);
            json_decref(choice->parts[i].name);
        }
        free(choice->parts);
        free(choice->tokens);
        json_decref(choice->stop);
    }
    json_decref(reply->model);
    json_decref(reply->tool_origins);
    free(reply);
}

/* ---- Recording ---- */

struct part *latest_part(const struct choice *choice)
{
    return choice->n_parts > 0 ? &choice->parts[choice->n_parts - 1] : NULL;
}

json_t *parse_arguments(const struct part *call)
{
    json_t *arguments = json_loadb(call->text.bytes, call->text.length, JSON_ALLOW_NUL, NULL);
    if (!arguments) /* a model may write an integer past 64 bits */
        arguments = json_loadb(call->text.bytes, call->text.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    return arguments ? arguments : json_object();
}

/* The array with room for one more, which it makes by doubling; NULL if memory ran out. */
static void *with_room(void *array, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? realloc(array, (count > 0 ? 2 * count : 1) * size) : array;
}

static size_t count_characters(const ingot_tokenizer *tokenizer, uint32_t token)
{
    size_t length, count = 0;
    bool is_control;
    const char *text = ingot_token_text(tokenizer, token, &length, &is_control);
    for (size_t i = 0; text && !is_control && i < length; i++)
        count += (text[i] & 0xC0) != 0x80;
    return count;
}

static bool record_token(struct choice *choice, const ingot_tokenizer *tokenizer, const struct event *event)
{
    struct scored_token *tokens = with_room(choice->tokens, choice->n_tokens, sizeof *tokens);
    if (!tokens)
        return false;
    choice->tokens = tokens;
    tokens[choice->n_tokens++] = (struct scored_token){event->token, choice->n_characters, *event->logprobs};
    choice->n_characters += count_characters(tokenizer, event->token);
    return true;
}

static size_t count_tokens_with_text(const struct choice *choice)
{
    return choice->n_parts > 0 ? latest_part(choice)->end_token : 0;
}

static bool record_finish(struct choice *choice, const struct event *event)
{
    choice->reason = event->reason;
    if (event->reason != FINISH_STOP_STRING)
        return true;
    choice->n_tokens = count_tokens_with_text(choice); /* the rest spell the stop string */
    choice->stop = string_of_bytes(event->text, event->length);
    return choice->stop != NULL;
}

static enum part_kind kind_of_part(const struct event *event)
{
    return event->kind == EVENT_REASONING ? PART_REASONING : event->kind == EVENT_TEXT ? PART_TEXT : PART_CALL;
}

static bool starts_part(const struct choice *choice, const struct event *event)
{
    if (event->kind == EVENT_TOKEN || event->kind == EVENT_FINISH)
        return false;
    return event->kind == EVENT_CALL || choice->n_parts == 0 || latest_part(choice)->kind != kind_of_part(event);
}

static bool add_part(struct choice *choice, enum part_kind kind)
{
    struct part part = {.kind = kind, .first_token = count_tokens_with_text(choice)};
    random_name(part.id, sizeof part.id);
    struct part *parts = with_room(choice->parts, choice->n_parts, sizeof *parts);
    if (!parts)
        return false;
    choice->parts = parts;
    parts[choice->n_parts++] = part;
    choice->n_calls += kind == PART_CALL;
    return true;
}

static bool record_text(struct choice *choice, const struct event *event)
{
    if (starts_part(choice, event) && !add_part(choice, kind_of_part(event)))
        return false;
    struct part *part = &choice->parts[choice->n_parts - 1];
    part->end_token = choice->n_tokens;
    if (event->kind == EVENT_CALL)
        return (part->name = string_of_bytes(event->text, event->length)) != NULL;
    buffer_add(&part->text, event->text, event->length);
    return !part->text.has_failed;
}

bool reply_record(struct reply *reply, const struct event *event, struct buffer *out)
{
    struct choice *choice = &reply->choices[event->choice];
    bool is_recorded = event->kind == EVENT_TOKEN    ? record_token(choice, reply->service->tokenizer, event)
                       : event->kind == EVENT_FINISH ? record_finish(choice, event)
                                                     : record_text(choice, event);
    out->has_failed |= !is_recorded;
    return is_recorded;
}

void reply_narrate(struct reply *reply, const struct event *event, const struct narrator *narrator, struct buffer *out)
{
    bool had_part = reply->choices->n_parts > 0, starts = starts_part(reply->choices, event);
    if (reply->request->streams && had_part && starts)
        narrator->close_part(reply, out);
    if (!reply_record(reply, event, out) || !reply->request->streams)
        return;
    if (starts)
        narrator->open_part(reply, out);
    if (event->kind == EVENT_REASONING || event->kind == EVENT_TEXT || event->kind == EVENT_ARGUMENTS)
        narrator->add_to_part(reply, event, out);
    if (event->kind == EVENT_FINISH && had_part)
        narrator->close_part(reply, out);
}

/* ---- Sending ---- */

void send_json(struct buffer *out, json_t *json)
{
    buffer_add_json(out, json, JSON_COMPACT);
    json_decref(json);
}

void send_data(struct buffer *out, json_t *json)
{
    buffer_add_text(out, "data: ");
    send_json(out, json);
    buffer_add_text(out, "\n\n");
}

void send_event(struct buffer *out, const char *type, json_t *json)
{
    buffer_add_text(out, "event: ");
    buffer_add_text(out, type);
    buffer_add_text(out, "\n");
    send_data(out, with_members(json_pack("{ss}", "type", type), json));
}
