/* Weights do not depend on activations, so the reader fetches them as far ahead as the weight ring allows, with a
 * place in the queue of its own that no barrier holds up. */
#pragma once

#include <stdbool.h>

void prefetch_start(void);   /* once the step record has arrived */
void prefetch_advance(void); /* starts at most one read, and never waits */
bool prefetch_finished(void);
