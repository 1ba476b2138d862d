/* As much of cmocka as the op cases use, since a cross compiler comes without it. A failure ends the program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define fail_msg(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(EXIT_FAILURE))
#define assert_true(condition) ((condition) ? (void)0 : fail_msg("%s:%d: %s", __FILE__, __LINE__, #condition))
#define assert_memory_equal(a, b, bytes) assert_true(memcmp(a, b, bytes) == 0)
