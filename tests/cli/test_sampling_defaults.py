"""A model is sampled as its makers say, but for what the flags say."""

import json
import re

import gguf
import pytest
from program import ingot, ingot_json, refusal
from tiny_llama import TinyLlama


def shown(model):
    return re.search(r"^sampling +(.*)$", ingot("inspect", model).stdout, re.MULTILINE)[1]


@pytest.fixture
def stating(tiny, tmp_path):
    for file in tiny("folder").path.iterdir():
        (tmp_path / file.name).symlink_to(file)

    def folder(**settings):
        (tmp_path / "generation_config.json").write_text(json.dumps(settings))
        return tmp_path

    return folder


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({}, "--temp 0.8 --top-k 40 --top-p 0.95 --min-p 0.05"),
        ({"temperature": 0.6, "top_k": 20, "top_p": 0.9, "min_p": 0}, "--temp 0.6 --top-k 20 --top-p 0.9 --min-p 0"),
        ({"do_sample": True, "temperature": None, "top_k": -1}, "--temp 0.8 --top-k 0 --top-p 0.95 --min-p 0.05"),
        ({"do_sample": False, "temperature": 0.7, "top_p": 1}, "--temp 0 --top-k 40 --top-p 1 --min-p 0.05"),
        ({"repetition_penalty": 1.05}, "--temp 0.8 --top-k 40 --top-p 0.95 --min-p 0.05 --repeat-penalty 1.05"),
    ],
)
def test_a_folder_states_them(stating, settings, flags):
    assert shown(stating(**settings)) == flags


@pytest.mark.parametrize(
    ("last_n", "flags"), [(64, " --repeat-penalty 1.1 --repeat-last-n 64"), (-1, " --repeat-penalty 1.1"), (0, "")]
)
def test_a_gguf_states_them(tmp_path, monkeypatch, last_n, flags):
    def state_sampling(writer):
        writer.add_sampling_temp(0.6)
        writer.add_sampling_top_k(20)
        writer.add_sampling_top_p(0.9)
        writer.add_sampling_min_p(0.25)
        writer.add_sampling_penalty_repeat(1.1)
        writer.add_sampling_penalty_last_n(last_n)
        write_header(writer)

    write_header = gguf.GGUFWriter.write_header_to_file
    monkeypatch.setattr(gguf.GGUFWriter, "write_header_to_file", state_sampling)
    assert shown(TinyLlama(tmp_path, "F32").path) == "--temp 0.6 --top-k 20 --top-p 0.9 --min-p 0.25" + flags


def test_they_are_used_unless_a_flag_overrides_them(tiny, stating):
    def tokens(model, *flags):
        return ingot_json("run", model, "-p", "a", "-n", 24, "--ignore-eos", "--seed", 1, *flags)["tokens"]

    silent, stated = tiny("folder").path, stating(temperature=5, top_k=3)
    assert tokens(stated) == tokens(silent, "--temp", 5, "--top-k", 3) != tokens(silent)
    assert tokens(stated, "--top-k", 0) == tokens(silent, "--temp", 5, "--top-k", 0) != tokens(stated)
    assert tokens(stated, "--top-p", 0) == tokens(stated, "--temp", 0) == tokens(stating(temperature=5, top_p=0))


def test_the_repeat_penalty_is_used_unless_a_flag_overrides_it(tiny, stating):
    def tokens(model, *flags):
        return ingot_json("run", model, "-p", "a", "-n", 24, "--ignore-eos", "--temp", 0, *flags)["tokens"]

    silent, stated = tiny("folder").path, stating(repetition_penalty=3)
    assert tokens(stated) == tokens(silent, "--repeat-penalty", 3, "--repeat-last-n", -1) != tokens(silent)
    assert tokens(stated, "--repeat-penalty", 1) == tokens(stated, "--repeat-last-n", 0) == tokens(silent)
    assert tokens(stated, "--repeat-last-n", 2) != tokens(stated)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("repetition_penalty", -1),
        ("top_p", 1.5),
        ("min_p", "0.1"),
        ("temperature", -1),
        ("top_k", 2.5),
        ("do_sample", "no"),
    ],
)
def test_a_senseless_value_is_named(stating, key, value):
    assert f"generation_config.json: {key} must be" in refusal("run", stating(**{key: value}), "-p", "a")
