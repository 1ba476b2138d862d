#include "tensix/kernels/units/dst.h"

static enum unit owner;

static uint32_t processor_of(enum unit unit)
{
    return unit == UNIT_UNPACKER ? PROCESSOR_UNPACK : unit == UNIT_PACKER ? PROCESSOR_PACK : PROCESSOR_MATH;
}

/* Each thread waits for Dst on the semaphore with its processor's number. */
void dst_start(void)
{
    push(SEMINIT, 1 << SEMAPHORE_MAX_SHIFT | semaphore_field(PROCESSOR));
    push(SEMINIT, RELAY_PLACES << SEMAPHORE_MAX_SHIFT | (ON_UNPACK ? RELAY_PLACES : 0) << SEMAPHORE_VALUE_SHIFT |
                      semaphore_field(relay_semaphore(PROCESSOR)));
    if (!ON_MATH)
        return;
    push(SEMINIT,
         TURNS << SEMAPHORE_MAX_SHIFT | TURNS << SEMAPHORE_VALUE_SHIFT | semaphore_field(SEMAPHORE_FREE_TURNS));
    push(SEMINIT, TURNS << SEMAPHORE_MAX_SHIFT | semaphore_field(SEMAPHORE_FULL_TURNS));
}

void dst_claim(enum unit unit)
{
    if (unit == owner)
        return;
    uint32_t from = processor_of(owner);
    uint32_t to = processor_of(unit);
    owner = unit;
    if (from == PROCESSOR) {
        stall_until_idle(ON_UNPACK ? IDLE_UNPACKER_A : ON_PACK ? IDLE_PACKER : IDLE_MATRIX | IDLE_VECTOR);
        if (to != PROCESSOR)
            push(SEMPOST, semaphore_field(to));
    } else if (to == PROCESSOR) {
        semaphore_take(PROCESSOR);
    }
}
