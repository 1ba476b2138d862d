/* Running a step record: the doorbell, the wait, and the cores' refusals. */
#include <stdatomic.h>

#include "base/error.h"
#include "tensix/device.h"

static const char *const refusal_texts[REFUSAL_COUNT] = {
    [REFUSED_EMPTY] = "a length of zero",
    [REFUSED_WINDOW] = "a window past its region",
    [REFUSED_ROWS] = "rows past a tile",
    [REFUSED_FLAG] = "an unknown flag",
    [REFUSED_BLOCK_SIZE] = "a block size that the buffers were not laid out for",
};

static volatile struct host_mailbox *host_mailbox(const struct tensix *tensix)
{
    return (volatile struct host_mailbox *)tensix->host.memory;
}

const char *tensix_descriptor_name(const struct queue *queue, uint32_t index)
{
    const struct task *task = queue->tasks[index];
    return !task ? "the first barrier" : task->source ? op_name(task->source->kind) : "the logits";
}

ingot_status tensix_read_mailbox(struct tensix *tensix, uint32_t core, struct mailbox *mailbox, ingot_error *err)
{
    return card_read(&tensix->card, tensix->card.grid.cores[core], L1_MAILBOX, mailbox, sizeof *mailbox, err);
}

/* A step may take any time, as long as its phases keep ending. */
static ingot_status await_step(struct tensix *tensix, ingot_error *err)
{
    struct link *link = tensix->card.link;
    uint32_t released = tensix->released;
    uint32_t target = released + tensix_layout(tensix)->modes[tensix->mode].n_phases;
    double waited = 0;
    while (host_mailbox(tensix)->released == tensix->released) {
        waited += link->ops->pause(link);
        TRY(link_check(link, err));
        if (waited < link->patience)
            continue;
        struct mailbox hub;
        TRY(tensix_read_mailbox(tensix, HUB_CORE, &hub, err));
        if (hub.released == released && released == target)
            return FAIL(err, INGOT_DEVICE, "the cores finished the step, but their writes do not reach host memory");
        bool has_advanced = hub.released - released - 1 < target - released;
        if (!has_advanced)
            return tensix_report_hang(tensix, err);
        released = hub.released;
        waited = 0;
    }
    tensix->released = host_mailbox(tensix)->released;
    atomic_thread_fence(memory_order_acquire);
    return INGOT_OK;
}

/* Reports the earliest refusal: later ones may only follow from it. */
static ingot_status collect_refusals(struct tensix *tensix, ingot_error *err)
{
    ingot_status status = INGOT_OK;
    uint32_t earliest = UINT32_MAX;
    for (uint32_t core = 0; core < tensix->cores_used; core++) {
        struct refusal_report report = host_mailbox(tensix)->cores[core].first;
        if (report.refusal == ACCEPTED)
            continue;
        host_mailbox(tensix)->cores[core].first.refusal = ACCEPTED;
        const struct queue *queue = &tensix->placement.cores[core].queues[tensix->mode];
        if ((report.index >= queue->count && report.index != RECORD_INDEX) || report.refusal >= REFUSAL_COUNT)
            return FAIL(err, INGOT_DEVICE, "the device sent a report that makes no sense");
        if (report.index == RECORD_INDEX)
            return FAIL(err, INGOT_DEVICE, "the device refused the step record: %s", refusal_texts[report.refusal]);
        if (queue->descriptors[report.index].phase >= earliest)
            continue;
        earliest = queue->descriptors[report.index].phase;
        uint32_t coordinate = tensix->card.grid.cores[core];
        status = FAIL(err, INGOT_DEVICE, "core (%u, %u) refused descriptor %u, %s: %s", COORDINATE_X(coordinate),
                      COORDINATE_Y(coordinate), report.index, tensix_descriptor_name(queue, report.index),
                      refusal_texts[report.refusal]);
    }
    return status;
}

ingot_status tensix_run_record(struct tensix *tensix, uint32_t record_bytes, ingot_error *err)
{
    uint32_t doorbell = DOORBELL_RUNG | record_bytes;
    tensix->mode = tensix_record(tensix)->mode == WIDE ? WIDE : NARROW;
    tensix->fetches_ahead = false;
    atomic_thread_fence(memory_order_seq_cst);
    TRY(card_write(&tensix->card, tensix->card.grid.cores[HUB_CORE], L1_MAILBOX + offsetof(struct mailbox, doorbell),
                   &doorbell, sizeof doorbell, err));
    ingot_status status = await_step(tensix, err);
    tensix->hung = status != INGOT_OK;
    TRY(tensix->hung ? status : collect_refusals(tensix, err));
    /* A step without logits leaves the head's weights in the rings. */
    tensix->fetches_ahead = tensix_record(tensix)->n_picked > 0;
    return INGOT_OK;
}
