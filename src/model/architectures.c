#include "model/architectures.h"

#include "base/error.h"

static const struct architecture architectures[] = {
    {"llama", ROPE_ADJACENT, write_llama},
};

ingot_status architecture_of(const struct source *source, const struct architecture **architecture, ingot_error *err)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        *architecture = &architectures[i];
        if (strcmp(architectures[i].name, source->architecture) == 0)
            return INGOT_OK;
    }
    return FAIL(err, INGOT_UNSUPPORTED, "%s: architecture \"%s\" is not supported", source->path, source->architecture);
}
