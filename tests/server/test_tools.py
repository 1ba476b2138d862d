"""A real model's calls and reasoning. Each family's format is in parser.c, and its template in dialects.c."""

import json

import pytest
from serving import Server

ASK = {"messages": [{"role": "user", "content": "What is the weather in Bern?"}], "temperature": 0, "max_tokens": 64}
CITY = {"type": "object", "properties": {"city": {"enum": ["Bern", "Oslo"]}}, "required": ["city"]}
CLOSED = {"additionalProperties": False}
TURNS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)


def tool(name, parameters):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def choice_of(server, request):
    response = server.request("/v1/chat/completions", ASK | request)
    assert response.status == 200, response.json
    return response.json["choices"][0]


def test_a_required_call_is_made_and_can_be_answered(server):
    tools = [tool("weather", CITY | CLOSED), tool("forecast", CITY | CLOSED)]
    choice = choice_of(server, {"tools": tools, "tool_choice": "required"})
    (call,) = choice["message"]["tool_calls"]
    assert (choice["finish_reason"], choice["message"]["content"]) == ("tool_calls", None)
    assert call["function"]["name"] in ("weather", "forecast")
    assert json.loads(call["function"]["arguments"]) == {"city": "Bern"}

    result = {"role": "tool", "tool_call_id": call["id"], "content": "Snow"}
    messages = [*ASK["messages"], choice["message"], result]
    assert choice_of(server, {"tools": tools, "messages": messages, "max_tokens": 2})["message"]["content"]


@pytest.mark.parametrize("oddity", [{"not": {"required": ["a"]}}, {"x-order": 1}, {"$schema": 7, "if": {}}])
def test_what_cannot_be_enforced_is_passed_over(server, oddity):
    named = {"type": "function", "function": {"name": "weather"}}
    choice = choice_of(server, {"tools": [tool("weather", CITY | CLOSED | oddity)], "tool_choice": named})
    assert json.loads(choice["message"]["tool_calls"][0]["function"]["arguments"]) == {"city": "Bern"}


def test_reasoning_that_the_prompt_opens_is_kept_from_the_answer(quick_model, tmp_path):
    template = tmp_path / "thinking.jinja"
    template.write_text(TURNS + "<think>\n")
    with Server(*quick_model, "--chat-template-file", template) as server:
        thinking = choice_of(server, {"max_tokens": 4})["message"]
        direct = choice_of(server, {"max_tokens": 4, "reasoning_effort": "none"})["message"]
    assert thinking["reasoning_content"] and not thinking["content"]
    assert direct["content"] and "reasoning_content" not in direct
