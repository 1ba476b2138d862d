"""Shows how time and memory grow with prompts, conversations and schemas: the usual size, ten and a hundred times it.

python bench/growth.py MODEL

The figures are CPU time and peak memory, less those of the least input. No weights run: every prompt is
refused for a context of 8 tokens, once it has been read, rendered and tokenised.
"""

import argparse
import functools
import json
import os
import random
import re
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path

Cost = tuple[float, float]  # seconds, and MiB
WORDS = "the of model and to a in is prompt that for it naïve as with was on be by 1987 at this have from, or one."


def text(words: int) -> str:
    return " ".join(random.Random(words).choices(WORDS.split(), k=words))


def conversation(messages: int) -> dict[str, object]:
    return {"messages": [{"role": ("user", "assistant")[i % 2], "content": text(50)} for i in range(messages)]}


def schema(properties: int) -> dict[str, object]:
    kinds = [{"type": "string", "maxLength": 40}, {"type": "integer", "minimum": 0}, {"enum": ["red", "green"]}]
    return {"type": "object", "properties": {f"field_{i}": kinds[i % 3] for i in range(properties)}}


def cost_of(process: subprocess.Popen[str]) -> Cost:
    usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def of_command(command: list[str], content: str) -> Cost:
    """The command ends in the flag that names a file."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(content)
        file.flush()
        quiet = subprocess.DEVNULL
        return cost_of(subprocess.Popen([*command, file.name], stdout=quiet, stderr=quiet, text=True))


def of_server(command: list[str], body: dict[str, object]) -> Cost:
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        url = next(found[1] for line in process.stderr or () if (found := re.match(r"listening on (\S+)", line)))
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
        except urllib.error.HTTPError as refusal:
            print(end="" if b"context_length_exceeded" in (answer := refusal.read()) else f"{answer!r}\n")
        process.terminate()
        return cost_of(process)


def cases(ingot: str, model: str) -> dict[str, tuple[int, Callable[[int], Cost]]]:
    """Each with its usual size."""
    run = [ingot, "run", model, "-t", "1", "-c", "8"]
    serve = functools.partial(of_server, [ingot, "serve", model, "-t", "1", "-c", "8", "--port", "0"])

    def bound(size: int) -> dict[str, object]:
        return {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": schema(size)}}}

    return {
        "tokenize, words": (10_000, lambda size: of_command([ingot, "tokenize", model, "-f"], text(size))),
        "run, words": (10_000, lambda size: of_command([*run, "-f"], text(size))),
        "serve, words": (10_000, lambda size: serve({"messages": [{"role": "user", "content": text(size)}]})),
        "template, messages": (
            200,
            lambda size: of_command([ingot, "template", model, "-f"], json.dumps(conversation(size))),
        ),
        "serve, messages": (200, lambda size: serve(conversation(size))),
        "run, properties": (100, lambda size: of_command([*run, "-p", "a", "-jf"], json.dumps(schema(size)))),
        "serve, properties": (100, lambda size: serve(conversation(1) | bound(size))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--ingot", default=str(Path(__file__).parents[1] / "build/ingot"))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    for name, (usual, measure) in cases(arguments.ingot, arguments.model).items():
        sizes = [1, usual, 10 * usual, 100 * usual]
        least, *costs = (min(measure(size) for _ in range(arguments.repeats)) for size in sizes)
        cells = (
            f"{size:,}: {1e3 * (seconds - least[0]):.0f} ms, {memory - least[1]:.0f} MiB"
            for size, (seconds, memory) in zip(sizes[1:], costs, strict=True)
        )
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
