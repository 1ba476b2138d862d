/* The templates of real models: what each is found to take, and that each then takes what clients send. */
#include <stdlib.h>

#include "base/file.h"
#include "base/numeric.h"
#include "conversations.h"
#include "generation/dialect.h"
#include "scripted_service.h"

enum { SPELLED = FORMAT_COUNT };
enum { LATE_SYSTEM = 1, ALTERNATES = 2, REASONS = 4, SWITCH = 8, EFFORTS = 16, SHORT_IDS = 32, SINGLE_CALLS = 64 };

/* From reading each. */
static const struct known {
    const char *name;
    int format;
    unsigned traits;
} known[] = {
    {"GLM-4.6", SPELLED, LATE_SYSTEM | REASONS | SWITCH},
    {"HuggingFaceTB-SmolLM3-3B", SPELLED, REASONS | SWITCH},
    {"Mistral-Small-3.2-24B-Instruct-2506", FORMAT_MISTRAL_WITH_IDS, ALTERNATES | SHORT_IDS},
    {"NousResearch-Hermes-3-Llama-3.1-8B-tool_use", FORMAT_HERMES, LATE_SYSTEM},
    {"Qwen-Qwen2.5-7B-Instruct", FORMAT_HERMES, LATE_SYSTEM},
    {"Qwen-Qwen3-0.6B", FORMAT_HERMES, LATE_SYSTEM | REASONS | SWITCH},
    {"Qwen3-Coder", FORMAT_QWEN_XML, LATE_SYSTEM},
    {"Qwen3.5-4B", FORMAT_QWEN_XML, REASONS | SWITCH},
    {"deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", SPELLED, REASONS | SWITCH},
    {"google-gemma-2-2b-it", SPELLED, ALTERNATES},
    {"google-gemma-3", SPELLED, ALTERNATES},
    {"google-gemma-4-31B-it", SPELLED, LATE_SYSTEM | SWITCH},
    {"ibm-granite-granite-4.0", FORMAT_HERMES, LATE_SYSTEM},
    {"meta-llama-Llama-3.1-8B-Instruct", FORMAT_BARE, LATE_SYSTEM | SINGLE_CALLS},
    {"meta-llama-Llama-3.2-3B-Instruct", FORMAT_BARE, LATE_SYSTEM | SINGLE_CALLS},
    {"microsoft-Phi-3.5-mini-instruct", SPELLED, LATE_SYSTEM},
    {"mistralai-Mistral-Nemo-Instruct-2407", FORMAT_MISTRAL_LIST, ALTERNATES | SHORT_IDS},
    {"openai-gpt-oss-120b", SPELLED, EFFORTS},
    {"openbmb-MiniCPM5-1B", FORMAT_MINICPM, LATE_SYSTEM | REASONS | SWITCH},
};

static void use_known(const struct known *template)
{
    const char *data = getenv("INGOT_TEST_DATA");
    struct arena arena = {0};
    struct file file;
    ingot_error err;
    bool is_there = data && file_map(&arena, arena_format(&arena, "%s/templates/%s.jinja", data, template->name), &file,
                                     &err) == INGOT_OK;
    if (is_there)
        use_template(arena_format(&arena, "%.*s", (int)file.content.length, file.content.bytes));
    arena_free(&arena);
    if (!is_there) {
        print_message("skipped: INGOT_TEST_DATA does not name the public test data\n");
        skip();
    }
}

static void check_dialect(const struct known *template)
{
    const struct dialect *dialect = scripted.service.dialect;
    assert_int_equal(dialect->format ? dialect->format - call_formats : SPELLED, template->format);
    assert_int_equal(dialect->takes_late_system * LATE_SYSTEM | dialect->wants_alternation * ALTERNATES |
                         dialect->reasons * REASONS | !!dialect->thinking_switch * SWITCH |
                         !!dialect->efforts[0] * EFFORTS | dialect->wants_short_ids * SHORT_IDS |
                         dialect->wants_single_calls * SINGLE_CALLS,
                     template->traits);
}

/* The prompt has each of the words, in their order. Takes the lists over. */
static void check_shows(json_t *messages, json_t *tools, const char *words)
{
    if (!answer_to((struct request){.messages = messages, .tools = tools}, ""))
        fail_msg("%s: %s", words, scripted.fault.message);
    const char *rest = scripted.prompt;
    char *list = strdup(words), *state;
    for (char *word = strtok_r(list, " ", &state); rest && word; word = strtok_r(NULL, " ", &state))
        if (!(rest = strstr(rest, word)))
            fail_msg("%s is missing or early in\n%s", word, scripted.prompt);
    free(list);
}

