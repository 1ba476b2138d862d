#include "metrics.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "scheduler.h"

static const double LATENCY_BOUNDS[N_LATENCY_BOUNDS] = {0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120, INFINITY};

void metrics_note_first_token(struct metrics *metrics, double seconds)
{
    size_t bucket = 0;
    while (seconds > LATENCY_BOUNDS[bucket])
        bucket++;
    metrics->first_tokens[bucket]++;
    metrics->first_token_microseconds += (uint64_t)(seconds * 1e6);
}

__attribute__((format(printf, 2, 3))) static void add_line(struct buffer *out, const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    buffer_add_text(out, line);
    buffer_add_text(out, "\n");
}

static void introduce(struct buffer *out, const char *name, const char *type, const char *help)
{
    add_line(out, "# HELP ingot_%s %s\n# TYPE ingot_%s %s", name, help, name, type);
}

static void write_responses(const struct metrics *metrics, struct buffer *out)
{
    introduce(out, "responses_total", "counter", "Responses, by HTTP status.");
    for (int status = 0; status < STATUS_LIMIT; status++)
        if (metrics->responses[status])
            add_line(out, "ingot_responses_total{status=\"%d\"} %.15g", status, (double)metrics->responses[status]);
}

static void write_latency(const struct metrics *metrics, struct buffer *out)
{
    static const char name[] = "first_token_seconds";
    introduce(out, name, "histogram", "From queueing a request to its first token.");
    double count = 0;
    for (size_t bucket = 0; bucket < N_LATENCY_BOUNDS; bucket++) {
        count += (double)metrics->first_tokens[bucket];
        if (isfinite(LATENCY_BOUNDS[bucket]))
            add_line(out, "ingot_%s_bucket{le=\"%g\"} %.15g", name, LATENCY_BOUNDS[bucket], count);
    }
    add_line(out, "ingot_%s_bucket{le=\"+Inf\"} %.15g", name, count);
    add_line(out, "ingot_%s_sum %.15g", name, (double)metrics->first_token_microseconds / 1e6);
    add_line(out, "ingot_%s_count %.15g", name, count);
}

void metrics_write(const struct metrics *metrics, const struct service *service, struct buffer *out)
{
    struct scheduler_state state = scheduler_state(service->scheduler);
    const struct {
        const char *name, *type;
        double value;
        const char *help;
    } figures[] = {
        {"sequences", "gauge", service->session.sequences, "Answers that can run at once."},
        {"context_tokens", "gauge", service->session.context, "The most tokens in a prompt and its answer."},
        {"cache_tokens", "gauge", (double)service->session.cache_tokens, "Tokens that the cache can hold in all."},
        {"requests_open", "gauge", metrics->exchanges, "HTTP requests being read or answered, this one included."},
        {"requests_running", "gauge", state.running, "Requests that hold a sequence."},
        {"requests_waiting", "gauge", state.waiting, "Requests that wait for a sequence."},
        {"hang_ups_total", "counter", (double)metrics->hang_ups, "Requests whose client left or timed out."},
        {"prompt_tokens_total", "counter", (double)state.prompt_tokens, "Tokens of prompts."},
        {"cached_tokens_total", "counter", (double)state.cached_tokens, "Those of them that the cache held."},
        {"completion_tokens_total", "counter", (double)state.drawn_tokens, "Tokens drawn."},
        {"drafted_tokens_total", "counter", (double)state.drafted, "Guesses that were checked."},
        {"accepted_tokens_total", "counter", (double)state.accepted, "Guesses that held."},
        {"steps_total", "counter", (double)state.steps, "Runs of the model."},
        {"busy_seconds_total", "counter", state.busy_seconds, "Wall time spent running the model."},
    };
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        introduce(out, figures[i].name, figures[i].type, figures[i].help);
        add_line(out, "ingot_%s %.15g", figures[i].name, figures[i].value);
    }
    write_responses(metrics, out);
    write_latency(metrics, out);
}
