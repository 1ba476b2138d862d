/* The lattice points from which the IQ types pick magnitudes. A point is several indices into its type's levels, the
 * first in the lowest bits: eight of two bits for IQ2_S, and four octal digits for the others.
 *
 * Which points there are, and their order, are facts of these formats, which come from ggml (MIT licence). */
#pragma once

#include <stdint.h>

extern const uint16_t iq2_s_grid[1024], iq3_xxs_grid[256], iq3_s_grid[512];
