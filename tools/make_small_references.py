"""Runs the models of small_models.py in transformers, in fp32.

With --fixture, writes the logits that tests/cli/test_architectures.py expects. With --save, has transformers save each
model in BF16, and llama.cpp's converter make a GGUF of that.
"""

import argparse
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from small_models import MODELS, TOKENS, SmallModel, weights_of, write_folder


def loaded(model: SmallModel, dtype: torch.dtype) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), model.config, weights_of(model))
        model_class = getattr(transformers, model.class_name)
        network, report = model_class.from_pretrained(folder, dtype=dtype, output_loading_info=True)
    unmatched = [*report["missing_keys"], *report["unexpected_keys"]]
    if faults := [name for name in unmatched if not any(part in name for part in ("vis", "projector", "mtp."))]:
        raise ValueError(f"{model.class_name} and its weights disagree on {faults}")
    return network


def save(model: SmallModel, folder: Path) -> None:
    loaded(model, torch.bfloat16).save_pretrained(folder)
    # Published hybrids have layers that predict further tokens. transformers drops them, and the converter needs them.
    if extra := {name: torch.tensor(values).bfloat16() for name, values in weights_of(model).items() if "mtp." in name}:
        path = folder / "model.safetensors"
        safetensors.torch.save_file(safetensors.torch.load(path.read_bytes()) | extra, path, {"format": "pt"})


def converter_at(script: Path) -> Callable[[], None]:
    """Its main function, told that there is no vocabulary: it takes only those of published models."""
    sys.path.insert(0, str(script.parent))
    main: Callable[[], None] = runpy.run_path(str(script))["main"]
    text_model: Any = sys.modules["conversion.base"].TextModel
    prepare = text_model.prepare_metadata

    def prepare_without_vocabulary(self: Any, vocab_only: bool) -> None:
        self.set_vocab = self._set_vocab_none
        prepare(self, vocab_only)

    text_model.prepare_metadata = prepare_without_vocabulary
    return main


def save_all(folder: Path, script: Path) -> None:
    convert = converter_at(script)
    for name, model in MODELS.items():
        save(model, folder / name)
        if model.converts:
            sys.argv = [str(script), str(folder / name), "--outfile", str(folder / f"{name}.gguf")]
            sys.argv += ["--fuse-gate-up-exps"] if model.fuses_experts else []
            convert()


def write_fixture(path: Path) -> None:
    tokens = torch.tensor([TOKENS])
    with torch.no_grad():
        logits = {name: loaded(model, torch.float32)(tokens).logits[0].half().numpy() for name, model in MODELS.items()}
    np.savez_compressed(path, **logits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--fixture", type=Path, metavar="FILE.npz")
    mode.add_argument("--save", type=Path, nargs=2, metavar=("FOLDER", "convert_hf_to_gguf.py"))
    arguments = parser.parse_args()
    if arguments.fixture:
        write_fixture(arguments.fixture)
    else:
        save_all(*arguments.save)


if __name__ == "__main__":
    main()
