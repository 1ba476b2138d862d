#include "fault.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

bool fail(struct fault *fault, unsigned status, const char *code, const char *format, ...)
{
    *fault = (struct fault){.status = status, .code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    return false;
}

bool refuse(struct fault *fault, const char *param, const char *format, ...)
{
    *fault = (struct fault){.status = MHD_HTTP_BAD_REQUEST};
    snprintf(fault->param, sizeof fault->param, "%s", param ? param : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_no_memory(struct fault *fault)
{
    return fail(fault, MHD_HTTP_SERVICE_UNAVAILABLE, "out_of_memory", "the server is out of memory");
}

bool is_about_form(const struct fault *fault)
{
    return fault->status == MHD_HTTP_BAD_REQUEST && !fault->code;
}

bool succeeded(ingot_status status, const ingot_error *err, const char *param, struct fault *fault)
{
    if (status == INGOT_OK)
        return true;
    if (status == INGOT_NO_MEMORY)
        return fail_no_memory(fault);
    if (status == INGOT_IO || status == INGOT_DEVICE)
        return fail(fault, MHD_HTTP_INTERNAL_SERVER_ERROR, NULL, "%s", err->message);
    refuse(fault, param, "%s", err->message);
    fault->code = status == INGOT_TOO_LONG ? "context_length_exceeded" : NULL;
    return false;
}
