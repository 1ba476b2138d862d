"""What is known of a model before its weights are downloaded."""

import contextlib
import json
import struct
import sys
from pathlib import Path

import gguf
import pytest
from hub_user import User, contents
from mock_hub import REPO, MockHub

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
from tiny_llama import BOS, TinyLlama

MIB = 1 << 20
PARTS = ["Q8_0/m-00001-of-00002.gguf", "Q8_0/m-00002-of-00002.gguf"]


@pytest.fixture
def hub():
    with contextlib.closing(MockHub({})) as hub:
        yield hub


@pytest.fixture
def user(tmp_path, hub):
    (tmp_path / "text").write_text("é")
    return User(tmp_path, hub)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return contents(TinyLlama(tmp_path_factory.mktemp("folder"), "folder").path)


@pytest.fixture(scope="module")
def write_gguf(tmp_path_factory):
    """The tiny model again: after `padding` bytes of metadata, with other `texts`, and perhaps in two parts."""
    place = tmp_path_factory.mktemp("gguf")
    original = gguf.GGUFReader(TinyLlama(place, "F32").path)

    def write(padding=1, texts=None, split=False):
        values = {key: field.contents() for key, field in original.fields.items() if not key.startswith("GGUF.")}
        values |= texts or {}
        limit = len(original.tensors) // 2 + 1 if split else 0
        writer = gguf.GGUFWriter(place / "m.gguf", values.pop("general.architecture"), split_max_tensors=limit)
        writer.add_description("." * padding)
        for key, value in values.items():
            types = original.fields[key].types if key in original.fields else [gguf.GGUFValueType.STRING]
            writer.add_key_value(key, value, *types)
        for tensor in original.tensors:
            writer.add_tensor(tensor.name, tensor.data)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return {name: (place / Path(name).name).read_bytes() for name in (PARTS if split else ["m.gguf"])}

    return write


def ranges(hub):
    return [request.range for request in hub.downloads()]


def has_no_weights(user, hub):
    kept = [path for path in user.folder.rglob("*") if path.is_file() and path.stat().st_size >= MIB]
    return all(path.suffix == ".incomplete" for path in kept) and not any(part.endswith("-") for part in ranges(hub))


def edited(data, **changes):
    return json.dumps(json.loads(data) | changes).encode()


def test_a_supported_gguf_has_no_byte_fetched_twice(user, hub, write_gguf):
    hub.files = write_gguf(padding=MIB)
    assert user.pull().read_bytes() == hub.files["m.gguf"]
    assert ranges(hub) == [f"bytes=0-{MIB - 1}", f"bytes={MIB}-{2 * MIB - 1}", f"bytes={2 * MIB}-"]
    assert [line.split()[0] for line in user.log.splitlines()] == ["reading", "downloading"]
    assert {path.name for path in user.folder.iterdir()} == {"blobs", "refs", "snapshots", "trees"}


def test_a_supported_folder_arrives_whole(user, hub, folder):
    hub.files = folder
    assert contents(user.pull()) == folder
    assert ranges(hub) == [f"bytes=0-{MIB - 1}", f"bytes={MIB}-"]


@pytest.mark.parametrize("kind", ["folder", "split"])
def test_a_model_runs_and_runs_again_without_the_hub(user, hub, folder, write_gguf, kind):
    hub.files = folder if kind == "folder" else write_gguf(split=True)
    run = {"command": "run", "flags": ["--raw", "-p", "a", "-n", "1", "-t", "1"]}
    assert user.finish(user.start(**run)) == 0, user.log
    assert contents(user.snapshot) == hub.files
    hub.requests.clear()
    assert user.finish(user.start(**run)) == 0, user.log
    assert not hub.requests


def test_the_checksum_covers_the_header_that_came_first(user, hub, write_gguf):
    hub.files = write_gguf(padding=100)
    hub.serve_large = lambda handler, data: handler.send_file(data.replace(b"." * 100, b"!" * 100))
    assert "m.gguf does not match the hub's checksum" in user.refused()
    assert ranges(hub) == [f"bytes=0-{MIB - 1}", f"bytes={MIB}-"]


