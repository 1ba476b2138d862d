/* One answer: its text, its drafts, and when it ends. batch.c runs the model for it. */
#include "engine/answer.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/reuse.h"
#include "engine/sampler.h"

static bool is_end(const ingot_answer *answer, uint32_t token)
{
    const ingot_tokenizer *tokenizer = &answer->sequence->session->model->tokenizer;
    return !answer->options.ignore_end && tokenizer->inner && ingot_token_is_end(tokenizer, token);
}

static bool has_drafts(const ingot_answer *answer)
{
    return answer->options.drafts == INGOT_DRAFTS_LOOKUP;
}

bool answer_is_waiting(const ingot_answer *answer)
{
    return answer->taken == answer->length && (answer->length < answer->limit || answer->fed < answer->n_prompt);
}

void answer_reuse(ingot_answer *answer)
{
    reuse_longest_prefix(answer->sequence, answer->text, answer->length);
    if (answer->length == answer->n_prompt)
        answer->info.n_cached += answer->sequence->length - answer->fed;
    answer->fed = answer->sequence->length;
}

/* It stops short of the limit and of an end token, so that nothing is fed or drawn that would not be without it. */
uint32_t answer_write_draft(ingot_answer *answer)
{
    if (!has_drafts(answer))
        return 0;
    const ingot_session *session = answer->sequence->session;
    float odds[MAX_DRAFT];
    uint32_t room = MIN(session->info.max_draft, answer->limit - answer->length - 1);
    uint32_t guessed = lookup_guess(&answer->lookup, answer->text, room, odds), usable = 0;
    while (usable < guessed && !is_end(answer, answer->text[answer->length + usable]))
        usable++;
    return draft_cost_best_length(&session->draft_cost, odds, usable);
}

void answer_take_in(ingot_answer *answer, const ingot_feed *feed, const ingot_draw *draw)
{
    answer->fed = answer->sequence->length;
    if (feed->n_logits == 0)
        return;
    answer->info.n_drafted += feed->n_logits - 1;
    answer->info.n_accepted += draw->n_accepted;
    answer->length += draw->n_accepted;
    answer->text[answer->length++] = draw->token;
    while (has_drafts(answer) && answer->lookup.length < answer->length)
        lookup_advance(&answer->lookup, answer->text);
}

uint32_t ingot_answer_take(ingot_answer *answer)
{
    if (answer_is_waiting(answer))
        return INGOT_NO_TOKEN;
    if (answer->taken == answer->limit)
        answer->info.finish = INGOT_FINISH_LENGTH;
    else if (is_end(answer, answer->text[answer->taken]))
        answer->info.finish = INGOT_FINISH_END;
    return answer->info.finish == INGOT_UNFINISHED ? answer->text[answer->taken++] : INGOT_NO_TOKEN;
}

const ingot_logprobs *ingot_answer_logprobs(const ingot_answer *answer)
{
    if (answer->taken == answer->n_prompt)
        return NULL;
    return sampler_logprobs(answer->options.sampler, answer->picks_before + answer->taken - answer->n_prompt - 1);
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
    uint64_t most = options->max_tokens ? options->max_tokens : UINT64_MAX;
    uint32_t limit = options->reads_only ? length : length + (uint32_t)MIN(most, context - length);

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
    if (options->sampler) {
        opened->picks_before = sampler_picks(options->sampler);
        ingot_sampler_set_text(options->sampler, prompt, length);
    }
    answer_reuse(opened);
    sequence->has_answer = true;
    sequence->prompt_end = length;
    *answer = opened;
    return INGOT_OK;
}

void ingot_answer_close(ingot_answer *answer)
{
    if (!answer)
        return;
    answer->sequence->has_answer = false;
    answer->sequence->last_use = ++answer->sequence->session->answers_closed;
    lookup_free(&answer->lookup);
    free(answer);
}

const ingot_answer_info *ingot_answer_describe(const ingot_answer *answer)
{
    return &answer->info;
}
