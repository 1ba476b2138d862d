"""Weight types and the files that hold them, as gguf-py and safetensors write them."""

import copy
import json
import shutil

import gguf
import numpy as np
import pytest
import safetensors.numpy
from distributions import perplexity
from gguf import GGMLQuantizationType as Type
from program import ingot, ingot_json, refusal
from small_gguf import random_blocks
from test_perplexity import chunks_of
from tiny_llama import TEXT

# The tiny Llama's down matrices are too narrow for blocks of 256.
NARROW = {"blk.0.ffn_down": Type.Q4_1, "blk.1.ffn_down": Type.MXFP4}
WIDE = "IQ4_XS Q5_K Q2_K Q3_K IQ3_S IQ3_XXS IQ4_NL Q5_1 IQ2_S Q4_K Q6_K Q4_0 Q8_0 Q5_0"


def rewrite(source, path, changed=(), prepare=lambda writer: None, **splitting):
    """A copy of a GGUF, with some tensors changed or added as (bytes, type)."""
    reader, writer = gguf.GGUFReader(source), gguf.GGUFWriter(path, "llama", **splitting)
    for key, field in reader.fields.items():
        if not key.startswith("GGUF.") and key != "general.architecture":
            writer.add_key_value(key, field.contents(), *field.types)
    prepare(writer)
    tensors = {tensor.name: (tensor.data, tensor.tensor_type) for tensor in reader.tensors} | dict(changed)
    for name, (stored, weight_type) in tensors.items():
        writer.add_tensor(name, stored, raw_dtype=weight_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def score(model, *arguments, length=32):
    return ingot_json("perplexity", model, "-c", length, "--chunks", 1, *arguments, stdin=TEXT)


@pytest.fixture(scope="module")
def mixed(tiny, tmp_path_factory):
    llama, random, changed = copy.deepcopy(tiny("F32")), np.random.default_rng(1), {}
    wide = [name for name, values in llama.weights.items() if values.ndim == 2 and name not in NARROW]
    types = NARROW | {name: Type[kind] for name, kind in zip(wide, WIDE.split(), strict=True)}
    for name, weight_type in types.items():
        stored = random_blocks(random, weight_type, llama.weights[name])
        changed[f"{name}.weight"], llama.weights[name] = (stored, weight_type), gguf.dequantize(stored, weight_type)
    llama.path = rewrite(llama.path, tmp_path_factory.mktemp("mixed") / "mixed.gguf", changed)
    return llama


@pytest.mark.parametrize(
    "prepare",
    [
        lambda writer: writer.add_array("community.table", [[["a", "b"], ["c"]], [[1, 2, 3]]]),
        lambda writer: writer.add_custom_alignment(8),
        lambda writer: writer.add_custom_alignment(4096),
    ],
    ids=["nested arrays", "least alignment", "pages"],
)
def test_what_else_gguf_allows_changes_no_result(tiny, tmp_path, prepare):
    plain = tiny("Q8_0").path
    assert score(rewrite(plain, tmp_path / "m.gguf", prepare=prepare), length=8) == score(plain, length=8)


def test_arrays_nest_only_so_deep(tiny, tmp_path):
    deep = [[[[[[[[[1]]]]]]]]]
    path = rewrite(tiny("Q8_0").path, tmp_path / "m.gguf", prepare=lambda writer: writer.add_array("deep", deep))
    assert "nests arrays deeper than the limit of 8" in refusal("inspect", path)


@pytest.mark.parametrize(("device", "kl"), [("cpu", 0.001), ("sim", 0.003)])
def test_a_mix_of_every_type_follows_gguf_py(mixed, device, kl):
    expected = perplexity([(chunk, mixed.logits(chunk)) for chunk in chunks_of(mixed, 32, 1)])
    result = score(mixed.path, "--device", device, "--against", "ref")
    assert result["reference_perplexity"] == pytest.approx(expected, rel=2e-4)
    assert result["kl_mean"] <= kl


@pytest.mark.parametrize("name", ["output", "token_embd", "blk.1.attn_q"])
def test_an_unknown_type_is_named(model, tmp_path, name):
    """Even in a tensor that the model could do without."""
    blocks = np.zeros((256, gguf.GGML_QUANT_SIZES[Type.IQ1_M][1]), np.uint8)
    path = rewrite(model, tmp_path / "odd.gguf", {f"{name}.weight": (blocks, Type.IQ1_M)})
    assert f"{name}.weight has weight type IQ1_M" in refusal("inspect", path)


def split(model, folder, **splitting):
    rewrite(model, folder / "a model.gguf", split_max_tensors=8, **splitting)
    return sorted(folder.glob("*.gguf"))


@pytest.mark.parametrize("first_holds_no_tensors", [False, True])
def test_any_part_of_a_split_gguf_opens_the_whole(model, tmp_path, first_holds_no_tensors):
    parts, whole = split(model, tmp_path, small_first_shard=first_holds_no_tensors), score(model)
    assert len(parts) == 3 + first_holds_no_tensors
    assert all(score(part) == whole for part in parts)
    assert ingot("tokenize", parts[-1], stdin=TEXT).stdout == ingot("tokenize", model, stdin=TEXT).stdout


def test_a_part_that_is_wrong_is_named(model, tmp_path):
    first, second, third = split(model, tmp_path)
    assert "ends in -00001-of-00003.gguf" in refusal("inspect", shutil.copy(first, tmp_path / "renamed.gguf"))
    third.write_bytes(third.read_bytes()[:-100])
    assert f"{third} is cut off" in refusal("inspect", first)
    second.rename(third)
    assert f"part 2 of 3 is missing: {second}" in refusal("inspect", first)
    shutil.copy(first, second)
    assert f"{second} holds part 1 of 3" in refusal("inspect", first)


def test_shards_may_hold_tensors_that_ingot_cannot_read(tiny, tmp_path):
    whole = tiny("folder").path
    folder = shutil.copytree(whole, tmp_path / "sharded", ignore=shutil.ignore_patterns("*.safetensors"))
    tensors = safetensors.numpy.load_file(whole / "model.safetensors") | {
        "visual.position_ids": np.zeros((1, 2, 1, 2, 3), np.int64),
        "visual.empty": np.zeros((0, 4), np.float32),
    }
    shards = {name: f"model-{i % 3 + 1:05}-of-00003.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shards.values()):
        safetensors.numpy.save_file({name: tensors[name] for name in shards if shards[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert score(folder) == score(whole)


def test_what_is_quantised_at_load_is_described_and_packed_apart(model, tiny, packs):
    def description(*arguments):
        return ingot("inspect", *arguments).stdout

    assert description(model, "--quant", "q4_0") == description(tiny("Q4_0").path)
    for flags in ([], ["--quant", "q8_0"], ["--quant", "q4_0"]):
        ingot("pack", model, "--device", "sim", *flags)
    assert len(list(packs.iterdir())) == 3
