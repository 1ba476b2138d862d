/* One GPU, through the few calls of NVIDIA's driver that Ingot needs. The driver is loaded at run time. */
#pragma once

#include "ingot.h"

struct gpu_info {
    char name[96];
    uint32_t multiprocessors;
    uint32_t shared_bytes; /* that the kernel gets */
    uint32_t l2_bytes;
    size_t free_bytes; /* when it was opened */
};

struct gpu;

/* `number` is in decimal, or NULL for the first. */
ingot_status gpu_open(const char *number, struct gpu **gpu, ingot_error *err);
void gpu_close(struct gpu *gpu); /* accepts NULL */
const struct gpu_info *gpu_describe(const struct gpu *gpu);

/* Before the calls below, on whichever thread makes them. They all take effect in order. */
ingot_status gpu_enter(const struct gpu *gpu, ingot_error *err);

/* Zeroed. */
ingot_status gpu_allocate(const struct gpu *gpu, size_t bytes, void **memory, ingot_error *err);
void gpu_free(const struct gpu *gpu, void *memory); /* accepts NULL */
ingot_status gpu_clear(const struct gpu *gpu, void *memory, size_t bytes, ingot_error *err);
ingot_status gpu_write(const struct gpu *gpu, void *to, const void *from, size_t bytes, ingot_error *err);
ingot_status gpu_read(const struct gpu *gpu, void *to, const void *from, size_t bytes, ingot_error *err);

struct pass;
ingot_status gpu_launch(const struct gpu *gpu, struct pass *pass, ingot_error *err);
ingot_status gpu_wait(const struct gpu *gpu, ingot_error *err);

/* Of a copy within the GPU, counting the bytes read and the bytes written. */
ingot_status gpu_measure_bandwidth(const struct gpu *gpu, double *bytes_per_second, ingot_error *err);
