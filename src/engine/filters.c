#include "engine/filters.h"

#include <float.h>
#include <math.h>

#include "base/random.h"

enum { CHUNK = 256 }; /* logits that are passed over together */

/* The fewest likeliest of the candidates offered whose weights reach `target`: top-k where each weighs one, and top-p
 * where each weighs its probability. */
struct shortlist {
    struct candidate *heap; /* the least likely first */
    size_t count;
    double weight, target;
};

/* Ties go to the lower token, as in a greedy pick. */
static bool is_likelier(struct candidate a, struct candidate b)
{
    return a.logit > b.logit || (a.logit == b.logit && a.token < b.token);
}

static void shortlist_push(struct shortlist *list, struct candidate candidate)
{
    size_t hole = list->count++;
    for (; hole > 0 && is_likelier(list->heap[(hole - 1) / 2], candidate); hole = (hole - 1) / 2)
        list->heap[hole] = list->heap[(hole - 1) / 2];
    list->heap[hole] = candidate;
    list->weight += candidate.weight;
}

static void shortlist_pop(struct shortlist *list)
{
    list->weight -= list->heap[0].weight;
    struct candidate last = list->heap[--list->count];
    size_t hole = 0;
    for (size_t child = 1; child < list->count; hole = child, child = 2 * hole + 1) {
        if (child + 1 < list->count && is_likelier(list->heap[child], list->heap[child + 1]))
            child++;
        if (!is_likelier(last, list->heap[child]))
            break;
        list->heap[hole] = list->heap[child];
    }
    list->heap[hole] = last;
}

static void shortlist_offer(struct shortlist *list, struct candidate candidate)
{
    if (list->count > 0 && list->weight >= list->target && !is_likelier(candidate, list->heap[0]))
        return;
    shortlist_push(list, candidate);
    while (list->count > 1 && list->weight - list->heap[0].weight >= list->target)
        shortlist_pop(list);
}

/* Leaves the heap as an array with the likeliest first, whatever order they were offered in. Returns its length. */
static size_t shortlist_sort(struct shortlist *list)
{
    size_t count = list->count;
    while (list->count > 1) {
        struct candidate least = list->heap[0];
        shortlist_pop(list);
        list->heap[list->count] = least;
    }
    return count;
}

static struct candidate likeliest(const struct candidate *candidates, size_t count)
{
    struct candidate best = {.logit = -INFINITY};
    for (size_t i = 0; i < count; i++)
        if (is_likelier(candidates[i], best))
            best = candidates[i];
    return best;
}

/* Sets each weight to a probability times some constant, and returns their sum. */
static double weigh(struct candidate *candidates, size_t count, float best_logit, double temperature)
{
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        candidates[i].weight = expf((float)((candidates[i].logit - best_logit) / temperature));
        total += candidates[i].weight;
    }
    return total;
}

/* Of the tokens above `bar`. Nearly every chunk falls at one comparison, and so does a NaN. */
static size_t keep_top_k(struct filters *filters, const float *logits, uint32_t top_k, float bar)
{
    struct shortlist list = {.heap = filters->candidates, .target = top_k};
    bool keeps_all = top_k >= filters->vocabulary;
    for (uint32_t first = 0; first < filters->vocabulary; first += CHUNK) {
        uint32_t count = MIN(filters->vocabulary - first, CHUNK);
        if (filters->kernels->largest_logit(logits + first, count) <= bar)
            continue;
        for (uint32_t token = first; token < first + count; token++) {
            if (!(logits[token] > bar))
                continue;
            struct candidate candidate = {.token = token, .logit = logits[token], .weight = 1};
            if (keeps_all)
                list.heap[list.count++] = candidate;
            else
                shortlist_offer(&list, candidate);
            if (!keeps_all && list.count == top_k)
                bar = list.heap[0].logit;
        }
    }
    return keeps_all ? list.count : shortlist_sort(&list);
}

/* `total` is the weight of all that top-k left, of which the candidates may be only the likelier; 0 if they are all. */
static size_t keep_top_p(struct candidate *candidates, size_t count, float best_logit, double top_p, double total)
{
    if (top_p >= 1)
        return count;
    double own = weigh(candidates, count, best_logit, 1);
    struct shortlist list = {.heap = candidates, .target = top_p * (total > 0 ? total : own)};
    for (size_t i = 0; i < count; i++)
        shortlist_offer(&list, candidates[i]); /* in place: it never outgrows `i` */
    return list.count;
}

static size_t keep_min_p(struct candidate *candidates, size_t count, float best_logit, double min_p)
{
    double lowest = best_logit + log(min_p);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (candidates[i].logit >= lowest)
            candidates[kept++] = candidates[i];
    return kept;
}

