#include "scheduler.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <microhttpd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "clock.h"

struct choice {
    struct job *job;
    ingot_sampler *sampler;
    ingot_answer *answer; /* while it runs */
    bool is_over;         /* it is to run no more */
    bool is_stopped;      /* and its reader wants no more */
};

struct job {
    struct scheduler *scheduler;
    struct job *next; /* in the queue */
    struct order order;
    uint32_t n_admitted, n_running; /* choices */
    bool has_started, has_fault;
    struct fault fault;
    struct buffer news; /* each up to its logprobs, unless those are wanted */
    size_t news_read;
    pthread_cond_t changed;
    struct choice choices[];
};

/* The lock guards all of it and of its jobs. The worker lets go only to run the model. */
struct scheduler {
    const ingot_model *model;
    ingot_session *session;
    struct scheduler_options options;
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_t worker;
    bool is_closing;
    struct job *queue; /* the jobs with choices that are yet to be admitted, oldest first */
    struct scheduler_state state;
    double step_start; /* 0 between steps */
    uint32_t n_running;
    struct choice **running; /* [sequences], oldest first */
    ingot_answer **answers;  /* the same; the worker's alone */
};

/* ---- The worker ---- */

static size_t news_bytes(const struct job *job)
{
    return job->order.sampling.wants_logprobs ? sizeof(struct news) : offsetof(struct news, logprobs);
}

static void unqueue(struct job *job)
{
    struct job **link = &job->scheduler->queue;
    while (*link && *link != job)
        link = &(*link)->next;
    if (*link)
        *link = job->next;
}

static void end_choices(struct job *job)
{
    unqueue(job);
    for (uint32_t i = 0; i < job->order.n_choices; i++)
        job->choices[i].is_over = true;
}

static void fail_job(struct job *job, const ingot_error *err)
{
    job->has_fault = !succeeded(err->status, err, NULL, &job->fault);
    end_choices(job);
    pthread_cond_signal(&job->changed);
}

static void post(struct choice *choice, struct news news)
{
    struct job *job = choice->job;
    if (!job->has_started) {
        size_t n_cached = ingot_answer_describe(choice->answer)->n_cached;
        buffer_add(&job->news, &(struct news){NEWS_START, .n_cached = n_cached}, news_bytes(job));
        job->scheduler->state.prompt_tokens += job->order.n_prompt;
        job->scheduler->state.cached_tokens += n_cached;
        job->has_started = true;
    }
    news.choice = (uint32_t)(choice - job->choices);
    buffer_add(&job->news, &news, news_bytes(job));
    if (job->news.has_failed)
        fail_job(job, &(ingot_error){.status = INGOT_NO_MEMORY});
    pthread_cond_signal(&job->changed);
}

static void hand_over(struct choice *choice)
{
    for (uint32_t token; (token = ingot_answer_take(choice->answer)) != INGOT_NO_TOKEN;) {
        const ingot_logprobs *logprobs = ingot_answer_logprobs(choice->answer);
        post(choice, (struct news){NEWS_TOKEN, .token = token, .logprobs = logprobs ? *logprobs : (ingot_logprobs){0}});
        choice->job->scheduler->state.drawn_tokens++;
    }
    ingot_finish finish = ingot_answer_describe(choice->answer)->finish;
    if (finish != INGOT_UNFINISHED) {
        post(choice, (struct news){NEWS_FINISH, .finish = finish});
        choice->is_over = true;
    }
}

static void free_sequences(struct scheduler *scheduler)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < scheduler->n_running; i++) {
        struct choice *choice = scheduler->running[i];
        if (!choice->is_over) {
            scheduler->running[kept++] = choice;
            continue;
        }
        scheduler->state.drafted += ingot_answer_describe(choice->answer)->n_drafted;
        scheduler->state.accepted += ingot_answer_describe(choice->answer)->n_accepted;
        ingot_answer_close(choice->answer);
        choice->answer = NULL;
        scheduler->state.running -= --choice->job->n_running == 0;
        pthread_cond_signal(&choice->job->changed);
    }
    scheduler->n_running = kept;
}

static void admit_choice(struct scheduler *scheduler, struct choice *choice)
{
    struct job *job = choice->job;
    const struct order *order = &job->order;
    ingot_answer_options options = {.sampler = choice->sampler,
                                    .max_tokens = order->max_tokens,
                                    .ignore_end = order->ignores_end,
                                    .drafts = scheduler->options.drafts};
    ingot_sequence *sequence = ingot_session_idle_sequence(scheduler->session, order->prompt, order->n_prompt);
    ingot_error err;
    if (ingot_answer_open(sequence, order->prompt, order->n_prompt, &options, &choice->answer, &err) != INGOT_OK) {
        fail_job(job, &err);
        return;
    }
    scheduler->running[scheduler->n_running++] = choice;
    scheduler->state.running += job->n_running++ == 0;
}

