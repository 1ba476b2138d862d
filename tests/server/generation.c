/* From a request to its prompt and its events, with small templates in the manner of each kind. */
#include <stdlib.h>

#include "conversations.h"
#include "scripted_service.h"
#include "templates.h"

#define BERN "{`city`: `Bern`}"
#define CALLED_BERN "(call)weather(with)" BERN "(calls)"
#define HERMES_BERN "<tool_call>\n{`name`: `weather`, `arguments`: " BERN "}\n</tool_call>"

static struct request chat(json_t *messages)
{
    return (struct request){.messages = messages};
}

static struct request offering(json_t *tools, enum tool_choice choice)
{
    return (struct request){.messages = LIST(USER("Hi")), .tools = tools, .tool_choice = choice};
}

static const char *prompt_of(struct request request)
{
    if (!answer_to(request, ""))
        fail_msg("%s", scripted.fault.message);
    return scripted.prompt;
}

static const char *prompt_at(const char *effort, const char *variables)
{
    struct request request = chat(LIST(USER("Hi")));
    request.reasoning_effort = effort ? json_string(effort) : NULL;
    request.template_kwargs = variables ? parsed(variables) : NULL;
    return prompt_of(request) + strlen("(user)Hi(assistant)");
}

/* ---- Messages ---- */

static void roles_become_those_that_the_template_takes(void **state)
{
    (void)state;
    json_t *messages =
        LIST(SAYS("developer", "A"), SAYS("system", "B"), USER("C"), ASSISTANT("D"), SAYS("developer", "E"), USER("F"));
    use_template(PLAIN);
    assert_string_equal(prompt_of(chat(json_incref(messages))),
                        "(system)A\n\nB(user)C(assistant)D(system)E(user)F(assistant)");
    use_template(STRICT);
    assert_string_equal(prompt_of(chat(messages)), "(user)A\n\nB\n\nC(assistant)D(user)E\n\nF(assistant)");
    assert_string_equal(prompt_of(chat(LIST(ASSISTANT("A"), USER("B")))), "(user)(assistant)A(user)B(assistant)");
}

static void a_template_s_refusal_is_passed_on(void **state)
{
    (void)state;
    use_template("{{ raise_exception('Not today') }}");
    assert_null(answer_to(chat(LIST(USER("Hi"))), ""));
    assert_int_equal(scripted.fault.status, 400);
    assert_holds(scripted.fault.message, "Not today");
}

static void the_last_message_can_be_continued(void **state)
{
    (void)state;
    use_template(THINKS);
    struct request request = chat(LIST(USER("Hi"), ASSISTANT("[ARGS] is")));
    request.continues_last_message = true;
    assert_string_equal(answer_to(request, " so"), "(text) so(end)");
    assert_string_equal(scripted.prompt, "(user)Hi(assistant)<think>\n\n</think>\n\n[ARGS] is");
    assert_int_equal(scripted.n_control_tokens, 0);

    request = chat(LIST(USER("Hi"), "{`role`: `assistant`, `content`: ``, `reasoning_content`: `Well`}"));
    request.continues_last_message = true;
    assert_string_equal(answer_to(request, " then</think>Yes"), "(reasoning) then(text)Yes(end)");
    assert_string_equal(scripted.prompt, "(user)Hi(assistant)<think>\nWell");
}

/* ---- Reasoning ---- */

static void effort_works_the_template_s_switch(void **state)
{
    (void)state;
    use_template(THINKS);
    assert_string_equal(prompt_at(NULL, NULL), "<think>\n");
    assert_string_equal(prompt_at("none", NULL), "<think>\n</think>");
    assert_string_equal(prompt_at("none", "{`enable_thinking`: true}"), "<think>\n");
    scripted.service.template_kwargs = "{\"enable_thinking\": false}";
    assert_string_equal(prompt_at(NULL, NULL), "<think>\n</think>");
    assert_string_equal(prompt_at("minimal", NULL), "<think>\n");
    scripted.service.template_kwargs = NULL;

    use_template(PLAIN "<think>");
    assert_string_equal(prompt_at("none", NULL), "<think>\n</think>\n\n");
}

