/* The Tensix back end, one table for each way of reaching a card. */
#pragma once

#include "model/backend.h"

extern const struct backend tt_backend, sim_backend, ttsim_backend;
