/* Turns feeds of any length into steps that the device has room for. */
#include <inttypes.h>

#include "base/error.h"
#include "engine/draw.h"
#include "engine/profile.h"

/* Feeds on their way through the device. */
struct passage {
    ingot_session *session;
    const ingot_feed *feeds;
    struct results results;
    struct step step; /* the rows gathered so far */
    size_t feed, row; /* the next row to draw from: its feed, and its place among those that the feed wants */
};

static ingot_status check_feed(const ingot_session *session, const ingot_feed *feed, bool has_room, ingot_error *err)
{
    if (!feed->sequence || feed->sequence->session != session)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a feed names no sequence of this session");
    if (feed->n_logits > feed->n_tokens)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a feed of %zu tokens asks for %zu rows of logits", feed->n_tokens,
                    feed->n_logits);
    if (feed->n_logits && !has_room)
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
                                struct results results, ingot_error *err)
{
    for (size_t i = 0; i < n_feeds; i++) {
        TRY(check_feed(session, &feeds[i], results.logits || results.draws, err));
        if (results.draws && feeds[i].n_logits)
            TRY(draw_check(session, &feeds[i], &results.draws[i], err));
        feeds[i].sequence->is_fed = false;
    }
    uint64_t blocks = 0;
    for (size_t i = 0; i < n_feeds; i++) {
        if (feeds[i].sequence->is_fed)
            return FAIL(err, INGOT_BAD_ARGUMENT, "two feeds name the same sequence");
        feeds[i].sequence->is_fed = true;
        blocks += sequence_blocks_wanted(feeds[i].sequence, feeds[i].n_tokens);
    }
    return check_fits_cache(session, blocks, err);
}

static void draw_next(struct passage *passage, size_t result)
{
    for (; passage->row == passage->feeds[passage->feed].n_logits; passage->feed++)
        passage->row = 0;
    draw_row(&passage->step, result, &passage->feeds[passage->feed], passage->row++,
             &passage->results.draws[passage->feed]);
}

/* Runs the rows gathered so far, hands their results over, and leaves the step empty. */
static ingot_status flush(struct passage *passage, ingot_error *err)
{
    const ingot_session *session = passage->session;
    struct step *step = &passage->step;
    if (step->n_rows > 0)
        TRY(passage->results.profile ? profile_step(session, step, passage->results.profile, err)
                                     : session->device->backend->step(session->device, step, err));
    for (size_t i = 0, result = 0; i < step->n_rows; i++) {
        if (!step->rows[i].wants_logits)
            continue;
        if (passage->results.draws)
            draw_next(passage, result++);
        else
            step->logits += session->model->info.vocabulary;
    }
    step->n_rows = 0;
    return INGOT_OK;
}

static bool has_draft(const ingot_feed *feed, struct results results)
{
    return results.draws && feed->n_logits > 1;
}

static bool is_prompt(const ingot_feed *feed, struct results results)
{
    return feed->n_tokens > 1 && !has_draft(feed, results);
}

/* For how long the state after the step's latest row is wanted. */
static enum keeping keeping_of(const struct passage *passage, const ingot_feed *feed, const struct row *row)
{
    uint32_t length = row->position + 1, end = feed->sequence->length;
    if (length == end || (has_draft(feed, passage->results) && row->wants_logits))
        return KEEP_FOR_FEED;
    if (is_prompt(feed, passage->results) &&
        is_snapshot_length(passage->session->quota, length,
                           feed->sequence->has_answer ? MAX(end, feed->sequence->prompt_end) : end))
        return KEEP_SNAPSHOT;
    return passage->step.n_rows == passage->session->capacity.rows ? KEEP_FOR_STEP : KEEP_NONE;
}

static void add_row(struct passage *passage, const ingot_feed *feed, uint32_t position)
{
    ingot_sequence *sequence = feed->sequence;
    struct row *row = &passage->session->rows[passage->step.n_rows++];
    bool is_first = passage->step.n_rows == 1 || row[-1].blocks != sequence->blocks;
    *row = (struct row){
        .token = sequence->tokens[position],
        .position = position,
        .blocks = sequence->blocks,
        .wants_logits = sequence->length - position <= feed->n_logits,
        .start_slot = is_first ? history_latest(&sequence->history) : NO_SLOT,
        .end_slot = NO_SLOT,
    };
    enum keeping keeping = passage->session->capacity.slots ? keeping_of(passage, feed, row) : KEEP_NONE;
    if (keeping != KEEP_NONE)
        row->end_slot = history_keep(&sequence->history, position + 1, keeping);
}

/* The feeds' tokens are already the ends of their sequences. */
static ingot_status run_feeds(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, struct results results,
                              ingot_error *err)
{
    struct passage passage = {session, feeds, results, .step = {.rows = session->rows, .logits = results.logits}};
    if (results.draws)
        passage.step = draw_start(session, feeds, n_feeds, results.draws);
    const ingot_feed *first_in_step = feeds;
    for (const ingot_feed *feed = feeds; feed < feeds + n_feeds; feed++) {
        const ingot_sequence *sequence = feed->sequence;
        for (uint32_t position = sequence->length - (uint32_t)feed->n_tokens; position < sequence->length; position++) {
            add_row(&passage, feed, position);
            if (passage.step.n_rows < session->capacity.rows)
                continue;
            TRY(flush(&passage, err));
            history_expire(&first_in_step->sequence->history, KEEP_FOR_STEP);
            first_in_step = feed;
        }
    }
    TRY(flush(&passage, err));
    return results.profile ? profile_share_out(results.profile, err) : INGOT_OK;
}

/* Cuts what was wrong of a draft, and lets go of the states that only this feed needed. */
static void settle(const ingot_feed *feed, struct results results, size_t n_rejected)
{
    ingot_sequence *sequence = feed->sequence;
    ingot_sequence_truncate(sequence, sequence->length - n_rejected);
    if (sequence->session->capacity.slots && is_prompt(feed, results))
        history_end_prompt(&sequence->history, sequence->session->quota, sequence->length - (uint32_t)feed->n_tokens);
    else
        history_expire(&sequence->history, KEEP_FOR_FEED);
}

ingot_status session_feed(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, struct results results,
                          ingot_error *err)
{
    TRY(check_feeds(session, feeds, n_feeds, results, err));
    for (const ingot_feed *feed = feeds; feed < feeds + n_feeds; feed++)
        for (size_t i = 0; i < feed->n_tokens; i++)
            sequence_append(feed->sequence, feed->tokens[i]);

    ingot_status status = run_feeds(session, feeds, n_feeds, results, err);
    for (size_t i = 0; i < n_feeds; i++) {
        ingot_sequence *sequence = feeds[i].sequence;
        if (status != INGOT_OK)
            ingot_sequence_truncate(sequence, sequence->length - feeds[i].n_tokens);
        else
            settle(&feeds[i], results, results.draws ? draw_rejected(&feeds[i], &results.draws[i]) : 0);
    }
    return status;
}

ingot_status ingot_session_step(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, float *logits,
                                ingot_error *err)
{
    return session_feed(session, feeds, n_feeds, (struct results){.logits = logits}, err);
}

ingot_status ingot_session_draw(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, ingot_draw *draws,
                                ingot_error *err)
{
    return session_feed(session, feeds, n_feeds, (struct results){.draws = draws}, err);
}
