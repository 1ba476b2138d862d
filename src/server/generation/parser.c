#include "parser.h"

#include <stdlib.h>
#include <string.h>

#include "parameters.h"

enum match { MATCH_NONE, MATCH_PARTIAL, MATCH_WHOLE };

static void emit(struct parser *parser, struct event event)
{
    if (event.length > 0)
        parser->handle(parser->context, event);
}

static void send_text(struct parser *parser, size_t end)
{
    if (end <= parser->sent)
        return;
    emit(parser, (struct event){.kind = parser_is_reasoning(parser) ? EVENT_REASONING : EVENT_TEXT,
                                .text = parser->text + parser->sent,
                                .length = end - parser->sent});
    parser->sent = end;
}

/* ---- Markers ---- */

static enum match match(const struct parser *parser, const char *marker)
{
    size_t at = parser->at;
    for (; *marker && at < parser->length; marker++, at++)
        if (parser->text[at] != *marker)
            return MATCH_NONE;
    bool is_cut_in_call = parser->ending == CUT_SHORT && parser->place != IN_TEXT;
    return !*marker ? MATCH_WHOLE : parser->ending == NOT_ENDED || is_cut_in_call ? MATCH_PARTIAL : MATCH_NONE;
}

static enum match match_among(const struct parser *parser, const struct rule *rules, const struct rule **rule)
{
    bool is_at_start = parser->place == IN_TEXT && parser->is_fresh;
    for (*rule = rules; (*rule)->marker; ++*rule) {
        bool holds = (*rule)->from == parser->place || ((*rule)->from == AT_START && is_at_start);
        enum match found = holds ? match(parser, (*rule)->marker) : MATCH_NONE;
        if (found != MATCH_NONE)
            return found;
    }
    return MATCH_NONE;
}

static enum match match_rule(const struct parser *parser, const struct rule **rule)
{
    const struct call_format *format = parser->options.format;
    enum match found = format ? match_among(parser, format->rules, rule) : MATCH_NONE;
    return found == MATCH_NONE && format && format->before_envelope ? match_among(parser, envelope_rules, rule) : found;
}

bool parser_wants(const struct parser *parser, const char *name, size_t length)
{
    static const char tags[] = REASONING_START REASONING_END;
    const struct call_format *format = parser->options.format;
    for (size_t i = 0; format && format->rules[i].marker; i++)
        if (memmem(format->rules[i].marker, strlen(format->rules[i].marker), name, length))
            return true;
    return parser->options.reasoning != REASONING_NONE && memmem(tags, sizeof tags - 1, name, length);
}

/* ---- Calls ---- */

static bool may_announce(const struct parser *parser)
{
    return parser->call.name && (!parser_is_reasoning(parser) || parser->is_unclosed);
}

static void announce(struct parser *parser)
{
    struct call *call = &parser->call;
    if (!call->is_announced) {
        emit(parser, (struct event){.kind = EVENT_CALL, .text = call->name, .length = strlen(call->name)});
        parser->n_calls++;
    }
    call->is_announced = true;
}

static void send_arguments(struct parser *parser)
{
    struct buffer *arguments = &parser->arguments;
    emit(parser, (struct event){.kind = EVENT_ARGUMENTS, .text = arguments->bytes, .length = arguments->length});
    arguments->length = 0;
}

static void leave_call(struct parser *parser, enum place place)
{
    announce(parser);
    send_arguments(parser);
    parser->has_broken_call |= !parser->call.has_arguments;
    parser->is_satisfied = parser->options.one_call_at_most;
    parser->call.is_announced = false;
    parser->sent = parser->at;
    parser->trims = true;
    parser->place = place;
}

/* It was no call after all. Whatever has not been sent as one is read again, once, as text. */
static void give_up(struct parser *parser)
{
    size_t reached = parser->at;
    if (parser->call.is_announced) {
        parser->at = parser->call.mark;
        leave_call(parser, IN_TEXT);
    } else {
        parser->at = parser->call.start;
        parser->place = IN_TEXT;
    }
    parser->plain_until = reached;
}

static void end_call(struct parser *parser)
{
    struct call *call = &parser->call;
    bool is_bare = parser->options.format == &call_formats[FORMAT_BARE]; /* and so may be any object with a name */
    if (!call->name || (!call->has_arguments && is_bare)) {
        give_up(parser);
    } else if (!may_announce(parser)) {
        parser->place = IN_DOUBT;
    } else {
        if (!call->has_arguments)
            buffer_add_text(&parser->arguments, parser->place == AMONG_PARAMETERS ? "}" : "{}");
        call->has_arguments = true;
        leave_call(parser, AFTER_CALL);
    }
}

