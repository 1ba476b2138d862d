"""Files that llama.cpp quantised, against gguf-py's reading of them and llama.cpp's own results."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import pytest
from distributions import perplexity
from program import ingot_json
from test_perplexity import chunks_of
from tiny_llama import TEXT, TinyLlama

MAKE_MODEL = Path(__file__).parents[2] / "bench/make_model.py"


def llama_cpp(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"llama.cpp's {program} is not on the PATH")
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, check=True)
    return (result.stdout + result.stderr).decode(errors="replace")


def quantised(path, file_type):
    result = path.with_suffix(f".{file_type}.gguf")
    llama_cpp("llama-quantize", path, result, file_type)
    return result


def types_in(path):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


@pytest.fixture(scope="module", params=["Q4_1", "Q5_1", "Q2_K", "Q3_K_M", "Q4_K_M", "Q5_K_M", "IQ3_S", "IQ4_XS"])
def llama(request, tmp_path_factory):
    """Its down matrices are too narrow for blocks of 256, and so get the types that stand in for those."""
    llama = TinyLlama(tmp_path_factory.mktemp("tiny"), "F32")
    llama.path = quantised(llama.path, request.param)
    assert request.param.removesuffix("_M") in types_in(llama.path).values()
    for tensor in gguf.GGUFReader(llama.path).tensors:
        llama.weights[tensor.name.removesuffix(".weight")] = gguf.dequantize(tensor.data, tensor.tensor_type)
    return llama


@pytest.mark.parametrize(("device", "tolerance"), [("ref", 2e-4), ("cpu", 5e-3)])
def test_perplexity_follows_gguf_py(llama, device, tolerance):
    expected = perplexity([(chunk, llama.logits(chunk)) for chunk in chunks_of(llama, 128, 2)])
    result = ingot_json("perplexity", llama.path, "-c", 128, "--chunks", 2, "--device", device, stdin=TEXT)
    assert result["perplexity"] == pytest.approx(expected, rel=tolerance)


def test_perplexity_follows_llama_cpp(llama, tmp_path):
    (tmp_path / "text").write_text(TEXT, encoding="utf-8")
    options = ["-f", tmp_path / "text", "-c", 128, "--chunks", 3]
    expected = re.search(r"PPL = ([\d.]+)", llama_cpp("llama-perplexity", "-m", llama.path, *options))[1]
    assert ingot_json("perplexity", llama.path, *options)["perplexity"] == pytest.approx(float(expected), rel=5e-3)


def test_the_generator_mixes_types_as_llama_cpp_does(tmp_path):
    def generate(file_type):
        path = tmp_path / f"{file_type}.gguf"
        subprocess.run([sys.executable, MAKE_MODEL, "smollm2-135m", file_type, path, "--layers", "12"], check=True)
        return path

    expected = types_in(quantised(generate("f16"), "Q4_K_M"))
    assert types_in(generate("q4_k_m")) == expected
