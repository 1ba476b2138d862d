"""The templates of real models, byte for byte against transformers."""

import json
import os
from pathlib import Path

import pytest
from conversations import CONVERSATIONS, QUESTION, RESULT, WEATHER, call, said
from rendering import expected, refusal, rendered, with_variables

TEMPLATES = sorted(Path(os.environ.get("INGOT_TEST_DATA", "absent")).glob("templates/*.jinja"))
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}


@pytest.fixture(params=TEMPLATES or [None], ids=lambda path: path and path.stem)
def source(request):
    if not request.param:
        pytest.skip("INGOT_TEST_DATA does not name the public test data")
    return request.param.read_text()


def with_string_arguments(request):
    def as_string(function):
        return function | {"arguments": json.dumps(function["arguments"])}

    def changed(message):
        calls = [each | {"function": as_string(each["function"])} for each in message.get("tool_calls", [])]
        return message | {"tool_calls": calls} if calls else message

    return request | {"messages": [changed(message) for message in request["messages"]]}


def test_conversations_render_as_in_transformers(source):
    n_rendered = 0
    for name, conversation in CONVERSATIONS.items():
        request = with_variables(conversation, **TOKENS)
        prompt = expected(source, request)
        if prompt is None:
            assert "chat template, line " in refusal(source, request), name
        else:
            assert rendered(source, request) == prompt, name
            n_rendered += 1
    assert n_rendered >= 2


def test_openai_tool_calls_render_in_the_first_wording_that_the_template_takes(source):
    def request(content):
        asking = said("assistant", content, tool_calls=[call("call00001", "get_weather", {"city": "Bern", "days": 2})])
        return with_variables({"messages": [QUESTION, asking, RESULT], "tools": [WEATHER]}, **TOKENS)

    sent = with_string_arguments(request(None))
    wordings = (request(None), request(""), sent, with_string_arguments(request("")))
    prompt = next(filter(None, (expected(source, wording) for wording in wordings)), None)
    if prompt is None:
        assert "alternate" in refusal(source, sent)
    else:
        assert rendered(source, sent) == prompt


def test_text_parts_are_shown_as_text(source):
    parts = [{"type": "text", "text": "First part."}, {"type": "text", "text": "Second part."}]
    sent, joined = (
        with_variables({"messages": [said("user", content)], "tools": [WEATHER]}, **TOKENS)
        for content in (parts, "First part.\nSecond part.")
    )
    prompt = rendered(source, sent)
    assert prompt in (expected(source, sent), expected(source, joined))
    assert prompt.count("First part.") == prompt.count("Second part.") == 1
    assert "'text'" not in prompt
