#include "tensix/kernels/units/dst.h"

static enum unit owner;

static uint32_t processor_of(enum unit unit)
{
    return unit == UNIT_UNPACKER ? PROCESSOR_UNPACK : unit == UNIT_PACKER ? PROCESSOR_PACK : PROCESSOR_MATH;
}

/* Each thread waits for Dst on a semaphore of its own. */
ALWAYS_INLINE uint32_t semaphore_of(uint32_t processor)
{
    return 1U << processor << SEMAPHORE_SHIFT;
}

void dst_start(void)
{
    push(SEMINIT, 1 << SEMAPHORE_MAX_SHIFT | semaphore_of(PROCESSOR));
}

void dst_claim(enum unit unit)
{
    if (unit == owner)
        return;
    uint32_t from = processor_of(owner);
    uint32_t to = processor_of(unit);
    owner = unit;
    if (from == PROCESSOR) {
        /* Also between the matrix and vector units, which have no interlock (TensixCoprocessor/SFPLOAD). */
        stall_until_idle(ON_UNPACK ? IDLE_UNPACKER_A : ON_PACK ? IDLE_PACKER : IDLE_MATRIX | IDLE_VECTOR);
        if (to != PROCESSOR)
            push(SEMPOST, semaphore_of(to));
    } else if (to == PROCESSOR) {
        push(SEMWAIT, BLOCK_EVERYTHING << BLOCK_SHIFT | semaphore_of(PROCESSOR) | WAIT_WHILE_ZERO);
        push(SEMGET, semaphore_of(PROCESSOR));
    }
}
