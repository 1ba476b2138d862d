/* The program's own failures, in the same form as the library's. INGOT_BAD_ARGUMENT means bad usage. */
#pragma once

#include <stdio.h>

#include "ingot.h"

#define FAIL(err, code, ...) (snprintf((err)->message, sizeof(err)->message, __VA_ARGS__), (err)->status = (code))

#define FAIL_NO_MEMORY(err) FAIL((err), INGOT_NO_MEMORY, "out of memory")

/* Returns early on failure. Each command keeps what it holds in one struct, which its caller releases. */
#define TRY(call)                      \
    do {                               \
        ingot_status outcome = (call); \
        if (outcome != INGOT_OK)       \
            return outcome;            \
    } while (0)

/* For a call whose argument was the user's text: if that is bad, the usage was not. */
static inline ingot_status blame_input(ingot_status status, ingot_error *err)
{
    return status == INGOT_BAD_ARGUMENT ? (err->status = INGOT_BAD_FILE) : status;
}

/* `status`, unless JSON has had no memory on this thread: see json_memory.h. */
ingot_status check_json_memory(ingot_status status, ingot_error *err);

/* One line on stderr, whatever a file name or an argument in it holds. */
void report_failure(const ingot_error *err);