static void check_roles(void)
{
    check_shows(LIST(SAYS("developer", "Rule1"), SAYS("system", "Rule2"), USER("Ask1")), NULL, "Rule1 Rule2 Ask1");
    check_shows(
        LIST(USER("Ask1"), ASSISTANT("Say1"), SAYS("developer", "Rule1"), USER("Ask2"), SAYS("system", "Rule2")), NULL,
        "Ask1 Say1 Rule1 Ask2 Rule2");
    check_shows(LIST(ASSISTANT("Say1"), ASSISTANT("Say2"), USER("Ask1"), USER("Ask2")), NULL, "Say1 Say2 Ask1 Ask2");
    check_shows(LIST(SAYS("system", "Rule1"), USER("Ask1"), ASSISTANT("Say1")), NULL, "Rule1 Ask1 Say1");
    check_shows(LIST(SAYS("system", "Rule1")), NULL, "Rule1");
}

#define ROUND                                                                                               \
    CALLS(CALL("call_of_the_first", "{\\`city\\`: \\`Bern\\`}") "," CALL("2", "{\\`city\\`: \\`Oslo\\`}")), \
        RESULT("2", "Snow"), RESULT("call_of_the_first", "Drizzle")

/* Whether or not the tools are still offered. */
static void check_history(const struct known *template, json_t *messages, const char *words)
{
    check_shows(json_incref(messages), NULL, words);
    check_shows(messages, LIST(WEATHER), words);
    assert_holds(scripted.prompt, "Forecasts");
    assert_int_equal(strstr(scripted.prompt, SPELLED_TOOLS) != NULL, template->format == SPELLED);
}

static void check_calls(const struct known *template)
{
    check_history(template, LIST(SAYS("system", "Rule1"), USER("Ask1"), ROUND), "Rule1 Ask1 Bern Drizzle Snow");
    check_history(template, LIST(USER("Ask1"), ROUND, USER("Ask2"), ROUND, SAYS("system", "Rule1")),
                  "Ask1 Bern Oslo Snow Ask2 Bern Snow Rule1");
    check_history(template, LIST(USER("Ask1"), ASSISTANT("Say1"), ROUND, ASSISTANT("Say2"), USER("Ask2")),
                  "Say1 Snow Say2 Ask2");
    check_history(template, LIST(USER("Ask1"), CALLS(CALL("1", "")), USER("Ask2")), "Ask1 weather Ask2");
    check_history(template, LIST(USER("Ask1"), CALLS(CALL("1", "{\\`city\\`: \\`Ber")), RESULT("1", "Error1")),
                  "Ask1 Ber Error1");
    check_shows(LIST(USER("Ask1")), unusual_tools(), "bare scalar nothing circular wrong impossible");
}

/* What the template writes for the assistant's call is what its model writes, so that must parse as the same call. */
static void check_round_trip(const struct known *template)
{
    const struct call_format *format = &call_formats[template->format == SPELLED ? FORMAT_HERMES : template->format];
    check_shows(
        LIST(USER("Ask1"), CALLS(CALL("1", "{\\`city\\`: \\`1 < é\\\\n2\\`, \\`days\\`: 2}")), RESULT("1", "Snow")),
        LIST(WEATHER), "Ask1");
    char opening[8];
    snprintf(opening, sizeof opening, "%s", format->before_name);
    for (char *quote = opening; (quote = strchr(quote, '"'));)
        *quote = '`';
    const char *start = strstr(scripted.prompt, "1 < é");
    while (strncmp(start, opening, strlen(opening)) != 0)
        start--;
    char *words = strdup(start);
    struct request request = {.messages = LIST(USER("Ask1")),
                              .tools = LIST(WEATHER),
                              .one_call_at_most = true,
                              .reasoning_effort = json_string("none")};
    assert_string_equal(answer_to(request, words), "(call)weather(with){`city`: `1 < é\\n2`, `days`: 2}(calls)");
    free(words);
}

static void check_effort(const struct known *template)
{
    struct request request = {.messages = LIST(USER("Ask1")), .reasoning_effort = json_string("none")};
    assert_string_equal(answer_to(request, "Yes"), "(text)Yes(end)");
    char *without = strdup(scripted.prompt);
    request = (struct request){.messages = LIST(USER("Ask1")), .reasoning_effort = json_string("xhigh")};
    assert_string_equal(answer_to(request, "<think>Hm</think>Yes"),
                        template->traits & REASONS ? "(reasoning)Hm(text)Yes(end)" : "(text)<think>Hm</think>Yes(end)");
    assert_int_equal(strcmp(without, scripted.prompt) != 0, (template->traits & (SWITCH | EFFORTS)) != 0);
    free(without);
}

static void takes_what_clients_send(void **state)
{
    const struct known *template = *state;
    use_known(template);
    check_dialect(template);
    check_roles();
    check_calls(template);
    check_round_trip(template);
    check_effort(template);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(known)];
    for (size_t i = 0; i < COUNT_OF(known); i++)
        tests[i] = (struct CMUnitTest){known[i].name, takes_what_clients_send, .initial_state = (void *)&known[i]};
    return cmocka_run_group_tests(tests, scripted_service_open, scripted_service_close);
}
