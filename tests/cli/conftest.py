import pytest


@pytest.fixture(autouse=True)
def packs(tmp_path_factory, monkeypatch):
    """Where the program keeps packs: never in the cache of whoever runs the tests."""
    cache = tmp_path_factory.mktemp("cache") / "the caché"
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    return cache / "ingot/packs"
