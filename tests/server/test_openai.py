"""/v1/chat/completions and /v1/completions, through OpenAI's own client."""

import json
import re

import jsonschema
import numpy as np
import openai
import pytest
from clients import (
    ANSWER,
    ANSWER_TOKENS,
    ASKING,
    CITY_SCHEMA,
    QUESTION_TOKENS,
    UNENFORCEABLE_SCHEMA,
    Capital,
    openai_client,
    unknown_members,
)
from distributions import log_softmax
from openai.types import Completion
from reciter import CLOCK_CALL, CONTEXT, THOUGHT, WEATHER_CALL, WORDS, has_just_read, recite
from serving import Server

WEATHER = {"type": "function", "function": {"name": "weather", "parameters": CITY_SCHEMA}}
CLOCK = {"type": "function", "function": {"name": "clock__now"}}
UNFINISHED = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "So"}]
COUNTING = "One, two, three,"

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the client's opinion of /v1/completions


def chat(server, **request):
    with openai_client(server) as client:
        answer = client.chat.completions.create(**{"model": "any", "messages": ASKING, "temperature": 0} | request)
        answer = list(answer) if request.get("stream") else answer
    assert unknown_members(answer) <= {"timings", "reasoning_content"}
    return answer


def streamed_chat(server, **request):
    """As the client puts it together."""
    defaults = {"model": "any", "messages": ASKING, "temperature": 0, "stream_options": {"include_usage": True}}
    with openai_client(server) as client, client.chat.completions.stream(**defaults | request) as stream:
        return stream.until_done().current_completion_snapshot


def complete(server, **request):
    with openai_client(server) as client:
        answer = client.completions.create(**{"model": "any", "prompt": COUNTING, "temperature": 0} | request)
    assert unknown_members(answer) == {"timings"}
    return answer


def refusal(ask, server, **request):
    with pytest.raises(openai.BadRequestError) as refused:
        ask(server, **request)
    assert refused.value.body.keys() == {"message", "type", "param", "code"}
    assert refused.value.type == "invalid_request_error"
    return refused.value


def texts(answer):
    assert [choice.index for choice in answer.choices] == list(range(len(answer.choices)))
    return [choice.message.content for choice in answer.choices]


either_way = pytest.mark.parametrize("ask", [chat, streamed_chat])


@either_way
def test_the_answer_is_that_of_transformers(ask, server):
    answer = ask(server)
    assert (texts(answer), answer.choices[0].finish_reason) == ([ANSWER], "stop")
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (QUESTION_TOKENS, len(ANSWER_TOKENS))
    assert answer.usage.total_tokens == QUESTION_TOKENS + len(ANSWER_TOKENS)


def test_chunks(server):
    first, *middle, last = chunks = chat(server, stream=True)
    assert first.choices[0].delta.role == "assistant"
    assert len(middle) == len(ANSWER_TOKENS)
    assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + ["stop"]
    assert {(chunk.id, chunk.usage) for chunk in chunks} == {(first.id, None)}
    assert last.timings["predicted_n"] == len(ANSWER_TOKENS)


def test_usage_comes_last_and_alone(reciter):
    *chunks, last = chat(reciter, stream=True, stream_options={"include_usage": True}, extra_body=recite(*WORDS))
    assert (last.choices, last.usage.completion_tokens) == ([], len(WORDS))
    assert all(chunk.usage is None for chunk in chunks)
    body = reciter.request("/v1/chat/completions", {"messages": ASKING, "stream": True} | recite()).body
    assert body.endswith(b"}\n\ndata: [DONE]\n\n")


def test_a_later_turn_is_cached_and_timed(server):
    later = [*ASKING, chat(server).choices[0].message, {"role": "user", "content": "And of Italy?"}]
    answer = chat(server, messages=later)
    assert "Rome" in texts(answer)[0]
    usage, timings = answer.usage, answer.timings
    assert timings["cache_n"] == usage.prompt_tokens_details.cached_tokens >= QUESTION_TOKENS + len(ANSWER_TOKENS) - 1
    assert timings["cache_n"] + timings["prompt_n"] == usage.prompt_tokens
    assert timings["prompt_per_second"] * timings["prompt_ms"] == pytest.approx(1000 * timings["prompt_n"])
    assert timings["predicted_per_second"] * timings["predicted_per_token_ms"] == pytest.approx(1000)


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
def test_limits(server, limit):
    answer = chat(server, **{limit: 2})
    assert (texts(answer), answer.choices[0].finish_reason) == (["The capital"], "length")


@either_way
@pytest.mark.parametrize("stop", ["tal of", ["never", "tal of"]])
def test_stops(ask, server, stop):
    answer = ask(server, stop=stop)
    assert (texts(answer), answer.choices[0].finish_reason) == (["The capi"], "stop")


