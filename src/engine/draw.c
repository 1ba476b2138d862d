#include "engine/draw.h"

#include <inttypes.h>

#include "base/error.h"
#include "engine/sampler.h"

ingot_status draw_check(const ingot_session *session, const ingot_feed *feed, const ingot_draw *draw, ingot_error *err)
{
    uint32_t vocabulary = session->model->info.vocabulary;
    if (!draw->sampler || sampler_vocabulary(draw->sampler) != vocabulary)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a draw needs a sampler for the model's vocabulary of %" PRIu32,
                    vocabulary);
    /* A longer run of rows may take a prefill's arithmetic, and then a draft would change the answer. */
    if (feed->n_logits > 1 && feed->n_tokens > session->info.max_draft + 1)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a feed that ends in a draft has %zu tokens, but the limit is %" PRIu32,
                    feed->n_tokens, session->info.max_draft + 1);
    return INGOT_OK;
}

struct step draw_start(const ingot_session *session, const ingot_feed *feeds, size_t n_feeds, ingot_draw *draws)
{
    uint32_t top_k = 0;
    for (size_t i = 0; i < n_feeds; i++) {
        draws[i].n_accepted = 0;
        if (feeds[i].n_logits)
            top_k = MAX(top_k, sampler_top_k(draws[i].sampler));
    }
    if (top_k == 0 || top_k > session->device->info.max_top_k)
        return (struct step){.rows = session->rows, .logits = session->logits};
    return (struct step){.rows = session->rows, .top_k = top_k, .top = session->top};
}

/* Every token is drawn from the model's own logits, and a draft only decides whether the next row is the right one to
 * go on from. So the sampler sees just the rows that it would see a token at a time. */
void draw_row(const struct step *step, size_t result, const ingot_feed *feed, size_t index, ingot_draw *draw)
{
    if (index > draw->n_accepted)
        return;
    draw->token = step->top_k
                      ? sampler_pick_top(draw->sampler, step->top + result * step->top_k, step->top_k)
                      : ingot_sampler_pick(draw->sampler, step->logits + result * sampler_vocabulary(draw->sampler));
    size_t guess = feed->n_tokens - feed->n_logits + index + 1;
    if (guess < feed->n_tokens && feed->tokens[guess] == draw->token)
        draw->n_accepted++;
}

size_t draw_rejected(const ingot_feed *feed, const ingot_draw *draw)
{
    return feed->n_logits ? feed->n_logits - 1 - draw->n_accepted : 0;
}
