/* The tools of a request, and the choice among them. */
#pragma once

#include "field.h"
#include "request.h"

/* Replaces any of that name. `parameters` may be anything, or NULL: an unusual schema fails no request. */
void add_tool(struct field tool, json_t *name, json_t *parameters, struct request *request);
void remove_tool(const json_t *name, struct request *request);

/* After the tools. `name` is that of the one tool to call, or NULL for any. */
void require_call(struct field tool_choice, json_t *name, struct request *request);

/* The name of the tool that an object picks out, which the caller owns. NULL if it is refused. */
typedef json_t *tool_namer(struct field choice);

/* OpenAI's `tool_choice` and `parallel_tool_calls`, after the tools. */
void read_tool_choice(struct field body, tool_namer *name_of, struct request *request);
