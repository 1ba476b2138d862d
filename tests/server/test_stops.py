"""Stop strings and characters across a real model's tokens."""

import json

import pytest

PROMPT = {"prompt": "One, two, three, four, five,", "temperature": 0, "max_tokens": 8}


def chunks_of(server, request):
    body = server.request("/v1/completions", request | {"stream": True}).body.decode()
    return [json.loads(line[6:])["choices"][0] for line in body.splitlines() if line.startswith("data: {")]


@pytest.fixture(scope="module")
def tokens(server):
    return [chunk["text"] for chunk in chunks_of(server, PROMPT) if chunk["text"]]


def test_a_stop_across_tokens_never_leaks(server, tokens):
    text, stop = "".join(tokens), tokens[2][-2:] + tokens[3] + tokens[4][:2]
    chunks = chunks_of(server, PROMPT | {"stop": stop})
    assert "".join(chunk["text"] for chunk in chunks) == text[: text.index(stop)] != ""
    assert chunks[-1]["finish_reason"] == "stop"


def test_the_start_of_a_stop_is_not_lost(server, tokens):
    chunks = chunks_of(server, PROMPT | {"stop": [tokens[2] + tokens[3] + "?", tokens[-1] + "?"]})
    assert "".join(chunk["text"] for chunk in chunks) == "".join(tokens)
    assert chunks[-1]["finish_reason"] == "length"


def test_no_chunk_holds_half_a_character(server):
    n_tokens = len(server.request("/tokenize", {"content": "🦀"}).json["tokens"])
    assert n_tokens > 1
    chunks = chunks_of(server, {"prompt": "🦀" * 8, "temperature": 0, "max_tokens": 3 * n_tokens})
    assert [chunk["text"] for chunk in chunks if chunk["text"]] == ["🦀"] * 3
