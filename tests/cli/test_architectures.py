"""Each architecture against transformers in fp32. tools/make_small_references.py makes the fixture."""

import functools
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import gguf
import numpy as np
import pytest
import small_gguf
from distributions import mean_kl
from libingot import logits_of
from program import LIBRARY, existing, ingot, refusal
from small_models import MODELS, TOKENS, YARN, is_centred_on_zero, weights_of, write_folder
from support_table import MODEL_OF

ROOT = Path(__file__).parents[2]
EXPECTED = dict(np.load(ROOT / "tests/fixtures/small-models.npz"))
CPU_BOUND, SIM_BOUND = 0.001, 0.003
DECODED = 2  # of the tokens; the rest are a prompt
FILES = [(name, kind) for name, model in MODELS.items() for kind in ("folder", "gguf")[: 1 + model.converts]]
LIKE_OTHERS = {"llama-linear", "mistral-3", "qwen3-yarn", "qwen3.5-moe-text"}  # to a back end
IN_SUPPORT_TABLE = {(name, "folder") for name in MODEL_OF.values() if MODELS[name].converts}


def run(path, device):
    return logits_of(LIBRARY, path, TOKENS, device, range(len(TOKENS) - DECODED, len(TOKENS)))


def error_of(name, path, device="cpu"):
    return mean_kl(EXPECTED[name], run(path, device))


@functools.cache
def weights_named(name):
    return weights_of(MODELS[name])


def written(folder, name, kind="folder", changes=()):
    """`changes` are to config.json, or to the metadata."""
    model = MODELS[name]
    if kind == "gguf":
        return small_gguf.write_gguf(folder / "model.gguf", model, weights_named(name), changes)
    return write_folder(folder, replace(model, changes=model.changes | dict(changes)).config, weights_named(name))


@pytest.mark.parametrize("device", ["cpu", "ref"])
@pytest.mark.parametrize(("name", "kind"), FILES)
def test_logits_are_those_of_transformers(tmp_path, name, kind, device):
    assert error_of(name, written(tmp_path, name, kind), device) <= CPU_BOUND


@pytest.mark.parametrize(
    ("name", "kind"), [file for file in FILES if file[0] not in LIKE_OTHERS and file not in IN_SUPPORT_TABLE]
)
def test_sim_agrees_with_the_cpu(tmp_path, name, kind):
    path = written(tmp_path, name, kind)
    expected, found = run(path, "cpu"), run(path, "sim")
    assert mean_kl(expected, found) <= SIM_BOUND
    assert mean_kl(expected[-DECODED:], found[-DECODED:]) <= SIM_BOUND


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each model as transformers saves it, and as llama.cpp's converter writes that."""
    converter = existing("INGOT_TEST_CONVERTER", "llama.cpp's convert_hf_to_gguf.py")
    python = existing("INGOT_TEST_TORCH_PYTHON", "a Python that can run the converter")
    folder = tmp_path_factory.mktemp("saved")
    subprocess.run([python, ROOT / "tools/make_small_references.py", "--save", folder, converter], check=True)
    return folder


@pytest.mark.parametrize(("name", "kind"), FILES)
def test_files_from_transformers_and_the_converter(saved, name, kind):
    assert error_of(name, saved / (name if kind == "folder" else f"{name}.gguf")) <= CPU_BOUND


@pytest.mark.parametrize("name", [name for name, kind in FILES if kind == "gguf"])
def test_our_ggufs_are_laid_out_as_the_converters(saved, name):
    theirs = gguf.GGUFReader(saved / f"{name}.gguf")
    architecture = theirs.fields["general.architecture"].contents()
    for key, value in small_gguf.metadata_of(MODELS[name]).items():
        assert theirs.fields[f"{architecture}.{key}"].contents() == pytest.approx(value), key
    ours = small_gguf.tensors_of(MODELS[name], weights_named(name))
    assert {tensor.name for tensor in theirs.tensors} == set(ours)
    for tensor in theirs.tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type).squeeze()
        np.testing.assert_allclose(values, ours[tensor.name], rtol=1e-6, err_msg=tensor.name)


def wrong_ropes(text):
    key = "rope_parameters" if "rope_parameters" in text else "rope_scaling"
    rope = small_gguf.rope_of(text)
    yield {key: rope | {"rope_theta": 2 * text["rope_theta"]}}
    if "factor" in rope:
        yield {key: rope | {"rope_type": "default"}}
    if rope.get("rope_type") == "yarn":
        yield {key: rope | {"attention_factor": 1.0 if "mscale" not in rope else 1.2}}
        yield {key: rope | {"beta_slow": 0.25}}
    if "mrope_section" in rope:
        yield {key: rope | {"partial_rotary_factor": 0.5}}


