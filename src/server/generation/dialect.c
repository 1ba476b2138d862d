/* A template is asked what it takes by giving it small conversations, and seeing which of their words come out. */
#include "dialect.h"

#include <stdlib.h>
#include <string.h>

#include "generation.h"
#include "loose_json.h"

#define SAYS(role, words) "{\"role\": \"" role "\", \"content\": \"" words "\"}"
#define SYSTEM SAYS("system", "FirstRule")
#define USER SAYS("user", "Question")
#define ASSISTANT SAYS("assistant", "Answer")
#define CALL(id) \
    "{\"id\": \"" id "\", \"type\": \"function\", \"function\": {\"name\": \"called\", \"arguments\": {\"a\": 1}}}"
#define CALLS(calls) "{\"role\": \"assistant\", \"content\": \"\", \"tool_calls\": [" calls "]}"
#define RESULT(id) "{\"role\": \"tool\", \"tool_call_id\": \"" id "\", \"content\": \"Outcome\"}"
#define ROUND(id) USER "," CALLS(CALL(id)) "," RESULT(id)
#define TOOLS                                                                                                     \
    ", \"tools\": [{\"type\": \"function\", \"function\": {\"name\": \"offered\", \"description\": \"A tool.\", " \
    "\"parameters\": {\"type\": \"object\", \"properties\": {\"a\": {\"type\": \"integer\", \"description\": "    \
    "\"A.\"}}}}}]"

const char *const effort_names[EFFORT_COUNT] = {"none", "minimal", "low", "medium", "high", "xhigh", "max"};

struct probe {
    const ingot_template *chat_template;
    struct dialect *dialect;
    char *prompt; /* the latest, without its white space; NULL if the template failed */
    bool has_failed;
};

static char *without_blanks(char *text)
{
    char *end = text;
    for (const char *at = text; *at; at++)
        if (!is_blank(*at))
            *end++ = *at;
    *end = '\0';
    return text;
}

/* `rest` is more members of the request, each after a comma. */
static bool renders(struct probe *probe, const char *messages, const char *rest)
{
    char request[2048];
    bool adds_tools = probe->dialect->wants_tools && !strstr(rest, "\"tools\"");
    snprintf(request, sizeof request, "{\"messages\": [%s]%s%s}", messages, adds_tools ? ", \"tools\": []" : "", rest);
    free(probe->prompt);
    size_t length;
    ingot_error err;
    probe->has_failed |= ingot_template_render(probe->chat_template, request, strlen(request), &probe->prompt, &length,
                                               &err) == INGOT_NO_MEMORY;
    return probe->prompt && without_blanks(probe->prompt);
}

static const char *shown(const struct probe *probe, const char *words)
{
    return probe->prompt ? strstr(probe->prompt, words) : NULL;
}

static bool renders_with(struct probe *probe, const char *variable, const char *value, const char *quote)
{
    char rest[128];
    snprintf(rest, sizeof rest, ", \"chat_template_kwargs\": {\"%s\": %s%s%s}", variable, quote, value, quote);
    bool has_rendered = renders(probe, USER, rest);
    probe->dialect->reasons |= shown(probe, REASONING_START) || shown(probe, REASONING_END);
    return has_rendered;
}

static bool tells_apart(struct probe *probe, const char *variable, const char *one, const char *other,
                        const char *quote)
{
    renders_with(probe, variable, one, quote);
    char *first = probe->prompt;
    probe->prompt = NULL;
    bool differs = renders_with(probe, variable, other, quote) && (!first || strcmp(first, probe->prompt) != 0);
    free(first);
    return differs;
}

static void probe_roles(struct probe *probe, struct dialect *dialect)
{
    dialect->wants_tools = !renders(probe, USER, "") && renders(probe, USER, ", \"tools\": []");
    dialect->wants_alternation = !renders(probe, USER "," USER, "");
    dialect->takes_system = renders(probe, SYSTEM "," USER, "") && shown(probe, "FirstRule");
    dialect->takes_lone_system = renders(probe, SYSTEM, "") && shown(probe, "FirstRule");
    renders(probe, SYSTEM "," USER "," ASSISTANT "," SAYS("system", "LateRule") "," USER, "");
    dialect->takes_late_system =
        shown(probe, "FirstRule") && shown(probe, "Answer") && strstr(shown(probe, "Answer"), "LateRule");
}

