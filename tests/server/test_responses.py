"""/v1/responses, through OpenAI's own client."""

import json

import jsonschema
import openai
import pytest
from clients import (
    ANSWER,
    ANSWER_TOKENS,
    CITY_SCHEMA,
    QUESTION,
    QUESTION_TOKENS,
    Capital,
    openai_client,
    unknown_members,
)
from reciter import CLOCK_CALL, CONTEXT, PATCH_CALL, THOUGHT, WEATHER_CALL, WORDS, has_just_read, recite

WEATHER = {"type": "function", "name": "weather", "parameters": CITY_SCHEMA, "strict": False}
CLOCK = {"type": "namespace", "name": "clock", "description": "", "tools": [{"type": "function", "name": "now"}]}
PATCH = {"type": "custom", "name": "patch"}


def create(server, **request):
    with openai_client(server) as client:
        answer = client.responses.create(**{"model": "any", "input": QUESTION, "temperature": 0} | request)
        answer = list(answer) if request.get("stream") else answer
    assert unknown_members(answer) <= {"store", "status", "name", "bytes"}
    return answer


def text_of(item):
    return item.content[0].text if hasattr(item, "content") else getattr(item, "arguments", None) or item.input


def streamed(server, **request):
    """The last event's response, once the others are seen to add up to it."""
    events = create(server, stream=True, **request)
    response = events[-1].response
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (events[0].type, events[-1].type) == ("response.created", f"response.{response.status}")
    indices = [event.output_index for event in events[2:-1]]
    assert indices == sorted(indices)
    for index, item in enumerate(response.output):
        added, *within, done = (event for event in events[2:-1] if event.output_index == index)
        assert (added.type, done.type) == ("response.output_item.added", "response.output_item.done")
        assert (added.item.id, done.item) == (item.id, item)
        assert {event.item_id for event in within} == {item.id}
        assert "".join(getattr(event, "delta", "") for event in within) == text_of(item)
    return response


either_way = pytest.mark.parametrize("ask", [create, streamed])


@either_way
def test_the_answer_is_that_of_transformers(ask, server):
    response = ask(server, include=["message.output_text.logprobs"])
    assert (response.output_text, response.status) == (ANSWER, "completed")
    assert (response.usage.input_tokens, response.usage.output_tokens) == (QUESTION_TOKENS, len(ANSWER_TOKENS))
    assert "".join(token.token for token in response.output[0].content[0].logprobs) == ANSWER


@either_way
def test_a_limit(ask, server):
    response = ask(server, max_output_tokens=2)
    assert (response.output_text, response.status, response.output[0].status) == ("The capital", *["incomplete"] * 2)
    assert (response.incomplete_details.reason, response.max_output_tokens) == ("max_output_tokens", 2)


@either_way
def test_each_kind_of_item(ask, reciter):
    script = recite(*THOUGHT, *WORDS, *WEATHER_CALL, *CLOCK_CALL, *PATCH_CALL)
    response = ask(reciter, tools=[WEATHER, CLOCK, PATCH], extra_body=script)
    assert [(item.type, text_of(item)) for item in response.output] == [
        ("reasoning", "Let me see."),
        ("message", "One moment."),
        ("function_call", '{"city": "Zürich"}'),
        ("function_call", "{}"),
        ("custom_tool_call", "-a\n+b"),
    ]
    names = [(call.namespace, call.name) for call in response.output[2:]]
    assert names == [(None, "weather"), ("clock", "now"), (None, "patch")]
    assert response.usage.output_tokens_details.reasoning_tokens == len(THOUGHT)


def test_the_clients_own_stream_helper(reciter):
    request = {"model": "any", "input": "Hi", "tools": [WEATHER], "extra_body": recite(*THOUGHT, *WORDS, *WEATHER_CALL)}
    with openai_client(reciter) as client, client.responses.stream(**request) as stream:
        snapshots = [event.snapshot for event in stream if hasattr(event, "snapshot")]
    assert "One moment." in snapshots
    assert snapshots[-1] == '{"city": "Zürich"}'


