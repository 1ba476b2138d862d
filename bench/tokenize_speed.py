"""Times Ingot's tokeniser against the tokenizers package, in CPU time on one thread, and checks that the ids agree.

python bench/tokenize_speed.py TEXT_FILE FOLDER...

Each folder holds a tokenizer.json. Both sides return Python lists, and the package runs by its quickest call, which
tracks no offsets.
"""

import argparse
import functools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import tokenize_binding
import tokenizers

Result = TypeVar("Result")
MEBIBYTE = 1 << 20


def best_of(repeats: int, work: Callable[[], Result]) -> tuple[float, Result]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
        if len(times) < repeats:
            del result  # so that freeing it is not timed
    return min(times), result


def workloads(text: str) -> dict[str, list[str]]:
    letters = "".join(filter(str.isalpha, text))
    return {
        "whole": [text],
        "by line": text.splitlines(keepends=True),
        "no spaces": [(letters * (MEBIBYTE // len(letters) + 1))[:MEBIBYTE]],
        "spaces": [" " * MEBIBYTE],
        "digits": ["1234567" * (MEBIBYTE // 7)],
        "newlines": ["\n" * MEBIBYTE],
    }


def compare_encoding(
    ours: tokenize_binding.Tokenizer, theirs: tokenizers.Tokenizer, texts: list[str], repeats: int
) -> str:
    our_time, our_ids = best_of(repeats, lambda: [ours.encode(text) for text in texts])
    their_time, their_ids = best_of(repeats, lambda: [encoding.ids for encoding in theirs.encode_batch_fast(texts)])
    if our_ids != their_ids:
        raise SystemExit("the ids differ")
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    return f"{megabytes / our_time:6.1f} MB/s against {megabytes / their_time:5.1f}: {their_time / our_time:5.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--library", type=Path, default=Path(__file__).parents[1] / "build/libingot.so")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"

    best = functools.partial(best_of, arguments.repeats)
    for folder in arguments.folders:
        our_time, ours = best(functools.partial(tokenize_binding.Tokenizer, arguments.library, folder))
        their_time, theirs = best(functools.partial(tokenizers.Tokenizer.from_file, str(folder / "tokenizer.json")))
        print(f"{folder}: {theirs.get_vocab_size():,} tokens, opened in {our_time:.2f} s against {their_time:.2f}")
        for name, texts in workloads(arguments.text.read_text(encoding="utf-8")).items():
            print(f"  {name:10}{compare_encoding(ours, theirs, texts, arguments.repeats)}", flush=True)


if __name__ == "__main__":
    main()
