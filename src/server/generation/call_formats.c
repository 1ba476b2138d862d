#include "call_formats.h"

#include <stddef.h>

const struct rule envelope_rules[] = {
    {AMONG_MEMBERS, "\"name\"", BEFORE_NAME},
    {BEFORE_NAME, ":", BEFORE_NAME},
    {BEFORE_NAME, "\"", IN_NAME},
    {IN_NAME, "\"", AMONG_MEMBERS},
    {AMONG_MEMBERS, "\"arguments\"", BEFORE_ARGUMENTS},
    {AMONG_MEMBERS, "\"parameters\"", BEFORE_ARGUMENTS},
    {BEFORE_ARGUMENTS, ":", IN_ARGUMENTS},
    {AMONG_MEMBERS, "\"id\":", IN_OTHER_MEMBER},
    {AMONG_MEMBERS, "\"type\":", IN_OTHER_MEMBER},
    {AMONG_MEMBERS, ",", AMONG_MEMBERS},
    {AMONG_MEMBERS, "}", AFTER_CALL},
    {AFTER_CALL, "{", AMONG_MEMBERS},
    {0},
};

/* <tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call> */
static const struct rule hermes[] = {
    {IN_TEXT, "<tool_call>", BEFORE_CALL},       {BEFORE_CALL, "{", AMONG_MEMBERS},
    {AMONG_MEMBERS, "</tool_call>", AFTER_CALL}, /* models lose count of their braces */
    {AFTER_CALL, "</tool_call>", IN_TEXT},       {0},
};

/* <tool_call><function=f><parameter=a>1</parameter></function></tool_call>, each part on a line of its own */
static const struct rule qwen_xml[] = {
    {IN_TEXT, "<tool_call>", BEFORE_CALL},
    {IN_TEXT, "<function=", IN_NAME}, /* models leave out the outer tag */
    {BEFORE_CALL, "<function=", IN_NAME},
    {IN_NAME, ">", AMONG_PARAMETERS},
    {AMONG_PARAMETERS, "<parameter=", IN_KEY},
    {IN_KEY, ">\n", IN_VALUE},
    {IN_KEY, ">", IN_VALUE},
    {IN_VALUE, "\n</parameter>", AMONG_PARAMETERS},
    {IN_VALUE, "</parameter>", AMONG_PARAMETERS},
    {AMONG_PARAMETERS, "</function>", AFTER_CALL},
    {AMONG_PARAMETERS, "</tool_call>", AFTER_CALL},
    {AFTER_CALL, "</tool_call>", IN_TEXT},
    {0},
};

/* <function name="f"><param name="a">1</param></function> */
static const struct rule minicpm[] = {
    {IN_TEXT, "<function name=\"", IN_NAME},
    {IN_NAME, "\">", AMONG_PARAMETERS},
    {AMONG_PARAMETERS, "<param name=\"", IN_KEY},
    {IN_KEY, "\"><![CDATA[", IN_CDATA},
    {IN_KEY, "\">", IN_VALUE},
    {IN_CDATA, "]]></param>", AMONG_PARAMETERS},
    {IN_VALUE, "</param>", AMONG_PARAMETERS},
    {AMONG_PARAMETERS, "</function>", AFTER_CALL},
    {0},
};

/* [TOOL_CALLS][{"name": "f", "arguments": {"a": 1}, "id": "abcdefghi"}, ...] */
static const struct rule mistral_list[] = {
    {IN_TEXT, "[TOOL_CALLS]", BEFORE_CALL}, {BEFORE_CALL, "[", BEFORE_CALL}, {BEFORE_CALL, "{", AMONG_MEMBERS},
    {AFTER_CALL, ",", AFTER_CALL},          {AFTER_CALL, "]", IN_TEXT},      {0},
};

/* [TOOL_CALLS]f[CALL_ID]abcdefghi[ARGS]{"a": 1} */
static const struct rule mistral[] = {
    {IN_TEXT, "[TOOL_CALLS]", IN_NAME},
    {IN_NAME, "[CALL_ID]", IN_ID},
    {IN_NAME, "[ARGS]", IN_ARGUMENTS},
    {IN_ID, "[ARGS]", IN_ARGUMENTS},
    {0},
};

/* Llama 3's {"name": "f", "parameters": {"a": 1}}, with nothing before it */
static const struct rule bare[] = {
    {AT_START, "{", AMONG_MEMBERS},
    {AFTER_CALL, ";", AFTER_CALL},
    {0},
};

const struct call_format call_formats[FORMAT_COUNT] = {
    [FORMAT_HERMES] = {"Hermes", hermes, "<tool_call>\n{\"name\": \"", "\", \"arguments\":", "<tool_call>\n",
                       "arguments", true},
    [FORMAT_QWEN_XML] = {"Qwen XML", qwen_xml, "<tool_call>\n<function=", ">\n", NULL, NULL, false},
    [FORMAT_MINICPM] = {"MiniCPM", minicpm, "<function name=\"", "\">", NULL, NULL, false},
    [FORMAT_MISTRAL_LIST] = {"Mistral list", mistral_list, "[TOOL_CALLS][{\"name\": \"",
                             "\", \"arguments\":", "[TOOL_CALLS][", "arguments", true},
    [FORMAT_MISTRAL_WITH_IDS] = {"Mistral with ids", mistral, "[TOOL_CALLS]", "[CALL_ID]" PLAIN_CALL_ID "[ARGS]", NULL,
                                 NULL, true},
    [FORMAT_MISTRAL] = {"Mistral", mistral, "[TOOL_CALLS]", "[ARGS]", NULL, NULL, true},
    [FORMAT_BARE] = {"bare JSON", bare, "{\"name\": \"", "\", \"parameters\":", "", "parameters", true},
};
