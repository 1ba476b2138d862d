#include "tensix/driver/host_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

/* Without an IOMMU, Linux has no contiguous run over 4 MiB to give, and often none that long. */
enum { PIECE_BYTES = 2 << 20 };

/* Works behind an IOMMU. From the top down, because once the region is gone the card uses a NoC address as a bus
 * address: a late write to a low one would land in the kernel's memory, and to the highest lands nowhere. */
static bool pin_our_pages(struct host_memory *host, const struct kmd *kmd)
{
    struct kmd_pin pin = {.room = sizeof pin.answer,
                          .flags = KMD_PIN_ON_NOC | KMD_PIN_TOP_DOWN,
                          .address = (uintptr_t)host->run.memory,
                          .bytes = host->bytes};
    host->is_ours = kmd_ask(kmd, KMD_PIN_PAGES, &pin, "pin memory", NULL) == INGOT_OK;
    host->run.noc_address = pin.answer.noc_address;
    return host->is_ours;
}

/* Each buffer lies just below the one before on the NoC, so they are mapped side by side from the end backwards. */
static ingot_status join_buffers(struct host_memory *host, const struct kmd *kmd, ingot_error *err)
{
    size_t regions = MAX(KMD_OUTBOUND_REGIONS - host->n_buffers, 1);
    size_t piece = ROUND_UP(DIV_UP(host->bytes, regions), PIECE_BYTES);
    for (size_t end = host->bytes; end > 0;) {
        size_t start = (end - 1) / piece * piece;
        struct kmd_buffer buffer = {(uint32_t)(end - start), host->n_buffers, .flags = KMD_BUFFER_ON_NOC};
        ingot_status status = kmd_ask(kmd, KMD_ALLOCATE_DMA_BUF, &buffer, "allocate host memory", err);
        if (status == INGOT_NO_MEMORY)
            return FAIL(
                err, status,
                "the card needs %zu KiB of host memory, and Linux has no contiguous %u KiB left: turn the IOMMU "
                "on, not in passthrough mode, or run `sudo sysctl vm.compact_memory=1`",
                host->bytes >> 10, buffer.bytes >> 10);
        TRY(status);
        host->n_buffers++;
        if (end < host->bytes && buffer.answer.noc_address + buffer.bytes != host->run.noc_address)
            return FAIL(err, INGOT_DEVICE, "the driver's buffers are not side by side: turn the IOMMU on");
        host->run.noc_address = buffer.answer.noc_address;
        void *place = host->run.memory + start;
        TRY(kmd_map(kmd, buffer.answer.map_offset, buffer.bytes, &place, err));
        end = start;
    }
    return INGOT_OK;
}

static ingot_status release(struct host_memory *host, const struct kmd *kmd, ingot_error *err)
{
    struct kmd_unpin unpin = {.address = (uintptr_t)host->run.memory, .bytes = host->bytes};
    if (host->is_ours)
        TRY(kmd_ask(kmd, KMD_UNPIN_PAGES, &unpin, "unpin memory", err));
    host_memory_unmap(host);
    return INGOT_OK;
}

ingot_status host_memory_provide(struct host_memory *host, const struct kmd *kmd, size_t bytes, ingot_error *err)
{
    if (bytes <= host->bytes) {
        memset(host->run.memory, 0, bytes);
        return INGOT_OK;
    }
    TRY(release(host, kmd, err));
    bytes = ROUND_UP(bytes, (size_t)getpagesize());
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return FAIL_NO_MEMORY(err);
    /* After a fork, our first write would otherwise move us to a copy that the card does not see. */
    (void)madvise(memory, bytes, MADV_DONTFORK);
    host->run.memory = memory;
    host->bytes = bytes;
    ingot_status status = pin_our_pages(host, kmd) ? INGOT_OK : join_buffers(host, kmd, err);
    if (status != INGOT_OK)
        host_memory_unmap(host);
    return status;
}

void host_memory_unmap(struct host_memory *host)
{
    if (host->run.memory)
        munmap(host->run.memory, host->bytes);
    *host = (struct host_memory){.n_buffers = host->n_buffers};
}
