/* The events of one choice as a line that does not depend on how they were cut up:
 *
 *     (reasoning)Hm.(text)I will look.(call)weather(with){`city`: `Bern`}(calls)
 *
 * Here and in all that these tests write, ` stands for ". */
#pragma once

#include "buffer.h"
#include "request.h"

/* Starts zeroed. */
struct digest {
    struct buffer line;
    const char *label; /* the latest */
};

/* An event_handler, for a digest. It fails the test at a text that is empty or is not whole UTF-8. */
void digest_add(void *context, struct event event);

/* Ends the line, which the caller frees. */
char *digest_end(struct digest *digest);

/* A copy with " for `, which the caller frees. */
char *with_quotes(const char *text);
json_t *parsed(const char *json);

/* `head`, then `count` times `middle`, and then `tail`. The caller frees it. */
char *repeated(const char *head, const char *middle, size_t count, const char *tail);
