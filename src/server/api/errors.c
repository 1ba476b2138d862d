#include <microhttpd.h>

#include "api.h"
#include "compose.h"

struct error_types {
    const char *openai, *anthropic;
};

static struct error_types types_of(unsigned status)
{
    switch (status) {
    case MHD_HTTP_UNAUTHORIZED:
        return (struct error_types){"authentication_error", "authentication_error"};
    case MHD_HTTP_FORBIDDEN:
        return (struct error_types){"permission_error", "permission_error"};
    case MHD_HTTP_NOT_FOUND:
        return (struct error_types){"invalid_request_error", "not_found_error"};
    case MHD_HTTP_TOO_MANY_REQUESTS:
        return (struct error_types){"rate_limit_error", "rate_limit_error"};
    case MHD_HTTP_SERVICE_UNAVAILABLE:
        return (struct error_types){"server_error", "overloaded_error"};
    default:
        return status >= MHD_HTTP_INTERNAL_SERVER_ERROR
                   ? (struct error_types){"server_error", "api_error"}
                   : (struct error_types){"invalid_request_error", "invalid_request_error"};
    }
}

json_t *openai_error(const struct fault *fault)
{
    return json_pack("{s{sosssoss?}}", "error", "message", string_of_text(fault->message), "type",
                     types_of(fault->status).openai, "param",
                     *fault->param ? string_of_text(fault->param) : json_null(), "code", fault->code);
}

json_t *anthropic_error(const struct fault *fault)
{
    return json_pack("{sss{ssso}}", "type", "error", "error", "type", types_of(fault->status).anthropic, "message",
                     string_of_text(fault->message));
}
