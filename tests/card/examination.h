/* A back end's examination, as the text that an owner would see. */
#pragma once

#include <stdio.h>

#include "model/backend.h"
#include "testing.h"

enum { TRANSCRIPT_BYTES = 4096 };

static inline void add_finding(void *transcript, const char *stage, const char *finding)
{
    size_t length = strlen(transcript);
    (void)snprintf((char *)transcript + length, TRANSCRIPT_BYTES - length, "%s: %s\n", stage, finding);
}

#define assert_says(text, words)                                     \
    do {                                                             \
        if (!strstr((text), (words)))                                \
            fail_msg("\"%s\" does not say \"%s\"", (text), (words)); \
    } while (0)
