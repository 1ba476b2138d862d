#include "input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "failure.h"
#include "saved_text.h"

ingot_status text_append(struct text *text, const char *bytes, size_t length, ingot_error *err)
{
    if (!text->bytes || length > text->capacity - text->length) {
        size_t capacity = 2 * (text->length + length) + BUFSIZ;
        char *grown = realloc(text->bytes, capacity);
        if (!grown)
            return FAIL_NO_MEMORY(err);
        text->bytes = grown;
        text->capacity = capacity;
    }
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    return INGOT_OK;
}

/* `source` names the text in the message. */
static ingot_status check_utf8(const char *source, const char *bytes, size_t length, ingot_error *err)
{
    size_t valid = utf8_text_length(bytes, length);
    return valid == length ? INGOT_OK : FAIL(err, INGOT_BAD_FILE, "%s is not UTF-8 text (at byte %zu)", source, valid);
}

static ingot_status read_stream(FILE *stream, const char *name, int most_mib, struct text *text, ingot_error *err)
{
    do {
        char chunk[BUFSIZ];
        size_t length = fread(chunk, 1, sizeof chunk, stream);
        if (ferror(stream))
            return FAIL(err, INGOT_IO, "cannot read %s: %s", name, strerror(errno));
        TRY(text_append(text, chunk, length, err));
        if (text->length > (size_t)most_mib << 20)
            return FAIL(err, INGOT_TOO_LONG, "%s is longer than the limit of %d MiB", name, most_mib);
    } while (!feof(stream));
    TRY(check_utf8(name, text->bytes, text->length, err));

    size_t mark = byte_order_mark_length(text->bytes, text->length);
    text->length -= mark;
    memmove(text->bytes, text->bytes + mark, text->length);
    return INGOT_OK;
}

ingot_status text_read(const char *path, int most_mib, struct text *text, ingot_error *err)
{
    if (!path)
        return read_stream(stdin, "the input", most_mib, text, err);
    FILE *file = fopen(path, "rb");
    if (!file)
        return FAIL(err, INGOT_IO, "cannot open %s: %s", path, strerror(errno));
    ingot_status status = read_stream(file, path, most_mib, text, err);
    fclose(file);
    return status;
}

ingot_status text_given(const char *literal, const char *path, const char *what, struct text *text, ingot_error *err)
{
    if (literal) {
        TRY(check_utf8(what, literal, strlen(literal), err));
        return text_append(text, literal, strlen(literal), err);
    }
    TRY(text_read(path, MAX_INPUT_MIB, text, err));
    text_tidy_lines(text);
    return INGOT_OK;
}

void text_tidy_lines(struct text *text)
{
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++)
        if (text->bytes[i] != '\r' || i + 1 == text->length || text->bytes[i + 1] != '\n')
            text->bytes[kept++] = text->bytes[i];
    text->length = kept > 0 && text->bytes[kept - 1] == '\n' ? kept - 1 : kept;
}
