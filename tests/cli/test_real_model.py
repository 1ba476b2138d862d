"""SmolLM2-135M-Instruct on the CPU against transformers in fp32. tools/make_reference.py makes the fixture."""

from pathlib import Path

import numpy as np
import pytest
from distributions import coarsen, digest, divergence
from libingot import logits_of
from program import LIBRARY, ingot_json, tokenize

EXPECTED = dict(np.load(Path(__file__).parents[1] / "fixtures/smollm2-135m-instruct.npz"))


def test_the_capital_of_france(real_model):
    answer = ingot_json("run", real_model, "-p", EXPECTED["question"], "--temp", 0, "--device", "cpu")
    assert "Paris" in answer["text"]
    assert answer["prompt_tokens"] == EXPECTED["prompt_tokens"]
    assert (answer["tokens"], answer["finish_reason"]) == (EXPECTED["answer"][:-1].tolist(), "stop")


def test_the_repeat_penalty(real_model):
    flags = ["--temp", 0, "--repeat-penalty", EXPECTED["repeat_penalty"], "--ignore-eos", "--device", "cpu"]
    expected = EXPECTED["penalised_answer"].tolist()
    assert expected[: len(EXPECTED["answer"])] != EXPECTED["answer"].tolist()
    answer = ingot_json("run", real_model, "-p", EXPECTED["question"], "-n", len(expected), *flags)
    assert answer["tokens"] == expected


def test_two_thousand_tokens(real_model, wiki_text):
    tokens = tokenize(real_model, "-f", wiki_text)
    assert digest(tokens) == EXPECTED["text_digest"]

    likeliest = EXPECTED["likeliest"]
    logits = logits_of(LIBRARY, real_model, tokens[: len(likeliest)])
    rows = zip(EXPECTED["log_probabilities"], logits, likeliest, strict=True)
    assert np.mean([divergence(expected, coarsen(found, kept)) for expected, found, kept in rows]) <= 0.001
    assert np.mean(logits.argmax(axis=1) == likeliest[:, 0]) >= 0.98


def test_perplexity(real_model, wiki_text):
    result = ingot_json("perplexity", real_model, "-f", wiki_text, "-c", EXPECTED["perplexity_chunk"], "--chunks", 1)
    assert result["perplexity"] == pytest.approx(EXPECTED["perplexity"], rel=0.005)
