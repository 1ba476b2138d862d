"""Checks the CUDA back end on this machine's GPU, and times it beside PyTorch. It needs no network.

    python3 bench/gpu_check.py [--kit FOLDER] [--model MODEL] [PART...]

The parts are ops, sanitizer, accuracy and speed; by default all run. `make gpu-kit` gathers the programs in a folder.
"""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KIT = ROOT / "build" / "gpu-kit"
MOST_KL = 0.002
SANITIZED_CASES = ["layers_q4_k", "hybrid_same_bits_q8_0", "attention_drafts_1x256"]
AIMS = [("llama-3.2-1b", "bf16", 0.8), ("llama-3.2-1b", "q8_0", 0.7), ("llama-3.1-8b", "q4_k_m", 0.75)]


def report(what: str, holds: bool) -> bool:
    print(f"{'ok    ' if holds else 'FAILED'} {what}", flush=True)
    return holds


def passes(*command: str | Path) -> bool:
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)
        output, status = done.stdout, done.returncode
    except (OSError, subprocess.TimeoutExpired) as error:
        output, status = str(error), 1
    if status != 0:
        print("\n".join(line for line in output.splitlines() if "RUN" not in line and " OK " not in line)[-3000:])
    return report(" ".join(Path(word).name for word in command), status == 0)


class Check:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.kit: Path = arguments.kit
        self.given_model: Path | None = arguments.model
        self.is_rehearsal: bool = arguments.rehearse
        self.scratch = scratch

    def model(self, name: str, file_type: str, layers: int | None = None) -> Path:
        from make_model import SHAPES, write_model

        shape = replace(SHAPES["smollm2-135m"], layers=1) if self.is_rehearsal else SHAPES[name]
        path = self.scratch / "model.gguf"
        write_model(path, replace(shape, layers=layers or shape.layers), file_type)
        return path

    def ops(self) -> list[bool]:
        return [passes(self.kit / "test_ops", "cuda"), passes(self.kit / "test_cuda")]

    def sanitizer(self) -> list[bool]:
        return [
            passes("compute-sanitizer", "--error-exitcode=1", f"--tool={tool}", self.kit / "test_ops", "cuda", case)
            for tool in ("memcheck", "racecheck", "synccheck")
            for case in SANITIZED_CASES
        ]

    def accuracy(self) -> list[bool]:
        import numpy as np
        from distributions import divergence, log_softmax
        from libingot import logits_of

        model = self.given_model or self.model("llama-3.2-1b", "bf16", layers=2)
        tokens = np.random.default_rng(1).integers(1000, size=24 if self.is_rehearsal else 320).tolist()
        decoded = len(tokens) // 5
        cuts = range(len(tokens) - decoded, len(tokens))
        cpu, gpu = (logits_of(self.kit / "libingot.so", model, tokens, name, cuts) for name in ("cpu", "cuda"))
        rows = [divergence(log_softmax(a), log_softmax(b)) for a, b in zip(cpu, gpu, strict=True)]
        means = {"prefill": np.mean(rows[:-decoded]), "decode": np.mean(rows[-decoded:])}
        return [report(f"{part}: mean KL from the CPU {kl:.1e}", bool(kl <= MOST_KL)) for part, kl in means.items()]

    def speed(self) -> list[bool]:
        from compare import run_for_json
        from make_model import SHAPES
        from torch_speed import tokens_per_second

        prompt, decoded = (20, 2) if self.is_rehearsal else (2048, 128)
        held = []
        for name, file_type, aim in AIMS:
            flags = f"--device cuda -p {prompt} -n {decoded} --json".split()
            ours = run_for_json([str(self.kit / "ingot"), "bench", str(self.model(name, file_type)), *flags])
            print(f"{name}, {file_type}: decode {ours['decode_tps']:.0f}, prefill {ours['prefill_tps']:.0f} tokens/s")
            figures = [("share of the copy bandwidth", ours["bandwidth_share"], aim)]
            if file_type == "bf16":
                shape = replace(SHAPES["smollm2-135m"], layers=1) if self.is_rehearsal else SHAPES[name]
                figures.append(("decode over PyTorch's", ours["decode_tps"] / tokens_per_second(shape, 1, decoded), 2))
                figures.append(
                    ("prefill over PyTorch's", ours["prefill_tps"] / tokens_per_second(shape, prompt, 4), 0.8)
                )
            held += [
                report(f"{what}: {figure:.2f}, for an aim of {least}", figure >= least)
                for what, figure, least in figures
            ]
        return held


def main() -> None:
    parts = {part.__name__: part for part in (Check.ops, Check.sanitizer, Check.accuracy, Check.speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--kit", type=Path, default=KIT)
    parser.add_argument("--model", type=Path, help="to compare with the CPU, in place of random weights")
    parser.add_argument("--rehearse", action="store_true", help="with tiny shapes, as for the emulated GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()}: there are {', '.join(parts)}")
    arguments.kit = arguments.kit.resolve()
    if not (arguments.kit / "ingot").exists():
        parser.error(f"{arguments.kit} has no programs: run `make gpu-kit`")

    # The kit's own Python packages and libraries stand in for any that this machine lacks.
    sys.path += [str(ROOT / "tools"), str(arguments.kit / "python")]
    if arguments.rehearse:
        print(
            "A rehearsal: whatever its name, each model is one layer of SmolLM2's shape, and no speed means anything."
        )
    if not passes(arguments.kit / "ingot", "doctor", "--device", "cuda"):
        sys.exit(1)
    with tempfile.TemporaryDirectory() as scratch:
        check = Check(arguments, Path(scratch))
        held = [result for name in arguments.parts or parts for result in parts[name](check)]
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()
