"""What the maker of the reference fixture and the tests that read it must compute alike."""

import hashlib

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def digest(tokens: list[int]) -> str:
    """Stands for token ids, which would spell out the text."""
    return hashlib.sha256(np.array(tokens, "<u4").tobytes()).hexdigest()


def log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


def coarsen(logits: Floats, kept: NDArray[np.integer]) -> Floats:
    """For one row: the log-probabilities of the kept tokens, and then that of all the others together."""
    log_p = log_softmax(logits)
    return np.append(log_p[kept], np.log(np.exp(np.delete(log_p, kept)).sum()))


def divergence(expected: Floats, found: Floats) -> float:
    """KL(expected || found), of one row of log-probabilities each."""
    return float((np.exp(expected) * (expected - found)).sum())


def mean_kl(expected: Floats, found: Floats) -> float:
    """Over rows of logits."""
    return divergence(log_softmax(expected), log_softmax(found)) / len(expected)


def perplexity(chunks: list[tuple[list[int], Floats]]) -> float:
    """Of the predictions made in the second half of each (tokens, logits), as llama.cpp scores them."""
    scores = [
        log_softmax(logits[position])[tokens[position + 1]]
        for tokens, logits in chunks
        for position in range(len(tokens) // 2, len(tokens) - 1)
    ]
    return float(np.exp(-np.mean(scores)))
