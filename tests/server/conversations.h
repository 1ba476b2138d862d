/* The parts of requests, with ` for ". */
#pragma once

#include "digest.h"

/* A new array of the values that are spelled. */
#define LIST(...) parsed_list((const char *[]){__VA_ARGS__, NULL})

#define SAYS(role, words) "{`role`: `" role "`, `content`: `" words "`}"
#define USER(words) SAYS("user", words)
#define ASSISTANT(words) SAYS("assistant", words)
#define CALL(id, arguments) \
    "{`id`: `" id "`, `type`: `function`, `function`: {`name`: `weather`, `arguments`: `" arguments "`}}"
#define CALLS(calls) "{`role`: `assistant`, `tool_calls`: [" calls "]}"
#define RESULT(id, words) "{`role`: `tool`, `tool_call_id`: `" id "`, `content`: `" words "`}"

#define TOOL(name, rest) "{`type`: `function`, `function`: {`name`: `" name "`" rest "}}"
#define TAKING(name, schema) TOOL(name, ", `parameters`: " schema)
#define WEATHER                                                                                              \
    TOOL("weather", ", `description`: `Forecasts.`, `parameters`: {`type`: `object`, `required`: [`city`], " \
                    "`properties`: {`city`: {`type`: `string`, `description`: `Where.`}, "                   \
                    "`days`: {`type`: `integer`, `description`: `How many.`}}}")

/* How the system message starts on the tools, where the template does not write them. */
#define SPELLED_TOOLS "You can call these functions"

static inline json_t *parsed_list(const char *const *items)
{
    json_t *list = json_array();
    for (; *items; items++)
        json_array_append_new(list, parsed(*items));
    return list;
}

static inline json_t *unusual_tools(void)
{
    return LIST(TOOL("bare", ""), TAKING("scalar", "7"),
                TAKING("nothing", "{`not`: {}, `properties`: {`a`: false, `b`: true}}"),
                TAKING("circular", "{`$ref`: `#`, `properties`: {`a`: {`$ref`: `elsewhere.json`}}}"),
                TAKING("wrong", "{`type`: 7, `required`: `a`, `properties`: [{`pattern`: `(`}]}"),
                TAKING("impossible", "{`required`: [`a`], `properties`: {`a`: {`enum`: []}}}"));
}
