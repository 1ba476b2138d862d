"""The Tensix back end, through the program. All that computes needs Tenstorrent's simulator, and is kept short."""

import re

import pytest
from program import ingot, ingot_json, refusal
from tiny_llama import KINDS, TEXT

TTSIM = ["--device", "ttsim"]


def test_inspect_lists_the_embedded_programs():
    description = ingot("inspect").stdout
    mask = int(re.search(r"^processors +(\w+)$", description, re.MULTILINE)[1], 16)
    assert mask == sum({1 << int(index) for index in re.findall(r"processor (\d+) .* [1-9]\d* bytes", description)})
    assert re.search(r"^toolchain +\S", description, re.MULTILINE)


@pytest.mark.parametrize(("library", "words"), [("", "TT_METAL_SIMULATOR"), ("/no/libttsim.so", "/no/libttsim.so")])
def test_an_absent_simulator(model, library, words):
    assert words in refusal("run", model, "-p", "a", *TTSIM, environment={"TT_METAL_SIMULATOR": library})


@pytest.mark.parametrize("kind", KINDS)
def test_tiny_models_follow_the_cpu(simulator, tiny, kind):
    result = ingot_json("perplexity", tiny(kind).path, "-c", 130, "--chunks", 1, *TTSIM, "--against", "cpu", stdin=TEXT)
    assert result["kl_mean"] <= 0.003
    assert result["max_logit_difference"] <= 0.25  # random weights leave too many near ties to count top-1 tokens


def test_decoding_crosses_a_block(simulator, tiny):
    llama = tiny("BF16")
    prompt = llama.encode(TEXT[:58])
    answer = ingot_json("run", llama.path, "--raw", "-p", TEXT[:58], "-n", 8, "--temp", 0, "--ignore-eos", *TTSIM)
    logits = llama.logits(prompt + answer["tokens"])[len(prompt) - 1 : -1]
    assert len(prompt) < 64 < len(prompt) + len(answer["tokens"])
    assert all(row[token] > row.max() - 0.1 for row, token in zip(logits, answer["tokens"], strict=True))


def test_bench_claims_no_speed_for_a_card(simulator, tiny):
    arguments = ["bench", tiny("Q8_0").path, "-p", 2, "-n", 2, "--depth", 70, "--batch", 3, *TTSIM]
    result = ingot_json(*arguments)
    assert result["decode_tps"] > 0
    assert (result["bandwidth_share"], result["modelled"]) == (None, False)
    assert "simulator's wall time" in ingot(*arguments).stdout


def test_the_capital_of_france(simulator, real_model):
    result = ingot("run", real_model, "-p", "What is the capital of France?", "-n", 7, "--temp", 0, *TTSIM)
    assert "Paris" in result.stdout
    assert "simulator's wall time" in result.stderr
