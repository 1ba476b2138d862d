#include "commands.h"
#include "locate.h"

ingot_status command_pack(const struct options *options, ingot_error *err)
{
    if (!options->pack_folder[0])
        return FAIL(err, INGOT_IO, "there is no cache to keep a pack in: set HOME or XDG_CACHE_HOME");
    ingot_model *model;
    TRY(open_named_model(options, &model, err));
    ingot_device_options device = options_device(options, options->device);
    ingot_pack_info pack;
    ingot_status status = ingot_model_pack(model, &device, &pack, err);
    ingot_model_close(model);
    TRY(status);
    fprintf(stderr, "%s %.1f MB\n", pack.was_good ? "already packed:" : "packed", (double)pack.bytes / 1e6);
    puts(pack.path);
    return INGOT_OK;
}
