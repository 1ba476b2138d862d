#include "generation.h"

#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "prompt.h"
#include "scheduler.h"
#include "stops.h"

/* Its tokens go through the decoder into `text`, and what comes before any stop goes on to the parser. */
struct choice {
    struct generation *generation;
    ingot_decoder *decoder;
    struct buffer text;
    struct stop_search search;
    struct parser parser;
    bool has_finished;
};

struct generation {
    const struct request *request;
    const ingot_tokenizer *tokenizer;
    struct prompt prompt; /* of raw prompts, only the binding */
    ingot_grammar *grammar;
    struct stops stops;

    struct job *jobs[MAX_CHOICES]; /* one for each prompt */
    struct choice choices[MAX_CHOICES];
    uint32_t n_jobs, n_choices;

    struct news news;     /* the latest, which the waiting events came of */
    struct buffer events; /* each is a struct event, its text and a terminator */
    size_t events_taken;  /* in bytes */

    struct usage usage;
    double opened_at, first_token_at;
};

/* ---- Events ---- */

static void add_event(void *context, struct event event)
{
    struct choice *choice = context;
    struct buffer *events = &choice->generation->events;
    event.choice = (uint32_t)(choice - choice->generation->choices);
    buffer_add(events, &event, sizeof event);
    buffer_add(events, event.text, event.length);
    buffer_add(events, "", 1);
}

static bool take_event(struct generation *generation, struct event *event)
{
    if (generation->events_taken == generation->events.length) {
        generation->events_taken = generation->events.length = 0;
        return false;
    }
    const char *record = generation->events.bytes + generation->events_taken;
    memcpy(event, record, sizeof *event);
    event->text = event->text ? record + sizeof *event : NULL;
    generation->events_taken += sizeof *event + event->length + 1;
    return true;
}

/* ---- Choices ---- */

static enum finish_reason reason_of(const struct choice *choice, enum ending ending)
{
    if (ending == CUT_SHORT || choice->parser.has_broken_call)
        return FINISH_LENGTH;
    return choice->parser.n_calls > 0 ? FINISH_TOOL_CALLS : choice->search.found ? FINISH_STOP_STRING : FINISH_END;
}

/* Passes on the new text, and finishes the choice if that, or `ending`, ends it. */
static void read_on(struct choice *choice, enum ending ending)
{
    const struct buffer *text = &choice->text;
    size_t clear = stops_search(&choice->generation->stops, &choice->search, text->bytes, text->length);
    const struct stop *stop = choice->search.found;
    ending = stop ? ENDED : ending;
    parser_read(&choice->parser, text->bytes, stop || ending == NOT_ENDED ? clear : text->length, ending);
    if (ending == NOT_ENDED && !choice->parser.is_satisfied)
        return;
    struct event finish = {.kind = EVENT_FINISH, .reason = reason_of(choice, ending)};
    if (stop && finish.reason == FINISH_STOP_STRING) {
        finish.text = stop->text;
        finish.length = stop->length;
    }
    add_event(choice, finish);
    choice->has_finished = true;
}

static void take_token(struct generation *generation, struct choice *choice)
{
    uint32_t token = generation->news.token;
    if (generation->request->sampling.wants_logprobs)
        add_event(choice, (struct event){.kind = EVENT_TOKEN, .token = token, .logprobs = &generation->news.logprobs});
    size_t length;
    bool is_control;
    const char *text = ingot_token_text(generation->tokenizer, token, &length, &is_control);
    if (!text || !is_control || !parser_wants(&choice->parser, text, length))
        text = ingot_decoder_push(choice->decoder, token, &length);
    buffer_add(&choice->text, text, length);
    bool was_reasoning = parser_is_reasoning(&choice->parser);
    read_on(choice, NOT_ENDED);

    struct usage *usage = &generation->usage;
    double time = seconds_now();
    if (usage->completion_tokens++ == 0)
        generation->first_token_at = time;
    usage->reasoning_tokens += was_reasoning || parser_is_reasoning(&choice->parser);
    usage->prompt_seconds = generation->first_token_at - generation->opened_at;
    usage->completion_seconds = time - generation->first_token_at;
}

static void take_finish(struct choice *choice, ingot_finish finish)
{
    size_t length;
    const char *text = ingot_decoder_finish(choice->decoder, &length);
    buffer_add(&choice->text, text, length);
    read_on(choice, finish == INGOT_FINISH_LENGTH ? CUT_SHORT : ENDED);
}

static bool add_choice(struct generation *generation, const ingot_tokens *tokens, struct fault *fault)
{
    const struct prompt *prompt = &generation->prompt;
    struct choice *choice = &generation->choices[generation->n_choices++];
    *choice = (struct choice){.generation = generation, .search.at = prompt->call_start.length};
    buffer_add(&choice->text, prompt->call_start.bytes, prompt->call_start.length);
    parser_start(&choice->parser, &prompt->parsing, add_event, choice);
    ingot_error err;
    if (!succeeded(ingot_decoder_open(generation->tokenizer, &choice->decoder, &err), &err, NULL, fault))
        return false;
    bool goes_on = generation->request->prompts || prompt->parsing.is_continuation; /* so a first space counts */
    for (size_t i = 0, length; goes_on && i < tokens->count; i++)
        ingot_decoder_push(choice->decoder, tokens->ids[i], &length);
    return true;
}

/* ---- Jobs ---- */

