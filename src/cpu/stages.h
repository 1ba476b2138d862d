/* A plan as stages of work, and those as chains that need no wait within them. */
#pragma once

#include "cpu/program.h"

/* Fills the program's stages and chains, and makes room for its phases. */
ingot_status stages_create(struct program *program, const struct plan *plan, ingot_error *err);

/* Whether it is the stage that does its op's own work, and not one that prepares for it. */
bool is_main_stage(const struct stage *stage);
