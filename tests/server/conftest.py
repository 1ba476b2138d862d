import pytest
from serving import Server


@pytest.fixture(scope="session")
def quick_model(real_model):
    """For `Server(*quick_model, ...)`."""
    return real_model, "--quant", "q8_0"


@pytest.fixture(scope="session")
def server(quick_model):
    with Server(*quick_model) as running:
        yield running
