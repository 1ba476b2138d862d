/* The back ends that run on the host. */
#pragma once

#include "model/backend.h"

extern const struct backend cpu_backend; /* threaded and vectorised */
extern const struct backend ref_backend; /* the scalar ops in fp32: the specification */

/* cpu_backend takes the best instruction set there is, or the one that its variant names. These are the names that this
 * build has, by index and the best first; NULL past the last. */
const char *instruction_set_at(size_t index);

/* Measures how many bytes a second `threads` threads (0 for all) read from memory. Takes under a second. */
ingot_status cpu_measure_bandwidth(uint32_t threads, double *bytes_per_second, ingot_error *err);
