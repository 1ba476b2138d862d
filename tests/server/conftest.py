import pytest
from loading import write_chat_model
from serving import Server


@pytest.fixture(scope="session")
def quick_model(real_model):
    """For `Server(*quick_model, ...)`."""
    return real_model, "--quant", "q8_0"


@pytest.fixture(scope="session")
def server(quick_model):
    with Server(*quick_model) as running:
        yield running


@pytest.fixture(scope="session")
def chat_model(tiny, tmp_path_factory):
    """Makes a folder for one of small_models that can chat."""
    return lambda model: write_chat_model(tmp_path_factory.mktemp("chat"), model, tiny("folder").path)