static bool shows_call_in(const struct probe *probe, const struct call_format *format)
{
    char head[128];
    snprintf(head, sizeof head, "%scalled%s", format->before_name, format->after_name);
    return shown(probe, without_blanks(head)) && shown(probe, "Outcome");
}

static void probe_tools(struct probe *probe, struct dialect *dialect)
{
    renders(probe, SYSTEM "," ROUND(PLAIN_CALL_ID), TOOLS);
    dialect->loses_system_in_calls = probe->prompt && !shown(probe, "FirstRule");
    renders(probe, ROUND(PLAIN_CALL_ID), TOOLS);
    for (size_t i = 0; i < FORMAT_COUNT && !dialect->format; i++)
        if (shown(probe, "offered") && shows_call_in(probe, &call_formats[i]))
            dialect->format = &call_formats[i];
    if (!dialect->format)
        return;
    dialect->shows_calls_without_tools =
        renders(probe, ROUND(PLAIN_CALL_ID), "") && shows_call_in(probe, dialect->format);
    dialect->wants_short_ids = !renders(probe, ROUND("call_of_another_length"), TOOLS);
    dialect->wants_single_calls = !renders(
        probe, USER "," CALLS(CALL("call00001") "," CALL("call00002")) "," RESULT("call00001") "," RESULT("call00002"),
        TOOLS);
}

static void probe_efforts(struct probe *probe, struct dialect *dialect)
{
    enum { LOW = 2, HIGH = 4 };
    if (!tells_apart(probe, "reasoning_effort", "low", "high", "\"") &&
        !tells_apart(probe, "reasoning_effort", "high", "low", "\""))
        return;
    /* One that takes any word was trained on the usual three. */
    bool takes_any = renders_with(probe, "reasoning_effort", "whatever", "\"");
    bool takes[EFFORT_COUNT];
    for (int i = 0; i < EFFORT_COUNT; i++)
        takes[i] = takes_any ? i >= LOW && i <= HIGH : renders_with(probe, "reasoning_effort", effort_names[i], "\"");
    for (int i = 0; i < EFFORT_COUNT; i++) {
        int nearest = -EFFORT_COUNT;
        for (int other = 0; other < EFFORT_COUNT; other++)
            if (takes[other] && abs(other - i) <= abs(nearest - i))
                dialect->efforts[i] = effort_names[nearest = other];
    }
}

static void probe_reasoning(struct probe *probe, struct dialect *dialect)
{
    static const char *const switches[] = {"enable_thinking", "thinking"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches && !dialect->thinking_switch; i++)
        if (tells_apart(probe, switches[i], "false", "true", ""))
            dialect->thinking_switch = switches[i];
    probe_efforts(probe, dialect);
    renders(probe, USER ",{\"role\": \"assistant\", \"content\": \"Answer\", \"reasoning_content\": \"Musing\"}", "");
    dialect->reasons |= shown(probe, REASONING_END) != NULL;
    renders(probe, USER "," SAYS("assistant", REASONING_START "Musing" REASONING_END "Answer") "," USER, "");
    dialect->reasons |= shown(probe, "Answer") && !shown(probe, "Musing");
}

/* Some templates leave reasoning wholly to the model, whose vocabulary then gives it away. */
static bool has_token(struct probe *probe, const ingot_tokenizer *tokenizer, const char *text)
{
    ingot_tokens tokens = {0};
    ingot_error err;
    probe->has_failed |= ingot_encode(tokenizer, text, strlen(text), INGOT_PARSE_SPECIAL, &tokens, &err) != INGOT_OK;
    bool is_one = tokens.count == 1;
    ingot_tokens_free(&tokens);
    return is_one;
}

struct dialect *dialect_open(const ingot_tokenizer *tokenizer, const ingot_template *chat_template)
{
    struct dialect *dialect = calloc(1, sizeof *dialect);
    if (!dialect)
        return NULL;
    struct probe probe = {.chat_template = chat_template, .dialect = dialect};
    probe_roles(&probe, dialect);
    probe_tools(&probe, dialect);
    probe_reasoning(&probe, dialect);
    dialect->reasons |= has_token(&probe, tokenizer, REASONING_END);
    free(probe.prompt);
    if (!probe.has_failed)
        return dialect;
    free(dialect);
    return NULL;
}

void dialect_close(struct dialect *dialect)
{
    free(dialect);
}
