"""Requests that wait, clients that leave, and the server's own end."""

import signal
import socket
from contextlib import closing

import pytest
from loading import COMPLETIONS, ENDLESS, MESSAGES, SHORT, VAST_CONTEXT, VAST_PROMPT, occupied, wait_for
from serving import PATIENCE, Server, received, wait_until


@pytest.fixture(scope="module")
def single(model):
    with Server(model, *VAST_CONTEXT, "--parallel", 1, "--queue", 2) as server:
        yield server


@pytest.fixture(scope="module")
def impatient(model):
    with Server(model, *VAST_CONTEXT, "--parallel", 1, "--timeout", 1) as server:
        yield server


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("work", [ENDLESS, VAST_PROMPT], ids=["decoding", "reading"])
def test_a_hang_up_frees_its_sequence(single, work, stream):
    wait_for(single, requests_open=1)
    hang_ups = single.metrics()["ingot_hang_ups_total"]
    with closing(single.send(COMPLETIONS, work | {"stream": stream})):
        wait_for(single, requests_running=1)
    assert single.request(COMPLETIONS, SHORT).status == 200
    wait_for(single, requests_running=0, hang_ups_total=hang_ups + 1)


def test_a_full_queue_answers_429_until_someone_leaves(single):
    with occupied(single):
        staying, leaving = (single.send(COMPLETIONS, SHORT) for _ in range(2))
        wait_for(single, requests_waiting=2)
        for stream in False, True:
            response = single.request(COMPLETIONS, SHORT | {"stream": stream})
            assert (response.status, response.json["error"]["code"]) == (429, "queue_full")
            assert response.headers["Retry-After"] == "1"
        assert single.request("/health").status == 200
        leaving.close()
        wait_for(single, requests_waiting=1)
        late = single.send(COMPLETIONS, SHORT)
        wait_for(single, requests_waiting=2)
    for connection in staying, late:
        with closing(connection):
            assert received(connection).status == 200


def test_a_long_prompt_or_a_client_that_does_not_read_holds_up_no_other(model):
    with Server(model, *VAST_CONTEXT, "--parallel", 3) as server:
        wordy = ENDLESS | {"stream": True, "logprobs": 5}
        with closing(server.send(COMPLETIONS, VAST_PROMPT)), closing(server.send(COMPLETIONS, wordy)):
            wait_for(server, requests_running=2)
            assert server.request(COMPLETIONS, SHORT).json["usage"]["completion_tokens"] == SHORT["max_tokens"]


@pytest.mark.parametrize(("path", "ping"), [(COMPLETIONS, b": ping\n"), (MESSAGES, b"event: ping\n")])
def test_a_stream_pings_while_its_prompt_is_read(impatient, path, ping):
    messages = {"messages": [{"role": "user", "content": VAST_PROMPT["prompt"][100:]}], "max_tokens": 1}
    body = messages if path == MESSAGES else VAST_PROMPT
    drawn = impatient.metrics()["ingot_completion_tokens_total"]
    with closing(impatient.send(path, body | {"stream": True})) as connection:
        assert ping in connection.getresponse()
        assert impatient.metrics()["ingot_completion_tokens_total"] == drawn
    wait_for(impatient, requests_running=0)


def test_idle_connections_are_closed_but_not_those_that_wait_for_the_model(impatient):
    with occupied(impatient):
        waiting = [impatient.send(COMPLETIONS, SHORT | {"stream": stream}) for stream in (False, True)]
        wait_for(impatient, requests_waiting=2)
        idle = [socket.create_connection(("127.0.0.1", impatient.port), PATIENCE) for _ in range(3)]
        idle[1].sendall(b"POST /tokenize HTTP/1.1\r\nContent-")
        idle[2].sendall(b"POST /tokenize HTTP/1.1\r\nContent-Length: 9\r\n\r\n{")
        for connection in idle:
            with connection:
                assert connection.recv(1) == b""
    for connection in waiting:
        with closing(connection):
            assert b'"finish_reason":"length"' in received(connection).body


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_open_requests_end_and_takes_no_more(model, stop):
    with Server(model, *VAST_CONTEXT, "--parallel", 1) as server:
        kept, idle = server.send("/health"), server.send("/health")
        assert received(kept).status == received(idle).status == 200
        with occupied(server):
            waiting = [server.send(COMPLETIONS, SHORT | {"stream": stream}) for stream in (False, True)]
            wait_for(server, requests_waiting=2)
            server.process.send_signal(stop)
            wait_until(lambda: "stopping" in server.log())
            with pytest.raises(ConnectionRefusedError):
                server.request("/health")
            kept.request("GET", "/health")
            assert received(kept).json["error"]["code"] == "shutting_down"
        for connection in waiting:
            with closing(connection):
                assert b'"finish_reason":"length"' in received(connection).body
        with closing(idle):
            assert server.process.wait(PATIENCE) == 0


def test_a_second_signal_stops_it_at_once(model):
    with Server(model, *VAST_CONTEXT, "--parallel", 1) as server, occupied(server):
        server.process.terminate()
        wait_until(lambda: "stopping" in server.log())
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 128 + signal.SIGTERM


def test_a_hung_device_fails_health_and_ends_the_process(model):
    """The scalar device's steps grow ever longer on this prompt, so on any machine one of them passes the limit."""
    with Server(model, *VAST_CONTEXT, "--parallel", 1, "--device", "ref", "--step-timeout", 0.1) as server:
        stream = server.request(COMPLETIONS, VAST_PROMPT | {"stream": True})
        health = server.request("/health")
        assert b"the device hung" in stream.body
        assert (health.status, health.json["error"]["code"]) == (503, "device_failed")
        assert server.process.wait(PATIENCE) == 1
        assert "ingot: the device hung" in server.log()
