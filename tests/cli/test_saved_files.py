"""Files as people save them work as clean ones do, or the message says what they are."""

import json
import shutil

import pytest
from program import ingot_json, refusal
from tiny_llama import TEMPLATE

HABITS = {
    "a byte-order mark": lambda text: f"{text}\n".encode("utf-8-sig"),
    "CRLF": lambda text: f"{text}\n".replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.encode(),
}
ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "latin-1"]
STAND_INS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\r\noid sha256:0123\r\nsize 1\r\n",
    "HTML page": b'\xef\xbb\xbf\n\t<!DocType html>\n<html lang="en"><h1>404</h1></html>',
    "XML page": b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
}
GIVEN = {
    "-f": "Un café,\nplease.",
    "-sysf": "Sé\nbrief.",
    "-jf": '{\n"pattern": "^é[a-z]{4}$"\n}',
    "--chat-template-file": "é\n" + TEMPLATE,
}
OF_A_MODEL = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "model.safetensors.index.json",
    "chat_template.jinja",
]
SHARD = "model-00001-of-00001.safetensors"


@pytest.fixture
def folder(tiny, tmp_path):
    """A model with every file that one can have, each with an accent and several lines."""
    path = shutil.copytree(tiny("folder").path, tmp_path / "my modèle (1)")
    (path / "model.safetensors").rename(path / SHARD)
    more = {
        "generation_config.json": {"do_sample": False},
        "special_tokens_map.json": {"bos_token": "<|begin|>"},
        "model.safetensors.index.json": {"weight_map": {"lm_head.weight": SHARD}},
    }
    for name in OF_A_MODEL[:-1]:
        content = more.get(name) or json.loads((path / name).read_text())
        text = json.dumps(content | {"note": "ACCENT"}, indent=1).replace("ACCENT", "é")
        (path / name).write_text(text, "utf-8")
    (path / "chat_template.jinja").write_text("{{ bos_token }}é\n" + TEMPLATE, "utf-8")
    return path


def answer(*arguments):
    result = ingot_json("run", *arguments, "-n", 8, "-t", 1)
    return result["prompt_tokens"], result["tokens"]


@pytest.mark.parametrize("habit", HABITS)
def test_a_models_files_may_have(folder, habit):
    clean = answer(folder, "-p", "a")
    for name in OF_A_MODEL:
        (folder / name).write_bytes(HABITS[habit]((folder / name).read_text("utf-8")))
    assert answer(folder, "-p", "a") == clean


@pytest.mark.parametrize("habit", HABITS)
def test_the_files_of_a_command_may_have(folder, habit):
    def answer_when(save):
        for flag, text in GIVEN.items():
            (folder / f"é {flag}").write_bytes(save(text))
        return answer(folder, *(word for flag in GIVEN for word in (flag, folder / f"é {flag}")))

    assert answer_when(HABITS[habit]) == answer_when(lambda text: f"{text}\n".encode())


@pytest.mark.parametrize("name", OF_A_MODEL)
def test_a_models_file_in_another_encoding_is_named(folder, name):
    text = (folder / name).read_text("utf-8")
    for encoding in ENCODINGS:
        (folder / name).write_text(text, encoding)
        assert f"{folder / name} is not UTF-8 text" in refusal("run", folder, "-p", "a")


@pytest.mark.parametrize(
    ("command", "flag"), [*(("run", flag) for flag in GIVEN), ("template", "-f"), ("tokenize", "-f")]
)
def test_a_given_file_in_another_encoding_is_named(model, command, flag, tmp_path):
    for encoding in ENCODINGS:
        (tmp_path / "é t").write_text(GIVEN[flag], encoding)
        assert "é t is not UTF-8 text" in refusal(command, model, flag, tmp_path / "é t", stdin="a")


@pytest.mark.parametrize("name", [*OF_A_MODEL, SHARD])
def test_what_stands_in_for_a_models_file_is_named(folder, name):
    for kind, content in STAND_INS.items():
        (folder / name).write_bytes(content)
        message = refusal("run", folder, "-p", "a")
        assert f"{folder / name} is a" in message
        assert kind in message


@pytest.mark.parametrize("kind", STAND_INS)
def test_what_stands_in_for_a_gguf_or_a_template_is_named(model, kind, tmp_path):
    (tmp_path / "saved").write_bytes(STAND_INS[kind])
    assert kind in refusal("run", tmp_path / "saved", "-p", "a")
    assert kind in refusal("run", model, "-p", "a", "--chat-template-file", tmp_path / "saved")