@pytest.mark.parametrize("key", ["general.architecture", "llama.rope.scaling.type", "tokenizer.ggml.pre"])
@pytest.mark.parametrize(("command", "padding"), [("pull", 1), ("inspect", MIB)])
def test_an_unsupported_gguf_is_refused_by_its_header(user, hub, write_gguf, key, command, padding):
    hub.files = write_gguf(padding, {key: "novel"})
    message = user.refused(command=command)
    assert "novel" in message
    assert str(user.cache) not in message
    assert has_no_weights(user, hub)


def test_a_weight_type_in_a_later_part_is_refused(user, hub, write_gguf):
    hub.files = write_gguf(split=True)
    part = bytearray(hub.files[PARTS[1]])
    name = b"blk.1.ffn_up.weight"
    struct.pack_into("<I", part, part.index(name) + len(name) + 4 + 2 * 8, gguf.GGMLQuantizationType.IQ1_S)
    hub.files[PARTS[1]] = bytes(part) + bytes(MIB)
    hub.files[PARTS[0]] += bytes(MIB)
    assert f"{REPO}/{PARTS[1]}: tensor blk.1.ffn_up.weight has weight type IQ1_S" in user.refused()
    assert has_no_weights(user, hub)


@pytest.mark.parametrize("missing", [1, 13, 30, 45, 60])
def test_a_cut_in_the_last_bytes_of_a_header_is_no_refusal(user, hub, write_gguf, missing):
    name = b"blk.1.ffn_down.weight"
    header = write_gguf()["m.gguf"].index(name) + len(name) + 4 + 2 * 8 + 4 + 8
    hub.files = write_gguf(padding=1 + MIB + missing - header)
    assert user.pull().read_bytes() == hub.files["m.gguf"]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("config.json", {"model_type": "novel"}),
        ("config.json", {"quantization_config": {"quant_method": "novel"}}),
        ("tokenizer.json", {"pre_tokenizer": {"type": "novel"}}),
    ],
)
def test_a_folder_may_be_refused_by_its_small_files(user, hub, folder, name, changes):
    hub.files = folder | {name: edited(folder[name], **changes)}
    assert "novel" in user.refused()
    assert not hub.downloads()


@pytest.mark.parametrize("word", ["novel", "I32"])
def test_a_folder_may_be_refused_by_its_header(user, hub, folder, word):
    rope = {"config.json": edited(folder["config.json"], rope_scaling={"rope_type": "novel"})}
    weights = {"model.safetensors": folder["model.safetensors"].replace(b'"F32"', b'"I32"', 1)}
    hub.files = folder | (rope if word == "novel" else weights)
    assert word in user.refused()
    assert has_no_weights(user, hub)


def test_a_server_that_ignores_ranges_is_hung_up_on(user, hub, write_gguf):
    hub.serve_large = lambda handler, data: handler.reply(200, data)
    hub.files = write_gguf(texts={"general.architecture": "novel"})
    assert "novel" in user.refused()
    assert has_no_weights(user, hub)
    hub.files = write_gguf()
    assert user.pull().read_bytes() == hub.files["m.gguf"]


@pytest.mark.parametrize("kind", ["folder", "tokeniser alone", "gguf", "split"])
def test_a_vocabulary_comes_without_the_weights(user, hub, folder, write_gguf, kind):
    if kind == "folder":
        hub.files = folder | {"config.json": edited(folder["config.json"], model_type="novel")}
    elif kind == "tokeniser alone":
        hub.files = {name: data for name, data in folder.items() if name.startswith("tokenizer")}
    else:
        hub.files = write_gguf(MIB, {"general.architecture": "novel"}, split=kind == "split")
    for _ in range(2):
        hub.requests.clear()
        assert user.finish(user.start(command="tokenize", flags=["-f", "text"])) == 0, user.log
        assert user.output == (f"{BOS} 195 169\n" if kind in ("gguf", "split") else "195 169\n")
        assert has_no_weights(user, hub)
    (user.home / "request").write_text(json.dumps({"messages": [{"role": "user", "content": "é"}]}))
    assert user.finish(user.start(command="template", flags=["-f", "request"])) == 0, user.log
    assert user.output.startswith("<|im_start|>user\né<|im_end|>")
    assert not hub.requests
