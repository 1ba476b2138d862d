"""Times Ingot on the CPU in alternation with its peers, and prints the ratios.

python3 bench/compare.py MODEL.gguf... [--peer "PATH/llama-bench [FLAGS]"]...

Without --peer it installs llama-cpp-python in build/peer, compiled for this processor. Each figure is the median of the
rounds, and each ratio the median of the rounds' own ratios, since a shared machine's speed drifts.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


@dataclass(frozen=True)
class Test:
    prompt: int = 0
    decoded: int = 0
    depth: int = 0
    batch: int = 1


def parse_test(name: str) -> Test:
    kind, _, number = name.partition(":")
    if number.isdigit():
        size = int(number)
        tests = {
            "prefill": Test(prompt=size),
            "decode": Test(decoded=size),
            "depth": Test(decoded=32, depth=size),
            "batch": Test(decoded=32, batch=size),
        }
        if kind in tests:
            return tests[kind]
    raise SystemExit(f"unknown test {name}: there are prefill:N, decode:N, depth:N and batch:N")


def run_for_json(command: list[str]) -> Any:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout[min(i for i in map(done.stdout.find, "[{") if i >= 0) :])  # some print a banner


def time_ingot(model: str, test: Test, threads: int, device: str) -> tuple[float, int]:
    """Tokens a second, and the bytes that each reads."""
    flags = f"-p {test.prompt} -n {test.decoded} -d {test.depth} --batch {test.batch} -t {threads} --device {device}"
    result = run_for_json([str(BUILD / "ingot"), "bench", model, "--json", *flags.split()])
    return result["prefill_tps"] or result["decode_tps"], result["bytes_per_token"]


def time_peer(peer: list[str], model: str, test: Test, threads: int) -> float:
    flags = f"-p {test.prompt} -n {test.decoded}"
    if test.depth:
        usage = subprocess.run([*peer, "--help"], capture_output=True, text=True, check=False).stdout
        flags = f"{flags} -d {test.depth}" if "--n-depth" in usage else f"-p 0 -n 0 -gp {test.depth},{test.decoded}"
    results = run_for_json([*peer, "-m", model, "-t", str(threads), "-r", "1", "-o", "json", *flags.split()])
    return float(results[0]["avg_ts"])


def default_peer() -> list[str]:
    folder = BUILD / "peer"
    python = str(folder / "bin" / "python")
    if not (folder / "installed").exists():
        print(f"Compiling llama-cpp-python in {folder}, which takes some minutes", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", str(folder)], check=True)
        install = "-m pip install --quiet --no-cache-dir --no-binary llama-cpp-python llama-cpp-python"
        subprocess.run([python, *install.split()], check=True, env=os.environ | {"CMAKE_ARGS": "-DGGML_NATIVE=ON"})
        (folder / "installed").touch()
    return [python, str(ROOT / "bench" / "llama_cpp_bench.py")]


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def compare(model: str, name: str, peers: list[list[str]], arguments: argparse.Namespace) -> None:
    test, threads = parse_test(name), arguments.threads
    instruction_set = arguments.device.split(":")[1:]
    ours: list[float] = []
    shares: list[float] = []
    limits: list[dict[str, float]] = []
    rivals = [shlex.join(peer) for peer in peers] if test.batch == 1 else ["Ingot, one sequence"]
    theirs: list[list[float]] = [[] for _ in rivals]
    for _ in range(arguments.rounds):
        limits.append(run_for_json([str(BUILD / "bench" / "limits"), str(threads), *instruction_set]))
        speed, token_bytes = time_ingot(model, test, threads, arguments.device)
        ours.append(speed)
        shares.append(speed * token_bytes / limits[-1]["bytes_per_second"])
        if test.batch > 1:
            theirs[0].append(time_ingot(model, Test(decoded=test.decoded), threads, arguments.device)[0])
        for peer, speeds in zip(peers if test.batch == 1 else [], theirs, strict=False):
            speeds.append(time_peer(peer, model, test, threads))

    bandwidth, products = (statistics.median(limit[key] for limit in limits) / 1e9 for key in limits[0])
    print(f"{Path(model).name} {name}: the machine reads {bandwidth:.0f} GB/s and makes {products:.0f} G products/s")
    share = "" if test.prompt else f", {spread(shares)} of the bandwidth"
    print(f"  {statistics.median(ours):8.1f} tokens/s  Ingot{share}")
    for rival, speeds in zip(rivals, theirs, strict=True):
        ratios = [a / b for a, b in zip(ours, speeds, strict=True)]
        print(f"  {statistics.median(speeds):8.1f} tokens/s  ratio {spread(ratios)}  {rival}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--peer", action="append", type=shlex.split, help="a llama-bench program, and its flags")
    parser.add_argument("--tests", default="prefill:512,decode:128", help="also depth:N and batch:N")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--device", default="cpu", help="such as cpu:avx2")
    arguments = parser.parse_args()
    peers = arguments.peer or [default_peer()]
    for model in arguments.models:
        for name in arguments.tests.split(","):
            compare(model, name, peers, arguments)


if __name__ == "__main__":
    main()