def test_output_goes_back_in_as_input(reciter):
    tools, asking = [CLOCK, PATCH], [{"role": "user", "content": "Hi"}]
    script = recite(*THOUGHT, *WORDS, *CLOCK_CALL, *PATCH_CALL)
    *_, now, patch = output = create(reciter, input=asking, tools=tools, extra_body=script).output
    results = [
        {"type": "function_call_output", "call_id": now.call_id, "output": "Noon"},
        {"type": "custom_tool_call_output", "call_id": patch.call_id, "output": [{"type": "input_image"}]},
    ]
    response = create(reciter, instructions="Obey.", input=asking + output + results, tools=tools, max_output_tokens=1)
    prompt = (
        "tools: clock__now patch\nsystem: Obey.\nuser: Hi\nassistant: <think>Let me see.</think>One moment."
        '<tool_call>{"name": "clock__now", "arguments": {}}</tool_call>'
        '<tool_call>{"name": "patch", "arguments": {"input": "-a\\n+b"}}</tool_call>\n'
        f"tool: Noon ({now.call_id})\n"
        f"tool: [An image or file was left out here: this model reads only text.] ({patch.call_id})\nassistant: "
    )
    assert has_just_read(reciter, prompt, response.usage.input_tokens)


def test_a_request_shaped_as_codex_shapes_it(reciter):
    def message(role, text):
        return {"type": "message", "id": "msg_1", "role": role, "content": [{"type": "input_text", "text": text}]}

    functions = {"type": "namespace", "name": "functions", "description": "", "tools": [PATCH]}
    listing = {"type": "additional_tools", "role": "developer", "tools": [functions, CLOCK]}
    task = [{"type": "input_text", "text": "Task:"}, {"type": "encrypted_content", "encrypted_content": "Hi"}]
    from_parent = {"type": "agent_message", "author": "/root", "recipient": "/root/child", "content": task}
    response = streamed(
        reciter,
        input=[listing, message("developer", "Code."), message("developer", "Test."), from_parent],
        tools=[{"type": "web_search", "external_web_access": False}],
        tool_choice="auto",
        parallel_tool_calls=False,
        reasoning={"effort": "low", "summary": "auto"},
        text={"verbosity": "low"},
        store=False,
        include=["reasoning.encrypted_content"],
        prompt_cache_key="thread",
        extra_body=recite(*PATCH_CALL) | {"client_metadata": {}},
    )
    assert [(call.namespace, call.name) for call in response.output] == [("functions", "patch")]
    prompt = "tools: patch clock__now\neffort: low\nsystem: Code.\nTest.\nuser: Task:\nHi\nassistant: "
    assert has_just_read(reciter, prompt, response.usage.input_tokens)


@pytest.mark.parametrize(
    ("ask", "choice"),
    [
        (create, {"type": "function", "name": "weather"}),
        (streamed, {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "weather"}]}),
    ],
)
def test_a_forced_call(ask, server, choice):
    (call,) = ask(server, tools=[WEATHER], tool_choice=choice, parallel_tool_calls=False).output
    assert call.name == "weather"
    jsonschema.validate(json.loads(call.arguments), CITY_SCHEMA)


def test_a_schema(server):
    with openai_client(server) as client:
        response = client.responses.parse(model="any", input=QUESTION, text_format=Capital, temperature=0)
    assert isinstance(response.output_parsed, Capital)


@pytest.mark.parametrize(
    ("param", "code", "members"),
    [
        (None, "context_length_exceeded", {"input": "a" * CONTEXT, "truncation": "auto"}),
        ("input", None, {"input": []}),
        ("input[0].type", None, {"input": [{"type": "item_reference", "id": "msg_1"}]}),
        ("previous_response_id", None, {"previous_response_id": "resp_1"}),
        ("tool_choice.type", None, {"tool_choice": {"type": "file_search"}}),
    ],
)
def test_refusals(reciter, param, code, members):
    with pytest.raises(openai.BadRequestError) as refused:
        streamed(reciter, **members)
    assert (refused.value.param, refused.value.code) == (param, code)


def test_a_stream_that_is_broken_off(doomed):
    response = streamed(doomed, input="a " * 500)
    assert (response.status, response.error.code) == ("failed", "server_error")
    assert "the device hung" in response.error.message
