#include "tensix/driver/mmio.h"

#include <string.h>

/* C's fences order only what other processors see. This also empties the write-combining buffers. */
static void device_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("mfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb sy" ::: "memory");
#elif defined(__riscv)
    __asm__ volatile("fence iorw, iorw" ::: "memory");
#else
    __sync_synchronize();
#endif
}

void mmio_read(const volatile uint32_t *device, void *host, size_t words)
{
    device_fence();
    for (size_t i = 0; i < words; i++) {
        uint32_t word = device[i];
        memcpy((uint8_t *)host + i * sizeof word, &word, sizeof word);
    }
    device_fence();
}

void mmio_write(volatile uint32_t *device, const void *host, size_t words)
{
    device_fence();
    for (size_t i = 0; i < words; i++) {
        uint32_t word;
        memcpy(&word, (const uint8_t *)host + i * sizeof word, sizeof word);
        device[i] = word;
    }
    device_fence();
}
