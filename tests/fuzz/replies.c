/* What a model writes, split into reasoning, text and calls. The parts: a byte each for the format and the options, the
 * text, and the tools' schemas. */
#include "fuzz.h"
#include "generation/parser.h"
#include "server/digest.h"

enum { REASONING_BITS = 3, CONTINUES = 4, ONE_CALL = 8, IS_PATIENT = 16, IS_CUT_SHORT = 32 };

struct reading {
    struct parser parser;
    struct digest digest;
    struct buffer arguments; /* of the latest call */
    bool has_call;
};

static void check_call(const struct reading *reading)
{
    struct span arguments = {reading->arguments.bytes, reading->arguments.length};
    if (reading->has_call && !reading->parser.has_broken_call)
        EXPECT(span_starts_with(arguments, "{") && is_json(arguments));
}

static void take(void *context, struct event event)
{
    struct reading *reading = context;
    digest_add(&reading->digest, event);
    if (event.kind == EVENT_CALL) {
        check_call(reading);
        reading->arguments.length = 0;
        reading->has_call = true;
    } else if (event.kind == EVENT_ARGUMENTS) {
        buffer_add(&reading->arguments, event.text, event.length);
    }
}

static char *read_by(size_t stride, struct span text, const struct parser_options *options, enum ending ending)
{
    struct reading reading = {0};
    parser_start(&reading.parser, options, take, &reading);
    for (size_t cut = stride; cut < text.length; cut += stride)
        if ((text.bytes[cut] & 0xC0) != 0x80)
            parser_read(&reading.parser, text.bytes, cut, NOT_ENDED);
    parser_read(&reading.parser, text.bytes, text.length, ending);
    check_call(&reading);
    parser_free(&reading.parser);
    free(reading.arguments.bytes);
    return digest_end(&reading.digest);
}

bool fuzz(struct span input)
{
    struct span choices = next_part(&input), text = next_part(&input);
    uint8_t flags = byte_at(choices, 1);
    struct parser_options options = {
        .reasoning = MIN(flags & REASONING_BITS, REASONING_OPEN),
        .is_continuation = flags & CONTINUES,
        .format = &call_formats[byte_at(choices, 0) % FORMAT_COUNT],
        .tools = json_loadb(input.bytes, input.length, 0, NULL),
        .one_call_at_most = flags & ONE_CALL,
        .patience = flags & IS_PATIENT ? SIZE_MAX : 0,
    };
    bool is_readable = json_is_object(options.tools) && is_utf8(text);
    if (is_readable) {
        enum ending ending = flags & IS_CUT_SHORT ? CUT_SHORT : ENDED;
        char *whole = read_by(text.length, text, &options, ending), *streamed = read_by(1, text, &options, ending);
        EXPECT(strcmp(whole, streamed) == 0);
        free(whole);
        free(streamed);
    }
    json_decref(options.tools);
    return is_readable;
}
