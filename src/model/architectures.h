/* The architectures that Ingot runs. Each is one file, and one row of the table in architectures.c. */
#pragma once

#include "model/builder.h"

struct architecture {
    const char *name;               /* general.architecture in GGUF, model_type in config.json */
    enum rope_pairing gguf_pairing; /* GGUF's converter permutes the queries and keys of some */
    plan_writer *write;
};

ingot_status architecture_of(const struct source *source, const struct architecture **architecture, ingot_error *err);

plan_writer write_llama;