@pytest.mark.parametrize("name", MODELS)
def test_a_wrong_rope_would_show(tmp_path, name):
    for changes in wrong_ropes(MODELS[name].text):
        assert error_of(name, written(tmp_path, name, changes=changes)) > CPU_BOUND, changes


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("qwen3-moe", {"num_experts_per_tok": 3}),
        ("qwen3.5-moe", {"num_experts_per_tok": 3}),
        ("qwen3-moe-unnormalised", {"norm_topk_prob": True}),
    ],
)
def test_a_wrong_route_would_show(tmp_path, name, changes):
    assert error_of(name, written(tmp_path, name, changes=changes)) > CPU_BOUND


@pytest.mark.parametrize("name", ["llama-biases", "qwen3", "qwen3.5-moe-text"])
def test_any_norm_or_bias_left_out_would_show(tmp_path, name):
    model, weights = MODELS[name], weights_named(name)
    for vector in (key for key, values in weights.items() if values.ndim == 1 and not key.startswith("mtp.")):
        is_gain = vector.endswith("norm.weight") and not is_centred_on_zero(model, vector)
        write_folder(tmp_path, model.config, weights | {vector: np.full_like(weights[vector], is_gain)})
        assert error_of(name, tmp_path) > CPU_BOUND, vector


@pytest.mark.parametrize(
    ("name", "kind", "changes", "cause", "context"),
    [
        ("mistral", "folder", {}, "sliding window", 72),
        ("mistral", "gguf", {"attention.sliding_window": 100}, "sliding window", 100),
        ("qwen2", "folder", {"use_sliding_window": True}, "sliding window", 8),
        ("ministral-3", "folder", {}, "scaling of queries", 128),
        ("ministral-3", "gguf", {}, "scaling of queries", 128),
    ],
)
def test_the_context_ends_where_the_plan_is_no_longer_exact(tmp_path, name, kind, changes, cause, context):
    path = written(tmp_path, name, kind, changes)
    assert re.search(f"trained context +{context}\n", ingot("inspect", path).stdout)
    logits_of(LIBRARY, path, [0] * context)
    with pytest.raises(RuntimeError, match=f"{cause} is not supported, which limits the context to {context} tokens"):
        logits_of(LIBRARY, path, [0] * (context + 1))


def test_yarn_lengthens_the_context(tmp_path):
    path = written(tmp_path, "qwen2-yarn", changes={"rope_scaling": YARN | {"factor": 16.0}})
    assert re.search("trained context +1024\n", ingot("inspect", path).stdout)


@pytest.mark.parametrize(
    ("name", "kind", "changes", "words"),
    [
        ("qwen3", "folder", {"model_type": "minicpm5_moe"}, 'architecture "minicpm5_moe"'),
        ("qwen3-moe", "folder", {"num_experts_per_tok": 17}, "17 of 16 experts"),
        ("qwen3-moe", "folder", {"num_experts": None}, "does not state num_experts"),
        ("qwen3-moe", "folder", {"moe_intermediate_size": 64}, "experts.0.gate_proj.weight is 96 x 128"),
        ("qwen3-moe", "gguf", {"expert_gating_func": 2}, "expert_gating_func 2"),
        ("qwen3.5", "folder", {"linear_num_value_heads": 5}, "5 value heads"),
        ("qwen3.5", "folder", {"linear_conv_kernel_dim": 17}, "linear_conv_kernel_dim"),
        ("qwen3.5", "folder", {"output_gate_type": "sigmoid"}, 'activation "sigmoid"'),
        ("qwen3.5", "folder", {"num_hidden_layers": 2}, "has a tensor model.language_model.layers.2."),
        ("qwen3.5", "gguf", {"ssm.inner_size": 100}, "ssm.inner_size 100"),
        ("qwen3.5", "gguf", {"nextn_predict_layers": 0}, "blk.3.nextn.eh_proj.weight"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, kind, changes, words):
    assert words in refusal("inspect", written(tmp_path, name, kind, changes))


def test_experts_of_mixed_types_are_refused(tmp_path):
    weights, odd = weights_named("qwen3-moe"), "model.layers.1.mlp.experts.3.up_proj.weight"
    write_folder(tmp_path, MODELS["qwen3-moe"].config, weights | {odd: weights[odd].astype(np.float16)})
    assert f"{odd} is F16" in refusal("inspect", tmp_path)
