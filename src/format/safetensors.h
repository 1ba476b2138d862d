/* safetensors, in one file or in shards. All that comes back lasts as long as the arena. */
#pragma once

#include "format/tensor_table.h"

bool is_safetensors(const struct file *file);

/* Reads a Hugging Face folder's model.safetensors, or else every shard that its index names. */
ingot_status safetensors_tensors(struct arena *arena, const char *folder, struct tensor_table *table, ingot_error *err);
