"""Requests of every shape that a template treats in a way of its own."""


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def call(identifier, name, arguments):
    return {"id": identifier, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool(name, description, properties, required):
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


WEATHER = tool(
    "get_weather",
    'The weather in a "city" <anywhere> & it\'s °C',
    {
        "city": {"type": "string", "description": "Such as Zürich"},
        "unit": {"type": "string", "description": "The scale", "enum": ["celsius", "fahrenheit"], "default": "celsius"},
        "days": {"type": "integer", "description": "How many", "minimum": 1, "default": 3},
    },
    ["city"],
)
PLOT = tool(
    "plot",
    "Draws points.\nReturns a link.",
    {
        "points": {"type": "array", "description": "Heights", "items": {"type": "number"}},
        "style": {
            "type": "object",
            "description": "Looks",
            "properties": {"width": {"type": "number", "description": "Of lines", "maximum": 2.5}},
            "required": ["width"],
        },
        "log": {"type": "boolean", "description": "Logarithmic", "nullable": True},
    },
    [],
)
ARGUMENTS = {
    "points": [1, 2.0, 1e-7, -1e21],
    "style": {"width": 0.1, "name": 'it\'s "東京"\n'},
    "log": False,
    "x": None,
}

SYSTEM = said("system", "You are terse.\n")
QUESTION = said("user", "  What is the weather in Zürich? 🌦\n")
ASKING = said("assistant", "", tool_calls=[call("call00001", "get_weather", {"city": "Zürich", "days": 2})])
RESULT = said("tool", '{"celsius": 21.5}', tool_call_id="call00001", name="get_weather")
TWO_CALLS = [*ASKING["tool_calls"], call("call00002", "plot", ARGUMENTS)]
THOUGHT = said("assistant", "<think>\nLook outside.\n</think>\n\nSunny.")
REASONED = said("assistant", "Rain.", reasoning_content="It is wet.")
AGAIN = said("user", "And tomorrow?")

CONVERSATIONS = {
    "plain": {"messages": [QUESTION]},
    "system": {"messages": [SYSTEM, QUESTION]},
    "turns": {"messages": [SYSTEM, QUESTION, said("assistant", " Sunny. "), AGAIN]},
    "finished": {"messages": [QUESTION, REASONED], "add_generation_prompt": False},
    "out of turn": {"messages": [QUESTION, AGAIN, SYSTEM]},
    "thinking": {
        "messages": [QUESTION, THOUGHT, AGAIN, REASONED, AGAIN],
        "chat_template_kwargs": {"enable_thinking": True},
    },
    "not thinking": {"messages": [SYSTEM, QUESTION], "chat_template_kwargs": {"enable_thinking": False}},
    "tools": {"messages": [QUESTION], "tools": [WEATHER, PLOT]},
    "tool call": {"messages": [SYSTEM, QUESTION, ASKING, RESULT, THOUGHT, AGAIN], "tools": [WEATHER]},
    "two tool calls": {
        "messages": [
            QUESTION,
            said("assistant", "Let me see.", tool_calls=TWO_CALLS),
            RESULT,
            said("tool", "done", tool_call_id="call00002", name="plot"),
        ],
        "tools": [WEATHER, PLOT],
    },
}
