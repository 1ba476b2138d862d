/* As llama.cpp: the text is cut into chunks that each start from an empty cache, and only predictions made in the
 * second half of a chunk are scored, so that each has seen some context. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "commands.h"
#include "input.h"
#include "locate.h"
#include "output.h"

enum { SECONDS_BETWEEN_REPORTS = 3 };

/* One device's reading of the text. */
struct reader {
    ingot_session *session;
    float *logits;   /* [piece][vocabulary] */
    double surprise; /* the sum of -log p over the scored tokens */
};

struct scoring {
    ingot_model *model;
    const ingot_tokenizer *tokenizer;
    struct text text;
    ingot_tokens tokens;
    uint32_t vocabulary;
    size_t chunk_length, n_chunks;
    size_t piece;                     /* tokens fed at once */
    struct reader subject, reference; /* the reference has a session only with --against */
    size_t n_scored, n_agreed;
    double divergence, max_difference;
    time_t last_report;
};

struct distribution {
    const float *logits;
    uint32_t likeliest;
    double log_total; /* log p = logit - log_total */
};

static struct distribution distribution_of(const float *logits, uint32_t vocabulary)
{
    uint32_t likeliest = 0;
    for (uint32_t token = 1; token < vocabulary; token++)
        if (logits[token] > logits[likeliest])
            likeliest = token;
    double total = 0;
    for (uint32_t token = 0; token < vocabulary; token++)
        total += exp((double)logits[token] - logits[likeliest]);
    return (struct distribution){logits, likeliest, logits[likeliest] + log(total)};
}

static void compare(struct scoring *scoring, const struct distribution *subject, const struct distribution *reference)
{
    for (uint32_t token = 0; token < scoring->vocabulary; token++) {
        double expected = reference->logits[token] - reference->log_total;
        double found = subject->logits[token] - subject->log_total;
        scoring->divergence += exp(expected) * (expected - found);
        double difference = fabs((double)subject->logits[token] - reference->logits[token]);
        if (difference > scoring->max_difference)
            scoring->max_difference = difference;
    }
    scoring->n_agreed += subject->likeliest == reference->likeliest;
}

static ingot_status read_row(const struct scoring *scoring, struct reader *reader, size_t row, uint32_t next_token,
                             struct distribution *distribution, ingot_error *err)
{
    *distribution = distribution_of(reader->logits + row * scoring->vocabulary, scoring->vocabulary);
    if (!isfinite(distribution->log_total))
        return FAIL(err, INGOT_DEVICE, "%s gave logits that are not finite; are the weights damaged?",
                    ingot_session_describe(reader->session)->device.name);
    reader->surprise += distribution->log_total - distribution->logits[next_token];
    return INGOT_OK;
}

static ingot_status score_row(struct scoring *scoring, size_t row, uint32_t next_token, ingot_error *err)
{
    if (next_token >= scoring->vocabulary)
        return FAIL(err, INGOT_BAD_FILE, "token %" PRIu32 " has no logit in this model", next_token);
    struct distribution subject, reference;
    TRY(read_row(scoring, &scoring->subject, row, next_token, &subject, err));
    if (scoring->reference.session) {
        TRY(read_row(scoring, &scoring->reference, row, next_token, &reference, err));
        compare(scoring, &subject, &reference);
    }
    scoring->n_scored++;
    return INGOT_OK;
}

/* Feeds positions `start` to `end` of a chunk, and keeps the logits of the last `n_logits`. */
static ingot_status read_piece(struct reader *reader, const uint32_t *chunk, size_t start, size_t end, size_t n_logits,
                               ingot_error *err)
{
    ingot_feed feed = {ingot_session_sequence(reader->session, 0), chunk + start, end - start, n_logits};
    ingot_sequence_truncate(feed.sequence, start);
    return ingot_session_step(reader->session, &feed, 1, reader->logits, err);
}

static double perplexity_of(const struct scoring *scoring, const struct reader *reader)
{
    return exp(reader->surprise / (double)scoring->n_scored);
}

static void report_progress(struct scoring *scoring, size_t chunk, size_t position)
{
    if (time(NULL) - scoring->last_report < SECONDS_BETWEEN_REPORTS)
        return;
    scoring->last_report = time(NULL);
    fprintf(stderr, "chunk %zu of %zu, token %zu of %zu", chunk + 1, scoring->n_chunks, position + 1,
            scoring->chunk_length);
    if (scoring->n_scored)
        fprintf(stderr, ": perplexity %.4f", perplexity_of(scoring, &scoring->subject));
    if (scoring->n_scored && scoring->reference.session)
        fprintf(stderr, ", KL %.6f", scoring->divergence / (double)scoring->n_scored);
    fputc('\n', stderr);
}

