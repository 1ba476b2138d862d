#include "engine/device.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cpu/cpu.h"
#include "tensix/tensix.h"

static const struct device_kind {
    const char *name;
    const struct backend *backend; /* NULL if this build has none */
    bool has_variants;             /* its name may go on with a colon, as in "cuda:1" */
} kinds[] = {
    {"cpu", &cpu_backend, false}, /* first, as the choice of "auto": no other has run on its real hardware */
    {"ref", &ref_backend, false}, {"ttsim", &ttsim_backend, false}, {"sim", &sim_backend, true}, {"tt", NULL, true},
    {"cuda", NULL, true},
};

static const struct device_kind *find_kind(const char *name)
{
    if (!name || strcmp(name, "auto") == 0)
        return &kinds[0];
    for (const struct device_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        size_t length = kind->has_variants ? strcspn(name, ":") : strlen(name);
        if (length == strlen(kind->name) && memcmp(name, kind->name, length) == 0)
            return kind;
    }
    return NULL;
}

static ingot_status find_backend(const char *name, const struct backend **backend, ingot_error *err)
{
    const struct device_kind *kind = find_kind(name);
    if (!kind)
        return FAIL(err, INGOT_BAD_ARGUMENT, "unknown device '%s'", name);
    if (!kind->backend)
        return FAIL(err, INGOT_UNSUPPORTED, "device '%s' is not in this build", kind->name);
    *backend = kind->backend;
    return INGOT_OK;
}

ingot_status device_open(const ingot_device_options *options, struct device **device, ingot_error *err)
{
    const struct backend *backend;
    TRY(find_backend(options->name, &backend, err));
    const char *colon = options->name ? strchr(options->name, ':') : NULL;
    struct device_options given = {
        .variant = colon ? colon + 1 : NULL,
        .library = options->ttsim_library,
        .threads = options->threads,
        .hazard_seed = options->hazard_seed,
        .timing_only = options->timing_only,
    };
    return backend->open(&given, device, err);
}

void device_close(struct device *device)
{
    if (device)
        device->backend->close(device);
}

ingot_device_info device_describe(const struct device *device)
{
    ingot_device_info info = {
        .name = device->backend->name,
        .memory_bytes = device->info.memory_bytes,
        .max_rows = device->info.max_rows,
        .simulated = device->info.simulated,
        .modelled = device->info.modelled,
    };
    (void)snprintf(info.description, sizeof info.description, "%s", device->info.description);
    return info;
}

const char *ingot_device_name_at(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index].name : NULL;
}

ingot_status ingot_device_check_name(const char *name, ingot_error *err)
{
    const struct backend *backend;
    return find_backend(name, &backend, err);
}

ingot_status ingot_device_probe(const ingot_device_options *options, ingot_device_info *info, ingot_error *err)
{
    struct device *device;
    TRY(device_open(options, &device, err));
    *info = device_describe(device);
    device_close(device);
    return INGOT_OK;
}
