/* The back end for NVIDIA's GPUs. Its variant is the GPU's number. */
#pragma once

#include "model/backend.h"

extern const struct backend cuda_backend;
