/* Laying a tensor out as protocol/matrix.h says. Its codes and scales are only moved, never rounded. */
#pragma once

#include "cuda/protocol/matrix.h"
#include "format/tensor.h"

/* All but where its tiles are. Each of `experts` starts a tile of its own. */
struct matrix matrix_for(const struct tensor *tensor, uint32_t experts);

/* `tile` counts through all the experts. */
void write_tile(const struct tensor *tensor, const struct matrix *matrix, uint32_t tile, uint32_t *words);
