/* Running the model for answers: which of them a step takes, and how much of each. */
#include "base/error.h"
#include "engine/answer.h"
#include "engine/reuse.h"

struct batch {
    ingot_session *session;
    ingot_answer *const *answers;
    size_t n_running, n_answers; /* the cache has room for the first; the others wait */
    size_t n_feeds;              /* in the session's scratch */
    uint32_t n_rows;
};

static ingot_status check_answers(const struct batch *batch, ingot_error *err)
{
    for (size_t i = 0; i < batch->n_answers; i++) {
        ingot_sequence *sequence = batch->answers[i]->sequence;
        if (sequence->session != batch->session || batch->n_answers > batch->session->info.sequences)
            return FAIL(err, INGOT_BAD_ARGUMENT, "the answers are not each in a sequence of one session");
        if (sequence->length != batch->answers[i]->fed)
            return FAIL(err, INGOT_BAD_ARGUMENT, "the sequence was changed in the middle of its answer");
        sequence->is_fed = false;
    }
    return INGOT_OK;
}

/* As if they shared nothing, so that the choice holds whatever is emptied. The oldest always fits. */
static size_t count_running(const struct batch *batch)
{
    uint64_t blocks = 0;
    for (size_t i = 0; i < batch->n_answers; i++) {
        blocks += DIV_UP(batch->answers[i]->length, BLOCK_POSITIONS);
        if (blocks > batch->session->pool.n_blocks)
            return i;
    }
    return batch->n_answers;
}

static void add_feed(struct batch *batch, ingot_answer *answer, uint32_t n_tokens, uint32_t n_logits)
{
    ingot_session *session = batch->session;
    session->feeds[batch->n_feeds] = (ingot_feed){answer->sequence, answer->text + answer->fed, n_tokens, n_logits};
    session->draws[batch->n_feeds] = (ingot_draw){.sampler = answer->options.sampler};
    session->fed_answers[batch->n_feeds++] = answer;
    batch->n_rows += n_tokens;
    answer->sequence->is_fed = true;
}

/* Idle sequences go first, and then the answers that wait, from the newest. */
static void make_room(const struct batch *batch)
{
    ingot_session *session = batch->session;
    uint64_t wanted = 0;
    for (size_t i = 0; i < batch->n_feeds; i++)
        wanted += sequence_blocks_wanted(session->feeds[i].sequence, session->feeds[i].n_tokens);
    while (wanted > session->pool.n_free && reuse_evict(session))
        continue;
    for (size_t i = batch->n_answers; i-- > batch->n_running && wanted > session->pool.n_free;) {
        ingot_answer *answer = batch->answers[i];
        ingot_sequence_truncate(answer->sequence, 0);
        answer->fed = 0;
        if (answer->length == answer->n_prompt)
            answer->info.n_cached = 0;
    }
}

static ingot_status run_feeds(struct batch *batch, ingot_error *err)
{
    ingot_session *session = batch->session;
    make_room(batch);
    TRY(ingot_session_draw(session, session->feeds, batch->n_feeds, session->draws, err));
    for (size_t i = 0; i < batch->n_feeds; i++)
        answer_take_in(session->fed_answers[i], &session->feeds[i], &session->draws[i]);
    batch->n_feeds = batch->n_rows = 0;
    return INGOT_OK;
}

/* Only an answer that is alone drafts: in company the rows that cost nothing are taken. */
static ingot_status run_with_draft(struct batch *batch, ingot_answer *answer, ingot_error *err)
{
    ingot_session *session = batch->session;
    uint32_t n_drafted = answer_write_draft(answer);
    add_feed(batch, answer, 1 + n_drafted, 1 + n_drafted);
    double start = ingot_session_time(session).seconds;
    TRY(run_feeds(batch, err));
    draft_cost_learn(&session->draft_cost, n_drafted, ingot_session_time(session).seconds - start);
    return INGOT_OK;
}

static bool is_ready(const ingot_answer *answer, bool to_read)
{
    return answer_is_waiting(answer) && !answer->sequence->is_fed && answer_is_reading(answer) == to_read;
}

static ingot_answer *shortest_reading(const struct batch *batch)
{
    ingot_answer *found = NULL;
    for (ingot_answer *const *each = batch->answers; each < batch->answers + batch->n_running; each++)
        if (is_ready(*each, true) && (!found || (*each)->length - (*each)->fed < found->length - found->fed))
            found = *each;
    return found;
}

/* A recurrent model's chunks end with a block, and at a branch, since only the states there can be shared. */
static uint32_t chunk_end(const ingot_answer *answer, uint32_t most_rows)
{
    uint32_t end = answer->fed + MIN(answer->length - answer->fed, most_rows),
             branch = answer->sequence->history.branch;
    if (answer->sequence->session->capacity.slots == 0)
        return end;
    if (answer->fed < branch && branch < end)
        return branch;
    uint32_t whole = end / BLOCK_POSITIONS * BLOCK_POSITIONS;
    return end < answer->length && whole > answer->fed ? whole : end;
}

static void add_chunks(struct batch *batch, uint32_t most_rows)
{
    for (ingot_answer *answer; most_rows > 0 && (answer = shortest_reading(batch));) {
        answer_reuse(answer);
        uint32_t end = chunk_end(answer, most_rows), count = end - answer->fed;
        add_feed(batch, answer, count, end == answer->length && end < answer->limit);
        most_rows = end < answer->length ? 0 : most_rows - count;
    }
}

/* Prompts take up to `step_rows` with the rest, but a block at least. */
static ingot_status advance(ingot_answer *const *answers, size_t n_answers, uint32_t step_rows, ingot_error *err)
{
    ingot_session *session = answers[0]->sequence->session;
    struct batch batch = {session, answers, .n_answers = n_answers};
    TRY(check_answers(&batch, err));
    batch.n_running = count_running(&batch);
    if (batch.n_running == 1 && is_ready(answers[0], false))
        return run_with_draft(&batch, answers[0], err);
    draft_cost_retime(&session->draft_cost);
    for (size_t i = 0; i < batch.n_running; i++)
        if (is_ready(answers[i], false))
            add_feed(&batch, answers[i], 1, 1);
    /* Where a long step takes other arithmetic, a prompt in it would change the other answers. */
    if (batch.n_feeds > 0 && session->device->info.exact_rows < session->capacity.rows)
        TRY(run_feeds(&batch, err));
    add_chunks(&batch, MAX(step_rows - MIN(batch.n_rows, step_rows), BLOCK_POSITIONS));
    return batch.n_feeds > 0 ? run_feeds(&batch, err) : INGOT_OK;
}

ingot_status ingot_answers_advance(ingot_answer *const *answers, size_t n_answers, ingot_error *err)
{
    return n_answers ? advance(answers, n_answers, answers[0]->sequence->session->capacity.rows, err) : INGOT_OK;
}

ingot_status ingot_answer_next(ingot_answer *answer, uint32_t *token, ingot_error *err)
{
    *token = INGOT_NO_TOKEN;
    while (answer_is_waiting(answer))
        TRY(advance(&answer, 1, UINT32_MAX, err));
    *token = ingot_answer_take(answer);
    return INGOT_OK;
}
