/* Runs the kernel that the host has named, and halts. */
#include "kernel.h"

typedef uint32_t kernel(bool buggy, uint32_t operand, uint32_t value);

void kernel_main(void)
{
    volatile struct result *result = (volatile struct result *)RESULTS + PROCESSOR;
    result->answer = ((kernel *)order->kernel)(order->buggy, order->operand, order->value);
    result->cycles = cycles_now();
    result->done = true;
    for (;;)
        continue;
}
