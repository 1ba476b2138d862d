/* What the hub's mover does besides its queue. On other cores these do nothing. */
#pragma once

#include "tensix/kernels/core.h"

/* Waits for the doorbell, and hands out the step record. That is phase 0. */
void hub_open_step(void);

/* Ends each phase before this one, as soon as every core that works in it has arrived. The last goes to the host. */
void hub_end_phases_before(uint32_t phase);
