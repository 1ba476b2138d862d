"""`--device cuda` as users meet it, with the emulated driver or with none."""

import os
import re
from pathlib import Path

import pytest
from program import ingot, ingot_json, refusal

DRIVER = Path(os.environ.get("INGOT", "build/ingot")).resolve().parent / "emulated-gpu"


@pytest.fixture
def emulated():
    if not (DRIVER / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA kernel")
    return {"LD_LIBRARY_PATH": str(DRIVER)}


@pytest.mark.skipif(Path("/proc/driver/nvidia").exists(), reason="this machine has an NVIDIA driver")
def test_no_driver_is_one_line(model):
    message = refusal("run", model, "-p", "a", "--device", "cuda")
    assert "NVIDIA driver" in message or "made without nvcc" in message


@pytest.mark.parametrize(
    ("device", "mebibytes", "words"),
    [("cuda:1", 100, "no cuda:1"), ("cuda:99999999999999999999999", 100, "no cuda:9"), ("cuda", 0, "finds no GPU")],
)
def test_an_absent_gpu(emulated, model, device, mebibytes, words):
    environment = emulated | {"EMULATED_GPU_MIB": str(mebibytes)}
    assert words in refusal("run", model, "-p", "a", "--device", device, environment=environment)


def test_too_little_memory_gives_both_sizes(emulated, real_model):
    message = refusal(
        "run", real_model, "-p", "a", "--device", "cuda", environment=emulated | {"EMULATED_GPU_MIB": "99"}
    )
    assert 257 <= int(re.search(r"need (\d+) MiB", message)[1]) < 300  # the weights, and scratch
    assert "99 MiB free" in message


def test_auto_passes_over_a_gpu(emulated, model):
    assert "Emulated GPU" in ingot("devices", environment=emulated).stdout
    assert ingot("bench", model, "-p", "0", "-n", "1", environment=emulated).stdout.split()[:2] == ["device", "cpu"]


def test_bench_measures_the_gpu_at_depth(emulated, model):
    flags = ["--device", "cuda", "-p", "20", "-n", "2", "--depth", "70", "--batch", "2"]
    result = ingot_json("bench", model, *flags, environment=emulated)
    assert min(result["prefill_tps"], result["decode_tps"], result["bandwidth_share"]) > 0
