"""What a template sees of an OpenAI request."""

import pytest
from conversations import call, said
from rendering import HELLO, by_transformers, refusal, rendered

PARTS = {"messages": [said("user", [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}])]}


def calling(arguments):
    return {"messages": [said("assistant", None, tool_calls=[call("1", "f", arguments)])]}


def test_messages_are_prepared_as_in_transformers():
    request = {"messages": [said("user", "a\0b", name=None), said("assistant", None, reasoning="r", extra={"a": None})]}
    assert rendered("{{ messages }}", request) == by_transformers("{{ messages }}", request)


@pytest.mark.parametrize(
    ("sent", "seen"),
    [('{"b": 1, "a": 1.0}', "{'b': 1, 'a': 1.0}"), ("", "{}"), ('{"cut', "'{\"cut'"), ({"a": 1}, "{'a': 1}")],
)
def test_arguments_become_an_object_where_they_spell_one(sent, seen):
    assert rendered("{{ [messages[0].tool_calls[0].function.arguments] }}", calling(sent)) == f"[{seen}]"


def test_a_template_that_needs_strings_gets_them():
    source = "{{ '<' + messages[0].content + messages[0].tool_calls[0].function.arguments }}"
    assert rendered(source, calling('{"a":1}')) == '<{"a":1}'


@pytest.mark.parametrize(
    ("source", "prompt"),
    [
        ("{{ content }}", "a\nb"),
        ("{{ '' + content }}", "a\nb"),
        ("{{ content if content is string }}", "a\nb"),
        ("{{ content if content is string else content[0].text }}", "a\nb"),
        ("{{ content if content is string else content | join('+', 'text') }}", "a+b"),
        ("{% for part in content %}{{ part.text + ';' }}{% endfor %}", "a;b;"),
        ("{% for part in content %}{{ part.text }}{% endfor %}", "ab"),
    ],
)
def test_text_parts_are_joined_unless_the_template_reads_them(source, prompt):
    assert rendered("{% set content = messages[0].content %}" + source, PARTS) == prompt


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({}, '"messages" must be'),
        ({"messages": []}, "at least one"),
        ({"messages": [{"content": "a"}]}, "messages[0] is not an object with a role"),
        ({"messages": [said("user", [{"type": "image_url"}])]}, 'content[0] is of type "image_url"'),
        ({"messages": [said("user", [{"type": "text"}])]}, "a type and a text"),
        (HELLO | {"tools": {}}, '"tools" must be an array'),
        (HELLO | {"tools": ["f"]}, "tools[0]"),
        (HELLO | {"add_generation_prompt": "no"}, "true or false"),
        (HELLO | {"chat_template_kwargs": []}, "must be an object"),
        (HELLO | {"chat_template_kwargs": {"messages": []}}, 'cannot hold "messages"'),
    ],
)
def test_a_bad_request_is_named(sent, words):
    assert words in refusal("a", sent)