static void admit(struct scheduler *scheduler)
{
    while (scheduler->queue && scheduler->n_running < ingot_session_describe(scheduler->session)->sequences) {
        struct job *job = scheduler->queue;
        struct choice *choice = &job->choices[job->n_admitted++];
        if (job->n_admitted == job->order.n_choices)
            unqueue(job);
        if (scheduler->state.has_failed)
            fail_job(job, &scheduler->state.failure);
        else if (!choice->is_over)
            admit_choice(scheduler, choice);
    }
}

static void run_step(struct scheduler *scheduler)
{
    uint32_t count = scheduler->n_running;
    for (uint32_t i = 0; i < count; i++)
        scheduler->answers[i] = scheduler->running[i]->answer;
    scheduler->step_start = seconds_now();
    pthread_mutex_unlock(&scheduler->lock);
    ingot_error err;
    ingot_status status = ingot_answers_advance(scheduler->answers, count, &err);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->state.busy_seconds += seconds_now() - scheduler->step_start;
    scheduler->state.steps++;
    scheduler->step_start = 0;
    if (status == INGOT_DEVICE) {
        scheduler->state.has_failed = true;
        scheduler->state.failure = err;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct choice *choice = scheduler->running[i];
        if (choice->is_over)
            continue;
        if (status == INGOT_OK)
            hand_over(choice);
        else
            fail_job(choice->job, &err);
    }
}

