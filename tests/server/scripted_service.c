#include "scripted_service.h"

#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/numeric.h"
#include "scheduler.h"
#include "text/grammar/matcher.h"

static const char *const controls[] = {"<|end|>",   "<|python_tag|>", "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]",
                                       "<function", "</function>",    "<param",       "</param>"};
enum { END_TOKEN = CONTROL_START, VOCABULARY = CONTROL_START + COUNT_OF(controls) };

struct scripted_service scripted;
static size_t n_started_choices;

/* ---- The service ---- */

/* Takes the value over. */
static void write_json(const char *path, json_t *value)
{
    assert_int_equal(json_dump_file(value, path, 0), 0);
    json_decref(value);
}

static void write_vocabulary(void)
{
    json_t *vocabulary = json_object(), *added = json_array();
    for (int byte = 0, stand_in = 256; byte < 256; byte++) {
        bool is_printable = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);
        uint8_t spelling[4] = {0};
        utf8proc_encode_char(is_printable ? byte : stand_in++, spelling);
        json_object_set_new(vocabulary, (char *)spelling, json_integer(byte));
    }
    for (int i = 0; i < (int)COUNT_OF(controls); i++)
        json_array_append_new(added,
                              json_pack("{si ss sb}", "id", CONTROL_START + i, "content", controls[i], "special", 1));
    json_t *file = parsed("{`pre_tokenizer`: {`type`: `ByteLevel`, `add_prefix_space`: false, `use_regex`: true}, "
                          "`decoder`: {`type`: `ByteLevel`}}");
    json_object_set_new(file, "added_tokens", added);
    json_object_set_new(file, "model", json_pack("{ss so s[]}", "type", "BPE", "vocab", vocabulary, "merges"));
    write_json("tokenizer.json", file);
    write_json("tokenizer_config.json", parsed("{`bos_token`: `<|end|>`, `eos_token`: `<|end|>`}"));
}

int scripted_service_open(void **state)
{
    (void)state;
    char folder[] = P_tmpdir "/ingot-test-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return -1;
    write_vocabulary();
    ingot_error err;
    ingot_tokenizer *tokenizer;
    assert_ok(ingot_tokenizer_open(folder, &tokenizer, &err));
    scripted.service.tokenizer = tokenizer;
    return remove("tokenizer.json") || remove("tokenizer_config.json") || chdir("/") || remove(folder);
}

static void close_template(void)
{
    dialect_close((struct dialect *)scripted.service.dialect);
    ingot_template_close((ingot_template *)scripted.service.chat_template);
}

int scripted_service_close(void **state)
{
    (void)state;
    close_template();
    ingot_tokenizer_close((ingot_tokenizer *)scripted.service.tokenizer);
    return 0;
}

void use_template(const char *source)
{
    ingot_error err;
    ingot_template *chat_template;
    assert_ok(ingot_template_open(scripted.service.tokenizer, source, strlen(source), &chat_template, &err));
    close_template();
    scripted.service.chat_template = chat_template;
    scripted.service.dialect = dialect_open(scripted.service.tokenizer, chat_template);
    assert_non_null(scripted.service.dialect);
}

/* ---- Jobs: the choices take turns, a token each ---- */

struct job {
    struct order order;
    struct {
        ingot_tokens tokens;
        size_t n_said;
        bool has_finished;
    } choices[MAX_CHOICES];
    uint32_t turn;
    bool has_started;
};

static void note_prompt(const struct order *order)
{
    struct digest digest = {0};
    scripted.n_control_tokens = 0;
    for (size_t i = 0, length; i < order->n_prompt; i++) {
        bool is_control;
        const char *text = ingot_token_text(scripted.service.tokenizer, order->prompt[i], &length, &is_control);
        buffer_add(&digest.line, text, length);
        scripted.n_control_tokens += is_control;
    }
    free(scripted.prompt);
    scripted.prompt = digest_end(&digest);
}

