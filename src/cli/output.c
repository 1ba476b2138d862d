#include "output.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "failure.h"

static bool reader_left;

ingot_status output_flush(ingot_error *err)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return INGOT_OK;
    reader_left = errno == EPIPE;
    return FAIL(err, INGOT_IO, "cannot write the output: %s", strerror(errno));
}

bool output_reader_left(void)
{
    return reader_left;
}

ingot_status output_json(json_t *object, ingot_error *err)
{
    char *text = json_dumps(object, JSON_REAL_PRECISION(10));
    json_decref(object);
    if (!text)
        return FAIL_NO_MEMORY(err);
    puts(text);
    free(text);
    return output_flush(err);
}

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}
