/* RoPE's frequencies, from a model's settings. */
#pragma once

#include "model/config.h"

/* Sets the config's RoPE, which lasts as long as the source's arena, and what scaling does to its context. Tensors that
 * only hold RoPE's constants leave the source's table. */
ingot_status rope_read(struct source *source, struct conventions conventions, struct config *config, ingot_error *err);
