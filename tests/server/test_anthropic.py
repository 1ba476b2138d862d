"""/v1/messages, through Anthropic's own client."""

import anthropic
import jsonschema
import pytest
from clients import (
    ANSWER,
    ANSWER_TOKENS,
    ASKING,
    CITY_SCHEMA,
    QUESTION_TOKENS,
    Capital,
    anthropic_client,
    unknown_members,
)
from reciter import CLOCK_CALL, CONTEXT, THOUGHT, WEATHER_CALL, WORDS, has_just_read, recite
from serving import Server

WEATHER = {"name": "weather", "input_schema": CITY_SCHEMA}
CLOCK = {"name": "clock__now", "input_schema": {"type": "object"}}
GREETING = [{"role": "user", "content": "Hi"}]
DEFAULTS = {"model": "any", "messages": ASKING, "max_tokens": 64, "extra_body": {"temperature": 0}}


def create(server, **request):
    with anthropic_client(server) as client:
        answer = client.messages.create(**DEFAULTS | request)
        answer = list(answer) if request.get("stream") else answer
    assert unknown_members(answer) == set()
    return answer


def streamed(server, **request):
    """As the client puts it together."""
    with anthropic_client(server) as client, client.messages.stream(**DEFAULTS | request) as stream:
        return stream.get_final_message()


def count_input(message):
    return message.usage.input_tokens + message.usage.cache_read_input_tokens


def text(words):
    return {"type": "text", "text": words, "cache_control": {"type": "ephemeral"}}


either_way = pytest.mark.parametrize("ask", [create, streamed])


@either_way
def test_the_answer_is_that_of_transformers(ask, server):
    message = ask(server)
    assert ([block.text for block in message.content], message.stop_reason) == ([ANSWER], "end_turn")
    assert (count_input(message), message.usage.output_tokens) == (QUESTION_TOKENS, len(ANSWER_TOKENS))


def test_counting_tokens(server):
    with anthropic_client(server) as client:
        assert client.messages.count_tokens(model="any", messages=ASKING).input_tokens == QUESTION_TOKENS
        with_tools = client.beta.messages.count_tokens(model="any", messages=ASKING, tools=[WEATHER]).input_tokens
    assert with_tools == count_input(create(server, tools=[WEATHER], max_tokens=1)) > QUESTION_TOKENS


@either_way
@pytest.mark.parametrize(
    ("members", "ending"),
    [
        ({"max_tokens": 2}, ("The capital", "max_tokens", None)),
        ({"stop_sequences": ["never", "tal of"]}, ("The capi", "stop_sequence", "tal of")),
    ],
)
def test_endings(ask, server, members, ending):
    message = ask(server, **members)
    assert (message.content[0].text, message.stop_reason, message.stop_sequence) == ending


def test_an_answer_that_fills_the_context(reciter):
    message = create(reciter, messages=[{"role": "user", "content": "a" * (CONTEXT - 20)}])
    assert (message.stop_reason, message.usage.output_tokens) == ("model_context_window_exceeded", 2)


def test_the_assistants_last_message_is_continued(server):
    message = create(server, messages=[*ASKING, {"role": "assistant", "content": "The capital of"}])
    assert "The capital of" + message.content[0].text == ANSWER


def test_events(reciter):
    events = create(reciter, stream=True, tools=[CLOCK], extra_body=recite(*THOUGHT, *WORDS, *CLOCK_CALL))
    steps = list(dict.fromkeys((event.type, getattr(event, "index", None)) for event in events))
    blocks = [(f"content_block_{step}", index) for index in range(3) for step in ("start", "delta", "stop")]
    assert steps == [("message_start", None), *blocks, ("message_delta", None), ("message_stop", None)]


@either_way
def test_each_kind_of_block(ask, reciter):
    message = ask(reciter, tools=[WEATHER, CLOCK], extra_body=recite(*THOUGHT, *WORDS, *WEATHER_CALL, *CLOCK_CALL))
    thought, words, *calls = message.content
    assert (thought.thinking, words.text, message.stop_reason) == ("Let me see.", "One moment.", "tool_use")
    assert [(call.name, call.input) for call in calls] == [("weather", {"city": "Zürich"}), ("clock__now", {})]


def test_blocks_go_back_in(reciter):
    script = recite(*THOUGHT, *WORDS, *WEATHER_CALL)
    content = create(reciter, messages=GREETING, tools=[WEATHER], extra_body=script).content
    result = {"type": "tool_result", "tool_use_id": content[-1].id, "content": [text("Sun"), {"type": "image"}]}
    messages = [
        *GREETING,
        {"role": "assistant", "content": content},
        {"role": "user", "content": [result, text("So?")]},
    ]
    message = create(reciter, system="Obey.", messages=messages, tools=[WEATHER], max_tokens=1)
    prompt = (
        "tools: weather\nsystem: Obey.\nuser: Hi\nassistant: <think>Let me see.</think>One moment."
        '<tool_call>{"name": "weather", "arguments": {"city": "Zürich"}}</tool_call>\n'
        f"tool: Sun\n[An image or file was left out here: this model reads only text.] ({content[-1].id})\n"
        "user: So?\nassistant: "
    )
    assert has_just_read(reciter, prompt, count_input(message))


