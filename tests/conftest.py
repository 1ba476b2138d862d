import functools

import pytest
from program import existing
from tiny_llama import TinyLlama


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
