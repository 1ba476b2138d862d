#include "hub.h"

#include <string.h>

bool hub_is_reference(const char *text)
{
    const char *slash = strchr(text, '/');
    return slash && text[0] != '.' && slash != text && !strchr(slash + 1, '/') && !strstr(text, ".gguf");
}

ingot_status hub_resolve(const struct hub_settings *settings, const char *reference, bool refresh, char **path,
                         ingot_error *err)
{
    (void)settings;
    (void)refresh;
    *path = NULL;
    (void)snprintf(err->message, sizeof err->message, "this build cannot download %s", reference);
    return err->status = INGOT_UNSUPPORTED;
}