def test_seeds_and_choices(server):
    request = {"temperature": 2, "top_p": 1, "max_tokens": 4, "extra_body": {"top_k": 0, "min_p": 0}}
    answer = chat(server, n=3, seed=5, **request)
    assert len(set(texts(answer))) == 3
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (QUESTION_TOKENS, 12)
    assert texts(streamed_chat(server, n=3, seed=5, **request)) == texts(answer)
    assert texts(chat(server, seed=6, **request)) == texts(answer)[1:2]


def test_no_seed_is_a_new_one_each_time(reciter):
    request = {"temperature": 1, "max_tokens": 32, "extra_body": {"ignore_eos": True}}
    assert texts(chat(reciter, **request)) != texts(chat(reciter, **request))


@pytest.mark.parametrize("narrowing", [{"top_k": 1}, {"top_p": 0}, {"min_p": 1}])
def test_filters(server, narrowing):
    assert texts(chat(server, temperature=50, max_tokens=2, extra_body=narrowing)) == ["The capital"]


def test_a_bias_rules_a_token_out(server):
    assert texts(chat(server, max_tokens=1, logit_bias={str(ANSWER_TOKENS[0]): -100})) != ["The"]


@pytest.mark.parametrize(("penalty", "text"), [("presence_penalty", "aaaaa"), ("frequency_penalty", "aabab")])
def test_penalties(reciter, penalty, text):
    biases = {str(ord("a")): 50, str(ord("b")): 48.5}
    assert texts(chat(reciter, max_tokens=5, logit_bias=biases, **{penalty: 1})) == [text]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"repeat_penalty": 1.5}, "~^~~~"),
        ({"repetition_penalty": 1.5, "repeat_last_n": -1}, "~^~~~"),
        ({"repeat_penalty": 1.5, "repeat_last_n": 1}, "~^~^~"),
        ({"repeat_penalty": 1.5, "repeat_last_n": 0}, "~~~~~"),
    ],
)
def test_the_repeat_penalty(reciter, fields, text):
    biases = {str(ord("~")): 50, str(ord("^")): 48.5}
    assert texts(chat(reciter, max_tokens=5, logit_bias=biases, extra_body=fields)) == [text]


@either_way
def test_logprobs(ask, server):
    tokens = ask(server, logprobs=True, top_logprobs=3).choices[0].logprobs.content
    assert "".join(token.token for token in tokens) == ANSWER
    for token in tokens:
        best, second, third = token.top_logprobs
        assert 0 > token.logprob == best.logprob > second.logprob >= third.logprob
        assert bytes(token.bytes).decode() == best.token == token.token


# ---- Conversations ----


def test_a_conversation_reaches_the_template(reciter):
    call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": '{"city":"Paris"}'}}
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Rain"}, {"type": "text", "text": "or sun?"}]},
        {"role": "assistant", "content": None, "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": [{"type": "text", "text": "Sun"}]},
        {"role": "system", "content": "Be briefer."},
    ]
    answer = chat(reciter, messages=messages, tools=[WEATHER, CLOCK], reasoning_effort="low", max_tokens=1)
    prompt = (
        "tools: weather clock__now\neffort: low\nsystem: Be brief.\nuser: Rain\nor sun?\n"
        'assistant: <think>Hm.</think><tool_call>{"name": "weather", "arguments": {"city": "Paris"}}</tool_call>\n'
        "tool: Sun (call_1)\nsystem: Be briefer.\nassistant: "
    )
    assert has_just_read(reciter, prompt, answer.usage.prompt_tokens)


def allowing(*tools, mode="auto"):
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}


@pytest.mark.parametrize(
    ("members", "prompt"),
    [
        ({"chat_template_kwargs": {"enable_thinking": False}}, "user: Hi\nassistant: <think></think>"),
        ({"tools": [WEATHER], "tool_choice": "none"}, "user: Hi\nassistant: "),
        ({"tools": [WEATHER, CLOCK], "tool_choice": allowing(CLOCK)}, "tools: clock__now\nuser: Hi\nassistant: "),
        ({"messages": UNFINISHED}, "user: Hi\nassistant: So\nassistant: "),
        (
            {"messages": [*UNFINISHED[:1], {"role": "assistant", "refusal": "No"}]},
            "user: Hi\nassistant: No\nassistant: ",
        ),
        ({"messages": UNFINISHED, "continue_final_message": True}, "user: Hi\nassistant: So"),
        (  # as editors send them
            {"tools": [], "stop": [], "n": None, "seed": -1, "user": "me", "store": False, "repeat_penalty": 1.0},
            "user: Hi\nassistant: ",
        ),
    ],
)
def test_what_shapes_the_prompt(reciter, members, prompt):
    answer = chat(reciter, messages=[{"role": "user", "content": "Hi"}], max_tokens=1, extra_body=members)
    assert has_just_read(reciter, prompt, answer.usage.prompt_tokens)


