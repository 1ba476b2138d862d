"""`response_format` with a JSON schema."""

import json

import jsonschema
from loading import CHAT, hybrid
from serving import Server
from tiny_llama import TOKENS

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 12}, "rank": {"$ref": "#/$defs/rank"}},
    "required": ["city", "rank"],
    "additionalProperties": False,
    "$defs": {"rank": {"type": "integer", "minimum": 1, "maximum": 5}},
}


def asking(schema, **fields):
    return {
        "messages": [{"role": "user", "content": "Name a city."}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "city", "schema": schema, "strict": True}},
        "seed": 1,
    } | fields


def test_each_choice_goes_through_the_grammar_on_its_own(server):
    choices = server.request(CHAT, asking(SCHEMA, n=4, temperature=1.5)).json["choices"]
    assert [choice["finish_reason"] for choice in choices] == ["stop"] * 4
    assert len({choice["message"]["content"] for choice in choices}) > 1
    for choice in choices:
        jsonschema.validate(json.loads(choice["message"]["content"]), SCHEMA)


def test_a_keyword_that_is_not_enforced_is_refused(server):
    response = server.request(CHAT, asking({"properties": {"tags": {"uniqueItems": True}}}))
    assert (response.status, response.json["error"]["param"]) == (400, "response_format")
    assert '"uniqueItems" at #/properties/tags' in response.json["error"]["message"]


def test_the_schema_binds_after_the_reasoning(chat_model):
    end_of_reasoning = len(TOKENS) + 1
    request = asking(SCHEMA, chat_template_kwargs={"thinks": True}, logit_bias={end_of_reasoning: 3}, top_k=0, min_p=0)
    with Server(chat_model(hybrid()), "-c", 4096) as server:
        messages = [choice["message"] for choice in server.request(CHAT, request | {"n": 4}).json["choices"]]
    assert any(message.get("reasoning_content") for message in messages)
    for message in messages:
        jsonschema.validate(json.loads(message["content"]), SCHEMA)
