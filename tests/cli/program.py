"""Running the ingot program."""

import json
import os
import subprocess
from pathlib import Path

import pytest

INGOT = Path(os.environ.get("INGOT", Path(__file__).parents[2] / "build/ingot")).absolute()
LIBRARY = INGOT.with_name("libingot.so")


def existing(variable, what):
    path = os.environ.get(variable)
    if not path or not Path(path).exists():
        pytest.skip(f"{variable} does not name {what}")
    return Path(path)


def ingot(*arguments, status=0, stdin="", environment=(), **options):
    result = subprocess.run(
        [INGOT, *(argument if isinstance(argument, bytes) else str(argument) for argument in arguments)],
        input=stdin.encode(),
        env=os.environ | {"HF_HUB_OFFLINE": "1"} | dict(environment),
        timeout=1800,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )
    # Strictly, and with no translation of line ends.
    result.stdout, result.stderr = (result.stdout or b"").decode(), result.stderr.decode()
    assert result.returncode == status, result.stderr
    return result


def ingot_json(*arguments, **options):
    return json.loads(ingot(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=1, **options):
    """The one line that a command fails with."""
    result = ingot(*arguments, status=status, **options)
    assert result.stdout == ""
    assert result.stderr.startswith("ingot: ")
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def tokenize(model, *arguments, **options):
    return [int(token) for token in ingot("tokenize", model, *arguments, **options).stdout.split()]