/* Draws from the `count` candidates that top-k left. */
static uint32_t pick_candidate(struct filters *filters, size_t count, double total)
{
    const ingot_sampler_options *options = &filters->options;
    struct candidate *candidates = filters->candidates, best = likeliest(candidates, count);
    if (count <= 1 || isinf(best.logit))
        return best.token;

    count = keep_top_p(candidates, count, best.logit, options->top_p, total);
    count = keep_min_p(candidates, count, best.logit, options->min_p);

    double left = random_fraction(&filters->random) * weigh(candidates, count, best.logit, options->temperature);
    for (size_t i = 0; i < count; i++) {
        left -= candidates[i].weight;
        if (left < 0)
            return candidates[i].token;
    }
    return best.token; /* rounding left a crumb */
}

/* Adds up the whole vocabulary's weights until they pass `limit`, and notes the token at which they did. */
static double weigh_vocabulary(const struct filters *filters, const float *logits, float best, double temperature,
                               double limit, uint32_t *token)
{
    float weights[CHUNK], factor = (float)fmin(fmax(1 / temperature, FLT_MIN), FLT_MAX);
    double total = 0;
    for (uint32_t first = 0; first < filters->vocabulary && total <= limit; first += CHUNK) {
        uint32_t count = MIN(filters->vocabulary - first, CHUNK);
        double within = total;
        total += filters->kernels->weigh_logits(logits + first, best, factor, weights, count);
        for (uint32_t i = 0; total > limit && within <= limit && i < count; i++) {
            within += weights[i];
            if (weights[i] > 0)
                *token = first + i;
        }
    }
    return total;
}

/* Without a top-k, only those that the other filters might keep become candidates; and with no filter, none do. */
static uint32_t pick_from_all(struct filters *filters, const float *logits, float best)
{
    const ingot_sampler_options *options = &filters->options;
    uint32_t token = 0;
    if (options->top_p >= 1 && options->min_p == 0) {
        double total = weigh_vocabulary(filters, logits, best, options->temperature, INFINITY, &token);
        weigh_vocabulary(filters, logits, best, options->temperature, random_fraction(&filters->random) * total,
                         &token);
        return token;
    }
    double total = options->top_p < 1 ? weigh_vocabulary(filters, logits, best, 1, INFINITY, &token) : 0;
    /* All that weigh less than this together weigh less than what top-p leaves out. */
    double hopeless = (1 - options->top_p) * total / filters->vocabulary;
    float bar = nextafterf((float)(best + log(fmin(fmax(hopeless, options->min_p), 1))), -INFINITY);
    return pick_candidate(filters, keep_top_k(filters, logits, UINT32_MAX, bar), total);
}

uint32_t filters_top_k(const struct filters *filters)
{
    const ingot_sampler_options *options = &filters->options;
    if (options->temperature == 0)
        return 1;
    return options->top_k > 0 && options->top_k < filters->vocabulary ? options->top_k : UINT32_MAX;
}

uint32_t filters_pick(struct filters *filters, const float *logits)
{
    uint32_t top_k = filters_top_k(filters);
    float best = top_k == UINT32_MAX ? filters->kernels->largest_logit(logits, filters->vocabulary) : NAN;
    if (isfinite(best))
        return pick_from_all(filters, logits, best);
    return pick_candidate(filters, keep_top_k(filters, logits, top_k, -INFINITY), 0);
}

uint32_t filters_pick_top(struct filters *filters, const struct top_logit *top, uint32_t count)
{
    struct shortlist list = {.heap = filters->candidates, .target = filters_top_k(filters)};
    for (uint32_t i = 0; i < count; i++)
        if (top[i].logit > -INFINITY)
            shortlist_offer(&list, (struct candidate){.token = top[i].token, .logit = top[i].logit, .weight = 1});
    return pick_candidate(filters, shortlist_sort(&list), 0);
}

void filters_find_logprobs(struct filters *filters, const float *logits, uint32_t token, ingot_logprobs *logprobs)
{
    uint32_t wanted = MIN(filters->options.top_logprobs, filters->vocabulary - 1), unused;
    float best = filters->kernels->largest_logit(logits, filters->vocabulary);
    double offset = best + log(weigh_vocabulary(filters, logits, best, 1, INFINITY, &unused));
    logprobs->logprob = (float)(logits[token] - offset);
    logprobs->n_top = wanted ? (uint32_t)keep_top_k(filters, logits, wanted, -INFINITY) : 0;
    for (uint32_t i = 0; i < logprobs->n_top; i++)
        logprobs->top[i] =
            (struct ingot_logprob){filters->candidates[i].token, (float)(filters->candidates[i].logit - offset)};
}
