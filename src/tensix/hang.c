/* What the cores were doing when a step stopped moving, in one line. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "tensix/device.h"

/* In the order of blame. */
enum progress { SILENT, NOT_STARTED, IN_DESCRIPTOR, BEFORE_DESCRIPTOR, AFTER_DESCRIPTOR, PROGRESS_COUNT };

static const char *const progress_texts[PROGRESS_COUNT] = {
    [SILENT] = "no answer over PCIe", [NOT_STARTED] = "not started", [IN_DESCRIPTOR] = "in",
    [BEFORE_DESCRIPTOR] = "before",   [AFTER_DESCRIPTOR] = "after",
};

struct sighting {
    enum progress progress;
    uint32_t coordinate, index;
    char doing[48];
};

/* A core posts some jobs ahead of their phase, and is then only waiting for the others. */
static ingot_status look_at(struct tensix *tensix, uint32_t core, uint32_t phase, struct sighting *seen,
                            ingot_error *err)
{
    const struct queue *queue = &tensix->placement.cores[core].queues[tensix->mode];
    struct mailbox mailbox;
    TRY(tensix_read_mailbox(tensix, core, &mailbox, err));
    *seen = (struct sighting){SILENT, tensix->card.grid.cores[core], mailbox.job.index, ""};
    bool has_begun = mailbox.jobs_posted > 0 && mailbox.job.mode == tensix->mode;
    if (mailbox.job.mode >= MODE_COUNT || (has_begun && mailbox.job.index >= queue->count))
        seen->progress = SILENT;
    else if (mailbox.jobs_done[PROCESSOR_MOVER] == 0)
        seen->progress = NOT_STARTED;
    else if (!has_begun || mailbox.jobs_posted <= mailbox.jobs_done[PROCESSOR_MOVER])
        seen->progress = AFTER_DESCRIPTOR;
    else
        seen->progress = queue->descriptors[seen->index].phase > phase ? BEFORE_DESCRIPTOR : IN_DESCRIPTOR;

    if (seen->progress < IN_DESCRIPTOR || !has_begun)
        (void)snprintf(seen->doing, sizeof seen->doing, "%s",
                       seen->progress == AFTER_DESCRIPTOR ? "before the first" : progress_texts[seen->progress]);
    else
        (void)snprintf(seen->doing, sizeof seen->doing, "%s %s of phase %u", progress_texts[seen->progress],
                       tensix_descriptor_name(queue, seen->index), queue->descriptors[seen->index].phase);
    return INGOT_OK;
}

static const struct sighting *culprit(const struct sighting *cores, uint32_t n_cores)
{
    const struct sighting *worst = &cores[HUB_CORE];
    for (const struct sighting *seen = cores; seen < cores + n_cores; seen++)
        if (seen->progress <= MIN(worst->progress, IN_DESCRIPTOR))
            worst = seen;
    return worst;
}

/* Cores that are doing the same are counted together, and the most suspect come first in case the line is cut. */
static void summarise(const struct sighting *cores, uint32_t n_cores, char *text, size_t size)
{
    bool counted[MAX_CORES] = {0};
    for (enum progress progress = 0; progress < PROGRESS_COUNT; progress++) {
        for (uint32_t first = 0; first < n_cores; first++) {
            if (counted[first] || cores[first].progress != progress)
                continue;
            uint32_t alike = 0;
            for (uint32_t core = first; core < n_cores; core++) {
                bool same = strcmp(cores[core].doing, cores[first].doing) == 0;
                counted[core] |= same;
                alike += same;
            }
            size_t length = strlen(text);
            (void)snprintf(text + length, size - length, "%s%u %s", length ? ", " : "", alike, cores[first].doing);
        }
    }
}

ingot_status tensix_report_hang(struct tensix *tensix, ingot_error *err)
{
    struct sighting cores[MAX_CORES] = {0};
    struct mailbox hub;
    TRY(tensix_read_mailbox(tensix, HUB_CORE, &hub, err));
    for (uint32_t core = 0; core < tensix->cores_used; core++)
        TRY(look_at(tensix, core, hub.released - tensix->released, &cores[core], err));
    char summary[sizeof err->message] = "";
    summarise(cores, tensix->cores_used, summary, sizeof summary);
    const struct sighting *blamed = culprit(cores, tensix->cores_used);
    char descriptor[32] = "";
    if (blamed->progress >= IN_DESCRIPTOR)
        (void)snprintf(descriptor, sizeof descriptor, ", descriptor %u", blamed->index);
    return FAIL(err, INGOT_DEVICE, "the device hung: core (%u, %u)%s: %s; the grid: %s",
                COORDINATE_X(blamed->coordinate), COORDINATE_Y(blamed->coordinate), descriptor, blamed->doing, summary);
}
