"""A failed allocation, a cap on memory and time, and a closed pipe end in one clear line, or in none."""

import json
import os
import re
import subprocess

import pytest
from program import INGOT, ingot, refusal
from scarcity import Tally, capped

SCHEMA = {"properties": {"a": {"pattern": "^[a-c]{2}$"}, "b": {"enum": [1.5, "x"]}}, "required": ["a", "b"]}
REQUEST = {
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Long enough for the parser to grow its buffer."}]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": '{"a": 1}'}}]},
    ]
}
COMMANDS = ["run", "template", "tokenize", "perplexity", "inspect"]


@pytest.fixture
def commands(tiny, model, tmp_path):
    request, template = tmp_path / "request", tmp_path / "template"
    request.write_text(json.dumps(REQUEST))
    template.write_text("{{ messages | tojson }}{{ a }}")
    return {
        "run": [model, "-p", "Hello", "-sys", "Be brief.", "-n", 6, "--temp", 0, "-t", 1, "-j", json.dumps(SCHEMA)],
        "template": ["--chat-template-file", template, "-f", request, "--chat-template-kwargs", '{"a": "b"}'],
        "tokenize": [tiny("folder").path, "-f", request],
        "perplexity": [model, "-f", request, "-c", 16, "--chunks", 1, "-t", 1, "--json"],
        "inspect": [model],
        "bench": [model, "-p", 4, "-n", 0, "-t", 1],
        "profile": [model, "-t", 1],
        "--help": [],
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_a_failed_allocation_is_named_or_changes_nothing(commands, name, tmp_path):
    tally, words = Tally(tmp_path), [str(word) for word in (INGOT, name, *commands[name])]
    wanted = ingot(*words[1:], environment=tally.environment).stdout
    for number in tally.doom_in_turn():
        result = subprocess.run(words, env=tally.environment, capture_output=True, text=True, timeout=600)
        if result.returncode == 0:
            assert result.stdout == wanted, number
        else:
            assert result.returncode == 1, (number, result.stderr)
            assert re.fullmatch(r"ingot: .*(memory|threads).*", result.stderr.splitlines()[-1]), number
            assert wanted.startswith(result.stdout), number


@pytest.mark.parametrize("name", [*COMMANDS, "bench", "profile", "--help"])
def test_a_closed_pipe_is_no_failure(commands, name):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert "ingot:" not in ingot(name, *commands[name], stdout=closed).stderr


def test_nor_is_one_that_closes_in_a_long_output(model):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert ingot("tokenize", model, stdin="word " * 20_000, stdout=closed).stderr == ""


PAST_A_LIMIT = {
    "limit of 16 MiB": ("run", "-f", lambda: "a" * (16 * 2**20 + 1)),
    "limit of 8000000 characters": ("run", "-f", lambda: "a" * 8_000_001),
    "limit of 256 MiB of memory": ("template", "-f", lambda: '{"messages": [' + "{}," * 5_000_000 + "{}]}"),
    "too big integer": ("template", "-f", lambda: "[" + "{}," * 1_100_000 + "1" * 9_000_000),  # 256 MiB in its midst
    "the limit is 1048576": ("run", "-jf", lambda: '{"title": "' + "a" * 2**20 + '"}'),
    "depth": ("template", "-f", lambda: "[" * 1_000_000),
}


@pytest.mark.parametrize("words", PAST_A_LIMIT)
def test_a_limit_is_named_under_a_cap_on_memory_and_time(model, words, tmp_path):
    command, flag, content = PAST_A_LIMIT[words]
    (tmp_path / "input").write_text(content())
    assert words in refusal(command, model, flag, tmp_path / "input", stdin="a", preexec_fn=capped(512, 30))


def test_endless_input_is_refused(model):
    assert "limit of 16 MiB" in refusal("run", model, "-f", "/dev/zero", preexec_fn=capped(256, 30))
    assert "out of memory" in refusal("tokenize", model, "-f", "/dev/zero", preexec_fn=capped(128, 30))
