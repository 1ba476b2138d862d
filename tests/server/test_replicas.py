"""examples/replicas.conf, run by nginx with only its addresses changed."""

import json
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from serving import PATIENCE, Server, wait_until

CONFIGURATION = Path(__file__).parents[2] / "examples/replicas.conf"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
NAME, KEY = "llm.example", {"Authorization": "Bearer sesame"}
CHAT = "/v1/chat/completions"
ENDLESS = {"max_tokens": 65000, "ignore_eos": True}
CONVERSATIONS = 32  # the ports are hashed too, so all land on one replica in under one run in ten million

pytestmark = pytest.mark.skipif(not NGINX, reason="nginx is not installed")


class Front(Server):
    """A Server's ways of asking, with nginx at the other end."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"


@contextmanager
def nginx(folder, first_port, second_port):
    front, site = Front(), CONFIGURATION.read_text()
    ports = {"127.0.0.1:8000": front.port, "10.0.0.1:8080": first_port, "10.0.0.2:8080": second_port}
    for address, port in ports.items():
        assert site.count(address) == 1
        site = site.replace(address, f"127.0.0.1:{port}")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "conf").write_text(f"daemon off; pid pid; events {{}} http {{ access_log off; {paths}\n{site} }}")
    with subprocess.Popen([NGINX, "-p", folder, "-c", "conf", "-e", "log"]) as process:
        try:
            wait_until(lambda: process.poll() is not None or (folder / "pid").exists())
            assert process.poll() is None, (folder / "log").read_text()
            yield front
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def replicas(model):
    flags = "--api-key", "sesame", "--allowed-hosts", NAME, "-c", 65536, "-np", 2
    with Server(model, *flags) as first, Server(model, *flags) as second:
        yield first, second


@pytest.fixture
def front(tmp_path, replicas):
    with nginx(tmp_path, *(replica.port for replica in replicas)) as running:
        yield running


def figures(replicas, name):
    return [replica.metrics(KEY)[f"ingot_{name}"] for replica in replicas]


def ask(front, replicas, body, headers=(), path=CHAT):
    """Which replica answered, and the usage that it reported."""
    before = figures(replicas, "prompt_tokens_total")
    response = front.request(path, body, KEY | dict(headers))
    assert response.status == 200, response.body
    rises = [new > old for old, new in zip(before, figures(replicas, "prompt_tokens_total"), strict=True)]
    return rises.index(True), response.json["usage"]


def chat(*texts, order=("role", "content")):
    messages = ({"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts))
    return {"messages": [{key: message[key] for key in order} for message in messages], "max_tokens": 1}


@pytest.mark.parametrize("order", [("role", "content"), ("content", "role")])
def test_conversations_are_spread_and_stay_with_their_cache(front, replicas, order):
    used = set()
    for number in range(CONVERSATIONS):
        opening = f'{number} is "{order[0]}", and this line is long enough to fill a block of the cache.'
        replica, first = ask(front, replicas, chat(opening, order=order))
        later = json.dumps(chat(opening, "Yes.", "Go on {please}.", order=order)).encode()
        same, second = ask(front, replicas, later + b" " * 100_000)  # past nginx's usual buffer
        assert same == replica
        assert first["prompt_tokens_details"]["cached_tokens"] < first["prompt_tokens"] - 64
        assert second["prompt_tokens_details"]["cached_tokens"] >= first["prompt_tokens"]
        used.add(replica)
    assert used == {0, 1}


@pytest.mark.parametrize("header", ["X-Session-Id", "session-id", "X-Claude-Code-Session-Id", "X-OpenWebUI-Chat-Id"])
def test_a_header_that_names_the_conversation_decides(front, replicas, header):
    def homes(opening):
        return [ask(front, replicas, chat(opening), {header: f"chat-{number}"})[0] for number in range(CONVERSATIONS)]

    first = homes("Hello.")
    assert set(first) == {0, 1}
    assert homes("Something else.") == first


def test_with_nothing_to_go_by_a_client_keeps_to_one_replica(front, replicas):
    bodies = ({"prompt": f"Prompt {number}", "max_tokens": 1} for number in range(8))
    assert len({ask(front, replicas, body, path="/v1/completions")[0] for body in bodies}) == 1


@pytest.mark.parametrize("filler", ["a", '"', " "])
def test_a_huge_prompt_stays_out_of_the_log(tmp_path, front, filler):
    body = chat("confidential" + filler * ((15 << 20) // (len(json.dumps(filler)) - 2)))
    assert front.request(CHAT, body).status == 401
    assert "confidential" not in (tmp_path / "log").read_text()


def test_the_replicas_still_check_key_host_and_origin(front):
    def status(headers):
        return front.request(CHAT, chat("Hello."), headers).status

    host = {"Host": f"{NAME}:8000"}
    assert status(KEY | host | {"Origin": f"https://{NAME}:8000"}) == 200  # as from the chat page
    assert status(host) == 401
    assert status(KEY | {"Host": "other.example"}) == 403
    assert status(KEY | host | {"Origin": "https://other.example"}) == 403


@pytest.mark.parametrize("streams", [True, False])
def test_a_hang_up_reaches_the_replica(front, replicas, streams):
    before = sum(figures(replicas, "hang_ups_total"))
    with closing(front.send(CHAT, chat("Hello.") | ENDLESS | {"stream": streams}, KEY)):
        wait_until(lambda: any(figures(replicas, "requests_running")))
    wait_until(lambda: not any(figures(replicas, "requests_running")))
    wait_until(lambda: sum(figures(replicas, "hang_ups_total")) == before + 1)


def test_an_event_is_passed_on_while_its_stream_is_open(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        stand_in.settimeout(PATIENCE)
        port = stand_in.getsockname()[1]
        with nginx(tmp_path, port, port) as front, closing(front.send("/")) as client, stand_in.accept()[0] as replica:
            replica.sendall(b"HTTP/1.1 200 OK\r\n\r\ndata: 1\n\n")
            assert client.getresponse().readline() == b"data: 1\n"


def test_the_other_replica_takes_over_from_one_that_drains(tmp_path, model, replicas):
    with Server(model, "-c", 65536) as leaving, nginx(tmp_path, leaving.port, replicas[1].port) as front:
        with closing(leaving.send(CHAT, chat("Hello.") | ENDLESS)):
            wait_until(lambda: leaving.metrics()["ingot_requests_running"])
            leaving.process.terminate()
            wait_until(lambda: "stopping" in leaving.log())
            assert {ask(front, replicas, chat(f"Hello {number}."))[0] for number in range(CONVERSATIONS)} == {1}
        assert leaving.process.wait(PATIENCE) == 0
