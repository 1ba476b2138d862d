/* From a device's name to an open back end. */
#pragma once

#include "model/backend.h"

ingot_status device_open(const ingot_device_options *options, struct device **device, ingot_error *err);
void device_close(struct device *device);
ingot_device_info device_describe(const struct device *device);
