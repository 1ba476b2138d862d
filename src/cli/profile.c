#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "output.h"
#include "timing.h"
#include "trace.h"
#include "workload.h"

enum { NAME_WIDTH = 36 };

/* The ops that do the same job in each layer. */
struct group {
    ingot_op_profile sum;
    size_t count;
};

struct report {
    const struct options *options;
    struct workload workload;
    ingot_profile profile;
    struct group *groups; /* in the plan's order */
    size_t n_groups;
    struct group total;
};

static void add_op(struct group *group, const ingot_op_profile *op)
{
    group->count++;
    group->sum.bytes += op->bytes;
    group->sum.seconds += op->seconds;
    group->sum.worker_seconds += op->worker_seconds;
    for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
        group->sum.waits[i] += op->waits[i];
}

/* The groups end at one that is empty. */
static struct group *group_of(struct report *report, const ingot_op_profile *op)
{
    struct group *group = report->groups;
    for (; group->sum.kind; group++)
        if (strcmp(group->sum.kind, op->kind) == 0 && strcmp(group->sum.role, op->role) == 0)
            return group;
    report->n_groups++;
    group->sum.kind = op->kind;
    memcpy(group->sum.role, op->role, sizeof op->role);
    return group;
}

static ingot_status group_ops(struct report *report, ingot_error *err)
{
    const ingot_profile *profile = &report->profile;
    if (!(report->groups = calloc(profile->n_ops, sizeof *report->groups)))
        return FAIL_NO_MEMORY(err);
    for (const ingot_op_profile *op = profile->ops; op < profile->ops + profile->n_ops; op++) {
        add_op(group_of(report, op), op);
        add_op(&report->total, op);
    }
    return INGOT_OK;
}

static double work_seconds(const ingot_op_profile *op)
{
    double seconds = op->seconds;
    for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
        seconds -= op->waits[i];
    return fmax(seconds, 0);
}

/* ---- As JSON ---- */

static json_t *group_json(const struct group *group, double whole)
{
    const ingot_op_profile *sum = &group->sum;
    json_t *waits = json_object();
    for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
        json_object_set_new(waits, wait_names[i], json_real(sum->waits[i]));
    return json_pack("{ss ss sI sI sf sf so sf so}", "kind", sum->kind, "role", sum->role, "count",
                     (json_int_t)group->count, "bytes", (json_int_t)sum->bytes, "seconds", sum->seconds, "share",
                     sum->seconds / whole, "workers", json_figure(sum->worker_seconds / sum->seconds), "work_seconds",
                     work_seconds(sum), "wait_seconds", waits);
}

static json_t *report_json(const struct report *report)
{
    const ingot_profile *profile = &report->profile;
    json_t *ops = json_array();
    for (size_t i = 0; i < report->n_groups; i++)
        json_array_append_new(ops, group_json(&report->groups[i], profile->seconds));
    return json_pack("{sb sI sf sI sf sf so so}", "modelled", report->workload.device->modelled, "steps",
                     (json_int_t)profile->steps, "seconds", profile->seconds, "bytes",
                     (json_int_t)report->total.sum.bytes, "barrier_seconds", profile->barrier_seconds, "host_seconds",
                     profile->host_seconds, "dram_busy_share",
                     json_figure(profile->dram_busy_seconds / profile->seconds), "ops", ops);
}

/* ---- As a table ---- */

static bool has_waits(const struct report *report)
{
    return work_seconds(&report->total.sum) < report->total.sum.seconds;
}

/* A dash for a figure that does not exist. */
static void print_cell(int decimals, double figure, const char *unit)
{
    if (isfinite(figure))
        printf(" %*.*f%s", 8 - (int)strlen(unit), decimals, figure, unit);
    else
        printf(" %8s", "-");
}

static void print_time(const struct report *report, const char *name, double seconds)
{
    printf("%-*s %11.1f", NAME_WIDTH, name, seconds * 1e6);
    print_cell(1, 100 * seconds / report->profile.seconds, "%");
}

