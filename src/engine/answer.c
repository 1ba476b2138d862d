/* An answer: what to feed next, with a draft where one pays, and when to stop. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/lookup.h"
#include "engine/session.h"

struct ingot_answer {
    ingot_sequence *sequence;
    ingot_answer_options options;
    ingot_answer_info info;
    struct lookup lookup; /* unless drafts are off */
    uint32_t n_prompt;
    uint32_t fed, taken, length, limit; /* places in `text`: how far the sequence, the caller and the draws have got */
    uint32_t text[];                    /* [limit]: the prompt, the tokens drawn, and a draft */
};

static bool is_end(const ingot_answer *answer, uint32_t token)
{
    const ingot_tokenizer *tokenizer = &answer->sequence->session->model->tokenizer;
    return !answer->options.ignore_end && tokenizer->inner && ingot_token_is_end(tokenizer, token);
}

static bool has_drafts(const ingot_answer *answer)
{
    return answer->options.drafts == INGOT_DRAFTS_LOOKUP;
}

/* Writes a draft past the end of the text, and returns its length. It stops short of the limit and of an end token, so
 * that nothing is fed or drawn that would not be without it. */
static uint32_t write_draft(ingot_answer *answer)
{
    const ingot_session *session = answer->sequence->session;
    float odds[MAX_DRAFT];
    uint32_t room = MIN(session->info.max_draft, answer->limit - answer->length - 1);
    uint32_t guessed = lookup_guess(&answer->lookup, answer->text, room, odds), usable = 0;
    while (usable < guessed && !is_end(answer, answer->text[answer->length + usable]))
        usable++;
    return draft_cost_best_length(&session->draft_cost, odds, usable);
}

static void take_in(ingot_answer *answer, uint32_t n_drafted, const ingot_draw *draw)
{
    answer->info.n_drafted += n_drafted;
    answer->info.n_accepted += draw->n_accepted;
    answer->length += draw->n_accepted;
    answer->text[answer->length++] = draw->token;
    while (has_drafts(answer) && answer->lookup.length < answer->length)
        lookup_advance(&answer->lookup, answer->text);
}

/* Feeds the prompt, or else the last token and a draft. Never both: a prompt's rows may take other arithmetic. */
static ingot_status advance(ingot_answer *answer, ingot_error *err)
{
    ingot_session *session = answer->sequence->session;
    if (answer->sequence->length != answer->fed)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the sequence was changed in the middle of its answer");
    bool is_prompt = answer->length == answer->n_prompt, has_room = answer->length < answer->limit;
    uint32_t n_drafted = has_drafts(answer) && !is_prompt ? write_draft(answer) : 0;
    ingot_feed feed = {answer->sequence, answer->text + answer->fed, answer->length - answer->fed + n_drafted,
                       has_room + n_drafted};
    ingot_draw draw = {.sampler = answer->options.sampler};

    double start = ingot_session_time(session).seconds;
    TRY(ingot_session_draw(session, &feed, 1, &draw, err));
    if (is_prompt)
        draft_cost_retime(&session->draft_cost);
    else
        draft_cost_learn(&session->draft_cost, n_drafted, ingot_session_time(session).seconds - start);

    answer->fed = answer->sequence->length;
    if (has_room)
        take_in(answer, n_drafted, &draw);
    return INGOT_OK;
}

ingot_status ingot_answer_next(ingot_answer *answer, uint32_t *token, ingot_error *err)
{
    *token = INGOT_NO_TOKEN;
    if (answer->taken == answer->length && (answer->length < answer->limit || answer->fed < answer->n_prompt))
        TRY(advance(answer, err));
    if (answer->taken == answer->limit)
        answer->info.finish = INGOT_FINISH_LENGTH;
    else if (is_end(answer, answer->text[answer->taken]))
        answer->info.finish = INGOT_FINISH_END;
    else
        *token = answer->text[answer->taken++];
    return INGOT_OK;
}

ingot_status ingot_answer_open(ingot_sequence *sequence, const uint32_t *prompt, size_t n_prompt,
                               const ingot_answer_options *options, ingot_answer **answer, ingot_error *err)
{
    *answer = NULL;
    uint32_t context = sequence->session->info.context;
    if (n_prompt == 0)
        return FAIL(err, INGOT_BAD_ARGUMENT, "the prompt has no tokens");
    TRY(check_fits_context(n_prompt, context, err));
    uint32_t length = (uint32_t)n_prompt;
    uint32_t limit = options->total_tokens ? (uint32_t)MAX(length, MIN(options->total_tokens, context)) : context;

    ingot_answer *opened = malloc(sizeof *opened + limit * sizeof *opened->text);
    if (!opened)
        return FAIL_NO_MEMORY(err);
    *opened = (ingot_answer){sequence, *options, .n_prompt = length, .taken = length, .length = length, .limit = limit};
    memcpy(opened->text, prompt, length * sizeof *prompt);
    ingot_status status = has_drafts(opened) ? lookup_init(&opened->lookup, prompt, length, limit, err) : INGOT_OK;
    if (status != INGOT_OK) {
        ingot_answer_close(opened);
        return status;
    }
    opened->info.n_cached = ingot_sequence_sync(sequence, prompt, length);
    opened->fed = sequence->length;
    *answer = opened;
    return INGOT_OK;
}

void ingot_answer_close(ingot_answer *answer)
{
    if (answer)
        lookup_free(&answer->lookup);
    free(answer);
}

const ingot_answer_info *ingot_answer_describe(const ingot_answer *answer)
{
    return &answer->info;
}
