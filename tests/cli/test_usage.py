"""Help, bad usage, and files that are not models."""

import re
import subprocess
from pathlib import Path

import pytest
from program import LIBRARY, ingot, refusal

ROOT = Path(__file__).parents[2]
COMMANDS = [
    "run",
    "serve",
    "pull",
    "pack",
    "tokenize",
    "template",
    "perplexity",
    "bench",
    "profile",
    "inspect",
    "devices",
    "doctor",
]


def test_version():
    assert re.fullmatch(r"ingot \d+\.\d+\.\d+\n", ingot("--version").stdout)


def test_no_command_is_bad_usage():
    assert "Usage" in ingot(status=2).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_help_and_in_the_manual(command):
    assert f"\n  {command} " in ingot("--help").stdout
    flags = re.findall(r"--[a-z-]+", ingot(command, "--help").stdout)
    manual = (ROOT / "docs/commands.md").read_text()
    assert "--help" in flags
    assert [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("walk", "unknown command 'walk'"),
        ("run", "needs a model"),
        ("run m n", "unexpected argument 'n'"),
        ("run m --plain", "no option '--plain'"),
        ("run m -p", "-p needs a value"),
        ("run m --raw=1", "takes no value"),
        ("run m -n 1.5", "whole number"),
        ("run m --seed 99999999999999999999", "whole number"),
        ("run m --temp nan", "--temp takes a number"),
        ("run m --top-p=2", "from 0 to 1, not '2'"),
        ("run m --quant q4_k_m", "q8_0 or q4_0, not 'q4_k_m'"),
        ("run m --draft on", "off or lookup, not 'on'"),
        ("bench m --draft lookup", "no option '--draft'"),
        ("run m -p a -f b", "not both"),
        ("run m -sys a -sysf b", "not both"),
        ("run m --chat-template-kwargs enable_thinking=false", "takes a JSON object"),
        ("run m --raw --chat-template-file t", "--raw has no chat template"),
        ("template -f r", "needs a model or --chat-template-file"),
        ("run m --device tpu", "unknown device 'tpu'"),
        ("run m --device cpu:1", "unknown device 'cpu:1'"),
        ("run m --device sim:p200", "sim:p150, sim:p100"),
        ("run m --device sim:", "unknown device 'sim:'"),
        ("run m --device tt:", "unknown device 'tt:'"),
        ("run m --device tt:1x", "unknown device 'tt:1x'"),
        ("run m --check-hazards 0", "needs --device sim"),
        ("run m --check-hazards 1 --device ttsim", "needs --device sim"),
        ("run m --check-hazards -1 --device sim", "from 0"),
        ("perplexity m --against tpu", "unknown device 'tpu'"),
        ("perplexity m -c 2", "from 3"),
        ("bench m -p 0 -n 0", "nothing to measure"),
        ("bench m --batch 0", "from 1"),
        ("profile m -p 4 --batch 2", "one sequence"),
        ("doctor --device sim:p200", "unknown device"),
        ("doctor --check-hazards 1", "needs --device sim"),
        ("pull model.gguf", "owner/repo"),
        ("devices m", "unexpected argument"),
    ],
)
def test_bad_usage(line, words):
    assert words in refusal(*line.split(), status=2)


@pytest.mark.parametrize("name", ["gone.gguf", "models/gone.gguf", "models/gone", "/no/such/folder", "two\nlines"])
def test_a_missing_model(tmp_path, name):
    message = refusal("run", name, "-p", "a", cwd=tmp_path, environment={"HF_HUB_CACHE": str(tmp_path)})
    assert name.replace("\n", " ") in message
    assert re.search("no (such )?file", message, re.IGNORECASE)


@pytest.mark.parametrize("length", [10, 1000, 100_000, -1000])
def test_a_cut_off_model(model, tmp_path, length):
    (tmp_path / "part.gguf").write_bytes(model.read_bytes()[:length])
    assert re.search("cut off|incomplete", refusal("run", tmp_path / "part.gguf", "-p", "a"))


def test_a_foreign_file(tmp_path):
    (tmp_path / "picture.gguf").write_bytes(b"\x89PNG\r\n" + bytes(500))
    assert "not a GGUF" in refusal("run", tmp_path / "picture.gguf", "-p", "a")


@pytest.mark.parametrize("kind", ["F32", "folder"])
def test_an_unknown_architecture(tiny, kind):
    assert re.search("architecture.*mamba", refusal("run", tiny(kind, architecture="mamba").path, "-p", "a"))


def test_the_library_exports_exactly_its_header():
    declared = re.findall(r"^INGOT_API [^(]*?(\w+)\(", (ROOT / "include/ingot.h").read_text(), re.MULTILINE)
    exported = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True).splitlines()
    assert sorted(line.split()[-1] for line in exported) == sorted(declared)
