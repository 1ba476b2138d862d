/* Shares a profile's time out among its ops. Workers may be in different ops at once, so each moment is split evenly
 * among those that are at work in it. The shares then add up to the whole. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "engine/profile.h"

/* The start or the end of a span. */
struct edge {
    double time;
    int change; /* in the number of spans that are open */
    const ingot_span *span;
};

static int by_time(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* `shares` has an entry for each span, and starts zeroed. Returns the time in which any span was open. */
static double sweep(const ingot_profile *profile, struct edge *edges, double *shares)
{
    size_t n_edges = 0;
    for (const ingot_span *span = profile->spans; span < profile->spans + profile->n_spans; span++) {
        edges[n_edges++] = (struct edge){span->start, +1, span};
        edges[n_edges++] = (struct edge){span->end, -1, span};
    }
    qsort(edges, n_edges, sizeof *edges, by_time);

    double covered = 0, earned = 0; /* by a span that had been open from the start */
    int open = 0;
    for (const struct edge *edge = edges; edge < edges + n_edges; open += edge->change, edge++) {
        if (open > 0) {
            covered += edge->time - edge[-1].time;
            earned += (edge->time - edge[-1].time) / open;
        }
        shares[edge->span - profile->spans] -= edge->change * earned;
    }
    return covered;
}

static void credit(ingot_op_profile *op, const ingot_span *span, double share)
{
    double length = span->end - span->start;
    op->seconds += share;
    op->worker_seconds += length;
    double waited = 0;
    for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
        waited += span->waits[i];
    /* A core's waits and its span are timed by different processors, so the waits may come out a little longer. */
    for (size_t i = 0; i < INGOT_WAIT_COUNT && waited > 0; i++)
        op->waits[i] += share * span->waits[i] / fmax(length, waited);
}

ingot_status profile_share_out(ingot_profile *profile, ingot_error *err)
{
    struct edge *edges = calloc(2 * profile->n_spans + 1, sizeof *edges);
    double *shares = calloc(profile->n_spans + 1, sizeof *shares);
    ingot_status status = edges && shares ? INGOT_OK : FAIL_NO_MEMORY(err);
    if (status == INGOT_OK) {
        profile->barrier_seconds = fmax(0, profile->seconds - profile->host_seconds - sweep(profile, edges, shares));
        for (size_t i = 0; i < profile->n_spans; i++)
            credit(&profile->ops[profile->spans[i].op], &profile->spans[i], shares[i]);
    }
    free(shares);
    free(edges);
    return status;
}
