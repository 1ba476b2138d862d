"""As much of llama-bench as compare.py uses, on llama-cpp-python."""

import argparse
import json
import time

import llama_cpp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-m")
    parser.add_argument("-o")
    parser.add_argument("-d", "--n-depth", type=int, default=0)
    for flag in ("-p", "-n", "-t", "-r"):
        parser.add_argument(flag, type=int)
    arguments = parser.parse_args()
    count = arguments.p + arguments.n
    model = llama_cpp.Llama(
        arguments.m,
        n_ctx=arguments.n_depth + count,
        n_threads=arguments.t,
        n_threads_batch=arguments.t,
        flash_attn=True,
        verbose=False,
    )
    tokens = [index * 7919 % model.n_vocab() for index in range(arguments.n_depth + count)]
    model.eval(tokens[: max(arguments.p, 1)])  # to warm up
    model.reset()
    model.eval(tokens[: arguments.n_depth])

    timed = tokens[arguments.n_depth :]
    start = time.perf_counter()
    for step in [timed] if arguments.p else [[token] for token in timed]:
        model.eval(step)
    print(json.dumps([{"avg_ts": count / (time.perf_counter() - start)}]))


if __name__ == "__main__":
    main()
