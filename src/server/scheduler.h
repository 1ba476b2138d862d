/* The one thread that runs the model, and the queue before it. Any thread may call these. It never waits for a reader:
 * a job keeps its tokens until they are taken. */
#pragma once

#include "fault.h"

struct job;
struct scheduler;

struct scheduler_options {
    uint32_t most_waiting; /* jobs that have no sequence yet; one more is refused with 429 */
    ingot_drafts drafts;
};

/* The session is the scheduler's alone until it closes, which it does once every job has. */
ingot_status scheduler_open(const ingot_model *model, ingot_session *session, struct scheduler_options options,
                            struct scheduler **scheduler, ingot_error *err);
void scheduler_close(struct scheduler *scheduler);

struct scheduler_state {
    uint32_t waiting, running;                                              /* jobs, now */
    uint64_t prompt_tokens, cached_tokens, drawn_tokens, drafted, accepted; /* ever */
    uint64_t steps;
    double busy_seconds;
    double step_seconds; /* how long the present step has taken so far; 0 between steps */
    bool has_failed;     /* the device did, with `failure`; every job then fails */
    ingot_error failure;
};

struct scheduler_state scheduler_state(struct scheduler *scheduler);

/* ---- Jobs ---- */

struct order {
    const uint32_t *prompt; /* copied */
    size_t n_prompt;
    ingot_sampler_options sampling; /* choice i has seed + i; its grammar must outlive the job */
    uint32_t n_choices;
    uint64_t max_tokens; /* in each choice; UINT64_MAX for as many as the context holds */
    bool ignores_end;
};

/* Refuses a prompt past the context, or bad sampling options, at once. */
bool job_open(struct scheduler *scheduler, const struct order *order, struct job **job, struct fault *fault);

/* Frees its sequences before the next step, and returns when nothing of the order is in use. Accepts NULL. */
void job_close(struct job *job);

struct news {
    enum {
        NEWS_NONE,   /* the time ran out */
        NEWS_START,  /* once, before any other: the prompt has been read, and `n_cached` of it did not have to be */
        NEWS_TOKEN,  /* of `choice`, with `logprobs` if they were wanted */
        NEWS_FINISH, /* of `choice`, and how */
        NEWS_FAULT,  /* nothing more will come */
    } kind;
    uint32_t choice, token;
    ingot_finish finish;
    size_t n_cached;
    ingot_logprobs logprobs;
};

/* Waits up to `seconds` for the next. `fault` is filled for NEWS_FAULT. */
void job_wait(struct job *job, double seconds, struct news *news, struct fault *fault);

/* Ends one choice early. No more news of it comes, not even its finish. */
void job_stop(struct job *job, uint32_t choice);
