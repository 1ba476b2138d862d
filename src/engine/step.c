/* Turns feeds of any length into steps that the device has room for. */
#include <inttypes.h>

#include "base/error.h"
#include "engine/profile.h"

static ingot_status check_feed(const ingot_session *session, const ingot_feed *feed, const float *logits,
                               ingot_error *err)
{
    if (!feed->sequence || feed->sequence->session != session)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a feed names no sequence of this session");
    if (feed->n_logits > feed->n_tokens)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a feed of %zu tokens asks for %zu rows of logits", feed->n_tokens,
                    feed->n_logits);
    if (feed->n_logits && !logits)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a feed asks for logits, but there is nowhere to put them");
    TRY(check_fits_context(feed->sequence->length + feed->n_tokens, session->info.context, err));
    uint32_t vocabulary = session->model->info.vocabulary;
    for (size_t i = 0; i < feed->n_tokens; i++)
        if (feed->tokens[i] >= vocabulary)
            return FAIL(err, INGOT_BAD_ARGUMENT, "token %" PRIu32 " is past the model's vocabulary of %" PRIu32,
                        feed->tokens[i], vocabulary);
    return INGOT_OK;
}

static ingot_status check_feeds(const ingot_session *session, const ingot_feed *feeds, size_t n_feeds,
                                const float *logits, ingot_error *err)
{
    for (size_t i = 0; i < n_feeds; i++) {
        TRY(check_feed(session, &feeds[i], logits, err));
        feeds[i].sequence->is_fed = false;
    }
    for (size_t i = 0; i < n_feeds; i++) {
        if (feeds[i].sequence->is_fed)
            return FAIL(err, INGOT_BAD_ARGUMENT, "two feeds name the same sequence");
        feeds[i].sequence->is_fed = true;
    }
    return INGOT_OK;
}

/* Runs the rows gathered so far, and leaves `step` empty, pointing past their logits. */
static ingot_status flush(const ingot_session *session, struct step *step, ingot_profile *profile, ingot_error *err)
{
    if (step->n_rows > 0)
        TRY(profile ? profile_step(session, step, profile, err)
                    : session->device->backend->step(session->device, step, err));
    for (uint32_t i = 0; i < step->n_rows; i++)
        if (step->rows[i].wants_logits)
            step->logits += session->model->info.vocabulary;
    step->n_rows = 0;
    return INGOT_OK;
}

/* The feeds' tokens are already the ends of their sequences. */
static ingot_status run_feeds(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, float *logits,
                              ingot_profile *profile, ingot_error *err)
{
    struct step step = {.rows = session->rows};
    step.logits = logits;
    for (const ingot_feed *feed = feeds; feed < feeds + n_feeds; feed++) {
        const ingot_sequence *sequence = feed->sequence;
        for (uint32_t position = sequence->length - (uint32_t)feed->n_tokens; position < sequence->length; position++) {
            session->rows[step.n_rows++] = (struct row){
                .token = sequence->tokens[position],
                .position = position,
                .blocks = sequence->blocks,
                .wants_logits = sequence->length - position <= feed->n_logits,
            };
            if (step.n_rows == session->capacity.rows)
                TRY(flush(session, &step, profile, err));
        }
    }
    TRY(flush(session, &step, profile, err));
    return profile ? profile_share_out(profile, err) : INGOT_OK;
}

ingot_status session_feed(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, float *logits,
                          ingot_profile *profile, ingot_error *err)
{
    TRY(check_feeds(session, feeds, n_feeds, logits, err));
    for (const ingot_feed *feed = feeds; feed < feeds + n_feeds; feed++)
        for (size_t i = 0; i < feed->n_tokens; i++)
            sequence_append(feed->sequence, feed->tokens[i]);

    ingot_status status = run_feeds(session, feeds, n_feeds, logits, profile, err);
    if (status != INGOT_OK)
        for (const ingot_feed *feed = feeds; feed < feeds + n_feeds; feed++)
            ingot_sequence_truncate(feed->sequence, feed->sequence->length - feed->n_tokens);
    return status;
}

ingot_status ingot_session_step(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, float *logits,
                                ingot_error *err)
{
    return session_feed(session, feeds, n_feeds, logits, NULL, err);
}
