#include "engine/reuse.h"

#include <string.h>

/* A template may take back this much of a prompt in the next turn, such as an empty block of reasoning. A different
 * question differs by more, since the end of its turn and the start of the answer follow it. */
enum { REWRITTEN_TAIL = 5 };

static void share_start(ingot_sequence *sequence, const ingot_sequence *donor, uint32_t length)
{
    ingot_sequence_truncate(sequence, 0);
    for (uint32_t i = 0; i < length / BLOCK_POSITIONS; i++)
        sequence->blocks[i] = block_pool_share(&sequence->session->pool, donor->blocks[i]);
    memcpy(sequence->tokens, donor->tokens, length * sizeof *donor->tokens);
    sequence->length = length;
    if (sequence->session->capacity.slots)
        history_share(&sequence->history, history_shareable(&donor->history, length));
}

void reuse_longest_prefix(ingot_sequence *sequence, const uint32_t *tokens, size_t n_tokens)
{
    const ingot_session *session = sequence->session;
    const ingot_sequence *donor = NULL;
    uint32_t longest = sequence->length, branch = 0;
    for (const ingot_sequence *other = session->sequences; other < session->sequences + session->info.sequences;
         other++) {
        if (other == sequence)
            continue;
        uint32_t usable = sequence_common_length(other, tokens, n_tokens) / BLOCK_POSITIONS * BLOCK_POSITIONS;
        branch = MAX(branch, usable);
        if (session->capacity.slots) {
            const struct kept_state *state = history_shareable(&other->history, usable);
            usable = state ? state->length : 0;
        }
        if (usable > longest) {
            longest = usable;
            donor = other;
        }
    }
    if (donor)
        share_start(sequence, donor, longest);
    sequence->history.branch = branch; /* where there is no state to share yet, the next such prompt will find one */
}

static ingot_sequence *idle_longest(ingot_session *session, uint32_t least_length)
{
    ingot_sequence *found = NULL;
    for (ingot_sequence *each = session->sequences; each < session->sequences + session->info.sequences; each++)
        if (!each->has_answer && each->length >= least_length && (!found || each->last_use < found->last_use))
            found = each;
    return found;
}

bool reuse_evict(ingot_session *session)
{
    ingot_sequence *sequence = idle_longest(session, 1);
    if (sequence)
        ingot_sequence_truncate(sequence, 0);
    return sequence;
}

ingot_sequence *ingot_session_idle_sequence(ingot_session *session, const uint32_t *prompt, size_t n_prompt)
{
    ingot_sequence *found = idle_longest(session, 0);
    uint32_t longest = REWRITTEN_TAIL;
    for (ingot_sequence *each = session->sequences; each < session->sequences + session->info.sequences; each++) {
        uint32_t common = each->has_answer ? 0 : sequence_common_length(each, prompt, n_prompt);
        if (common > longest && common + REWRITTEN_TAIL >= each->prompt_end) {
            longest = common;
            found = each;
        }
    }
    return found;
}
