"""Tiny models in every stored type, against numpy in fp64."""

import numpy as np
import pytest
from distributions import divergence, log_softmax, perplexity
from libingot import logits_of
from program import LIBRARY, ingot, ingot_json, refusal
from tiny_llama import KINDS, TEXT


def chunks_of(llama, length, count):
    """Each starts with the model's BOS, if it has one."""
    tokens, start = llama.encode(TEXT), llama.encode("")
    return [start + tokens[i * length + len(start) : (i + 1) * length] for i in range(count)]


@pytest.mark.parametrize("kind", KINDS)
def test_ref_follows_numpy_and_the_cpu_follows_ref(tiny, kind):
    llama = tiny(kind)
    result = ingot_json("perplexity", llama.path, "-c", 151, "--chunks", 2, "--against", "ref", stdin=TEXT)
    assert list(result) == ["perplexity", "reference_perplexity", "kl_mean", "top1_agreement", "max_logit_difference"]
    expected = perplexity([(chunk, llama.logits(chunk)) for chunk in chunks_of(llama, 151, 2)])
    assert result["reference_perplexity"] == pytest.approx(expected, rel=2e-4)
    assert result["perplexity"] == pytest.approx(expected, rel=5e-3)
    assert result["kl_mean"] <= 0.001
    assert result["top1_agreement"] >= 0.95


def test_the_comparison_is_what_numpy_makes_of_the_same_logits(tiny):
    llama = tiny("Q4_0")
    result = ingot_json("perplexity", llama.path, "-c", 200, "--chunks", 1, "--against", "ref", stdin=TEXT)
    [chunk] = chunks_of(llama, 200, 1)
    cpu, ref = (logits_of(LIBRARY, llama.path, chunk, device)[100:199] for device in ("cpu", "ref"))
    divergences = [divergence(log_softmax(a), log_softmax(b)) for a, b in zip(ref, cpu, strict=True)]
    assert result["kl_mean"] == pytest.approx(np.mean(divergences), rel=1e-5)
    assert result["top1_agreement"] == pytest.approx(np.mean(cpu.argmax(1) == ref.argmax(1)))
    assert result["max_logit_difference"] == pytest.approx(np.abs(cpu - ref).max())


def test_every_whole_chunk_is_scored_alike_on_any_number_of_threads(tiny):
    llama = tiny("Q8_0")
    one, three = (ingot("perplexity", llama.path, "-c", 32, "-t", threads, "--json", stdin=TEXT) for threads in (1, 3))
    assert one.stdout == three.stdout
    assert one.stdout.startswith('{"perplexity": ') and "," not in one.stdout
    assert f"scored {len(llama.encode(TEXT)) // 32 * 15} tokens" in one.stderr


def test_a_text_shorter_than_a_chunk(model):
    assert "6 tokens, fewer than one chunk of 512" in refusal("perplexity", model, stdin="short")
