import pytest
from loading import write_chat_model
from reciter import write_reciter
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


@pytest.fixture(scope="session")
def reciter(tmp_path_factory):
    with Server(write_reciter(tmp_path_factory.mktemp("reciter") / "reciter.gguf"), "--parallel", 1) as running:
        yield running


@pytest.fixture
def doomed(real_model):
    """The scalar device takes many seconds over a prompt of some hundred tokens, which is taken for a hang."""
    with Server(real_model, "-c", 1024, "--parallel", 1, "--device", "ref", "--step-timeout", 0.01) as running:
        yield running
        running.process.kill()
        running.process.wait()
