#include "engine/device.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/machine.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "engine/model.h"
#include "tensix/tensix.h"

static const struct device_kind {
    const char *name;
    const struct backend *backend;
    bool is_numbered; /* its name may go on with a colon and a number, as in "cuda:1" */
} kinds[] = {
    /* clang-format off */
    {"cpu",      &cpu_backend,   false}, /* first, as the choice of "auto": no other has run on its real hardware */
    {"ref",      &ref_backend,   false},
    {"tt",       &tt_backend,    true},  /* a card */
    {"sim",      &sim_backend,   false},
    {"sim:p150", &sim_backend,   false},
    {"sim:p100", &sim_backend,   false},
    {"ttsim",    &ttsim_backend, false},
    {"cuda",     &cuda_backend,  true},
    /* clang-format on */
};

static bool is_auto(const char *name)
{
    return !name || strcmp(name, "auto") == 0;
}

static bool is_named(const struct device_kind *kind, const char *name)
{
    size_t length = strlen(kind->name);
    if (strncmp(name, kind->name, length) != 0)
        return false;
    const char *rest = name + length;
    for (size_t i = 0; kind->backend == &cpu_backend && rest[0] == ':' && instruction_set_at(i); i++)
        if (strcmp(rest + 1, instruction_set_at(i)) == 0)
            return true;
    if (kind->is_numbered && rest[0] == ':' && rest[1])
        rest += 1 + strspn(rest + 1, "0123456789");
    return *rest == '\0';
}

static ingot_status refuse_name(const char *name, ingot_error *err)
{
    char names[128] = "auto";
    for (const struct device_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        size_t length = strlen(names);
        (void)snprintf(names + length, sizeof names - length, ", %s%s", kind->name, kind->is_numbered ? "[:N]" : "");
    }
    return FAIL(err, INGOT_BAD_ARGUMENT, "unknown device '%s' (there are %s)", name, names);
}

static ingot_status find_backend(const char *name, const struct backend **backend, ingot_error *err)
{
    for (const struct device_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (!is_auto(name) && !is_named(kind, name))
            continue;
        *backend = kind->backend;
        return INGOT_OK;
    }
    return refuse_name(name, err);
}

static struct device_options backend_options(const ingot_device_options *options)
{
    const char *colon = options->name ? strchr(options->name, ':') : NULL;
    return (struct device_options){
        .variant = colon ? colon + 1 : NULL,
        .library = options->ttsim_library,
        .threads = options->threads ? options->threads : machine_cores(),
        .hazard_seed = options->hazard_seed,
        .timing_only = options->timing_only,
        .pack_folder = options->pack_folder,
    };
}

ingot_status device_open(const ingot_device_options *options, struct device **device, ingot_error *err)
{
    const struct backend *backend;
    TRY(find_backend(options->name, &backend, err));
    struct device_options given = backend_options(options);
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

const char *ingot_device_passed_over(const char *name)
{
    return is_auto(name) && tensix_has_card() ? tt_backend.name : NULL;
}

const ingot_program *ingot_program_at(size_t index)
{
    return index == 0 ? &resident_program : NULL;
}

ingot_status ingot_device_probe(const ingot_device_options *options, ingot_device_info *info, ingot_error *err)
{
    struct device *device;
    TRY(device_open(options, &device, err));
    *info = device_describe(device);
    device_close(device);
    return INGOT_OK;
}

ingot_status ingot_model_pack(const ingot_model *model, const ingot_device_options *options, ingot_pack_info *info,
                              ingot_error *err)
{
    const struct backend *backend;
    TRY(find_backend(options->name, &backend, err));
    if (!backend->pack)
        return FAIL(err, INGOT_UNSUPPORTED, "device '%s' uses no pack; tt, sim and ttsim do", backend->name);
    if (!options->pack_folder || !*options->pack_folder)
        return FAIL(err, INGOT_BAD_ARGUMENT, "a pack needs a folder to be kept in");
    struct device *device;
    TRY(device_open(options, &device, err));
    ingot_status status = backend->pack(device, &model->inner->plan, info, err);
    device_close(device);
    return status;
}

ingot_status ingot_device_examine(const ingot_device_options *options, ingot_finding_handler *handle, void *context,
                                  ingot_error *err)
{
    const struct backend *backend;
    TRY(find_backend(options->name, &backend, err));
    struct device_options given = backend_options(options);
    if (backend->examine)
        return backend->examine(&given, handle, context, err);

    /* All that can go wrong with the others is that they do not open. */
    ingot_device_info info;
    TRY(ingot_device_probe(options, &info, err));
    handle(context, "open", info.description);
    return INGOT_OK;
}
