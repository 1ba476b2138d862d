/* A service whose model says what the test tells it to. It stands in for the scheduler's jobs, and all else is real.
 *
 * Its vocabulary has a token for each byte, so that a text is cut at every one, and control tokens for those of the
 * families' markers that are such. */
#pragma once

#include "digest.h"
#include "generation.h"
#include "testing.h"

enum { CONTROL_START = 256 };

extern struct scripted_service {
    struct service service;

    /* For the test to set. */
    const char *words[MAX_CHOICES]; /* of each choice, counted over all the jobs */

    /* Of the latest request. */
    char *prompt;   /* of its last job, with ` for " */
    bool is_bound;  /* it had a grammar */
    bool is_barred; /* that did not allow the words */
    size_t n_control_tokens, n_stopped_choices;
    char *digests[MAX_CHOICES];
    struct usage usage;
    struct fault fault;
} scripted;

/* For a group of tests. */
int scripted_service_open(void **state);
int scripted_service_close(void **state);

void use_template(const char *source);

/* Takes the request over, and returns the digest of its first choice; NULL if it was refused. It has one choice and no
 * limit unless it says otherwise. */
const char *answer_to(struct request request, const char *words);

#define assert_holds(text, part)                           \
    do {                                                   \
        if (!strstr((text), (part)))                       \
            fail_msg("%s\nis not in\n%s", (part), (text)); \
    } while (0)
