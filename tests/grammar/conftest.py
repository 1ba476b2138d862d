import pytest
from walking import Vocabulary


@pytest.fixture(scope="session")
def vocabulary(tmp_path_factory):
    return Vocabulary(tmp_path_factory.mktemp("vocabulary"))
