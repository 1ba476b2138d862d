#include "engine/draft_cost.h"

#include <math.h>

enum { MOST_DRAFTS_IN_A_ROW = 32 }; /* steps slow down as the context grows, which must not be blamed on drafts */

static const double LEARNING_RATE = 0.25;
static const double MOST_SURPRISE = 1.5;          /* a step that is later than this was probably interrupted */
static const double FORGETTING_RATE = 1.0 / 1024; /* so that a slow spell does not end drafts for good */

/* On the low side, since only a length that is tried gets corrected. */
static double first_guess(const struct draft_cost *cost, uint32_t index)
{
    return (index + 1 < cost->free_rows ? 0.1 : 0.4) / fmax(cost->free_rows, 1);
}

void draft_cost_init(struct draft_cost *cost, uint32_t free_rows)
{
    *cost = (struct draft_cost){.free_rows = free_rows};
    for (uint32_t i = 0; i < MAX_DRAFT; i++)
        cost->shares[i] = first_guess(cost, i);
}

void draft_cost_retime(struct draft_cost *cost)
{
    cost->plain_seconds = 0;
}

uint32_t draft_cost_best_length(const struct draft_cost *cost, const float *odds, uint32_t count)
{
    if (cost->plain_seconds == 0 || cost->drafts_in_a_row == MOST_DRAFTS_IN_A_ROW)
        return 0;
    uint32_t best = 0;
    double tokens = 1, steps = 1, best_rate = 1;
    for (uint32_t i = 0; i < count; i++) {
        tokens += odds[i];
        steps += cost->shares[i];
        if (tokens / steps > best_rate) {
            best_rate = tokens / steps;
            best = i + 1;
        }
    }
    return best;
}

static double correction(double expected, double found)
{
    return LEARNING_RATE * (fmin(found, MOST_SURPRISE * expected) - expected);
}

static void learn_plain(struct draft_cost *cost, double seconds)
{
    cost->drafts_in_a_row = 0;
    cost->plain_seconds += cost->plain_seconds > 0 ? correction(cost->plain_seconds, seconds) : seconds;
    for (uint32_t i = 0; i < MAX_DRAFT; i++)
        cost->shares[i] -= FORGETTING_RATE * fmax(0, cost->shares[i] - first_guess(cost, i));
}

/* The clock cannot say which row was the dear one, so the correction goes to each as it was first guessed to cost.
 * Drafts of other lengths sort it out. */
static void learn_draft(struct draft_cost *cost, uint32_t length, double seconds)
{
    cost->drafts_in_a_row++;
    cost->plain_seconds = fmin(cost->plain_seconds, seconds);
    double expected = 1, guessed = 0;
    for (uint32_t i = 0; i < length; i++) {
        expected += cost->shares[i];
        guessed += first_guess(cost, i);
    }
    double change = correction(expected, seconds / cost->plain_seconds);
    for (uint32_t i = 0; i < length; i++)
        cost->shares[i] = fmax(0, cost->shares[i] + change * first_guess(cost, i) / guessed);
}

void draft_cost_learn(struct draft_cost *cost, uint32_t length, double seconds)
{
    if (length == 0)
        learn_plain(cost, seconds);
    else
        learn_draft(cost, length, seconds);
}
