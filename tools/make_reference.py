"""Runs a Hugging Face folder in transformers, in fp32, on the first 2,000 tokens of a text.

With --fixture, writes the expected values that tests/cli/test_real_model.py reads. They hold only the likeliest tokens
and the remaining mass, which bounds KL from below. With --compare, prints the exact KL over the whole vocabulary.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from distributions import Floats, coarsen, digest, divergence, log_softmax, perplexity
from libingot import logits_of
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

SCORED_TOKENS = 2000
KEPT_TOKENS = 8
PERPLEXITY_CHUNK = 256
REPEAT_PENALTY = 1.3
QUESTION = "What is the capital of France?"


def write_fixture(path: Path, model: Any, tokenizer: Any, tokens: list[int], logits: Floats) -> None:
    likeliest = torch.from_numpy(logits).topk(KEPT_TOKENS).indices.numpy()
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": QUESTION}], add_generation_prompt=True, return_dict=True, return_tensors="pt"
    )
    prompt_tokens = prompt["input_ids"].shape[1]
    answer = model.generate(**prompt, do_sample=False, max_new_tokens=64)[0, prompt_tokens:]
    penalised = model.generate(**prompt, do_sample=False, max_new_tokens=12, repetition_penalty=REPEAT_PENALTY)
    np.savez_compressed(
        path,
        text_digest=digest(tokens),
        likeliest=likeliest.astype(np.uint32),
        log_probabilities=np.array([coarsen(*row) for row in zip(logits, likeliest, strict=True)], np.float32),
        perplexity_chunk=PERPLEXITY_CHUNK,
        perplexity=perplexity([(tokens[:PERPLEXITY_CHUNK], logits)]),
        question=QUESTION,
        prompt_tokens=prompt_tokens,
        answer=answer.numpy(),
        repeat_penalty=REPEAT_PENALTY,
        penalised_answer=penalised[0, prompt_tokens:].numpy(),
    )


def compare(expected: Floats, found: Floats) -> None:
    divergences = [divergence(log_softmax(a), log_softmax(b)) for a, b in zip(expected, found, strict=True)]
    print(f"kl_mean               {np.mean(divergences):.3g}")
    print(f"kl_max                {np.max(divergences):.3g}")
    print(f"top1_agreement        {np.mean(expected.argmax(axis=1) == found.argmax(axis=1)):.4f}")
    print(f"max_logit_difference  {np.abs(expected - found).max():.3g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a Hugging Face folder")
    parser.add_argument("text", type=Path, help="wiki.test.raw")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--fixture", type=Path, metavar="FILE.npz", help="write the fixture")
    mode.add_argument("--compare", type=Path, metavar="LIBINGOT.so", help="compare with this library")
    parser.add_argument("--weights", type=Path, help="what Ingot runs in place of the folder, such as a GGUF of it")
    parser.add_argument("--device", default="cpu", help="such as ref or cpu:avx512")
    arguments = parser.parse_args()

    # AutoTokenizer would swap the pre-tokeniser of tokenizer.json for GPT-2's, which cuts " ½" differently.
    tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(arguments.model)
    model: Any = AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32)
    tokens = tokenizer.encode(arguments.text.read_bytes().decode(), verbose=False)
    scored = tokens[:SCORED_TOKENS]
    with torch.inference_mode():
        logits = model(torch.tensor([scored])).logits[0].numpy()

    if arguments.fixture:
        write_fixture(arguments.fixture, model, tokenizer, tokens, logits)
    else:
        weights = arguments.weights or arguments.model
        compare(logits, logits_of(arguments.compare.resolve(), weights, scored, arguments.device))


if __name__ == "__main__":
    main()
