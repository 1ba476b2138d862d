"""Times what a JSON schema adds to each token, in CPU time.

python bench/schema_speed.py MODEL...

A model needs only its vocabulary. One answer is drawn twice: by a model that always picks an allowed token, and by one
whose first pick is always forbidden, so that the whole vocabulary is masked for every token.
"""

import argparse
import ctypes
import functools
import itertools
import json
import time
from pathlib import Path

import numpy as np
from grammar_binding import Grammar, Sampler
from tokenize_binding import Tokenizer
from tokenize_speed import best_of

TEXT = {"type": "string"}
FIELDS: dict[str, tuple[object, object]] = {
    "name": (TEXT | {"maxLength": 60}, "Ada Lovelace"),
    "born": (TEXT | {"format": "date"}, "1815-12-10"),
    "email": (TEXT | {"format": "email"}, "ada@example.org"),
    "age": ({"type": "integer", "minimum": 0, "maximum": 150}, 36),
    "field": ({"enum": ["mathematics", "physics", "poetry"]}, "mathematics"),
    "works": ({"type": "array", "items": TEXT}, ["Notes on the Analytical Engine", "Letters to Charles Babbage"]),
    "summary": (TEXT, "She wrote the first published program, and saw that such machines could work on any symbols."),
}
SCHEMA = {"type": "object", "properties": {key: part for key, (part, _) in FIELDS.items()}, "required": list(FIELDS)}
ANSWER = {key: value for key, (_, value) in FIELDS.items()}


def size_of(tokenizer: Tokenizer) -> int:
    text_of, unused = tokenizer.library.ingot_token_text, ctypes.byref(ctypes.c_size_t())
    text_of.restype = ctypes.c_void_p
    return next(token for token in itertools.count() if not text_of(tokenizer.handle, token, unused, unused))


def seconds_of_picks(
    tokenizer: Tokenizer, size: int, grammar: Grammar | None, tokens: list[int], disagrees: bool
) -> list[float]:
    """The one logit past the vocabulary is never allowed."""
    sampler, logits, seconds = Sampler(tokenizer, size + 1, grammar), np.zeros(size + 1, np.float32), []
    logits[size] = 2 * disagrees
    for token in tokens:
        logits[token] = 1
        start = time.thread_time()
        picked = sampler.pick(logits)
        seconds.append(time.thread_time() - start)
        logits[token] = 0
        if picked != token:
            raise SystemExit("the grammar refused the answer")
    return seconds


def report(tokenizer: Tokenizer, repeats: int) -> str:
    size, tokens = size_of(tokenizer), tokenizer.encode(json.dumps(ANSWER, indent=2), 0)
    opening, grammar = best_of(repeats, functools.partial(Grammar, tokenizer, json.dumps(SCHEMA)))
    free, agreeing, masked = (
        1e6 * np.min([seconds_of_picks(tokenizer, size, bound, tokens, disagrees) for _ in range(repeats)], axis=0)
        for bound, disagrees in ((None, False), (grammar, False), (grammar, True))
    )
    return (
        f"{size:,} tokens; opens in {1e3 * opening:.1f} ms; an allowed pick adds {np.mean(agreeing - free):.1f} us, "
        f"a forbidden one {np.mean(masked - free):.0f} us, and at most {np.max(masked - free):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--library", type=Path, default=Path(__file__).parents[1] / "build/libingot.so")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    for model in arguments.models:
        print(f"{model}: {report(Tokenizer(arguments.library, model), arguments.repeats)}", flush=True)


if __name__ == "__main__":
    main()
