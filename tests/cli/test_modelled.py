"""Speeds from the timing model of sim. They count cycles, so they are the same on every machine."""

import pytest
from program import ingot, ingot_json

SIM = ["--device", "sim"]


@pytest.mark.parametrize(("board", "bandwidth"), [("sim", 512e9), ("sim:p100", 448e9)])
def test_bench(tiny, board, bandwidth):
    arguments = ["bench", tiny("Q8_0").path, "-p", 40, "-n", 2, "--depth", 70, "--batch", 3, "--device", board]
    result = ingot_json(*arguments)
    assert list(result)[-2:] == ["modelled", "dram_busy_share"]
    assert result["modelled"] is True
    assert result["bandwidth_share"] == pytest.approx(result["bytes_per_token"] * result["decode_tps"] / bandwidth)
    assert 0 < result["dram_busy_share"] < 1
    assert ingot_json(*arguments) == result


def test_bench_calls_every_speed_modelled(model):
    lines = ingot("bench", model, "-p", 2, "-n", 1, *SIM).stdout.splitlines()
    assert [line.split()[0] for line in lines if "modelled" in line] == ["prefill", "decode", "bandwidth", "DRAM"]
    assert [line.split()[0] for line in lines if "modelled" not in line] == ["device", "reads"]


def test_bench_measures_a_steady_state_and_each_part_alone(model):
    alone, after_prefill = (ingot_json("bench", model, "-p", length, "-n", 1, *SIM) for length in (0, 32))
    for figure in ("decode_tps", "dram_busy_share"):
        assert alone[figure] == pytest.approx(after_prefill[figure], rel=0.01)
    assert ingot_json("bench", model, "-p", 2, "-n", 0, *SIM)["dram_busy_share"] is None


def test_run_and_profile_agree_with_bench(model):
    speed = ingot_json("bench", model, "-p", 0, "-n", 1, "--depth", 4, *SIM)["decode_tps"]
    answer = ingot_json("run", model, "--raw", "-p", "abc", "-n", 2, "--ignore-eos", *SIM)
    assert answer["modelled"] is True
    assert answer["decode_tps"] == pytest.approx(speed, rel=0.01)
    assert 1 / ingot_json("profile", model, "--depth", 4, *SIM)["seconds"] == pytest.approx(speed, rel=0.01)


def test_bench_with_hazard_checks(tiny):
    arguments = ["-p", 2, "-n", 2, "--depth", 70, "--batch", 3, *SIM, "--check-hazards", 5]
    result = ingot("bench", tiny("Q8_0").path, *arguments)
    assert "modelled tokens/s" in result.stdout
    assert "delays" in result.stderr