static void effort_becomes_the_nearest_that_the_template_takes(void **state)
{
    (void)state;
    use_template(PLAIN "{{ reasoning_effort }}");
    assert_string_equal(prompt_at("minimal", NULL), "low");
    assert_string_equal(prompt_at("medium", NULL), "medium");
    assert_string_equal(prompt_at("max", NULL), "high");
    use_template(PLAIN "{% if reasoning_effort | default('low') not in ['low', 'xhigh'] %}{{ raise_exception('No') }}"
                       "{% endif %}{{ reasoning_effort }}");
    assert_string_equal(prompt_at("medium", NULL), "low");
    assert_string_equal(prompt_at("high", NULL), "xhigh");
    assert_string_equal(prompt_at("unheard of", NULL), "");
}

static void reasoning_is_counted(void **state)
{
    (void)state;
    use_template(THINKS);
    assert_string_equal(answer_to(chat(LIST(USER("Hi"))), "Hm</think>Yes"), "(reasoning)Hm(text)Yes(end)");
    assert_int_equal(scripted.usage.reasoning_tokens, strlen("Hm</think>"));
    assert_int_equal(scripted.usage.completion_tokens, strlen("Hm</think>Yes"));
    assert_int_equal(scripted.usage.prompt_tokens, strlen(scripted.prompt));
    assert_int_equal(scripted.usage.cached_tokens, 1);
}

static void a_token_comes_before_its_text(void **state)
{
    (void)state;
    struct request request = {.prompts = parsed("[`Once`]"), .sampling.wants_logprobs = true};
    assert_string_equal(answer_to(request, "aé"), "(token)(text)a(token)(token)(text)é(end)");
}

/* ---- Tools ---- */

static void a_template_without_tools_is_told_of_them_in_words(void **state)
{
    (void)state;
    use_template(PLAIN);
    struct request request = chat(LIST(USER("Hi"), CALLS(CALL("1", "{}")), RESULT("1", "Snow")));
    request.tools = LIST(WEATHER);
    assert_string_equal(answer_to(request, HERMES_BERN), CALLED_BERN);
    assert_holds(scripted.prompt, "(system)" SPELLED_TOOLS);
    assert_holds(scripted.prompt, "(user)Hi(assistant)<tool_call>\n{`name`: `weather`, `arguments`: {}}\n</tool_call>"
                                  "(user)<tool_response>\nSnow\n</tool_response>(assistant)");
}

static void so_is_one_that_fails_at_a_tool(void **state)
{
    (void)state;
    use_template("{% for tool in tools or [] %}{{ tool.function.description + '' }}{% endfor %}" MISTRAL);
    assert_null(strstr(prompt_of(offering(LIST(WEATHER), TOOLS_AUTO)), SPELLED_TOOLS));
    assert_string_equal(answer_to(offering(LIST(TOOL("weather", "")), TOOLS_AUTO), HERMES_BERN), CALLED_BERN);
    assert_holds(scripted.prompt, SPELLED_TOOLS);
}

static void control_tokens_are_markers_or_nothing(void **state)
{
    (void)state;
    use_template(MISTRAL);
    assert_string_equal(answer_to(offering(LIST(WEATHER), TOOLS_AUTO), "[TOOL_CALLS]weather[ARGS]" BERN), CALLED_BERN);
    use_template(MINICPM);
    assert_string_equal(answer_to(offering(LIST(WEATHER), TOOLS_AUTO),
                                  "<function name=`weather`><param name=`city`>Bern</param></function>"),
                        CALLED_BERN);
    use_template(LLAMA);
    assert_string_equal(
        answer_to(offering(LIST(WEATHER), TOOLS_AUTO), "<|python_tag|>{`name`: `weather`, `parameters`: " BERN "}"),
        CALLED_BERN);
    assert_string_equal(answer_to(offering(LIST(WEATHER), TOOLS_AUTO), "a[ARGS]b"), "(text)ab(end)");
}

