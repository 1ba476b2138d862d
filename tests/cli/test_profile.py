"""ingot profile: its table, its JSON and its timeline."""

import itertools
import json
import re

import pytest
from program import ingot, ingot_json
from tiny_llama import HEAD_SIZE, KV_HEADS, LAYERS, TOKENS

DEVICES = ["cpu", "ref", "sim"]
CACHE_BYTES = LAYERS * 2 * KV_HEADS * HEAD_SIZE * 2  # for each position


def by_name(profile):
    return {f"{op['kind']} {op['role']}": op for op in profile["ops"]}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [[], ["--depth", 100, "--batch", 3], ["-p", 140]])
def test_the_parts_add_up(model, device, shape):
    profile = ingot_json("profile", model, *shape, "--device", device)
    ops = profile["ops"]
    assert profile["modelled"] is (device == "sim")
    assert (profile["dram_busy_share"] is not None) is profile["modelled"]
    assert (profile["host_seconds"] > 0) is profile["modelled"]
    rest = profile["barrier_seconds"] + profile["host_seconds"]
    assert sum(op["seconds"] for op in ops) + rest == pytest.approx(profile["seconds"])
    assert sum(op["bytes"] for op in ops) == profile["bytes"]
    for op in ops:
        assert op["share"] == pytest.approx(op["seconds"] / profile["seconds"])
        assert op["work_seconds"] + sum(op["wait_seconds"].values()) == pytest.approx(op["seconds"])
    assert by_name(profile)["attention attended"]["seconds"] > 0
    assert any(op["wait_seconds"]["operands"] > 0 for op in ops) is profile["modelled"]


def test_the_bytes_of_a_decode_step(tiny):
    llama = tiny("Q4_0")
    ops = by_name(ingot_json("profile", llama.path, "--depth", 100, "--batch", 3))
    assert ops["embed token_embd"]["bytes"] == 3 * llama.stored_bytes["token_embd"] // len(TOKENS)
    assert ops["matmul ffn_up"]["bytes"] == LAYERS * llama.stored_bytes["blk.0.ffn_up"]
    assert ops["attention attended"]["bytes"] == 3 * 101 * CACHE_BYTES
    assert [ops[name]["count"] for name in ("matmul ffn_up", "add residual", "send logits")] == [LAYERS, 2 * LAYERS, 1]
    step = ingot_json("bench", llama.path, "-p", 0, "-n", 1, "--depth", 100)["bytes_per_token"]
    assert ingot_json("profile", llama.path, "--depth", 100)["bytes"] == step


def test_a_long_prefill_reads_the_body_in_each_step_and_the_head_in_the_last(tiny):
    llama = tiny("Q4_0")
    profile = ingot_json("profile", llama.path, "-p", 140, "--device", "cpu")
    ops = by_name(profile)
    assert profile["steps"] == 2
    assert ops["matmul attn_q"]["bytes"] == 2 * LAYERS * llama.stored_bytes["blk.0.attn_q"]
    # The head starts after the last attention.
    assert ops["matmul ffn_up"]["bytes"] == (2 * LAYERS - 1) * llama.stored_bytes["blk.0.ffn_up"]
    assert ops["matmul output"]["bytes"] == llama.stored_bytes["output"]
    assert ops["attention attended"]["bytes"] == (128 + 140) * CACHE_BYTES


def test_a_folder_keeps_its_own_names(tiny):
    assert by_name(ingot_json("profile", tiny("folder").path))["matmul q_proj"]["count"] == LAYERS


@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_the_table(model, device):
    table = ingot("profile", model, "--device", device).stdout
    shares = {name: float(share) for name, share in re.findall(r"^(\w+(?: \w+)?) +[\d.]+ +([\d.]+)%", table, re.M)}
    assert shares.pop("total") == 100
    assert shares.pop("all ops") + shares["barriers"] + shares["host"] == pytest.approx(100, abs=0.15)
    assert sum(shares.values()) == pytest.approx(100, abs=0.05 * len(shares))
    assert ("modelled us" in table) is ("operands" in table) is (device == "sim")


@pytest.mark.parametrize("device", DEVICES)
def test_the_timeline_has_a_track_for_each_worker(model, tmp_path, device):
    profile = ingot_json("profile", model, "-p", 140, "--device", device, "-t", 3, "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = sorted((event["tid"], event["ts"], event["dur"], event["name"]) for event in events if event["ph"] == "X")
    assert {span[0] for span in spans} <= {event["tid"] for event in events if event["name"] == "thread_name"}
    assert {span[3] for span in spans} == {name for name, op in by_name(profile).items() if op["seconds"] > 0}
    for (track, start, length, _), (next_track, next_start, _, _) in itertools.pairwise(spans):
        assert track != next_track or round(1000 * (start + length)) <= round(1000 * next_start)
    assert all(0 <= start <= start + length <= profile["seconds"] * 1e6 + 0.001 for _, start, length, _ in spans)
    busy = sum(op["seconds"] * (op["workers"] or 0) for op in profile["ops"])
    assert sum(span[2] for span in spans) == pytest.approx(busy * 1e6, abs=0.001 * len(spans))
    assert ("modelled" in events[0]["args"]["name"]) is (device == "sim")


@pytest.mark.parametrize(("path", "cause"), [("/no/such/trace.json", "No such file"), ("/dev/full", "No space")])
def test_a_timeline_that_cannot_be_written_does_not_cost_the_table(model, path, cause):
    result = ingot("profile", model, "--trace", path, status=1)
    assert f"ingot: cannot write {path}: {cause}" in result.stderr
    assert "matmul ffn_up" in result.stdout