static bool add_job(struct generation *generation, struct scheduler *scheduler, const ingot_tokens *tokens,
                    struct fault *fault)
{
    const struct request *request = generation->request;
    struct order order = {.prompt = tokens->ids,
                          .n_prompt = tokens->count,
                          .sampling = request->sampling,
                          .n_choices = request->n_choices,
                          .max_tokens = request->max_tokens,
                          .ignores_end = request->ignores_end && !generation->grammar};
    order.sampling.grammar = generation->grammar;
    for (uint32_t i = 0; i < request->n_choices; i++)
        if (!add_choice(generation, tokens, fault))
            return false;
    if (!job_open(scheduler, &order, &generation->jobs[generation->n_jobs], fault))
        return false;
    generation->n_jobs++;
    generation->usage.prompt_tokens += tokens->count;
    return true;
}

static bool start(struct generation *generation, const struct service *service, struct fault *fault)
{
    const struct request *request = generation->request;
    struct prompt *prompt = &generation->prompt;
    if (!stops_prepare(&generation->stops, request->stops))
        return fail_no_memory(fault);
    if (request->messages)
        return prompt_write(service, request, prompt, fault) &&
               binding_open(service->tokenizer, request, prompt, &generation->grammar, fault) &&
               add_job(generation, service->scheduler, &prompt->tokens, fault);

    prompt->binding = request->schema ? BIND_ANSWER : BIND_NOTHING;
    bool is_queued = binding_open(service->tokenizer, request, prompt, &generation->grammar, fault);
    for (size_t i = 0; is_queued && i < json_array_size(request->prompts); i++) {
        ingot_tokens tokens = {0};
        is_queued = prompt_encode_raw(service, json_array_get(request->prompts, i), &tokens, fault) &&
                    add_job(generation, service->scheduler, &tokens, fault);
        ingot_tokens_free(&tokens);
    }
    return is_queued;
}

bool generation_open(const struct service *service, const struct request *request, struct generation **generation,
                     struct fault *fault)
{
    struct generation *self = *generation = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory(fault);
    self->request = request;
    self->tokenizer = service->tokenizer;
    self->opened_at = seconds_now();
    if (start(self, service, fault))
        return true;
    generation_close(self);
    *generation = NULL;
    return false;
}

void generation_close(struct generation *generation)
{
    if (!generation)
        return;
    for (uint32_t i = 0; i < generation->n_jobs; i++)
        job_close(generation->jobs[i]);
    for (uint32_t i = 0; i < generation->n_choices; i++) {
        ingot_decoder_close(generation->choices[i].decoder);
        free(generation->choices[i].text.bytes);
        parser_free(&generation->choices[i].parser);
    }
    free(generation->events.bytes);
    stops_free(&generation->stops);
    ingot_grammar_close(generation->grammar);
    prompt_free(&generation->prompt);
    free(generation);
}

/* Turns the latest news of a job into events. False if memory ran out. */
static bool take_news(struct generation *generation, uint32_t job)
{
    const struct news *news = &generation->news;
    if (news->kind == NEWS_START) {
        generation->usage.cached_tokens += news->n_cached;
        return true;
    }
    struct choice *choice = &generation->choices[job * generation->request->n_choices + news->choice];
    if (news->kind == NEWS_FINISH) {
        take_finish(choice, news->finish);
    } else {
        take_token(generation, choice);
        if (choice->has_finished)
            job_stop(generation->jobs[job], news->choice);
    }
    return !choice->text.has_failed && !choice->parser.has_failed && !generation->events.has_failed;
}

/* Asks the unfinished jobs in turn, so that each meets its stops in time, and waits only on the last of them. Returns
 * the one that had news, or n_jobs if all have finished. */
static uint32_t wait_for_news(struct generation *generation, double seconds, struct fault *fault)
{
    static const double most_unwatched = 0.01;
    uint32_t waited_on = generation->n_jobs, n_unfinished = 0;
    for (uint32_t i = 0; i < generation->n_choices; i++) {
        uint32_t job = i / generation->request->n_choices;
        if (generation->choices[i].has_finished || job == waited_on)
            continue;
        waited_on = job;
        n_unfinished++;
        job_wait(generation->jobs[job], 0, &generation->news, fault);
        if (generation->news.kind != NEWS_NONE)
            return job;
    }
    if (n_unfinished > 0)
        job_wait(generation->jobs[waited_on], n_unfinished > 1 && seconds > most_unwatched ? most_unwatched : seconds,
                 &generation->news, fault);
    return waited_on;
}

enum progress generation_next(struct generation *generation, double seconds, struct event *event, struct fault *fault)
{
    double deadline = seconds_now() + seconds;
    for (bool is_first = true; !take_event(generation, event); is_first = false) {
        seconds = deadline - seconds_now();
        if (seconds <= 0 && !is_first)
            return PROGRESS_NONE;
        uint32_t job = wait_for_news(generation, seconds > 0 ? seconds : 0, fault);
        if (job == generation->n_jobs)
            return PROGRESS_DONE;
        if (generation->news.kind == NEWS_FAULT)
            return PROGRESS_FAULT;
        if (generation->news.kind != NEWS_NONE && !take_news(generation, job)) {
            fail_no_memory(fault);
            return PROGRESS_FAULT;
        }
    }
    return PROGRESS_EVENT;
}

const struct usage *generation_usage(const struct generation *generation)
{
    return &generation->usage;
}
