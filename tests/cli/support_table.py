"""Runs each architecture and weight type on each back end. As a script, it writes the table in docs/support.md."""

import ctypes
import functools
import os
import re
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
import small_gguf
from distributions import mean_kl
from gguf import GGMLQuantizationType as Type
from libingot import logits_of
from program import LIBRARY
from small_models import MODELS, TOKENS, SmallModel, weights_of, write_folder

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/support.md"
EMULATED_GPU = LIBRARY.parent / "emulated-gpu/libcuda.so.1"
BY_TRANSFORMERS = np.load(ROOT / "tests/fixtures/small-models.npz")

# A back end: the one that it is held to, or None for the values from outside; and the most mean KL from that.
BACK_ENDS = {
    "ref": (None, 1e-6),
    "cpu": (None, 0.001),
    "sim": ("cpu", 0.003),
    "ttsim": ("sim", 0),
    "cuda": ("cpu", 0.002),
}
HEADINGS = {"cuda": "`cuda`, emulated"}

# A prompt that is long enough for every back end's prefill, a short one, and a decoded token.
CUTS, LENGTH = (33, 39), 40

# From the sources, so that a new one has a row at once.
ARCHITECTURES = re.findall(r'^    \{"(\w+)"', (ROOT / "src/model/architectures.c").read_text(), re.MULTILINE)
TYPES = re.findall(r"^    WEIGHT_(?!TYPE_COUNT)(\w+)", (ROOT / "src/format/tensor.h").read_text(), re.MULTILINE)
ROWS = ARCHITECTURES + sorted(TYPES)
MODEL_OF = {model.model_type: name for name, model in reversed(MODELS.items())}  # the first of each

# One layer each, with every matrix wide enough for blocks of 256. On Tensix only a dense model has a prefill.
WIDE = {"num_hidden_layers": 1, "hidden_size": 256, "intermediate_size": 256, "num_key_value_heads": 1}
TWO_EXPERTS = {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 256, "norm_topk_prob": True}
TYPED = {
    "dense": SmallModel("LlamaForCausalLM", "llama", WIDE),
    "mixture": SmallModel("Qwen3MoeForCausalLM", "qwen3_moe", WIDE | TWO_EXPERTS),
}
ROUTER = "ffn_gate_inp"  # llama-quantize leaves it as it is


def lack_of(device):
    if device == "ttsim" and not Path(os.environ.get("TT_METAL_SIMULATOR", "")).is_file():
        return "TT_METAL_SIMULATOR does not name the ttsim library"
    if device == "cuda" and not EMULATED_GPU.exists():
        return "the build has no emulated GPU, which needs nvcc"
    return None


def run(path, device):
    if device == "cuda":
        ctypes.CDLL(EMULATED_GPU)  # Ingot then finds it loaded, whatever driver the machine has
    return logits_of(LIBRARY, path, TOKENS[:LENGTH], device, CUTS)


class Case:
    def __init__(self, path, expected):
        self.path = path
        self.logits = functools.cache(lambda device: run(path, device) if device else expected)

    def check(self, device):
        standard, bound = BACK_ENDS[device]
        found, expected = (np.split(self.logits(each), CUTS[:1]) for each in (device, standard))
        kls = list(map(mean_kl, expected, found))
        assert all(kl <= bound for kl in kls), f"{self.path.name} on {device}: prefill and the rest are at {kls}"


def architecture_case(folder, architecture):
    name = MODEL_OF[architecture]
    model = MODELS[name]
    return Case(write_folder(folder / name, model.config, weights_of(model)), BY_TRANSFORMERS[name][:LENGTH])


@functools.cache
def typed_tensors(kind):
    return small_gguf.tensors_of(TYPED[kind], weights_of(TYPED[kind]))


def type_case(folder, kind, weight_type):
    random, stored, decoded = np.random.default_rng(0), {}, {}
    for name, values in typed_tensors(kind).items():
        stored[name] = decoded[name] = values
        if values.ndim > 1 and ROUTER not in name:
            blocks = small_gguf.random_blocks(random, weight_type, values)
            stored[name], decoded[name] = (blocks, weight_type), gguf.dequantize(blocks, weight_type)
    expected = run(small_gguf.write_tensors(folder / "decoded.gguf", TYPED[kind], decoded), "ref")
    return Case(small_gguf.write_tensors(folder / f"{kind}-{weight_type.name}.gguf", TYPED[kind], stored), expected)


def cases_of(row, folder):
    return [type_case(folder, kind, Type[row]) for kind in TYPED] if row in TYPES else [architecture_case(folder, row)]


def cell(cases, device):
    """A refusal goes in the table. Wrong logits are a bug, and raise an error."""
    try:
        for case in cases:
            case.check(device)
    except RuntimeError as refusal:
        return f"no: {refusal}"
    return "yes"


def table_of(cells):
    """`cells` is by row, and then by back end."""
    lines = [["Architecture or type", *(HEADINGS.get(device, f"`{device}`") for device in BACK_ENDS)]]
    lines.append(["---"] * len(lines[0]))
    lines += [[f"`{row}`", *(cells[row][device] for device in BACK_ENDS)] for row in ROWS]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def table_on_page():
    return re.search(r"^(\|.*\n)+", PAGE.read_text(), re.MULTILINE)[0]


def cells_on_page():
    lines = (line.strip("| ").split(" | ") for line in table_on_page().splitlines()[2:])
    return {row.strip("`"): dict(zip(BACK_ENDS, cells, strict=False)) for row, *cells in lines}


def main():
    for lack in filter(None, map(lack_of, BACK_ENDS)):
        sys.exit(lack)
    cells = {}
    for row in ROWS:
        with tempfile.TemporaryDirectory() as folder:
            cases = cases_of(row, Path(folder))
            cells[row] = {device: cell(cases, device) for device in BACK_ENDS}
    PAGE.write_text(PAGE.read_text().replace(table_on_page(), table_of(cells)))


if __name__ == "__main__":
    main()