def test_a_request_shaped_as_claude_code_shapes_it(reciter):
    def change(kind, name):
        return {"type": kind, "tool": {"type": "tool_reference", "name": name}}

    search = {"type": "tool_use", "id": "first", "name": "search", "input": {}}
    found = {"type": "tool_result", "tool_use_id": "first", "content": [{"type": "tool_reference", "tool_name": "a"}]}
    inline = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": CLOCK}}
    changes = [change("tool_removal", "search"), change("tool_removal", "a"), change("tool_addition", "a"), inline]
    message = streamed(
        reciter,
        system=[text("x-anthropic-billing-header: cc_version=1;"), text("Code."), text("Test.")],
        messages=[
            {"role": "user", "content": [text("Note."), text("Hi")]},
            {"role": "assistant", "content": [search]},
            {"role": "user", "content": [found]},
            {"role": "system", "content": [*changes, text("Late.")]},
        ],
        tools=[{"name": "search"}, {"name": "a", "defer_loading": True}, {"type": "web_search_20250305", "name": "w"}],
        max_tokens=128000,
        thinking={"type": "adaptive"},
        output_config={"effort": "high"},
        metadata={"user_id": "me"},
        extra_query={"beta": "true"},
        extra_body=recite() | {"context_management": {"edits": []}},
    )
    prompt = (
        "tools: a clock__now\neffort: high\nsystem: Code.\nTest.\nuser: Note.\nHi\n"
        'assistant: <tool_call>{"name": "search", "arguments": {}}</tool_call>\n'
        "tool: a (first)\nsystem: Late.\nassistant: "
    )
    assert has_just_read(reciter, prompt, count_input(message))


@pytest.mark.parametrize(
    ("thinking", "prompt"),
    [
        ({"type": "disabled"}, "effort: low\nuser: Hi\nassistant: <think></think>"),
        ({"type": "enabled", "budget_tokens": 1024}, "effort: low\nuser: Hi\nassistant: "),
        ({"type": "enabled", "budget_tokens": 32000}, "effort: high\nuser: Hi\nassistant: "),
        ({"type": "adaptive"}, "user: Hi\nassistant: "),
    ],
)
def test_thinking(reciter, thinking, prompt):
    assert has_just_read(reciter, prompt, count_input(create(reciter, messages=GREETING, thinking=thinking)))


@pytest.mark.parametrize(
    ("ask", "choice"), [(create, {"type": "any"}), (streamed, {"type": "tool", "name": "weather"})]
)
def test_a_forced_call(ask, server, choice):
    message = ask(server, tools=[WEATHER], tool_choice=choice | {"disable_parallel_tool_use": True})
    (call,) = message.content
    assert (call.name, message.stop_reason) == ("weather", "tool_use")
    jsonschema.validate(call.input, CITY_SCHEMA)


def test_a_schema(server):
    with anthropic_client(server) as client:
        assert isinstance(client.messages.parse(**DEFAULTS, output_format=Capital).parsed_output, Capital)


def test_the_simulator_answers_as_the_cpu_does(tiny):
    answers = []
    for device in "cpu", "sim":
        with Server(tiny("Q8_0").path, "--device", device) as server:
            answers.append(streamed(server, messages=GREETING, max_tokens=3))
    assert answers[0].content == answers[1].content != []


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        (  # Claude Code reads the numbers from these very words
            {"messages": [{"role": "user", "content": "a" * CONTEXT}]},
            f"prompt is too long: {CONTEXT + 18} tokens > {CONTEXT - 1} maximum",
        ),
        ({"messages": []}, "messages must hold"),
        ({"messages": [{"role": "user", "content": [{"type": "image"}]}]}, 'messages[0].content[0].type is "image"'),
        ({"tools": [CLOCK], "tool_choice": {"type": "tool", "name": "other"}}, 'tool_choice names "other"'),
    ],
)
def test_refusals(reciter, members, complaint):
    with pytest.raises(anthropic.BadRequestError) as refused:
        streamed(reciter, **members)
    body = refused.value.body
    assert (body["type"], body["error"]["type"]) == ("error", "invalid_request_error")
    assert body["error"]["message"].startswith(complaint)


def test_a_stream_that_is_broken_off(doomed):
    with pytest.raises(anthropic.APIStatusError, match="the device hung") as broken:
        streamed(doomed, messages=[{"role": "user", "content": "a " * 500}])
    assert (broken.value.status_code, broken.value.body["error"]["type"]) == (200, "overloaded_error")
