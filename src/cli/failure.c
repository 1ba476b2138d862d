#include "failure.h"

#include <ctype.h>

void report_failure(const ingot_error *err)
{
    ingot_error line = *err;
    for (char *c = line.message; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = ' ';
    fprintf(stderr, "ingot: %s\n", line.message);
}
