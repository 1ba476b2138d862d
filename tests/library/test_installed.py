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
HEADER = (Path(__file__).parents[2] / "include/ingot.h").read_text()


def pkg_config(prefix, *flags):
    folder = next(prefix.rglob("ingot.pc")).parent
    return shlex.split(output("pkg-config", *flags, "ingot", env=os.environ | {"PKG_CONFIG_PATH": str(folder)}))


def compiled(prefix, source):
    program, (folder,) = prefix.parent / source.stem, pkg_config(prefix, "--variable=libdir")
    flags = pkg_config(prefix, "--cflags", "--libs")
    output("cc", "-Wall", "-Wextra", "-Werror", source, *flags, f"-Wl,-rpath,{folder}", "-o", program)
    return program


@pytest.fixture(scope="module")
def chat(prefix):
    return compiled(prefix, EXAMPLE)


def test_the_program_and_the_package_have_one_version(prefix):
    assert output(prefix / "bin/ingot", "--version").split() == ["ingot", *pkg_config(prefix, "--modversion")]


def test_the_library_exports_just_what_its_header_declares(prefix):
    declared = re.findall(r"^INGOT_API [^(]*?(\w+)\(", (prefix / "include/ingot.h").read_text(), re.MULTILINE)
    exported = output("nm", "--dynamic", "--defined-only", "--just-symbols", next(prefix.rglob("libingot.so")))
    assert sorted(exported.split()) == sorted(declared)


def test_the_headers_contents_are_its_sections():
    contents = re.findall(r"^ \* +For [a-z ]+: +(.*)$", HEADER, re.MULTILINE)
    assert ", ".join(contents).split(", ") == re.findall(r"^/\* ---- (.*) ---- \*/$", HEADER, re.MULTILINE)


def test_the_headers_examples_run(prefix, real_model, tmp_path):
    setting_up, one, many = (
        re.sub(r"^ \*", "", lines, flags=re.MULTILINE)
        for lines in re.findall(r"^ \*\n((?: \*     .*\n)+)", HEADER, re.MULTILINE)
    )
    (tmp_path / "model.gguf").symlink_to(real_model)
    (tmp_path / "manual.c").write_text(f"""
        #include <ingot.h>
        #include <stdio.h>
        #define deliver(answer, token) fputs(ingot_decoder_push(decoder, token, &length), stdout)
        ingot_error err; ingot_model *model; const ingot_tokenizer *tokenizer; ingot_tokens prompt;
        ingot_decoder *decoder; ingot_sampler *sampler; ingot_session *session; ingot_answer *answer, *answers[1];
        uint32_t token; size_t length, n_answers = 1;
        int main(void) {{
            {setting_up} {one}
            ingot_answer_close(answer);
            ingot_sampler_open(ingot_model_describe(model)->vocabulary, ingot_model_sampling(model), &sampler, NULL);
            options = (ingot_answer_options){{.sampler = sampler, .max_tokens = 3}};
            ingot_answer_open(ingot_session_sequence(session, 0), prompt.ids, prompt.count, &options, answers, NULL);
            {many}
            return err.status;
        }}""")
    said = output(compiled(prefix, tmp_path / "manual.c"), cwd=tmp_path)
    assert said == "".join(ingot_json("run", real_model, "-p", "Hi", "-s", 0, "-n", n)["text"] for n in (100, 3))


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
