/* How fast the threads read memory: the limit on decoding. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/machine.h"
#include "cpu/cpu.h"
#include "cpu/kernels/kernels.h"
#include "cpu/pool.h"

enum {
    CHUNK_BYTES = 1 << 21,
    /* Far more than the caches hold; machines with more threads have more cache. */
    BASE_CHUNKS = 256,
    CHUNKS_PER_THREAD = 16,
};

static const double measuring_seconds = 0.3;

static void fill_chunk(const void *memory, uint32_t chunk)
{
    memset((uint8_t *)memory + (size_t)chunk * CHUNK_BYTES, 1, CHUNK_BYTES); /* untouched pages are all one page */
}

static void read_chunk(const void *memory, uint32_t chunk)
{
    kernels_for(NULL)->read((const uint8_t *)memory + (size_t)chunk * CHUNK_BYTES, CHUNK_BYTES);
}

/* The mean, as the speed that it is compared with is: on a shared machine the best pass is a sixth faster. */
static double measure(struct pool *pool, const struct region *memory)
{
    struct phase phase = {.run = fill_chunk, .context = memory->data, .n_tasks = memory->bytes / CHUNK_BYTES};
    pool_run(pool, &phase, 1);
    phase.run = read_chunk;
    double start = clock_seconds(), seconds = 0, bytes = 0;
    while (seconds < measuring_seconds) {
        pool_run(pool, &phase, 1);
        bytes += (double)memory->bytes;
        seconds = clock_seconds() - start;
    }
    return bytes / seconds;
}

ingot_status cpu_measure_bandwidth(uint32_t threads, double *bytes_per_second, ingot_error *err)
{
    struct pool *pool;
    TRY(pool_create(threads, &pool, err));
    struct region memory = {0};
    uint64_t wanted = BASE_CHUNKS + CHUNKS_PER_THREAD * pool_threads(pool);
    uint64_t affordable = machine_free_memory() / 8 / CHUNK_BYTES + 1;
    ingot_status status = region_reserve(&memory, MIN(wanted, affordable), CHUNK_BYTES, "measuring bandwidth", err);
    if (status == INGOT_OK) {
        region_prefer_huge_pages(&memory, 0);
        *bytes_per_second = measure(pool, &memory);
    }
    region_release(&memory);
    pool_destroy(pool);
    return status;
}