/* The text has ended inside a call. */
static void run_out(struct parser *parser)
{
    bool lacks_only_markers =
        parser->place == AMONG_PARAMETERS || (parser->place == AMONG_MEMBERS && parser->call.has_arguments);
    if (parser->ending == CUT_SHORT && may_announce(parser)) {
        parser->at = parser->length;
        leave_call(parser, IN_TEXT);
    } else if (parser->ending == ENDED && lacks_only_markers) {
        end_call(parser);
    } else {
        give_up(parser);
    }
}

static bool take_name(struct parser *parser, const char *name, size_t length)
{
    json_t *tools = parser->options.tools;
    char terminated[MAX_NAME + 1] = {0};
    void *tool = json_object_iter_at(tools, memcpy(terminated, name, length));
    if (!tool || strlen(terminated) < length || parser->call.name)
        return false;
    parser->call.name = json_object_iter_key(tool);
    parser->call.schema = json_object_iter_value(tool);
    return true;
}

static void take_key(struct parser *parser, const char *key, size_t length)
{
    struct buffer *arguments = &parser->arguments;
    buffer_add_text(arguments, parser->call.n_parameters++ ? ", \"" : "\"");
    add_escaped(arguments, key, length);
    parser->call.types = parameter_types(parser->call.schema, key, length);
    buffer_add_text(arguments, parser->call.types == TYPE_STRING ? "\": \"" : "\": ");
}

/* Deals with the content of the place that the rule leaves. False if that cannot be a call's. */
static bool take_content(struct parser *parser, const struct rule *rule)
{
    const char *content = parser->text + parser->call.mark;
    size_t length = parser->at - parser->call.mark;
    bool is_value = rule->from == IN_VALUE || rule->from == IN_CDATA;
    if (rule->from == IN_NAME && !take_name(parser, content, length))
        return false;
    if (rule->from == IN_NAME && rule->to == AMONG_PARAMETERS)
        buffer_add_text(&parser->arguments, "{");
    else if (rule->from == IN_KEY)
        take_key(parser, content, length);
    else if (is_value && parser->call.types == TYPE_STRING)
        buffer_add_text(&parser->arguments, "\"");
    else if (is_value)
        add_parameter(&parser->arguments, parser->call.types, content, length);
    return rule->to != IN_ARGUMENTS || !parser->call.has_arguments;
}

static void follow(struct parser *parser, const struct rule *rule)
{
    bool is_outside = parser->place == IN_TEXT || parser->place == AFTER_CALL;
    if (is_outside) {
        send_text(parser, parser->solid);
        parser->call = (struct call){.start = parser->at};
        parser->arguments.length = 0;
    } else if (!take_content(parser, rule)) {
        give_up(parser);
        return;
    }
    parser->at += strlen(rule->marker);
    parser->call.mark = parser->at;
    parser->call.json = (struct loose_json){0};
    if (rule->to == AFTER_CALL && !is_outside) {
        end_call(parser);
        return;
    }
    parser->place = rule->to;
    if (rule->to == AFTER_CALL || rule->to == IN_TEXT)
        parser->sent = parser->at;
}

/* Some models write the arguments as a string of JSON, as they are in the API. */
static bool are_an_object(struct buffer *arguments)
{
    json_t *string = arguments->length > 0 && *arguments->bytes == '"'
                         ? json_loadb(arguments->bytes, arguments->length, JSON_DECODE_ANY, NULL)
                         : NULL;
    arguments->length = string ? 0 : arguments->length;
    bool is_value = !string || loose_json_copy(json_string_value(string), json_string_length(string), arguments);
    json_decref(string);
    return is_value && arguments->length > 0 && *arguments->bytes == '{';
}

/* ---- Steps: each returns false if it needs more text ---- */

static bool step_in_json(struct parser *parser)
{
    struct call *call = &parser->call;
    size_t kept = parser->arguments.length;
    enum loose_step step = loose_json_step(&call->json, parser->text + parser->at, parser->length - parser->at,
                                           &parser->at, &parser->arguments);
    bool is_arguments = parser->place == IN_ARGUMENTS;
    if (is_arguments)
        call->mark = parser->at;
    else
        parser->arguments.length = kept;

    if (step == LOOSE_NEEDS_MORE)
        return false;
    if (step == LOOSE_BAD ||
        (step == LOOSE_ENDED && is_arguments && !call->is_announced && !are_an_object(&parser->arguments))) {
        give_up(parser);
    } else if (step == LOOSE_ENDED) {
        call->has_arguments |= is_arguments;
        parser->place = AMONG_MEMBERS;
        if (!parser->options.format->before_envelope)
            end_call(parser);
    }
    return true;
}

