#include <stdlib.h>

#include "commands.h"

ingot_status command_pull(const struct options *options, ingot_error *err)
{
    if (!hub_is_reference(options->model))
        return FAIL(err, INGOT_BAD_ARGUMENT, "'%s' is not of the form owner/repo[:quant]", options->model);
    char *path;
    TRY(hub_resolve(&options->hub, options->model, HUB_NEWEST, &path, err));
    puts(path);
    free(path);
    return INGOT_OK;
}