static ingot_status score_chunk(struct scoring *scoring, size_t index, ingot_error *err)
{
    uint32_t *chunk = scoring->tokens.ids + index * scoring->chunk_length, bos;
    if (ingot_tokenizer_bos(scoring->tokenizer, &bos))
        chunk[0] = bos;
    size_t half = scoring->chunk_length / 2;
    size_t n_fed = scoring->chunk_length - 1; /* the last token is only predicted */
    for (size_t start = 0; start < n_fed; start += scoring->piece) {
        size_t end = start + scoring->piece < n_fed ? start + scoring->piece : n_fed;
        size_t first_scored = start > half ? start : half;
        size_t n_logits = end > first_scored ? end - first_scored : 0;
        TRY(read_piece(&scoring->subject, chunk, start, end, n_logits, err));
        if (scoring->reference.session)
            TRY(read_piece(&scoring->reference, chunk, start, end, n_logits, err));
        for (size_t row = 0; row < n_logits; row++)
            TRY(score_row(scoring, row, chunk[first_scored + row + 1], err));
        report_progress(scoring, index, end);
    }
    return INGOT_OK;
}

static ingot_status read_text(struct scoring *scoring, const struct options *options, ingot_error *err)
{
    TRY(text_read(options->file, MAX_CORPUS_MIB, &scoring->text, err));
    text_tidy_lines(&scoring->text);
    TRY(ingot_encode(scoring->tokenizer, scoring->text.bytes, scoring->text.length, INGOT_ADD_BOS, &scoring->tokens,
                     err));
    scoring->chunk_length = (size_t)options->context;
    scoring->n_chunks = scoring->tokens.count / scoring->chunk_length;
    if (scoring->n_chunks == 0)
        return FAIL(err, INGOT_BAD_FILE, "the text has %zu tokens, fewer than one chunk of %zu; lower -c",
                    scoring->tokens.count, scoring->chunk_length);
    if (options->chunks > 0 && (size_t)options->chunks < scoring->n_chunks)
        scoring->n_chunks = (size_t)options->chunks;
    return INGOT_OK;
}

static ingot_status open_reader(struct scoring *scoring, struct reader *reader, ingot_device_options device,
                                ingot_error *err)
{
    ingot_session_options room = {.device = device, .context = (uint32_t)scoring->chunk_length - 1};
    TRY(open_session(scoring->model, &room, &reader->session, err));
    if (reader == &scoring->subject)
        scoring->piece = ingot_session_describe(reader->session)->device.max_rows;
    reader->logits = calloc(scoring->piece * scoring->vocabulary, sizeof *reader->logits);
    return reader->logits ? INGOT_OK : FAIL_NO_MEMORY(err);
}

static ingot_status report(const struct scoring *scoring, const struct options *options, ingot_error *err)
{
    const struct {
        const char *name;
        double value;
    } figures[] = {
        {"perplexity", perplexity_of(scoring, &scoring->subject)},
        {"reference_perplexity", perplexity_of(scoring, &scoring->reference)},
        {"kl_mean", scoring->divergence / (double)scoring->n_scored},
        {"top1_agreement", (double)scoring->n_agreed / (double)scoring->n_scored},
        {"max_logit_difference", scoring->max_difference},
    };
    size_t n_figures = options->against ? sizeof figures / sizeof *figures : 1;
    fprintf(stderr, "scored %zu tokens\n", scoring->n_scored);
    if (options->json) {
        json_t *object = json_object();
        for (size_t i = 0; i < n_figures; i++)
            json_object_set_new(object, figures[i].name, json_figure(figures[i].value));
        return output_json(object, err);
    }
    for (size_t i = 0; i < n_figures; i++)
        printf("%-22s%.6g\n", figures[i].name, figures[i].value);
    return INGOT_OK;
}

static ingot_status score(struct scoring *scoring, const struct options *options, ingot_error *err)
{
    if (options->chunks == 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "with --chunks 0 there is nothing to score");
    TRY(open_named_model(options, &scoring->model, err));
    TRY(ingot_model_tokenizer(scoring->model, &scoring->tokenizer, err));
    scoring->vocabulary = ingot_model_describe(scoring->model)->vocabulary;
    TRY(read_text(scoring, options, err));
    TRY(open_reader(scoring, &scoring->subject, options_device(options, options->device), err));
    if (options->against)
        TRY(open_reader(scoring, &scoring->reference, options_device(options, options->against), err));
    scoring->last_report = time(NULL);
    for (size_t chunk = 0; chunk < scoring->n_chunks; chunk++)
        TRY(score_chunk(scoring, chunk, err));
    return report(scoring, options, err);
}

static void close_reader(struct reader *reader)
{
    free(reader->logits);
    ingot_session_close(reader->session);
}

ingot_status command_perplexity(const struct options *options, ingot_error *err)
{
    struct scoring scoring = {0};
    ingot_status status = score(&scoring, options, err);
    close_reader(&scoring.reference);
    close_reader(&scoring.subject);
    ingot_tokens_free(&scoring.tokens);
    free(scoring.text.bytes);
    ingot_model_close(scoring.model);
    return status;
}
