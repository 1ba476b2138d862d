/* How much of this machine the process may use. */
#pragma once

#include <stdint.h>

/* Processors in the affinity mask, or fewer if a cgroup's quota pays for fewer. At least 1. */
uint32_t machine_cores(void);

/* Bytes that can be had without swapping, within any cgroup's limit. */
uint64_t machine_free_memory(void);
