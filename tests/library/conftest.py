import pytest
from installing import BUILD, output


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Moved after it was installed. Naming the only component spares the manifest of the user's own installation."""
    folder = tmp_path_factory.mktemp("library")
    output("cmake", "--install", BUILD, "--prefix", folder / "installed", "--component", "Unspecified")
    return (folder / "installed").rename(folder / "moved")