static void *work(void *argument)
{
    struct scheduler *scheduler = argument;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->is_closing) {
        free_sequences(scheduler);
        admit(scheduler);
        if (scheduler->n_running > 0)
            run_step(scheduler);
        else
            pthread_cond_wait(&scheduler->has_work, &scheduler->lock);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

/* ---- The scheduler ---- */

static void free_scheduler(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    free(scheduler->running);
    free(scheduler->answers);
    free(scheduler);
}

/* With every signal blocked, so that none interrupts the device. */
static int start_worker(struct scheduler *scheduler)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&scheduler->worker, NULL, work, scheduler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

ingot_status scheduler_open(const ingot_model *model, ingot_session *session, struct scheduler_options options,
                            struct scheduler **scheduler, ingot_error *err)
{
    uint32_t sequences = ingot_session_describe(session)->sequences;
    struct scheduler *self = malloc(sizeof *self);
    if (self)
        *self = (struct scheduler){model,
                                   session,
                                   options,
                                   PTHREAD_MUTEX_INITIALIZER,
                                   PTHREAD_COND_INITIALIZER,
                                   .running = calloc(sequences, sizeof(struct choice *)),
                                   .answers = calloc(sequences, sizeof(ingot_answer *))};
    int failure = self && self->running && self->answers ? start_worker(self) : ENOMEM;
    *scheduler = failure ? NULL : self;
    if (!failure)
        return INGOT_OK;
    free_scheduler(self);
    snprintf(err->message, sizeof err->message, "cannot start the scheduler: %s", strerror(failure));
    return err->status = INGOT_IO;
}

void scheduler_close(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->is_closing = true;
    pthread_cond_signal(&scheduler->has_work);
    pthread_mutex_unlock(&scheduler->lock);
    pthread_join(scheduler->worker, NULL);
    free_scheduler(scheduler);
}

static uint32_t count_waiting(const struct scheduler *scheduler)
{
    uint32_t count = 0;
    for (const struct job *job = scheduler->queue; job; job = job->next)
        count += job->n_running == 0;
    return count;
}

struct scheduler_state scheduler_state(struct scheduler *scheduler)
{
    pthread_mutex_lock(&scheduler->lock);
    struct scheduler_state state = scheduler->state;
    state.waiting = count_waiting(scheduler);
    state.step_seconds = scheduler->step_start > 0 ? seconds_now() - scheduler->step_start : 0;
    pthread_mutex_unlock(&scheduler->lock);
    return state;
}

/* ---- Jobs ---- */

static bool check_prompt(const struct scheduler *scheduler, const struct order *order, struct fault *fault)
{
    uint32_t context = ingot_session_describe(scheduler->session)->context;
    uint32_t vocabulary = ingot_model_describe(scheduler->model)->vocabulary;
    if (order->n_prompt == 0)
        return refuse(fault, NULL, "the prompt has no tokens");
    if (order->n_prompt >= context)
        return fail(fault, MHD_HTTP_BAD_REQUEST, "context_length_exceeded",
                    /* Anthropic's words, from which Claude Code reads how much history it must drop. */
                    "prompt is too long: %zu tokens > %" PRIu32 " maximum, in a context of %" PRIu32, order->n_prompt,
                    context - 1, context);
    for (size_t i = 0; i < order->n_prompt; i++) /* in a step, it would fail the others too */
        if (order->prompt[i] >= vocabulary)
            return refuse(fault, "prompt", "token %" PRIu32 " is past the model's vocabulary of %" PRIu32,
                          order->prompt[i], vocabulary);
    return true;
}

static bool fill_job(struct job *job, const struct order *order, struct fault *fault)
{
    uint32_t *prompt = malloc(order->n_prompt * sizeof *prompt);
    if (!prompt)
        return fail_no_memory(fault);
    job->order.prompt = memcpy(prompt, order->prompt, order->n_prompt * sizeof *prompt);
    uint32_t vocabulary = ingot_model_describe(job->scheduler->model)->vocabulary;
    ingot_sampler_options sampling = order->sampling;
    for (struct choice *choice = job->choices; choice < job->choices + order->n_choices; choice++, sampling.seed++) {
        ingot_error err;
        choice->job = job;
        if (!succeeded(ingot_sampler_open(vocabulary, &sampling, &choice->sampler, &err), &err, NULL, fault))
            return false;
    }
    return true;
}

/* Jobs are admitted only between steps, so those that a free sequence is waiting for do not count. */
static bool enqueue(struct job *job, struct fault *fault)
{
    struct scheduler *scheduler = job->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    uint64_t n_free = ingot_session_describe(scheduler->session)->sequences - scheduler->n_running;
    bool has_room = count_waiting(scheduler) < scheduler->options.most_waiting + n_free;
    if (has_room) {
        struct job **link = &scheduler->queue;
        while (*link)
            link = &(*link)->next;
        *link = job;
        pthread_cond_signal(&scheduler->has_work);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return has_room ||
           fail(fault, MHD_HTTP_TOO_MANY_REQUESTS, "queue_full",
                "the server is busy, and its queue of %" PRIu32 " requests is full", scheduler->options.most_waiting);
}

bool job_open(struct scheduler *scheduler, const struct order *order, struct job **job, struct fault *fault)
{
    *job = NULL;
    if (!check_prompt(scheduler, order, fault))
        return false;
    struct job *self = calloc(1, sizeof *self + order->n_choices * sizeof *self->choices);
    if (!self)
        return fail_no_memory(fault);
    *self = (struct job){scheduler, .order = *order, .changed = PTHREAD_COND_INITIALIZER};
    self->order.prompt = NULL;
    if (fill_job(self, order, fault) && enqueue(self, fault))
        *job = self;
    else
        job_close(self);
    return *job;
}

void job_close(struct job *job)
{
    if (!job)
        return;
    pthread_mutex_lock(&job->scheduler->lock);
    end_choices(job);
    while (job->n_running > 0)
        pthread_cond_wait(&job->changed, &job->scheduler->lock);
    pthread_mutex_unlock(&job->scheduler->lock);
    for (uint32_t i = 0; i < job->order.n_choices; i++)
        ingot_sampler_close(job->choices[i].sampler);
    pthread_cond_destroy(&job->changed);
    free((void *)job->order.prompt);
    free(job->news.bytes);
    free(job);
}

/* Passes over the news of a choice that has been stopped. */
static bool read_news(struct job *job, struct news *news)
{
    while (job->news_read < job->news.length) {
        memcpy(news, job->news.bytes + job->news_read, news_bytes(job));
        job->news_read += news_bytes(job);
        if (news->kind == NEWS_START || !job->choices[news->choice].is_stopped)
            return true;
    }
    job->news_read = job->news.length = 0;
    return false;
}

void job_wait(struct job *job, double seconds, struct news *news, struct fault *fault)
{
    double whole, fraction = modf(seconds_now() + seconds, &whole);
    struct timespec deadline = {(time_t)whole, (long)(fraction * 1e9)};
    pthread_mutex_lock(&job->scheduler->lock);
    for (bool is_late = seconds <= 0; !read_news(job, news);) {
        if (job->has_fault || is_late) {
            news->kind = job->has_fault ? NEWS_FAULT : NEWS_NONE;
            break;
        }
        is_late = pthread_cond_clockwait(&job->changed, &job->scheduler->lock, CLOCK_MONOTONIC, &deadline) != 0;
    }
    if (news->kind == NEWS_FAULT)
        *fault = job->fault;
    pthread_mutex_unlock(&job->scheduler->lock);
}

void job_stop(struct job *job, uint32_t choice)
{
    pthread_mutex_lock(&job->scheduler->lock);
    job->choices[choice].is_over = job->choices[choice].is_stopped = true;
    pthread_mutex_unlock(&job->scheduler->lock);
}
