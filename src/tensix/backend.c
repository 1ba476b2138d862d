#include "base/error.h"
#include "tensix/tensix.h"

static ingot_status open_ttsim(const struct device_options *options, struct device **device, ingot_error *err)
{
    (void)options;
    *device = NULL;
    return FAIL(err, INGOT_DEVICE, "this build has no Tensix kernels");
}

const struct backend ttsim_backend = {.name = "ttsim", .open = open_ttsim};

const ingot_program *ingot_program_at(size_t index)
{
    (void)index;
    return NULL;
}
