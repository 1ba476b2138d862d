/* What the kernels cannot run. */
#pragma once

#include "model/plan.h"

/* Refuses it by name. Scheduling relies on this. */
ingot_status check_bounds(const struct plan *plan, ingot_error *err);
