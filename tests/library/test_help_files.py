"""The installed man page, bash completion and systemd unit, held to the program's own help."""

import gzip
import re
import subprocess
from pathlib import Path

import pytest
from installing import output
from program import ingot

SOURCES = Path(__file__).parents[2] / "src"


@pytest.fixture(scope="module")
def helps():
    commands = [line.split()[0] for line in ingot("--help").stdout.split("\n\n")[2].splitlines()]
    assert {"run", "doctor"} < set(commands)
    return {command: ingot(command, "--help").stdout for command in commands}


def flags_in(text):
    return set(re.findall(r"--[a-z-]+", text))


@pytest.fixture(scope="module")
def man_page(prefix):
    """As it is shown, with any warnings."""
    source = gzip.decompress((prefix / "share/man/man1/ingot.1.gz").read_bytes()).decode()
    return output("groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=200n", input=source, stderr=subprocess.STDOUT)


def test_the_man_page_has_every_word_of_the_help(man_page, helps):
    assert man_page.startswith("INGOT(1)")
    assert "warning" not in man_page
    for text in *helps.values(), ingot("--version").stdout:
        assert " ".join(text.removeprefix("Usage:").split()) in " ".join(man_page.split())


def test_the_man_page_has_every_variable_that_is_read(man_page):
    code = "".join(path.read_text() for path in (SOURCES / "cli").glob("*.c"))
    read = set(re.findall(r'\b(?:variable|variable_or_older|getenv)\("([A-Z]+_[A-Z_]+)"', code))
    assert set(re.findall(r"\b[A-Z]+_[A-Z_]+\b", man_page)) == read


@pytest.fixture
def completions(prefix, tmp_path):
    """The words that a real bash offers at the end of a line, in a folder with one file."""
    (tmp_path / "my.gguf").touch()
    insert_completions, start_of_line = "\x1b*", "\x01"

    def offered(line):
        keys = f"{line}{insert_completions}{start_of_line}echo \n"
        shell = "bash", "--rcfile", prefix / "share/bash-completion/completions/ingot", "-i"
        settings = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HISTFILE": "/dev/null", "INPUTRC": "/dev/null"}
        echoed = output(*shell, input=keys, env=settings, cwd=tmp_path, start_new_session=True)
        return set(echoed.splitlines()[-1].split()[line.count(" ") :])

    return offered


def test_completion_knows_every_command_flag_and_device(completions, helps):
    assert completions("ingot ") == set(helps)
    for command, text in helps.items():
        assert completions(f"ingot {command} -") == flags_in(text)
    devices = [line.split()[0] for line in ingot("devices").stdout.splitlines()]
    assert completions("ingot run --device ") == {"auto", *devices}


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ingot --v", "--version"),
        ("ingot run ", "my.gguf"),
        ("ingot run --raw m", "my.gguf"),
        ("ingot run -f m", "my.gguf"),
        ("ingot run -p m", "m"),
        ("ingot run my.gguf --quant ", "q4_0 q8_0"),
        ("ingot run my.gguf --draft=l", "--draft=lookup"),
        ("ingot run -dev sim:p15", "sim:p150"),
        ("ingot run --device=sim:p15", "--device=sim:p150"),
        ("ingot run --json --ra", "--raw"),
    ],
)
def test_completion_knows_what_a_flag_takes(completions, line, offered):
    assert completions(line) == set(offered.split())


def test_the_unit_gives_only_flags_that_the_server_has(prefix, helps):
    lines = (prefix / "share/doc/ingot/examples/ingot.service").read_text().splitlines()
    given = flags_in("\n".join(line for line in lines if "systemctl" not in line))
    assert {"--port"} < given < flags_in(helps["serve"])
