/* From reset to a processor's main loop, and the two routines that the compiler expects to find. */
#include <stddef.h>

#include "tensix/kernels/core.h"

extern uint32_t bss_start[], bss_end[];

void *memcpy(void *to, const void *from, size_t bytes);
void *memset(void *to, int byte, size_t bytes);
void kernel_start(void);
void kernel_entry(void);

typedef uint32_t __attribute__((may_alias)) any_word;

/* Only structures of words are ever copied or cleared. */
__attribute__((used)) void *memcpy(void *to, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(uint32_t); i++)
        ((volatile any_word *)to)[i] = ((const any_word *)from)[i];
    return to;
}

__attribute__((used)) void *memset(void *to, int byte, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(uint32_t); i++)
        ((volatile any_word *)to)[i] = (uint8_t)byte * 0x01010101U;
    return to;
}

__attribute__((used)) void kernel_start(void)
{
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    kernel_main();
}

__attribute__((naked, section(".entry"))) void kernel_entry(void)
{
    __asm__("la sp, stack_top\n"
            "j kernel_start");
}