# ---- Reasoning, calls and schemas ----


@either_way
def test_reasoning_text_and_calls_come_apart(ask, reciter):
    script = recite(*THOUGHT, *WORDS, *WEATHER_CALL, *CLOCK_CALL)
    answer = ask(reciter, extra_body=script | {"tools": [WEATHER, CLOCK]})
    message = answer.choices[0].message
    assert (message.reasoning_content, message.content) == ("Let me see.", "One moment.")
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls]
    assert calls == [("weather", {"city": "Zürich"}), ("clock__now", {})]
    assert len({call.id for call in message.tool_calls}) == 2
    assert answer.choices[0].finish_reason == "tool_calls"
    assert answer.usage.completion_tokens_details.reasoning_tokens == len(THOUGHT)


def test_one_call_at_most(reciter):
    script = recite(*WEATHER_CALL, *CLOCK_CALL)
    message = chat(reciter, tools=[WEATHER, CLOCK], parallel_tool_calls=False, extra_body=script).choices[0].message
    assert (message.content, [call.function.name for call in message.tool_calls]) == (None, ["weather"])


@pytest.mark.parametrize(
    ("ask", "choice"),
    [(chat, "required"), (streamed_chat, WEATHER), (chat, allowing(WEATHER, mode="required"))],
)
def test_a_forced_call(ask, server, choice):
    answer = ask(server, tool_choice=choice, parallel_tool_calls=False, extra_body={"tools": [WEATHER]}).choices[0]
    (call,) = answer.message.tool_calls
    assert (call.function.name, answer.finish_reason) == ("weather", "tool_calls")
    jsonschema.validate(json.loads(call.function.arguments), CITY_SCHEMA)


@pytest.mark.parametrize("parameters", [UNENFORCEABLE_SCHEMA, {"$ref": "#/nowhere"}, {"type": 7}, "none", None])
def test_an_unusual_tool_fails_no_request(reciter, parameters):
    tool = {"type": "function", "function": {"name": "odd", "parameters": parameters}}
    closing = {str(ord("{")): 99, str(ord("}")): 100}
    answer = chat(reciter, tools=[tool], tool_choice="required", logit_bias=closing, max_tokens=8)
    assert json.loads(answer.choices[0].message.tool_calls[0].function.arguments) == {}


def test_a_schema(server):
    with openai_client(server) as client:
        answer = client.chat.completions.parse(model="any", messages=ASKING, response_format=Capital, temperature=0)
    assert isinstance(answer.choices[0].message.parsed, Capital)


def test_any_object(reciter):
    answer = chat(reciter, response_format={"type": "json_object"}, logit_bias={ord("{"): 99, ord("}"): 100})
    assert json.loads(texts(answer)[0]) == {}


# ---- Completions ----


def test_a_completion(server):
    answer = complete(server, max_tokens=4)
    assert (answer.choices[0].text, answer.choices[0].finish_reason) == (" four, five,", "length")


def test_a_streamed_completion(server):
    # The client's type leaves no room for a chunk that has not finished, so each is validated as if it had.
    with openai_client(server, _strict_response_validation=False) as client:
        chunks = list(client.completions.create(model="any", prompt=COUNTING, temperature=0, stop="five", stream=True))
    assert "".join(chunk.choices[0].text for chunk in chunks) == " four, "
    assert [chunk.choices[0].finish_reason for chunk in chunks] == [None] * (len(chunks) - 1) + ["stop"]
    for chunk in chunks:
        chunk.choices[0].finish_reason = "stop"
        assert unknown_members(Completion.model_validate(chunk.to_dict(), strict=True)) <= {"timings"}


def test_several_prompts(reciter):
    answer = complete(reciter, prompt=["ab", [99, 100, 101]], n=2, logit_bias={ord("x"): 100})
    assert [(choice.index, choice.text) for choice in answer.choices] == [(index, "x" * 16) for index in range(4)]
    assert (answer.usage.prompt_tokens, answer.usage.completion_tokens) == (5, 64)