static void print_ops(const struct report *report, const char *name, const struct group *group)
{
    const ingot_op_profile *sum = &group->sum;
    double bytes = sum->bytes ? (double)sum->bytes : NAN;
    print_time(report, name, sum->seconds);
    print_cell(0, (double)group->count, "");
    print_cell(3, bytes / 1e6, "");
    print_cell(1, bytes / 1e9 / sum->seconds, "");
    print_cell(1, sum->worker_seconds / sum->seconds, "");
    if (has_waits(report)) {
        print_cell(0, 100 * work_seconds(sum) / sum->seconds, "%");
        for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
            print_cell(0, 100 * sum->waits[i] / sum->seconds, "%");
    }
    putchar('\n');
}

static void print_heading(const struct report *report)
{
    const struct options *options = report->options;
    const ingot_profile *profile = &report->profile;
    const ingot_device_info *device = report->workload.device;
    int64_t tokens = options->n_prompt ? options->n_prompt : options->batch;
    printf("device   %s (%s)\n", device->name, device->description);
    printf("%-9s%" PRId64 " token%s at depth %" PRId64 " in %" PRIu32 " step%s: %.2f %stokens/s\n",
           options->n_prompt ? "prefill" : "decode", tokens, tokens == 1 ? "" : "s", options->depth, profile->steps,
           profile->steps == 1 ? "" : "s", tokens_per_second((size_t)tokens, profile->seconds), modelled_mark(device));
    if (device->modelled)
        printf("DRAM     busy for %.1f%% of the modelled time\n", 100 * profile->dram_busy_seconds / profile->seconds);

    printf("\n%-*s %11s %8s %8s %8s %8s %8s", NAME_WIDTH, "op", device->modelled ? "modelled us" : "us", "share",
           "count", "MB", "GB/s", "workers");
    if (has_waits(report)) {
        printf(" %8s", "work");
        for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
            printf(" %8s", wait_names[i]);
    }
    putchar('\n');
}

static void print_table(const struct report *report)
{
    print_heading(report);
    for (const struct group *group = report->groups; group < report->groups + report->n_groups; group++) {
        char name[2 * sizeof group->sum.role];
        snprintf(name, sizeof name, "%s %s", group->sum.kind, group->sum.role);
        print_ops(report, name, group);
    }
    putchar('\n');
    print_ops(report, "all ops", &report->total);
    const struct {
        const char *name;
        double seconds;
    } rest[] = {{"barriers", report->profile.barrier_seconds},
                {"host", report->profile.host_seconds},
                {"total", report->profile.seconds}};
    for (size_t i = 0; i < sizeof rest / sizeof *rest; i++) {
        print_time(report, rest[i].name, rest[i].seconds);
        putchar('\n');
    }
}

/* ---- The command ---- */

static ingot_status take_profile(struct report *report, ingot_error *err)
{
    const struct options *options = report->options;
    struct workload *workload = &report->workload;
    if (options->n_prompt && options->batch > 1)
        return FAIL(err, INGOT_BAD_ARGUMENT, "--batch is for decoding, and -p prefills one sequence");
    size_t sequences = (size_t)options->batch, length = options->n_prompt ? (size_t)options->n_prompt : 1;
    TRY(workload_open(workload, options, sequences, length, err));
    if (!workload->device->simulated) /* one step is too short to hide the first touch of the memory that it uses */
        TRY(workload_step(workload, sequences, 0, length, err));
    workload_aim(workload, sequences, 0, length);
    return ingot_session_profile(workload->session, workload->feeds, sequences, workload->draws, &report->profile, err);
}

static ingot_status run_profile(struct report *report, ingot_error *err)
{
    const struct options *options = report->options;
    TRY(take_profile(report, err));
    TRY(group_ops(report, err));
    if (options->json)
        TRY(output_json(report_json(report), err));
    else
        print_table(report);
    /* Last, so that a path that cannot be written does not cost the result of a long simulation. */
    return options->trace ? trace_write(options->trace, &report->profile, report->workload.device, err) : INGOT_OK;
}

ingot_status command_profile(const struct options *options, ingot_error *err)
{
    struct report report = {.options = options};
    ingot_status status = run_profile(&report, err);
    free(report.groups);
    ingot_profile_free(&report.profile);
    workload_close(&report.workload);
    return status;
}
