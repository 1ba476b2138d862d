"""Paths, bodies, metrics and the log."""

import json
import re
import socket
from contextlib import closing

import pytest
from loading import CHAT, COMPLETIONS, MESSAGES, SHORT, wait_for
from program import refusal
from prometheus_client.parser import text_string_to_metric_families
from serving import PATIENCE, Server, received

MAX_BODY, MAX_DEPTH, MAX_VALUES = 16 << 20, 64, 1 << 20


@pytest.fixture(scope="module")
def server(model):
    with Server(model) as running:
        yield running


def error_of(response, status):
    assert response.status == status, response.body
    return response.json["error"]


def test_health_names_the_model_and_the_device(server):
    assert server.request("/health").json == {"status": "ok", "model": "tiny.gguf", "device": "cpu", "simulated": False}
    assert server.request("/health", method="HEAD").status == 200


def test_an_alias_is_the_name(model):
    with Server(model, "--alias", 'le "modèle"') as server:
        assert server.request("/health").json["model"] == 'le "modèle"'


def test_an_unknown_path_is_told_the_known_ones(server):
    assert CHAT in error_of(server.request("/chat", SHORT), 404)["message"]
    assert server.request("/../../etc/passwd").status == 404


def test_a_wrong_method_is_told_the_right_one(server):
    assert (response := server.request(CHAT)).status == 405
    assert response.headers["Allow"] == "POST"
    assert server.request("/health", {}).headers["Allow"] == "GET, HEAD"


def test_a_refusal_is_in_the_form_of_the_api_that_was_asked(server):
    assert set(server.request(CHAT, b"{").json) == {"error"}
    assert server.request(MESSAGES, b"{").json["type"] == "error"


def nested(depth):
    return b'{"content": "a", "other": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


BAD_BODIES = {
    "empty": b"",
    "not JSON": b'{"content": }',
    "(line 2, column": b'{"content": "a"}\nmore',
    "must be a JSON object": b"[]",
    "not UTF-8 text (at byte 16)": '{"content": "café"}'.encode("latin-1"),
    "not UTF-8": "{}".encode("utf-16-le"),
    f"deeper than the limit of {MAX_DEPTH}": nested(MAX_DEPTH + 1),
    f"more values than the limit of {MAX_VALUES}": b'{"other": [' + b"0," * MAX_VALUES + b"0]}",
}


@pytest.mark.parametrize("words", BAD_BODIES)
def test_a_bad_body_is_told_its_fault(server, words):
    assert words in error_of(server.request("/tokenize", BAD_BODIES[words]), 400)["message"]


GOOD_BODIES = {
    "deepest": nested(MAX_DEPTH),
    "longest": b'{"content": "a"}'.ljust(MAX_BODY),
    "byte-order mark": '{"content": "a"}\r\n'.encode("utf-8-sig"),
    "brackets in a string": json.dumps({"other": '\\"' + "[" * 100, "content": "a"}).encode(),
}


@pytest.mark.parametrize("name", GOOD_BODIES)
def test_a_body_within_the_limits_is_read(server, name):
    assert server.request("/tokenize", GOOD_BODIES[name]).json == {"tokens": [ord("a")]}


@pytest.mark.parametrize(
    ("header", "value"), [("Content-Type", "application/x-www-form-urlencoded"), ("Content-Encoding", "gzip")]
)
def test_a_body_in_another_format_is_refused(server, header, value):
    assert value in error_of(server.request(COMPLETIONS, SHORT, {header: value}), 415)["message"]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_long_body_is_refused_and_its_connection_goes_on(server, is_chunked):
    with closing(server.send("/health")) as connection:
        received(connection)
        body = b" " * (MAX_BODY + 1)
        connection.request("POST", CHAT, iter([body]) if is_chunked else body)
        assert "16 MiB" in error_of(received(connection), 413)["message"]
        connection.request("GET", "/health")
        assert received(connection).status == 200


@pytest.mark.parametrize(
    "headers", [{"Content-Length": str(1 << 40)}, {"Content-Length": str(MAX_BODY + 1), "Expect": "100-continue"}]
)
def test_a_long_body_is_refused_before_it_is_sent(server, headers):
    assert server.request(CHAT, headers=headers, method="POST").status == 413


@pytest.mark.parametrize(
    "text",
    [b"\x16\x03\x01\x02\x00\r\n\r\n", b"GET / HTTP/9\r\n\r\n", b"GET / HTTP/1.1\r\nA: " + b"a" * (64 << 10)],
    ids=len,
)
def test_what_is_not_http_loses_only_its_own_connection(server, text):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        try:
            connection.sendall(text)
            assert re.match(rb"$|HTTP/1.1 [45]", connection.makefile("rb").read())
        except ConnectionError:
            pass  # it was closed with bytes unread
    assert server.request("/health").status == 200


def test_metrics_count_what_was_asked(server):
    before = server.metrics()
    usages = [server.request(COMPLETIONS, SHORT | {"prompt": "Count this."}).json["usage"] for _ in range(2)]
    server.request("/nothing")
    wait_for(server, requests_open=1)
    gained = {name: value - before.get(name, 0) for name, value in server.metrics().items()}
    assert gained["ingot_prompt_tokens_total"] == sum(usage["prompt_tokens"] for usage in usages)
    assert gained["ingot_cached_tokens_total"] == usages[1]["prompt_tokens_details"]["cached_tokens"] > 0
    assert gained["ingot_completion_tokens_total"] == 2 * SHORT["max_tokens"]
    assert gained["ingot_first_token_seconds_count"] == gained['ingot_first_token_seconds_bucket{le="+Inf"}'] == 2
    assert gained['ingot_responses_total{status="404"}'] == 1
    assert gained["ingot_busy_seconds_total"] > 0


def test_prometheus_reads_the_metrics(server):

    families = list(text_string_to_metric_families(server.request("/metrics").body.decode()))
    assert {family.type for family in families} == {"counter", "gauge", "histogram"}
    assert all(family.documentation for family in families)


def test_the_log_holds_no_prompt_answer_or_key(model):
    with Server(model, "--api-key", "secret-key") as server:
        key = {"x-api-key": "secret-key"}
        only_x = {"logit_bias": {ord("x"): 100}, "max_tokens": 5}
        chat = {"messages": [{"role": "user", "content": "secret"}]}
        assert b"xxxxx" in server.request(CHAT + "?secret", chat | only_x, key).body
        assert server.request(CHAT, {"messages": [{"role": "secret"}]}, key).status == 400
        assert server.request(CHAT, b'{"messages": secret}', key).status == 400
        assert server.request(CHAT, chat, {"x-api-key": "secret-slip"}).status == 401
        server.request("/%0Aforged%1B[2J")
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        log = server.log()
    assert re.search(rf"^127.0.0.1 POST {CHAT} 200 [\d.]+s prompt=\d+ cached=0 completion=5$", log, re.MULTILINE)
    assert "GET /?forged?[2J 404" in log
    assert "secret" not in log
    assert "xxx" not in log


def test_a_port_in_use_is_named(server, model):
    assert f"port {server.port} of 127.0.0.1: it is in use" in refusal("serve", model, "--port", server.port)
