import functools
import os
import sys
from pathlib import Path

import pytest
from tiny_llama import TinyLlama

sys.path.insert(0, str(Path(__file__).parents[2] / "tools"))


def existing(variable, what):
    path = os.environ.get(variable)
    if not path or not Path(path).exists():
        pytest.skip(f"{variable} does not name {what}")
    return Path(path)


@pytest.fixture(scope="session")
def real_model():
    return existing("INGOT_TEST_MODEL", "the folder of SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def wiki_text():
    return existing("INGOT_TEST_DATA", "the public test data") / "text/wiki.test.raw"


@pytest.fixture(scope="session")
def ttsim():
    return existing("TT_METAL_SIMULATOR", "the ttsim library")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Makes each kind of tiny model once."""
    return functools.cache(lambda *kind, **named: TinyLlama(tmp_path_factory.mktemp("tiny"), *kind, **named))


@pytest.fixture(scope="session")
def model(tiny):
    return tiny("F32").path


@pytest.fixture(autouse=True)
def packs(tmp_path_factory, monkeypatch):
    """Where the program keeps packs: never in the cache of whoever runs the tests."""
    cache = tmp_path_factory.mktemp("cache") / "the caché"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    return cache / "ingot/packs"
