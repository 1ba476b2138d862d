/* A profile as a timeline, in the Trace Event format that Perfetto opens. */
#pragma once

#include "ingot.h"

/* As reports spell them. */
extern const char *const wait_names[INGOT_WAIT_COUNT];

/* Replaces the file at `path`. */
ingot_status trace_write(const char *path, const ingot_profile *profile, const ingot_device_info *device,
                         ingot_error *err);
