"""What large requests may take, and what comes of a failed allocation."""

import socket
from contextlib import ExitStack

import pytest
from loading import CHAT, MESSAGES, SHORT, wait_for
from scarcity import Tally
from serving import Server

MIB = 1 << 20


@pytest.fixture(scope="module")
def server(model):
    with Server(model) as running:
        yield running


def outcome(response):
    return response.status, response.json.get("error", {}).get("code")


def test_too_many_messages_are_refused_unparsed(server):
    body = b'{"messages": [' + b'{"role": "user", "content": "a"},' * 300_000 + b" and no more JSON"
    assert "other objects than the limit of 100000" in server.request(CHAT, body).json["error"]["message"]


def test_a_text_too_long_for_a_template_is_too_long_for_the_context(server):
    body = {"messages": [{"role": "user", "content": "a" * 8_000_001}], "max_tokens": 1}
    assert outcome(server.request(CHAT, body)) == (400, "context_length_exceeded")
    assert "prompt is too long" in server.request(MESSAGES, body).json["error"]["message"]


def test_json_that_a_request_gives_rise_to_is_bounded_too(server):
    response = server.request("/tokenize", {"content": "a" * MIB, "with_pieces": True})
    assert outcome(response) == (413, "request_too_large")
    assert "limit of 256 MiB" in response.json["error"]["message"]


def test_large_bodies_share_a_budget_that_small_ones_do_not_need(server):
    large = b'{"content": "a"}'.ljust(8 * MIB)
    unfinished = f"POST /tokenize HTTP/1.1\r\nContent-Length: {16 * MIB}\r\n\r\n".encode().ljust(16 * MIB)
    with ExitStack() as senders:
        for count in range(1, 65):  # a sender that is still being read may be the one that is refused
            senders.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(unfinished)
            if count >= 32 and (response := server.request("/tokenize", large)).status != 200:
                break
        assert outcome(response) == (429, "too_many_large_requests")
        assert server.request("/v1/completions", SHORT).status == 200
    wait_for(server, requests_open=1)
    assert server.request("/tokenize", large).status == 200


PARAMETERS = {"properties": {"a": {"const": 1}}, "required": ["a"]}
CALL = {
    "seed": 10**17,  # the parser grows its buffer in the middle of this
    "messages": [{"role": "user", "content": "Long enough for the parser to grow its buffer."}],
    "tools": [{"type": "function", "function": {"name": "f", "parameters": PARAMETERS}}],
    "tool_choice": "required",
    "max_tokens": 30,
    "temperature": 0,
}


def test_a_failed_allocation_costs_at_most_its_request(model, tmp_path):
    def ask():
        """None if the connection is closed."""
        try:
            response = server.request(CHAT, CALL)
        except ConnectionError:
            return None
        if response.status != 200:
            return outcome(response)
        [call] = response.json["choices"][0]["message"]["tool_calls"]
        return response.json["usage"]["prompt_tokens"], call["function"]["name"], call["function"]["arguments"]

    tally = Tally(tmp_path)
    with Server(model, "-c", 1024, env=tally.environment) as server:
        ask()
        tally.doom(0)
        wanted = ask()
        assert wanted[0] > 100
        assert {ask() for _ in tally.doom_in_turn()} - {wanted, None} == {(503, "out_of_memory")}
        assert ask() == wanted
