#include "failure.h"

#include <ctype.h>

#include "json_memory.h"

ingot_status check_json_memory(ingot_status status, ingot_error *err)
{
    if (json_memory_shortage() == JSON_PAST_LIMIT)
        return FAIL(err, INGOT_TOO_LONG, "the request's JSON takes more than the limit of %d MiB of memory",
                    MAX_REQUEST_JSON_MIB);
    return json_memory_shortage() ? FAIL_NO_MEMORY(err) : status;
}

void report_failure(const ingot_error *err)
{
    ingot_error line = *err;
    for (char *c = line.message; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = ' ';
    fprintf(stderr, "ingot: %s\n", line.message);
}
