"""Times `ingot serve` with one client and with many, in alternation with a peer, and prints the ratios.

python3 bench/serve_speed.py MODEL.gguf [--peer "PATH/llama-server [FLAGS]"]...

Every server is also given -m, -t, -c, -np and --port, and only one runs at a time. Each figure is the median of the
rounds, and each ratio the median of the rounds' own ratios, since a shared machine's speed drifts.
"""

import argparse
import json
import os
import random
import shlex
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from compare import BUILD, Test, spread, time_ingot

WORDS = ["river", "market", "engine", "winter", "letter", "garden", "bridge", "doctor", "island", "theory", "music"]
PROMPT_WORDS = 8  # few, since `ingot bench` decodes from an empty cache


@dataclass(frozen=True)
class Stream:
    first: float  # when its first token came
    last: float


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_ready(port: int) -> bool:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except ConnectionError:
            return False


@contextmanager
def serving(command: list[str]) -> Iterator[int]:
    """Its port, once it has loaded the model."""
    port = free_port()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen([*command, "--port", str(port)], stdout=log, stderr=log) as process,
    ):
        try:
            while not is_ready(port):
                if process.poll() is not None:
                    log.seek(0)
                    raise SystemExit(f"{shlex.join(command)} failed:\n{log.read()[-2000:]}")
                time.sleep(0.1)
            yield port
        finally:
            process.kill()


def complete(port: int, prompt: str, tokens: int) -> Stream:
    request = {"prompt": prompt, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
    body = json.dumps(request | {"stream": True, "stream_options": {"include_usage": True}})
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/v1/completions", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            raise SystemExit(f"the server answered {response.status}: {response.read().decode()}")
        # Parsed afterwards: the clients share the server's cores.
        events = [(time.perf_counter(), line) for line in response if line.startswith(b"data: {")]
    chunks = [(moment, json.loads(line.removeprefix(b"data: "))) for moment, line in events]
    if (chunks[-1][1].get("usage") or {}).get("completion_tokens") != tokens:
        raise SystemExit(f"asked for {tokens} tokens, and the stream ended with {chunks[-1][1]}")
    first = next(moment for moment, chunk in chunks if any(choice["text"] for choice in chunk["choices"]))
    return Stream(first, chunks[-1][0])


def time_clients(port: int, clients: int, tokens: int, seed: int) -> float:
    """Decoded tokens a second, from the first token of any client to the last of all. Prefill gives each its first."""
    chance = random.Random(seed)
    prompts = [" ".join(chance.sample(WORDS, PROMPT_WORDS)) for _ in range(clients)]
    with ThreadPoolExecutor(clients) as pool:
        streams = list(pool.map(lambda prompt: complete(port, prompt, tokens), prompts))
    return clients * (tokens - 1) / (max(stream.last for stream in streams) - min(stream.first for stream in streams))


def time_server(command: list[str], clients: int, tokens: int, seed: int) -> float:
    with serving(command) as port:
        time_clients(port, clients, 8, seed=0)  # to warm up, on other prompts
        return time_clients(port, clients, tokens, seed)


def compare(clients: int, arguments: argparse.Namespace) -> None:
    model, tokens, threads, device = arguments.model, arguments.tokens, arguments.threads, arguments.device
    # llama-server divides the context among its slots.
    flags = f"-t {threads} -np {clients} -c {clients * (tokens + 128)}".split()
    ingot = [str(BUILD / "ingot"), "serve", model, *flags, "--device", device, "--draft", "off"]
    ours: list[float] = []
    theirs: dict[str, list[float]] = {}
    for seed in range(1, arguments.rounds + 1):
        ours.append(time_server(ingot, clients, tokens, seed))
        speed, _ = time_ingot(model, Test(decoded=tokens, batch=clients), threads, device)
        theirs.setdefault(f"ingot bench --batch {clients}", []).append(speed)
        for peer in arguments.peer:
            speed = time_server([peer[0], "-m", model, *flags, *peer[1:]], clients, tokens, seed)
            theirs.setdefault(shlex.join(peer), []).append(speed)

    print(f"{clients} x {tokens} tokens")
    print(f"  {statistics.median(ours):8.1f} tokens/s  ingot serve")
    for rival, speeds in theirs.items():
        ratios = [a / b for a, b in zip(ours, speeds, strict=True)]
        print(f"  {statistics.median(speeds):8.1f} tokens/s  ratio {spread(ratios)}  {rival}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--peer", action="append", default=[], type=shlex.split, help="a llama-server, and its flags")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--tokens", type=int, default=128, help="for each client")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--device", default="cpu", help="such as cpu:avx2")
    arguments = parser.parse_args()
    for clients in arguments.clients:
        compare(clients, arguments)


if __name__ == "__main__":
    main()
