/* RoPE's frequencies, from a model's settings. */
#pragma once

#include "model/plan.h"
#include "model/source.h"

/* The result lasts as long as the source's arena. Tensors that only hold RoPE's constants leave the source's table. */
ingot_status rope_read(struct source *source, enum rope_pairing pairing, uint32_t head_size, const struct rope **rope,
                       ingot_error *err);