def test_logprobs_are_the_models_own(tiny):
    model, letters = tiny("F32"), {str(letter): 100 for letter in b"abcdefghijklmnopqrstuvwxyz"}
    with Server(model.path) as server:
        choice = complete(server, max_tokens=6, logprobs=20, logit_bias=letters).choices[0]
    tokens = model.encode(COUNTING + choice.text)
    rows = log_softmax(model.logits(tokens))[-7:-1]
    assert (choice.logprobs.tokens, choice.logprobs.text_offset) == (list(choice.text), list(range(6)))
    assert choice.logprobs.token_logprobs == pytest.approx(rows[np.arange(6), tokens[-6:]], abs=0.02)
    assert [max(top.values()) for top in choice.logprobs.top_logprobs] == pytest.approx(rows.max(1), abs=0.02)


def test_the_simulator_answers_as_numpy_does(tiny):
    model = tiny("Q8_0")
    with Server(model.path, "--device", "sim") as server:
        answer = chat(server, messages=[{"role": "user", "content": "Hi"}], max_tokens=3, logprobs=True)
        assert texts(streamed_chat(server, messages=[{"role": "user", "content": "Hi"}], max_tokens=3)) == texts(answer)
        prompt = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
        tokens = server.request("/tokenize", {"content": prompt}).json["tokens"]
    assert answer.usage.prompt_tokens == len(tokens)
    for drawn in answer.choices[0].logprobs.content:
        row = log_softmax(model.logits(tokens))[-1]
        assert (drawn.bytes, drawn.logprob) == ([row.argmax()], pytest.approx(row.max(), abs=0.05))
        tokens += drawn.bytes
    assert len(tokens) == answer.usage.total_tokens == answer.usage.prompt_tokens + 3


# ---- Refusals ----


@either_way
def test_a_prompt_past_the_context(ask, reciter):
    error = refusal(ask, reciter, messages=[{"role": "user", "content": "a" * CONTEXT}])
    assert error.code == "context_length_exceeded"
    assert {CONTEXT + len("user: \nassistant: "), CONTEXT} <= set(map(int, re.findall(r"\d+", error.body["message"])))


def test_a_keyword_that_is_not_enforced(reciter):
    schema = {"type": "json_schema", "json_schema": {"name": "set", "schema": UNENFORCEABLE_SCHEMA}}
    error = refusal(chat, reciter, response_format=schema)
    assert error.param == "response_format"
    assert "uniqueItems" in error.message


@pytest.mark.parametrize(
    ("param", "members"),
    [
        ("messages", {"messages": []}),
        ("messages", {"messages": "Hi"}),
        ("messages[0].role", {"messages": [{"role": "king", "content": "Hi"}]}),
        ("messages[0].content", {"messages": [{"role": "user"}]}),
        ("messages[0].content[0].type", {"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}),
        ("temperature", {"temperature": -1}),
        ("max_tokens", {"max_tokens": 1.5}),
        ("n", {"n": 17}),
        ("stop[1]", {"stop": ["a", 1]}),
        ("stop", {"stop": ["a"] * 17}),
        ("stream", {"stream": "yes"}),
        ("top_logprobs", {"top_logprobs": 2}),
        ("logit_bias", {"logit_bias": {"99999": 1}}),
        ("logit_bias.1", {"logit_bias": {"1": 101}}),
        ("tool_choice", {"tool_choice": "required"}),
        ("tool_choice", {"tools": [CLOCK], "tool_choice": WEATHER}),
        ("tool_choice.allowed_tools.tools[0]", {"tools": [CLOCK], "tool_choice": allowing(WEATHER)}),
        ("tools[1024].function", {"tools": [{"function": {"name": f"f{index}"}} for index in range(1025)]}),
        ("response_format.json_schema.schema", {"response_format": {"type": "json_schema"}}),
        ("grammar", {"grammar": 'root ::= "a"'}),
        ("moderation", {"moderation": {"model": "any", "policy": {"output": {"mode": "block"}}}}),
        ("repeat_penalty", {"repeat_penalty": -1}),
        ("repeat_last_n", {"repeat_last_n": -2}),
        ("typical_p", {"typical_p": 0.9}),
    ],
)
def test_a_refusal_names_its_field(reciter, param, members):
    error = refusal(chat, reciter, extra_body=members)
    assert error.param == param
    assert error.body["message"].startswith(f"{param} ")


@pytest.mark.parametrize(
    ("param", "members"),
    [("prompt", {"prompt": []}), ("prompt[1]", {"prompt": [1, 99999]}), ("echo", {"echo": True})],
)
def test_a_refused_completion(reciter, param, members):
    assert refusal(complete, reciter, **members).param == param


def test_a_stream_that_is_broken_off(doomed):
    with pytest.raises(openai.APIError, match="the device hung") as broken:
        chat(doomed, messages=[{"role": "user", "content": "a " * 500}], stream=True)
    assert (broken.value.type, broken.value.code) == ("server_error", "device_failed")
