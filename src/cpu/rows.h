/* The work that takes one row, or some columns of it. */
#pragma once

#include "cpu/program.h"

extern const struct work embed_work, rms_norm_work, rope_work, add_work, swiglu_work, bias_work, gate_work, route_work;
extern const struct work gate_by_one_work; /* a gate whose second input is one number */
extern const struct work turns_work;       /* before RoPE: the rows' angles into the program's turns */
extern const struct work enter_head_work;  /* between the body and the head */
extern const struct work return_work;      /* last: the logits to the caller */

uint32_t in_one_task(const struct stage *stage);
