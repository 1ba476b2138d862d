#include "commands.h"

ingot_status command_devices(const struct options *options, ingot_error *err)
{
    (void)err; /* a device that does not open is a line of the result */
    const char *name;
    for (size_t i = 0; (name = ingot_device_name_at(i)); i++) {
        ingot_device_options device = options_device(options, name);
        ingot_device_info info;
        ingot_error cause;
        if (ingot_device_probe(&device, &info, &cause) == INGOT_OK)
            printf("%-10sready        %s; %.1f GiB free\n", name, info.description,
                   (double)info.memory_bytes / (1 << 30));
        else
            printf("%-10sunavailable  %s\n", name, cause.message);
    }
    return INGOT_OK;
}
