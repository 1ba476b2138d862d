"""ingot doctor's report. tests/card makes each stage of a card's examination fail."""

import platform
import re

import pytest
from program import ingot


@pytest.mark.parametrize(("board", "banks"), [("sim", 8), ("sim:p100", 7)])
def test_a_sound_device_passes_every_stage(board, banks):
    report = ingot("doctor", "--device", board, "--check-hazards", 0).stdout
    assert report.split()[:2] == ingot("--version").stdout.split()
    assert platform.release() in report
    stages = dict(re.findall(r"^ok +(.+?)  +(.+)$", report, re.MULTILINE))
    assert {"driver", "firmware", "harvesting", "L1", "DRAM", "one core", "attention", "bandwidth"} <= set(stages)
    assert f"{banks} DRAM banks" in stages["harvesting"]
    assert "modelled" in stages["bandwidth"]
    assert report.endswith("Every stage passed.\n")


def test_it_examines_the_card_by_default():
    assert "(default: tt)" in ingot("doctor", "--help").stdout


def test_an_absent_card_ends_the_report_with_advice():
    result = ingot("doctor", "--device", "tt:9999", status=1)
    assert re.fullmatch("ingot: driver: .*(install tt-kmd|lspci).*\n", result.stderr)
    assert result.stdout.endswith("device  tt:9999\n\nFAILED  " + result.stderr.removeprefix("ingot: "))


def test_the_cpu_is_only_opened():
    assert re.search("^ok +open +[0-9]+ thread", ingot("doctor", "--device", "cpu").stdout, re.MULTILINE)
