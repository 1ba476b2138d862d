/* A step, as the host sees it: write the record, ring the doorbell, wait, and pick up the logits. */
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "tensix/device.h"

static const char *const refusal_texts[REFUSAL_COUNT] = {
    [REFUSED_EMPTY] = "a length of zero",
    [REFUSED_WINDOW] = "a window past its region",
    [REFUSED_ROWS] = "rows past a tile",
    [REFUSED_FLAG] = "an unknown flag",
    [REFUSED_RING_WRAP] = "blocks that step over a ring's end",
    [REFUSED_RING_DRIFT] = "pushes that leave a ring's pointer moved",
    [REFUSED_BLOCK_SIZE] = "a block size that the buffers were not laid out for",
};

static volatile struct host_mailbox *host_mailbox(const struct tensix *tensix)
{
    return (volatile struct host_mailbox *)tensix->host.memory;
}

uint32_t tensix_write_record(struct tensix *tensix, const struct step *step)
{
    struct step_record *record = (struct step_record *)(tensix->host.memory + HOST_RECORD);
    record->n_rows = step->n_rows;
    record->logit_rows = 0;
    uint32_t entries = 0;
    for (uint32_t i = 0; i < step->n_rows; i++) {
        const struct row *row = &step->rows[i];
        record->rows[i] = (struct record_row){row->token, row->position, entries};
        record->logit_rows |= (uint32_t)row->wants_logits << i;
        bool ends_sequence = i + 1 == step->n_rows || row[1].blocks != row->blocks;
        if (ends_sequence) {
            uint32_t blocks = row->position / BLOCK_POSITIONS + 1;
            memcpy(record->tables + entries, row->blocks, blocks * sizeof *row->blocks);
            entries += blocks;
        }
    }
    return (uint32_t)(sizeof *record + entries * sizeof record->tables[0]);
}

const char *tensix_descriptor_name(const struct queue *queue, uint32_t index)
{
    const struct task *task = index < queue->count ? queue->origins[index].task : NULL;
    if (!task)
        return index == 0 ? "the step record" : "a barrier";
    return task->source ? op_name(task->source->kind) : "the logits";
}

ingot_status tensix_read_mailbox(struct tensix *tensix, uint32_t core, struct mailbox *mailbox, ingot_error *err)
{
    return card_read(&tensix->card, tensix->card.grid.cores[core], L1_MAILBOX, mailbox, sizeof *mailbox, err);
}

/* A step may take any time, as long as its phases keep ending. */
static ingot_status await_step(struct tensix *tensix, ingot_error *err)
{
    struct link *link = tensix->card.link;
    uint32_t n_phases = tensix->placement.layout.n_phases;
    uint32_t released = tensix->steps * n_phases;
    uint32_t target = ++tensix->steps * n_phases;
    double waited = 0;
    while (host_mailbox(tensix)->released != target) {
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
        const struct queue *queue = &tensix->placement.queues[core];
        if (report.index >= queue->count || report.refusal >= REFUSAL_COUNT)
            return FAIL(err, INGOT_DEVICE, "the device sent a report that makes no sense");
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
    atomic_thread_fence(memory_order_seq_cst);
    TRY(card_write(&tensix->card, tensix->card.grid.cores[HUB_CORE], L1_MAILBOX + offsetof(struct mailbox, doorbell),
                   &doorbell, sizeof doorbell, err));
    ingot_status status = await_step(tensix, err);
    tensix->hung = status != INGOT_OK;
    return tensix->hung ? status : collect_refusals(tensix, err);
}

ingot_status tensix_step(struct device *device, const struct step *step, ingot_error *err)
{
    struct tensix *tensix = (struct tensix *)device;
    if (tensix->hung)
        return FAIL(err, INGOT_DEVICE, "the device hung in an earlier step");
    TRY(tensix_run_record(tensix, tensix_write_record(tensix, step), err));

    size_t width = tensix->plan->buffers[tensix->plan->logits].width;
    const float *from = (const float *)(tensix->host.memory + tensix->placement.layout.logits.address);
    float *to = step->logits;
    for (uint32_t i = 0; i < step->n_rows; i++) {
        if (!step->rows[i].wants_logits)
            continue;
        memcpy(to, from, width * sizeof *to);
        to += width;
        from += ROUND_UP(width, TILE_SIDE);
    }
    return INGOT_OK;
}