static bool allows(const ingot_grammar *grammar, const ingot_tokens *tokens)
{
    ingot_error err;
    struct matcher *matcher;
    assert_ok(matcher_open(grammar, &matcher, &err));
    bool is_allowed = true;
    for (size_t i = 0; is_allowed && i <= tokens->count; i++) {
        uint32_t token = i < tokens->count ? tokens->ids[i] : END_TOKEN;
        float logits[VOCABULARY] = {0};
        matcher_mask(matcher, logits, VOCABULARY);
        is_allowed = logits[token] == 0 && (token == END_TOKEN || matcher_accept(matcher, token));
    }
    matcher_close(matcher);
    return is_allowed;
}

/* Bytes that are no character are tokens too. */
static ingot_tokens tokens_of(const char *words)
{
    char *text = with_quotes(words);
    ingot_tokens tokens = {.ids = calloc(strlen(text) + 1, sizeof *tokens.ids)};
    for (const char *at = text; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(controls) && strncmp(at, controls[i], strlen(controls[i])) != 0)
            i++;
        tokens.ids[tokens.count++] = i < COUNT_OF(controls) ? CONTROL_START + i : (unsigned char)*at;
        at += i < COUNT_OF(controls) ? strlen(controls[i]) : 1;
    }
    free(text);
    return tokens;
}

bool job_open(struct scheduler *scheduler, const struct order *order, struct job **opened_job, struct fault *fault)
{
    (void)scheduler, (void)fault;
    struct job *job = *opened_job = calloc(1, sizeof *job);
    job->order = *order;
    for (uint32_t i = 0; i < order->n_choices; i++)
        job->choices[i].tokens = tokens_of(scripted.words[n_started_choices++]);
    note_prompt(order);
    scripted.is_bound = order->sampling.grammar;
    scripted.is_barred = scripted.is_bound && !allows(order->sampling.grammar, &job->choices[0].tokens);
    return true;
}

void job_close(struct job *job)
{
    for (uint32_t i = 0; i < job->order.n_choices; i++)
        ingot_tokens_free(&job->choices[i].tokens);
    free(job);
    n_started_choices = 0;
}

void job_wait(struct job *job, double seconds, struct news *news, struct fault *fault)
{
    (void)seconds, (void)fault;
    *news = (struct news){.kind = job->has_started ? NEWS_NONE : NEWS_START, .n_cached = 1};
    job->has_started = true;
    for (uint32_t i = 0; news->kind == NEWS_NONE && i < job->order.n_choices; i++) {
        uint32_t index = news->choice = job->turn++ % job->order.n_choices;
        size_t n_said = job->choices[index].n_said++;
        if (job->choices[index].has_finished)
            continue;
        news->finish = n_said == job->order.max_tokens              ? INGOT_FINISH_LENGTH
                       : n_said == job->choices[index].tokens.count ? INGOT_FINISH_END
                                                                    : INGOT_UNFINISHED;
        job->choices[index].has_finished = news->finish != INGOT_UNFINISHED;
        news->kind = news->finish != INGOT_UNFINISHED ? NEWS_FINISH : NEWS_TOKEN;
        news->token = job->choices[index].tokens.ids[n_said];
    }
}

void job_stop(struct job *job, uint32_t choice)
{
    job->choices[choice].has_finished = true;
    scripted.n_stopped_choices++;
}

/* ---- Requests ---- */

const char *answer_to(struct request request, const char *words)
{
    request.n_choices = request.n_choices ? request.n_choices : 1;
    request.max_tokens = request.max_tokens ? request.max_tokens : UINT64_MAX;
    scripted.words[0] = words;
    scripted.n_stopped_choices = 0;

    struct digest digests[MAX_CHOICES] = {0};
    struct generation *generation;
    bool is_open = generation_open(&scripted.service, &request, &generation, &scripted.fault);
    if (is_open) {
        struct event event;
        enum progress progress;
        while ((progress = generation_next(generation, 1e3, &event, &scripted.fault)) == PROGRESS_EVENT)
            digest_add(&digests[event.choice], event);
        assert_int_equal(progress, PROGRESS_DONE);
        scripted.usage = *generation_usage(generation);
    }
    for (size_t i = 0; i < MAX_CHOICES; i++) {
        free(scripted.digests[i]);
        scripted.digests[i] = digest_end(&digests[i]);
    }
    generation_close(generation);
    request_free(&request);
    return is_open ? scripted.digests[0] : NULL;
}
