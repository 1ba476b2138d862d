/* transformers' tojson, which is Python's json.dumps. */
#include <math.h>

#include "text/chat/builtins.h"
#include "text/chat/print.h"

struct writer {
    struct run *run;
    struct string out;
    bool is_ascii, is_indented, sorts_keys;
    struct string indent, after_item, after_key;
};

static void write_string(struct writer *writer, struct string string)
{
    static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    struct run *run = writer->run;
    string_add_rune(run, &writer->out, '"');
    for (size_t i = 0; i < string.length; i++) {
        rune code = string_at(string, i), origin = origin_of(string.runes[i]);
        if (code_is_among(code, escaped)) {
            string_add_rune(run, &writer->out, '\\' | origin);
            string_add_rune(run, &writer->out, (rune)letters[strchr(escaped, (int)code) - escaped] | origin);
        } else if (code >= ' ' && (code <= '~' || !writer->is_ascii)) {
            string_add_rune(run, &writer->out, string.runes[i]);
        } else if (code <= 0xffff) {
            string_add_format(run, &writer->out, origin, "\\u%04x", code);
        } else {
            string_add_format(run, &writer->out, origin, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10),
                              0xdc00 + (code & 0x3ff));
        }
    }
    string_add_rune(run, &writer->out, '"');
}

static void write_scalar(struct run *run, struct string *out, struct value value)
{
    const char *word = NULL;
    if (value.kind == KIND_NONE)
        word = "null";
    else if (value.kind == KIND_BOOLEAN)
        word = value.integer ? "true" : "false";
    else if (!is_number(value))
        value_mismatch(run, value, "something that JSON can hold");
    else if (value.kind == KIND_FLOAT && !isfinite(value.real))
        word = isnan(value.real) ? "NaN" : value.real < 0 ? "-Infinity" : "Infinity";
    if (word)
        string_add_utf8(run, out, span_of(word), scalar_origin(value));
    else
        print_literal(run, out, value);
}

static void write_key(struct writer *writer, struct value key)
{
    struct string name = {0};
    if (key.kind == KIND_STRING)
        name = key.string;
    else
        write_scalar(writer->run, &name, key);
    write_string(writer, name);
    string_add(writer->run, &writer->out, writer->after_key);
}

static void start_line(struct writer *writer, int level)
{
    if (writer->is_indented) {
        string_add_rune(writer->run, &writer->out, '\n');
        string_add_copies(writer->run, &writer->out, writer->indent, level);
    }
}

static void write_value(struct writer *writer, struct value value, int level);

static void write_members(struct writer *writer, struct value value, int level)
{
    struct run *run = writer->run;
    bool is_dict = value.kind == KIND_DICT;
    struct list members = is_dict ? dict_view(run, value.list, KIND_ITEMS) : value.list;
    if (is_dict && writer->sorts_keys)
        members = list_sorted(run, members, members, false);
    string_add_rune(run, &writer->out, is_dict ? '{' : '[');
    for (size_t i = 0; i < members.length; i++) {
        struct value member = members.items[i];
        if (i > 0)
            string_add(run, &writer->out, writer->after_item);
        start_line(writer, level + 1);
        if (is_dict)
            write_key(writer, member.list.items[0]);
        write_value(writer, is_dict ? member.list.items[1] : member, level + 1);
    }
    if (members.length)
        start_line(writer, level);
    string_add_rune(run, &writer->out, is_dict ? '}' : ']');
}

static void write_value(struct writer *writer, struct value value, int level)
{
    run_enter(writer->run);
    if (value.kind == KIND_STRING)
        write_string(writer, value.string);
    else if (value.kind == KIND_DICT || is_list_or_tuple(value))
        write_members(writer, value, level);
    else
        write_scalar(writer->run, &writer->out, value);
    run_leave(writer->run);
}

struct value filter_tojson(struct run *run, const struct call *call)
{
    struct value indent = call->given[1], separators = call->given[2];
    struct writer writer = {
        .run = run,
        .is_ascii = value_truth(call->given[0]),
        .is_indented = is_set(indent),
        .sorts_keys = value_truth(call->given[3]),
        .after_item = string_of(run, is_set(indent) ? "," : ", "),
        .after_key = string_of(run, ": "),
    };
    if (indent.kind == KIND_STRING)
        writer.indent = indent.string;
    else if (is_set(indent))
        string_add_copies(run, &writer.indent, string_of(run, " "), value_integer(run, indent));
    if (is_set(separators)) {
        struct list pair = value_items(run, separators);
        if (pair.length != 2)
            run_fail(run, "tojson takes two separators");
        writer.after_item = value_string(run, pair.items[0]);
        writer.after_key = value_string(run, pair.items[1]);
    }
    write_value(&writer, call->self, 0);
    return STRING(writer.out);
}