static void none_hides_the_tools(void **state)
{
    (void)state;
    use_template(HERMES);
    assert_string_equal(answer_to(offering(LIST(WEATHER), TOOLS_NONE), HERMES_BERN), "(text)" HERMES_BERN "(end)");
    assert_string_equal(scripted.prompt, "(user)Hi(assistant)");
}

static void the_model_is_stopped_after_the_one_call_that_is_wanted(void **state)
{
    (void)state;
    use_template(HERMES);
    struct request request = offering(LIST(WEATHER), TOOLS_AUTO);
    request.one_call_at_most = true;
    assert_string_equal(answer_to(request, HERMES_BERN HERMES_BERN), CALLED_BERN);
    assert_int_equal(scripted.n_stopped_choices, 1);
}

static void a_call_that_is_not_whole_finishes_as_length(void **state)
{
    (void)state;
    use_template(MISTRAL);
    struct request request = offering(LIST(WEATHER), TOOLS_AUTO);
    request.max_tokens = 2 + strlen("weather{`city`: `Be");
    assert_string_equal(answer_to(request, "[TOOL_CALLS]weather[ARGS]" BERN),
                        "(call)weather(with){`city`: `Be(length)");
}

/* ---- Grammars ---- */

static void assert_allowed(struct request request, const char *words, const char *expected)
{
    const char *digest = answer_to(request, words);
    if (!digest)
        fail_msg("%s", scripted.fault.message);
    assert_string_equal(digest, expected);
    assert_true(scripted.is_bound);
    assert_false(scripted.is_barred);
}

static void assert_barred(struct request request, const char *words)
{
    assert_non_null(answer_to(request, words));
    assert_true(scripted.is_barred);
}

static struct request requiring(json_t *tools, const char *name)
{
    struct request request = offering(tools, TOOLS_REQUIRED);
    request.required_tool = name ? json_string(name) : NULL;
    return request;
}

#define PAINT                                                                                     \
    TAKING("paint", "{`properties`: {`with`: {`$ref`: `#/$defs/colour`}}, `required`: [`with`], " \
                    "`$defs`: {`colour`: {`enum`: [`red`]}}}")

static void a_named_call_starts_in_the_prompt(void **state)
{
    (void)state;
    use_template(HERMES "<think>");
    assert_allowed(requiring(LIST(WEATHER, PAINT), "weather"), " " BERN, CALLED_BERN);
    assert_holds(scripted.prompt, "<think>\n</think>\n\n<tool_call>\n{`name`: `weather`, `arguments`:");
    assert_barred(requiring(LIST(WEATHER, PAINT), "weather"), "{}");

    assert_null(answer_to(requiring(LIST(TOOL("a\\`b", "")), NULL), "{}"));
    assert_string_equal(scripted.fault.param, "tool_choice");

    use_template(MISTRAL);
    assert_allowed(requiring(LIST(TOOL("[CALL_ID", "")), NULL), "{}", "(call)[CALL_ID(with){}(calls)");
    assert_int_equal(scripted.n_control_tokens, 2);

    use_template(MINICPM);
    assert_string_equal(
        answer_to(requiring(LIST(WEATHER, PAINT), "weather"), "<param name=`city`>Bern</param></function>"),
        CALLED_BERN);
}

