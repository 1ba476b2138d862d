"""The Debian package, unpacked away from the checkout."""

import json
import re
import shutil

import pytest
from installing import BUILD, output

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, umask=0o022)
    (made,) = folder.glob("ingot_*.deb")
    return made


@pytest.fixture(scope="module")
def usr(package):
    output("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


def test_it_holds_all_that_is_installed_for_all_to_read(usr, prefix):
    packed, installed = ({path.relative_to(root) for path in root.rglob("*")} for root in (usr, prefix))
    assert packed == installed
    assert {(usr / path).stat().st_mode & 0o777 for path in packed} == {0o644, 0o755}


def test_it_depends_on_the_libraries_that_it_loads_and_on_no_tools(package, usr):
    headers = output("readelf", "--dynamic", usr / "bin/ingot", next(usr.rglob("libingot.so")))
    assert not re.search("RPATH|RUNPATH", headers)
    loaded = set(re.findall(r"Shared library: \[(.+)\]", headers))
    depends = [clause.split()[0] for clause in output("dpkg-deb", "--field", package, "Depends").split(",")]
    depends.remove("ca-certificates")
    owned = [loaded & set(re.findall(r"[^/\n]+$", output("dpkg", "--listfiles", name), re.M)) for name in depends]
    assert all(owned)
    assert set().union(*owned) == loaded


def test_it_runs_a_real_model_with_nothing_on_the_path(usr, real_model):
    question = "-p", "What is the capital of France?", "--temp", "0", "--device", "cpu"
    assert "Paris" in output(usr / "bin/ingot", "run", real_model, *question, env={"PATH": ""}, cwd=usr)


def test_the_simulator_agrees_with_the_cpu(usr, model):
    def tokens(device):
        flags = "-p", "Hello", "-n", "3", "--ignore-eos", "--temp", "0", "--json", "--device", device
        return json.loads(output(usr / "bin/ingot", "run", model, *flags, env={"PATH": ""}, cwd=usr))["tokens"]

    assert len(expected := tokens("cpu")) == 3
    assert tokens("sim") == expected
