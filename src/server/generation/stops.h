/* Stop strings, found in a text as it grows, in time linear in that text. */
#pragma once

#include "request.h"

/* Starts zeroed. The choices of a request share it. */
struct stops {
    struct stop {
        const char *text;
        size_t length;
        size_t *fallbacks; /* Knuth, Morris and Pratt's: how much of a match of i + 1 bytes may start another */
    } each[MAX_STOPS];
    size_t count;
};

/* `strings` may be NULL, and must outlive the stops. False if memory ran out; free them then too. */
bool stops_prepare(struct stops *stops, const json_t *strings);
void stops_free(struct stops *stops);

/* Starts zeroed, or with `at` past what is not to be searched. */
struct stop_search {
    size_t at;
    size_t matched[MAX_STOPS];
    const struct stop *found; /* the first to end, and of those the longest */
};

/* `text` is all there is so far. Returns how much of it comes before any stop, whatever may follow. */
size_t stops_search(const struct stops *stops, struct stop_search *search, const char *text, size_t length);
