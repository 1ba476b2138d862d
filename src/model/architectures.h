/* The architectures that Ingot runs. Each is one file, and a row of the table in architectures.c for each name. */
#pragma once

#include "model/builder.h"

struct architecture {
    const char *name;      /* model_type in config.json */
    const char *gguf_name; /* general.architecture; NULL if the converter writes it as another */
    plan_writer *write;
    struct conventions conventions;
};

ingot_status architecture_of(const struct source *source, const struct architecture **architecture, ingot_error *err);

plan_writer write_llama, write_qwen3, write_qwen3_5;
