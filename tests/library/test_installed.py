"""The library as its users get it: installed, found by pkg-config or CMake, and linked to the example."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from installing import output
from program import ingot_json

EXAMPLE = Path(__file__).parents[2] / "examples/chat.c"


def pkg_config(prefix, *flags):
    folder = next(prefix.rglob("ingot.pc")).parent
    return shlex.split(output("pkg-config", *flags, "ingot", env=os.environ | {"PKG_CONFIG_PATH": str(folder)}))


@pytest.fixture(scope="module")
def chat(prefix):
    program, (folder,) = prefix.parent / "chat", pkg_config(prefix, "--variable=libdir")
    flags = pkg_config(prefix, "--cflags", "--libs")
    output("cc", "-Wall", "-Wextra", "-Werror", EXAMPLE, *flags, f"-Wl,-rpath,{folder}", "-o", program)
    return program


def test_the_program_and_the_package_have_one_version(prefix):
    assert output(prefix / "bin/ingot", "--version").split() == ["ingot", *pkg_config(prefix, "--modversion")]


def test_the_library_exports_just_what_its_header_declares(prefix):
    declared = re.findall(r"^INGOT_API [^(]*?(\w+)\(", (prefix / "include/ingot.h").read_text(), re.MULTILINE)
    exported = output("nm", "--dynamic", "--defined-only", "--just-symbols", next(prefix.rglob("libingot.so")))
    assert sorted(exported.split()) == sorted(declared)


def test_the_example_remembers_the_conversation(chat, real_model):
    first, second = "My name is Matilda. Say hello.", "What is my name?"
    said = output(chat, real_model, input=f"{first}\n{second}\n")
    greeting = ingot_json("run", real_model, "-p", first, "--seed", 0)["text"]
    assert said.startswith(f"{greeting}\n\n")
    assert "Matilda" in said.removeprefix(greeting)


def test_the_example_says_why_it_fails(chat, model, tmp_path):
    for path, line, cause in (tmp_path / "absent.gguf", "Hello", "absent.gguf"), (model, "x" * 5000, "4096"):
        result = subprocess.run([chat, path], input=line, capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (1, "")
        assert re.fullmatch(f"chat: .*{cause}.*\n", result.stderr)


def test_cmake_finds_the_library(prefix, model, tmp_path):
    (version,) = pkg_config(prefix, "--modversion")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user C)
        find_package(ingot {version} REQUIRED)
        add_executable(chat "{EXAMPLE}")
        target_link_libraries(chat PRIVATE ingot::ingot)""")
    output("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path / "build")
    assert str(prefix) in output("ldd", tmp_path / "build/chat")
    assert output(tmp_path / "build/chat", model, input="") == ""


def test_the_example_is_as_short_as_the_docs_say():
    assert len(EXAMPLE.read_text().splitlines()) <= 40
