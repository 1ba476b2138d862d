#include "tools.h"

#include "compose.h"

enum { MAX_TOOLS = 1024 };

/* Past the last if there is none. */
static size_t find_tool(const json_t *tools, const json_t *name)
{
    size_t index;
    json_t *tool;
    json_array_foreach (tools, index, tool)
        if (json_equal(json_object_get(json_object_get(tool, "function"), "name"), name))
            break;
    return index;
}

void remove_tool(const json_t *name, struct request *request)
{
    json_array_remove(request->tools, find_tool(request->tools, name));
}

void add_tool(struct field tool, json_t *name, json_t *parameters, struct request *request)
{
    if (name && json_string_length(name) == 0)
        reject(member(tool, "name"), "must not be empty");
    remove_tool(name, request);
    if (json_array_size(request->tools) == MAX_TOOLS)
        reject(tool, "is past the limit of %d tools", MAX_TOOLS);
    json_t *entry = json_pack("{sss{sOsO*sO*}}", "type", "function", "function", "name", name, "description",
                              as_string(member(tool, "description")), "parameters", parameters);
    request->tools = checked(tool, with_item(request->tools ? request->tools : json_array(), entry));
}

static json_t *chosen_tool(struct field choice, const json_t *name, const struct request *request)
{
    json_t *tool = json_array_get(request->tools, find_tool(request->tools, name));
    if (name && !tool)
        reject(choice, "names \"%.64s\", which is no function in tools", json_string_value(name));
    return tool;
}

void require_call(struct field tool_choice, json_t *name, struct request *request)
{
    if (!chosen_tool(tool_choice, name, request) && json_array_size(request->tools) == 0)
        reject(tool_choice, "asks for a call, but there is no function in tools");
    request->tool_choice = TOOLS_REQUIRED;
    request->required_tool = json_incref(name);
}

static void allow_only(struct field allowed, tool_namer *name_of, struct request *request)
{
    json_t *tools = json_array();
    for (size_t i = 0; i < count_items(allowed); i++) {
        json_t *name = name_of(item(allowed, i));
        if (find_tool(tools, name) == json_array_size(tools))
            tools = with_item(tools, json_incref(chosen_tool(item(allowed, i), name, request)));
        json_decref(name);
    }
    json_decref(request->tools);
    request->tools = checked(allowed, tools);
}

void read_tool_choice(struct field body, tool_namer *name_of, struct request *request)
{
    request->one_call_at_most = !as_flag(member(body, "parallel_tool_calls"), true);
    struct field choice = member(body, "tool_choice"), mode = choice;
    if (json_is_object(choice.json) && is_word(member(choice, "type"), "allowed_tools")) {
        struct field limits = either(member(choice, "allowed_tools"), choice); /* chat nests them */
        allow_only(required(member(limits, "tools")), name_of, request);
        mode = member(limits, "mode");
    } else if (json_is_object(choice.json)) {
        json_t *name = name_of(choice);
        require_call(choice, name, request);
        json_decref(name);
        return;
    }
    expect_word(mode, WORDS("auto", "none", "required"));
    if (is_word(mode, "required"))
        require_call(choice, NULL, request);
    else if (is_word(mode, "none"))
        request->tool_choice = TOOLS_NONE;
}
