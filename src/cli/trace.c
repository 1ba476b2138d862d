#include "trace.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "failure.h"
#include "output.h"

static const double MICROSECONDS = 1e6; /* in a second: the format's unit */

const char *const wait_names[INGOT_WAIT_COUNT] = {"weights", "operands", "cache"};

/* Perfetto gives a process a group of tracks, and a thread a track. It keeps the number 0 for itself. */
enum { PROCESS = 1, FIRST_THREAD = 1 };

static json_t *naming_event(const char *what, uint32_t worker, json_t *name)
{
    return json_pack("{ss ss si sI s{so}}", "ph", "M", "name", what, "pid", PROCESS, "tid",
                     (json_int_t)worker + FIRST_THREAD, "args", "name", name);
}

/* Perfetto keeps whole nanoseconds, and a start and a length that it rounded apart could reach into the next span. */
static double to_nanosecond(double seconds)
{
    return round(seconds * 1e9) / 1e9;
}

static json_t *span_event(const ingot_profile *profile, const ingot_span *span)
{
    const ingot_op_profile *op = &profile->ops[span->op];
    json_t *details = json_pack("{sI ss*}", "op", (json_int_t)span->op, "weight", op->weight);
    for (size_t i = 0; i < INGOT_WAIT_COUNT; i++)
        if (span->waits[i] > 0) {
            char key[32];
            snprintf(key, sizeof key, "us waiting for %s", wait_names[i]);
            json_object_set_new(details, key, json_real(span->waits[i] * MICROSECONDS));
        }
    double start = to_nanosecond(span->start), end = to_nanosecond(span->end);
    return json_pack("{ss ss++ ss si sI sf sf so}", "ph", "X", "name", op->kind, " ", op->role, "cat", op->kind, "pid",
                     PROCESS, "tid", (json_int_t)span->worker + FIRST_THREAD, "ts", start * MICROSECONDS, "dur",
                     (end - start) * MICROSECONDS, "args", details);
}

/* One at a time, since a long prefill has millions. */
static bool write_event(FILE *file, const char *before, json_t *event)
{
    bool is_written =
        event && fputs(before, file) >= 0 && json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(12)) == 0;
    json_decref(event);
    return is_written;
}

static bool write_events(FILE *file, const ingot_profile *profile, const ingot_device_info *device)
{
    json_t *title = json_sprintf("%s: %s%s", device->name, device->description, device->modelled ? "; modelled" : "");
    bool is_written = write_event(file, "{\"traceEvents\":[\n", naming_event("process_name", 0, title));
    for (uint32_t i = 0; i < profile->n_workers && is_written; i++)
        is_written = write_event(file, ",\n", naming_event("thread_name", i, json_sprintf("worker %03" PRIu32, i)));
    for (size_t i = 0; i < profile->n_spans && is_written; i++)
        is_written = write_event(file, ",\n", span_event(profile, &profile->spans[i]));
    return is_written && fputs("\n]}\n", file) >= 0;
}

ingot_status trace_write(const char *path, const ingot_profile *profile, const ingot_device_info *device,
                         ingot_error *err)
{
    FILE *file = fopen(path, "w");
    bool is_written = file && write_events(file, profile, device);
    if (file && fclose(file) != 0)
        is_written = false;
    return is_written ? INGOT_OK : FAIL(err, INGOT_IO, "cannot write %.400s: %s", path, strerror(errno));
}
