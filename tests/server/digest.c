#include "digest.h"

#include <stdlib.h>

#include "testing.h"

static char *swapped(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from));)
        *at = to;
    return text;
}

static char *terminated(struct buffer *buffer)
{
    buffer_add(buffer, "", 1);
    assert_false(buffer->has_failed);
    return buffer->bytes;
}

void digest_add(void *context, struct event event)
{
    static const char *const kinds[] = {[EVENT_TOKEN] = "(token)",
                                        [EVENT_REASONING] = "(reasoning)",
                                        [EVENT_TEXT] = "(text)",
                                        [EVENT_CALL] = "(call)",
                                        [EVENT_ARGUMENTS] = "(with)"};
    static const char *const reasons[] = {[FINISH_END] = "(end)",
                                          [FINISH_STOP_STRING] = "(stop)",
                                          [FINISH_LENGTH] = "(length)",
                                          [FINISH_TOOL_CALLS] = "(calls)"};
    struct digest *digest = context;
    const char *label = event.kind == EVENT_FINISH ? reasons[event.reason] : kinds[event.kind];
    if (label != digest->label || event.kind == EVENT_CALL || event.kind == EVENT_TOKEN)
        buffer_add_text(&digest->line, digest->label = label);
    if (event.kind == EVENT_TOKEN || (event.kind == EVENT_FINISH && event.reason != FINISH_STOP_STRING))
        return;
    json_t *string = json_stringn(event.text, event.length);
    assert_non_null(string);
    assert_true(event.length > 0);
    json_decref(string);
    buffer_add(&digest->line, event.text, event.length);
}

char *digest_end(struct digest *digest)
{
    return swapped(terminated(&digest->line), '"', '`');
}

char *with_quotes(const char *text)
{
    return swapped(strdup(text), '`', '"');
}

json_t *parsed(const char *json)
{
    char *text = with_quotes(json);
    json_error_t error;
    json_t *value = json_loads(text, JSON_DECODE_ANY, &error);
    if (!value)
        fail_msg("%s in %s", error.text, text);
    free(text);
    return value;
}

char *repeated(const char *head, const char *middle, size_t count, const char *tail)
{
    struct buffer text = {0};
    buffer_add_text(&text, head);
    for (size_t i = 0; i < count; i++)
        buffer_add_text(&text, middle);
    buffer_add_text(&text, tail);
    return terminated(&text);
}
