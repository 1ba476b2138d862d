/* Reporting failures to the caller. */
#pragma once

#include "ingot.h"

/* Fills `err`, which may be NULL. Control characters become spaces, so a name from a file cannot break the line. */
__attribute__((format(printf, 3, 4))) void error_set(ingot_error *err, ingot_status status, const char *format, ...);

/* `return FAIL(err, INGOT_BAD_FILE, "...", ...)`. A macro, so that static analysis sees which status comes back. */
#define FAIL(err, status, ...) (error_set((err), (status), __VA_ARGS__), (status))

#define FAIL_NO_MEMORY(err) FAIL((err), INGOT_NO_MEMORY, "out of memory")

/* Returns early on failure; for functions that hold nothing to release. */
#define TRY(call)                     \
    do {                              \
        ingot_status tried_ = (call); \
        if (tried_ != INGOT_OK)       \
            return tried_;            \
    } while (0)
