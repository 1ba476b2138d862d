#include "tensix/kernels/ring.h"

struct ring_end ring_ends[RING_COUNT];

void rings_restart(enum mode mode)
{
    for (enum ring_id id = 0; id < RING_COUNT; id++)
        ring_ends[id] = (struct ring_end){.ring = core->modes[mode].rings[id]};
}
