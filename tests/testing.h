/* cmocka, and what every test needs beside it. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "ingot.h"

/* Both expect an `ingot_error err` in scope, which `call` fills. */
#define assert_ok(call)                  \
    do {                                 \
        if ((call) != INGOT_OK)          \
            fail_msg("%s", err.message); \
    } while (0)

#define assert_refused(call, expected_status, words)                      \
    do {                                                                  \
        assert_int_equal((call), (expected_status));                      \
        if (!strstr(err.message, (words)))                                \
            fail_msg("\"%s\" does not say \"%s\"", err.message, (words)); \
    } while (0)