static void a_required_call_is_of_any_tool(void **state)
{
    (void)state;
    use_template(HERMES);
    assert_allowed(requiring(LIST(WEATHER, PAINT), NULL), "{`name`: `weather`, `arguments`: " BERN "}", CALLED_BERN);
    assert_allowed(requiring(LIST(WEATHER, PAINT), NULL), "{`name`: `paint`, `arguments`: {`with`: `red`}}",
                   "(call)paint(with){`with`: `red`}(calls)");
    assert_barred(requiring(LIST(WEATHER, PAINT), NULL), "{`name`: `paint`, `arguments`: {`with`: `blue`}}");
    assert_barred(requiring(LIST(WEATHER, PAINT), NULL), "{`name`: `other`, `arguments`: {}}");
}

static void an_unusual_schema_never_fails_a_request(void **state)
{
    (void)state;
    use_template(HERMES);
    json_t *tools = unusual_tools(), *tool;
    size_t index;
    json_array_foreach (tools, index, tool) {
        const char *name = json_string_value(json_object_get(json_object_get(tool, "function"), "name"));
        char *expected = repeated("(call)", name, 1, "(with){}(calls)");
        assert_allowed(requiring(unusual_tools(), name), "{}", expected);
        free(expected);
    }
    assert_allowed(requiring(unusual_tools(), NULL), "{`name`: `bare`, `arguments`: {}}", "(call)bare(with){}(calls)");
    json_decref(tools);
}

static struct request bound(json_t *tools, const char *schema)
{
    struct request request = offering(tools, TOOLS_AUTO);
    request.schema = parsed(schema);
    return request;
}

static void a_schema_binds_the_answer_and_not_the_reasoning(void **state)
{
    (void)state;
    use_template(THINKS);
    assert_allowed(bound(NULL, "{`type`: `integer`}"), "Hm\n</think>\n\n12", "(reasoning)Hm(text)12(end)");
    assert_barred(bound(NULL, "{`type`: `integer`}"), "Hm</think>twelve");
}

static void a_bound_answer_may_be_a_call_instead(void **state)
{
    (void)state;
    const char *schema = "{`type`: `array`, `items`: {`$ref`: `#`}}";
    use_template(MINICPM);
    assert_allowed(bound(LIST(WEATHER), schema), "[[]]", "(text)[[]](end)");
    assert_allowed(bound(LIST(WEATHER), schema), "{`name`: `weather`, `parameters`: " BERN "}", CALLED_BERN);
    assert_barred(bound(LIST(WEATHER), schema), "[{`name`: `weather`, `parameters`: " BERN "}]");
    assert_null(answer_to(bound(LIST(WEATHER), "{`$ref`: `elsewhere.json`}"), ""));
    assert_string_equal(scripted.fault.param, "response_format");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roles_become_those_that_the_template_takes),
        cmocka_unit_test(a_template_s_refusal_is_passed_on),
        cmocka_unit_test(the_last_message_can_be_continued),
        cmocka_unit_test(effort_works_the_template_s_switch),
        cmocka_unit_test(effort_becomes_the_nearest_that_the_template_takes),
        cmocka_unit_test(reasoning_is_counted),
        cmocka_unit_test(a_token_comes_before_its_text),
        cmocka_unit_test(a_template_without_tools_is_told_of_them_in_words),
        cmocka_unit_test(so_is_one_that_fails_at_a_tool),
        cmocka_unit_test(control_tokens_are_markers_or_nothing),
        cmocka_unit_test(none_hides_the_tools),
        cmocka_unit_test(the_model_is_stopped_after_the_one_call_that_is_wanted),
        cmocka_unit_test(a_call_that_is_not_whole_finishes_as_length),
        cmocka_unit_test(a_named_call_starts_in_the_prompt),
        cmocka_unit_test(a_required_call_is_of_any_tool),
        cmocka_unit_test(an_unusual_schema_never_fails_a_request),
        cmocka_unit_test(a_schema_binds_the_answer_and_not_the_reasoning),
        cmocka_unit_test(a_bound_answer_may_be_a_call_instead),
    };
    return cmocka_run_group_tests(tests, scripted_service_open, scripted_service_close);
}
