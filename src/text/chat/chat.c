#include "text/chat/chat.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/error.h"
#include "format/foreign.h"
#include "text/chat/interpreter.h"
#include "text/chat/request.h"

struct parsing {
    struct span source;
    const struct node *statements;
};

struct rendering {
    const struct chat_template *chat_template;
    const struct chat_settings *settings;
    const json_t *request;
    unsigned wordings, relevant;
    struct string output;
};

static void parse(struct run *run, void *context)
{
    struct parsing *parsing = context;
    parsing->statements = parse_template(run, parsing->source);
}

ingot_status chat_parse(struct span source, struct chat_template *chat_template, ingot_error *err)
{
    *chat_template = (struct chat_template){0};
    TRY(refuse_foreign(&(struct file){.path = "the chat template", .content = source}, "Jinja", err));
    if (source.length > MAX_TEMPLATE_BYTES)
        return FAIL(err, INGOT_UNSUPPORTED, "the chat template has %zu bytes, more than the limit of %d", source.length,
                    MAX_TEMPLATE_BYTES);
    struct run run = {.err = err, .blame = INGOT_BAD_FILE};
    struct parsing parsing = {.source = source};
    ingot_status status = run_protected(&run, parse, &parsing);
    *chat_template = (struct chat_template){run.arena, parsing.statements};
    return status;
}

static void add_answer_start(struct run *run, const json_t *pieces, struct string *output)
{
    for (size_t i = 0; i < json_array_size(pieces); i++) {
        const json_t *piece = json_array_get(pieces, i), *markup = json_object_get(piece, "markup");
        const json_t *text = markup ? markup : piece;
        if (!json_is_string(text))
            run_fail(run, "answer_start[%zu] is neither a string nor an object with markup", i);
        string_add_utf8(run, output, (struct span){json_string_value(text), json_string_length(text)},
                        markup ? 0 : FROM_REQUEST);
    }
}

static void render(struct run *run, void *context)
{
    struct rendering *rendering = context;
    struct scope *scope = scope_within(run, NULL);
    scope->variables =
        request_variables(run, rendering->request, rendering->settings, rendering->wordings, &rendering->relevant);
    execute_statements(run, scope, rendering->chat_template->statements, &rendering->output);
    add_answer_start(run, json_object_get(rendering->request, "answer_start"), &rendering->output);
}

static bool starts_range(struct string output, size_t index)
{
    return origin_of(output.runes[index]) && (index == 0 || !origin_of(output.runes[index - 1]));
}

static ingot_status make_prompt(struct string output, struct chat_prompt *prompt, ingot_error *err)
{
    size_t n_bytes = 0, n_ranges = 0;
    for (size_t i = 0; i < output.length; i++) {
        n_bytes += string_at(output, i) < 128 ? 1 : 4;
        n_ranges += starts_range(output, i);
    }
    *prompt =
        (struct chat_prompt){.text = malloc(n_bytes + 1), .guarded = calloc(n_ranges + 1, sizeof *prompt->guarded)};
    if (!prompt->text || !prompt->guarded)
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < output.length; i++) {
        if (starts_range(output, i))
            prompt->guarded[prompt->n_guarded++].start = prompt->length;
        prompt->length += utf8proc_encode_char((int32_t)string_at(output, i), (uint8_t *)prompt->text + prompt->length);
        if (origin_of(output.runes[i])) {
            prompt->guarded[prompt->n_guarded - 1].end = prompt->length;
            prompt->shows_parts |= output.runes[i] & FROM_PART_KEY;
            prompt->n_shown += !code_is_space(string_at(output, i));
        }
    }
    prompt->text[prompt->length] = '\0';
    return INGOT_OK;
}

static ingot_status attempt(struct rendering *rendering, unsigned wordings, struct chat_prompt *prompt,
                            ingot_error *err)
{
    struct run run = {.err = err, .blame = INGOT_BAD_ARGUMENT};
    rendering->wordings = wordings;
    rendering->output = (struct string){0};
    ingot_status status = run_protected(&run, render, rendering);
    if (status == INGOT_OK)
        status = make_prompt(rendering->output, prompt, err);
    arena_free(&run.arena);
    return status;
}

/* Some templates fail without content, and some add a tool call's arguments to a string. The first failure is the one
 * to report. */
static ingot_status attempt_each_wording(struct rendering *rendering, unsigned parts, struct chat_prompt *prompt,
                                         ingot_error *err)
{
    ingot_status first = attempt(rendering, parts, prompt, err), latest = first;
    for (unsigned wordings = 1; latest == INGOT_BAD_ARGUMENT && wordings < WORDING_JOINED_PARTS; wordings++)
        if ((wordings & rendering->relevant) == wordings)
            latest = attempt(rendering, parts | wordings, prompt, NULL);
    return latest == INGOT_OK ? latest : latest == INGOT_NO_MEMORY ? FAIL_NO_MEMORY(err) : first;
}

ingot_status chat_render(const struct chat_template *chat_template, const struct chat_settings *settings,
                         const json_t *request, struct chat_prompt *prompt, ingot_error *err)
{
    struct rendering rendering = {.chat_template = chat_template, .settings = settings, .request = request};
    ingot_status status = attempt_each_wording(&rendering, WORDING_JOINED_PARTS, prompt, err);
    if (!(rendering.relevant & WORDING_JOINED_PARTS) || status == INGOT_NO_MEMORY)
        return status;

    /* A template that knows nothing of parts may not fail at them, but print them as a Python list or leave them out.
     */
    struct chat_prompt of_parts = {0};
    ingot_status with_parts = attempt_each_wording(&rendering, 0, &of_parts, NULL);
    bool reads_parts = with_parts == INGOT_OK &&
                       (status != INGOT_OK || (!of_parts.shows_parts && of_parts.n_shown >= prompt->n_shown));
    chat_prompt_free(reads_parts ? prompt : &of_parts);
    if (reads_parts)
        *prompt = of_parts;
    return reads_parts ? INGOT_OK : with_parts == INGOT_NO_MEMORY ? FAIL_NO_MEMORY(err) : status;
}

void chat_prompt_free(struct chat_prompt *prompt)
{
    free(prompt->text);
    free(prompt->guarded);
    *prompt = (struct chat_prompt){0};
}
