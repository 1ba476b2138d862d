#include "body.h"

#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#include "guards.h"
#include "saved_text.h"

static bool is_json_type(const char *type)
{
    static const char json[] = "application/json";
    return strcspn(type, "; ") == strlen(json) && strncasecmp(type, json, strlen(json)) == 0;
}

bool body_check_format(const char *content_type, const char *content_encoding, struct fault *fault)
{
    if (content_type && !is_json_type(content_type))
        return fail(fault, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type",
                    "send the body with 'Content-Type: application/json', not as '%s'", excerpt_of(content_type).text);
    if (content_encoding && strcasecmp(content_encoding, "identity") != 0)
        return fail(fault, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "unsupported_media_type",
                    "send the body uncompressed, not as '%s'", excerpt_of(content_encoding).text);
    return true;
}

bool body_check_length(uint64_t length, struct fault *fault)
{
    return length <= MAX_BODY_BYTES || fail(fault, MHD_HTTP_CONTENT_TOO_LARGE, "request_too_large",
                                            "the body is longer than the limit of %d MiB", MAX_BODY_BYTES >> 20);
}

/* Before parsing, since a value takes up to a hundred times the memory of its text. */
static bool check_shape(const char *bytes, size_t length, struct fault *fault)
{
    int depth = 0, values = 0, objects = 0;
    bool is_in_string = false;
    for (size_t at = 0; at < length; at++) {
        char byte = bytes[at];
        if (byte == '"') {
            is_in_string = !is_in_string;
        } else if (is_in_string) {
            at += byte == '\\';
        } else {
            bool opens = byte == '[' || byte == '{';
            depth += opens - (byte == ']' || byte == '}');
            values += opens || byte == ',';
            objects += byte == '{';
        }
        if (depth > MAX_BODY_DEPTH)
            return refuse(fault, NULL, "the body's JSON is nested deeper than the limit of %d", MAX_BODY_DEPTH);
        if (values > MAX_BODY_VALUES)
            return refuse(fault, NULL, "the body's JSON has more values than the limit of %d", MAX_BODY_VALUES);
        if (objects > MAX_BODY_OBJECTS)
            return refuse(fault, NULL, "the body has more messages and other objects than the limit of %d",
                          MAX_BODY_OBJECTS);
    }
    return true;
}

static bool check_text(const char *bytes, size_t length, struct fault *fault)
{
    if (length == 0)
        return refuse(fault, NULL, "the body is empty, and must be a JSON object");
    size_t valid = utf8_text_length(bytes, length);
    return valid == length || refuse(fault, NULL, "the body is not UTF-8 text (at byte %zu)", valid);
}

json_t *body_parse(const char *bytes, size_t length, struct fault *fault)
{
    if (!check_text(bytes, length, fault) || !check_shape(bytes, length, fault))
        return NULL;
    size_t start = byte_order_mark_length(bytes, length);
    json_error_t error;
    json_t *body = json_loadb(bytes + start, length - start, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (json_is_object(body))
        return body;
    if (body)
        refuse(fault, NULL, "the body must be a JSON object");
    else
        refuse(fault, NULL, "the body is not JSON: %s (line %d, column %d)", excerpt_of(error.text).text, error.line,
               error.column);
    json_decref(body);
    return NULL;
}
