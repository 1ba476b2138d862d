#include "stops.h"

#include <stdlib.h>

static size_t matched_after(const struct stop *stop, size_t matched, char byte)
{
    while (matched > 0 && stop->text[matched] != byte)
        matched = stop->fallbacks[matched - 1];
    return matched + (stop->text[matched] == byte);
}

bool stops_prepare(struct stops *stops, const json_t *strings)
{
    for (size_t i = 0; i < json_array_size(strings) && i < MAX_STOPS; i++) {
        struct stop *stop = &stops->each[stops->count++];
        stop->text = json_string_value(json_array_get(strings, i));
        stop->length = json_string_length(json_array_get(strings, i));
        if (!(stop->fallbacks = calloc(stop->length, sizeof *stop->fallbacks)))
            return false;
        for (size_t at = 1; at < stop->length; at++)
            stop->fallbacks[at] = matched_after(stop, stop->fallbacks[at - 1], stop->text[at]);
    }
    return true;
}

void stops_free(struct stops *stops)
{
    for (size_t i = 0; i < stops->count; i++)
        free(stops->each[i].fallbacks);
}

size_t stops_search(const struct stops *stops, struct stop_search *search, const char *text, size_t length)
{
    for (; search->at < length && !search->found; search->at++) {
        for (size_t i = 0; i < stops->count; i++) {
            const struct stop *stop = &stops->each[i];
            search->matched[i] = matched_after(stop, search->matched[i], text[search->at]);
            if (search->matched[i] == stop->length && (!search->found || stop->length > search->found->length))
                search->found = stop;
        }
    }
    if (search->found)
        return search->at - search->found->length;
    size_t held = 0;
    for (size_t i = 0; i < stops->count; i++)
        held = search->matched[i] > held ? search->matched[i] : held;
    return length - held;
}
