/* Gathers a profile: the plan's ops by name, the bytes that they read, and the spans that the device reports. */
#include "engine/profile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/traffic.h"

_Static_assert((int)WAIT_COUNT == INGOT_WAIT_COUNT, "the public header names every wait");

/* One step's spans on their way into a profile. */
struct collector {
    ingot_profile *profile;
    const struct plan *plan;
    double last_end; /* from the start of the step */
    bool is_out_of_memory;
};

/* In every format a weight's name ends in what it is for, and ".weight": "blk.3.attn_q.weight" gives "attn_q". */
static void name_role(const struct plan *plan, const struct op *op, ingot_op_profile *named)
{
    const char *name = op->weight ? op->weight->name : plan->buffers[op->out == NO_BUFFER ? op->in[0] : op->out].name;
    const char *suffix = strstr(name, ".weight");
    size_t end = suffix ? (size_t)(suffix - name) : strlen(name), start = end;
    while (start > 0 && name[start - 1] != '.')
        start--;
    (void)snprintf(named->role, sizeof named->role, "%.*s", (int)(end - start), name + start);
}

static ingot_status list_ops(const struct plan *plan, ingot_profile *profile, ingot_error *err)
{
    if (!(profile->ops = calloc(plan->n_ops + 1, sizeof *profile->ops)))
        return FAIL_NO_MEMORY(err);
    for (const struct op *op = plan->ops; op < plan->ops + plan->n_ops; op++) {
        ingot_op_profile *listed = &profile->ops[profile->n_ops++];
        listed->kind = op_name(op->kind);
        listed->weight = op->weight ? op->weight->name : NULL;
        name_role(plan, op, listed);
    }
    profile->ops[profile->n_ops++] = (ingot_op_profile){.kind = "send", .role = "logits"};
    return INGOT_OK;
}

/* The rows of one sequence share their reading of its cache and its state. */
static void count_bytes(const struct plan *plan, const struct step *step, ingot_op_profile *ops)
{
    uint32_t head_rows = 0, states = 0;
    uint64_t positions = 0;
    for (const struct row *row = step->rows, *end = row + step->n_rows; row < end; row++) {
        head_rows += row->wants_logits;
        states += row->start_slot != NO_SLOT;
        if (row + 1 == end || row[1].blocks != row->blocks)
            positions += row->position + 1;
    }
    for (uint32_t i = 0; i < plan->n_ops; i++) {
        const struct op *op = &plan->ops[i];
        ops[i].bytes += weight_bytes_read(op, i < plan->first_head_op ? step->n_rows : head_rows);
        ops[i].bytes += states * op_state_bytes(op);
        if (op->kind == OP_ATTENTION)
            ops[i].bytes += positions * cache_bytes_per_position(&plan->caches[op->cache]);
    }
}

static bool make_room_for_a_span(ingot_profile *profile)
{
    if (profile->n_spans < profile->span_capacity)
        return true;
    size_t capacity = MAX(2 * profile->span_capacity, profile->n_ops);
    ingot_span *grown = reallocarray(profile->spans, capacity, sizeof *grown);
    if (!grown)
        return false;
    profile->spans = grown;
    profile->span_capacity = capacity;
    return true;
}

static void collect(void *context, const struct op_span *span)
{
    struct collector *collector = context;
    ingot_profile *profile = collector->profile;
    if (!make_room_for_a_span(profile)) {
        collector->is_out_of_memory = true;
        return;
    }
    ingot_span *kept = &profile->spans[profile->n_spans++];
    *kept = (ingot_span){
        .op = span->op ? (uint32_t)(span->op - collector->plan->ops) : collector->plan->n_ops,
        .worker = span->worker,
        .start = profile->seconds + span->start,
        .end = profile->seconds + span->end,
    };
    memcpy(kept->waits, span->waits, sizeof kept->waits);
    profile->n_workers = MAX(profile->n_workers, span->worker + 1);
    collector->last_end = fmax(collector->last_end, span->end);
}

ingot_status profile_step(const ingot_session *session, const struct step *step, ingot_profile *profile,
                          ingot_error *err)
{
    struct device *device = session->device;
    struct collector collector = {.profile = profile, .plan = &session->model->inner->plan};
    count_bytes(collector.plan, step, profile->ops);

    /* Fetching spans from a card takes its time too, so the host's part of a step is timed in a run without them. */
    double seconds = 0;
    if (!device->info.is_host) {
        ingot_device_time before = ingot_session_time(session);
        TRY(device->backend->step(device, step, err));
        ingot_device_time after = ingot_session_time(session);
        seconds = after.seconds - before.seconds;
        profile->dram_busy_seconds += after.dram_busy_seconds - before.dram_busy_seconds;
    }
    TRY(device->backend->profile(device, step, collect, &collector, err));
    seconds = fmax(seconds, collector.last_end);
    profile->host_seconds += seconds - collector.last_end;
    profile->seconds += seconds;
    profile->steps++;
    return collector.is_out_of_memory ? FAIL_NO_MEMORY(err) : INGOT_OK;
}

static ingot_status gather(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, ingot_draw *draws,
                           ingot_profile *profile, ingot_error *err)
{
    if (!session->device->backend->profile)
        return FAIL(err, INGOT_UNSUPPORTED, "%s keeps no time, so it has no profile; sim has",
                    session->info.device.name);
    TRY(list_ops(&session->model->inner->plan, profile, err));
    return session_feed(session, feeds, n_feeds, (struct results){.draws = draws, .profile = profile}, err);
}

ingot_status ingot_session_profile(ingot_session *session, const ingot_feed *feeds, size_t n_feeds, ingot_draw *draws,
                                   ingot_profile *profile, ingot_error *err)
{
    *profile = (ingot_profile){.dram_busy_seconds = session->info.device.modelled ? 0 : NAN};
    ingot_status status = gather(session, feeds, n_feeds, draws, profile, err);
    if (status != INGOT_OK)
        ingot_profile_free(profile);
    return status;
}

void ingot_profile_free(ingot_profile *profile)
{
    free(profile->ops);
    free(profile->spans);
    *profile = (ingot_profile){0};
}