static bool step_in_call(struct parser *parser)
{
    const struct rule *rule;
    enum match found = match_rule(parser, &rule);
    if (found == MATCH_WHOLE)
        follow(parser, rule);
    if (found != MATCH_NONE)
        return found == MATCH_WHOLE;

    struct call *call = &parser->call;
    const char *byte = parser->text + parser->at;
    bool is_value = parser->place == IN_VALUE || parser->place == IN_CDATA;
    bool is_word = parser->place == IN_NAME || parser->place == IN_ID || parser->place == IN_KEY;
    if (is_value && call->types == TYPE_STRING) {
        add_escaped(&parser->arguments, byte, 1);
        call->mark = ++parser->at;
    } else if (is_value || (is_word ? *byte != '\n' && parser->at - call->mark < MAX_NAME : is_blank(*byte))) {
        parser->at++;
    } else if (parser->place == AFTER_CALL) {
        parser->at = parser->sent;
        parser->place = IN_TEXT;
    } else {
        give_up(parser);
    }
    return true;
}

static void turn(struct parser *parser, const char *tag, enum reasoning reasoning)
{
    send_text(parser, parser->solid);
    parser->sent = parser->at += strlen(tag);
    parser->options.reasoning = reasoning;
    parser->is_fresh = parser->trims = true;
}

static bool step_in_text(struct parser *parser)
{
    enum reasoning reasoning = parser->options.reasoning;
    enum match opens = reasoning != REASONING_NONE && parser->is_fresh ? match(parser, REASONING_START) : MATCH_NONE;
    enum match closes = reasoning == REASONING_OPEN ? match(parser, REASONING_END) : MATCH_NONE;
    const struct rule *rule;
    enum match calls = parser->at >= parser->plain_until ? match_rule(parser, &rule) : MATCH_NONE;
    if (opens == MATCH_WHOLE) {
        turn(parser, REASONING_START, REASONING_OPEN);
    } else if (closes == MATCH_WHOLE) {
        turn(parser, REASONING_END, REASONING_NONE);
    } else if (calls == MATCH_WHOLE) {
        follow(parser, rule);
    } else if (opens == MATCH_PARTIAL || closes == MATCH_PARTIAL || calls == MATCH_PARTIAL) {
        return false;
    } else if (!is_blank(parser->text[parser->at++])) {
        parser->solid = parser->at;
        parser->is_fresh = false;
    } else if (parser->is_fresh && parser->trims) {
        parser->sent = parser->at;
    }
    return true;
}

static bool step(struct parser *parser)
{
    if (parser->at == parser->length)
        return false;
    if (parser->place == IN_TEXT)
        return step_in_text(parser);

    /* Where the reasoning closes, a call in it was only a thought, be it whole or not. */
    enum match closes = parser_is_reasoning(parser) && !parser->is_unclosed ? match(parser, REASONING_END) : MATCH_NONE;
    if (closes == MATCH_WHOLE)
        give_up(parser);
    if (closes != MATCH_NONE)
        return closes == MATCH_WHOLE;
    if (parser->place == IN_DOUBT) {
        parser->at++;
        return true;
    }

    bool has_moved =
        parser->place == IN_ARGUMENTS || parser->place == IN_OTHER_MEMBER ? step_in_json(parser) : step_in_call(parser);
    const struct buffer *arguments = &parser->arguments;
    bool is_in_call = parser->place != IN_TEXT && parser->place != AFTER_CALL;
    if (is_in_call && arguments->length > parser->options.patience && *arguments->bytes == '{' && may_announce(parser))
        announce(parser);
    return has_moved;
}

/* Settles what was waiting for text that will not come. False if nothing was. */
static bool settle(struct parser *parser)
{
    if (parser->ending == NOT_ENDED || parser->place == IN_TEXT || parser->place == AFTER_CALL)
        return false;
    if (parser->place == IN_DOUBT && parser->ending == ENDED) {
        parser->is_unclosed = true;
        parser->at = parser->call.start;
        parser->place = IN_TEXT;
    } else {
        run_out(parser);
    }
    return true;
}

void parser_start(struct parser *parser, const struct parser_options *options, event_handler *handle, void *context)
{
    *parser = (struct parser){.options = *options,
                              .handle = handle,
                              .context = context,
                              .place = IN_TEXT,
                              .is_fresh = !options->is_continuation,
                              .trims = options->reasoning == REASONING_OPEN};
}

void parser_free(struct parser *parser)
{
    free(parser->arguments.bytes);
}

void parser_read(struct parser *parser, const char *text, size_t length, enum ending ending)
{
    parser->text = text;
    parser->length = length;
    parser->ending = ending;
    while (!parser->is_satisfied && (step(parser) || settle(parser)))
        continue;
    if (parser->call.is_announced)
        send_arguments(parser);
    parser->has_failed = parser->arguments.has_failed;
    if (parser->place != IN_TEXT || parser->is_satisfied)
        return;

    /* White space waits, since it is dropped around reasoning and calls. */
    bool may_be_dropped = parser->options.format || (parser->options.reasoning != REASONING_NONE && parser->is_fresh);
    bool follows_call = parser->n_calls > 0 && parser->solid < parser->sent;
    bool keeps_spaces = !parser_is_reasoning(parser) && (ending == NOT_ENDED ? !may_be_dropped : !follows_call);
    send_text(parser, keeps_spaces ? parser->at : parser->solid);
}
