"""A mask with very many open branches reads only some tokens. A real vocabulary is needed to get that far."""

import json

import numpy as np
import pytest
from program import LIBRARY
from walking import Grammar, Sampler, Tokenizer

SIZE = 49152
SCHEMA = {"anyOf": [{"type": "string", "pattern": f"^[^!]*x{number}$"} for number in range(512)]}


@pytest.fixture(scope="module")
def pick(real_model):
    """The token that follows an opening quote, when the model's first choice is forbidden."""
    tokenizer = Tokenizer(LIBRARY, real_model)
    grammar = Grammar(tokenizer, json.dumps(SCHEMA))

    def after_quote(wishes, rest):
        sampler, logits = Sampler(tokenizer, SIZE, grammar), np.zeros(SIZE, np.float32)
        logits[tokenizer.encode('"', 0)] = 1
        sampler.pick(logits)
        logits[:] = rest
        tokens = {text: tokenizer.encode(text, 0)[0] for text in ["!", *wishes]}
        logits[list(tokens.values())] = 2, *wishes.values()
        picked = sampler.pick(logits)
        return next(text for text, token in tokens.items() if token == picked)

    return after_quote


def test_a_likely_token_is_read_however_late_it_comes(pick):
    assert pick({" photosynthesis": 1, "a": 0.5}, rest=-20) == " photosynthesis"


def test_where_all_are_likely_the_work_runs_out_and_single_bytes_remain(pick):
    assert pick({" photosynthesis": 1, "a": 0.5}, rest=0) == "a"
