/* How a column's two expanders keep its teams supplied, in a wide step. Each fills a ring that is in every team's L1.
 * All of this is for the mover. */
#pragma once

#include "tensix/kernels/noc.h"

void column_restart(void);

/* A team: tells the expanders how much of their rings it has given back. */
void column_report_pops(void);

/* An expander: multicasts the next block of its ring, and pushes the one before. That one's source is then free. */
void column_send(uint32_t from, uint32_t bytes, uint32_t block_bytes);
void column_flush(void); /* pushes the last */

/* For a core that skips the rest of the step: tells the others not to wait for it. */
void column_abandon(void);
bool column_lacks_expander(void);
