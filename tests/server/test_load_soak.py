"""Many clients at once, some of them badly behaved. INGOT_TEST_SOAK sets how many requests they make."""

import json
import os
import random
import re
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from loading import CHAT, COMPLETIONS, MESSAGES, RESPONSES, hybrid, wait_for
from serving import PATIENCE, Server, received
from small_models import MODELS
from tiny_llama import TEXT

REQUESTS = int(os.environ.get("INGOT_TEST_SOAK", "200"))
CLIENTS, ROUNDS, CONTEXT = 12, 5, 768
MOST_GROWTH = 8 << 20  # in bytes, after the first round
TOOL = {"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}
SCHEMA = {"type": "object", "properties": {"a": {"type": "array", "items": {"type": "integer"}}}, "required": ["a"]}
FORMAT = {"type": "json_schema", "json_schema": {"name": "list", "schema": SCHEMA}}
WITNESS = {"prompt": TEXT[:150], "max_tokens": 8, "temperature": 0, "logprobs": 2, "ignore_eos": True}


def some_request(chance):
    text = TEXT[: chance.choice([1, 70, 140])] + "".join(chance.choices("ab é", k=chance.randrange(40)))
    messages = [{"role": "user", "content": text}]
    path, body = chance.choice(
        [
            (CHAT, {"messages": messages, "n": chance.randint(1, 3), "logprobs": True, "stop": ["ab", "é"]}),
            (CHAT, {"messages": messages, "tools": [TOOL], "chat_template_kwargs": {"thinks": True}}),
            (CHAT, {"messages": messages, "response_format": FORMAT, "n": 2}),
            (COMPLETIONS, {"prompt": [text, text[::-1]], "presence_penalty": 1}),
            (MESSAGES, {"messages": messages}),
            (RESPONSES, {"input": text}),
        ]
    )
    limit = {"max_output_tokens" if path == RESPONSES else "max_tokens": chance.randint(1, 20)}
    return path, body | limit | {"stream": chance.random() < 0.5, "seed": chance.randrange(100)}


def ask(server, chance):
    response = server.request(*some_request(chance))
    assert response.status in (200, 429), response.body
    return response.status


def ask_what_is_known(server, _):
    response = server.request(COMPLETIONS, WITNESS)
    assert response.status == 429 or response.json["choices"] == server.known
    return response.status


def hang_up(server, chance):
    path, body = some_request(chance)
    with closing(server.send(path, body | {"max_tokens": CONTEXT, "ignore_eos": True})) as connection:
        if chance.random() < 0.5:
            connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # with a reset
        time.sleep(chance.random() / 50)


def read_slowly(server, chance):
    path, body = some_request(chance)
    with closing(server.send(path, body | {"stream": True})) as connection:
        response = connection.getresponse()
        while response.read(chance.randrange(1, 2000)):
            time.sleep(0.005)
        assert response.status in (200, 429)
        return response.status


def send_half_a_body(server, chance):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as connection:
        length = chance.randrange(1 << 19)
        connection.sendall(f"POST {CHAT} HTTP/1.1\r\nContent-Length: {2 * length + 1}\r\n\r\n".encode() + b"[" * length)


def send_a_bad_body(server, chance):
    path, body = some_request(chance)
    text = json.dumps(body).encode()
    too_long = body | {"prompt": TEXT * 9, "input": TEXT * 9, "messages": [{"role": "user", "content": TEXT * 9}]}
    bad = chance.choice([text[: chance.randrange(len(text))], chance.randbytes(999), b"[" * 9999, too_long])
    with closing(server.send(path, bad)) as connection:
        assert received(connection).status == 400
    return 400


def send_a_wrong_field(server, chance):
    path, body = some_request(chance)
    body[chance.choice(list(body))] = chance.choice([None, -7, 1e99, "\0", [], [[]], [{}], {"role": 1}, False])
    response = server.request(path, body)
    assert response.status in (200, 400, 429), response.body
    return response.status


BEHAVIOURS = [ask, ask, ask_what_is_known, hang_up, read_slowly, send_half_a_body, send_a_bad_body, send_a_wrong_field]


def behave(server, seed):
    chance = random.Random(seed)
    status = chance.choice(BEHAVIOURS)(server, chance)
    time.sleep(0.1 if status == 429 else 0)  # or refusals, being quick, would be most of the requests
    return status


def holdings(server):
    """Bytes of memory, and open files."""
    process = Path(f"/proc/{server.process.pid}")
    kibibytes = re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())[1]
    return int(kibibytes) << 10, len(list((process / "fd").iterdir()))


def is_sanitized(server):
    """A sanitizer holds freed memory back. It fails the server's exit for a leak instead."""
    return re.search(r"lib[at]san", Path(f"/proc/{server.process.pid}/maps").read_text())


@pytest.mark.parametrize("model", [MODELS["qwen3"], hybrid()], ids=["dense", "hybrid"])
def test_the_server_goes_on_answering_and_its_memory_stays_flat(chat_model, model):
    flags = "-c", CONTEXT, "--parallel", 4, "--queue", 9
    with Server(chat_model(model), *flags) as server, ThreadPoolExecutor(CLIENTS) as clients:
        server.known = server.request(COMPLETIONS, WITNESS).json["choices"]
        statuses, memory, files = [], [], []
        for start in range(ROUNDS):
            statuses += clients.map(lambda seed: behave(server, seed), range(start, REQUESTS, ROUNDS))
            wait_for(server, requests_open=1, requests_running=0, requests_waiting=0)
            for figures, figure in zip((memory, files), holdings(server), strict=True):
                figures.append(figure)
        print({status: statuses.count(status) for status in set(statuses)}, "KiB:", [size >> 10 for size in memory])
        assert ask_what_is_known(server, None) == 200
        assert server.metrics()["ingot_hang_ups_total"] > 0
        assert files[-1] <= files[0] + CLIENTS
        assert is_sanitized(server) or memory[-1] - memory[0] < MOST_GROWTH


def test_the_memory_of_a_large_body_is_given_back(model):
    with Server(model) as server:
        before, _ = holdings(server)
        for _ in range(2):
            assert server.request(CHAT, {"messages": [{"role": "user", "content": "a"}] * 20_000}).status == 400
        wait_for(server, requests_open=1)
        assert is_sanitized(server) or holdings(server)[0] - before < MOST_GROWTH
