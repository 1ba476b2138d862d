"""A pack is only a cache: whatever happens to it, the results are those of a start without one."""

import fcntl
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import pytest
from program import INGOT, ingot, ingot_json, refusal

SIM = ["--device", "sim"]


def pack(model, *arguments, **options):
    return Path(ingot("pack", model, *SIM, *arguments, **options).stdout.removesuffix("\n"))


def score(model, *arguments, **options):
    """A figure that every weight has a part in, to the last bit; and what was said of the pack."""
    result = ingot("perplexity", model, "-c", 4, "--chunks", 1, "--json", *SIM, *arguments, stdin="a pack", **options)
    return result.stdout, "".join(line for line in result.stderr.splitlines() if "pack was" in line)


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 0x40
    path.write_bytes(content)


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.fixture
def own(tiny, tmp_path):
    """A model that the test may change."""
    return Path(shutil.copy(tiny("Q8_0").path, tmp_path))


@pytest.mark.parametrize("kind", ["F16", "BF16", "Q4_K_M", "folder"])
def test_a_pack_changes_no_result(tiny, packs, kind):
    model = tiny(kind).path
    plain = score(model, "-t", 1)
    assert not packs.exists()
    path = pack(model)
    written = path.stat().st_ctime_ns
    assert score(model, "-t", 5) == plain
    assert score(model, "-c", 6)[1] == ""
    assert list(packs.iterdir()) == [path]
    assert path.stat().st_ctime_ns == written


def test_each_number_of_banks_has_its_own(own, packs):
    plain = score(own, "--device", "sim:p100")
    assert pack(own) != pack(own, "--device", "sim:p100")
    assert score(own, "--device", "sim:p100") == plain
    assert len(list(packs.iterdir())) == 2


def test_a_model_has_one_pack_by_any_path(own, tmp_path):
    (tmp_path / "link").symlink_to(own)
    path = pack(own)
    again = ingot("pack", "link", *SIM, cwd=tmp_path)
    assert again.stdout == f"{path}\n"
    assert "already packed" in again.stderr


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: flip(path, 20),
        lambda path: flip(path, 700_000),
        lambda path: flip(path, -1),
        lambda path: os.truncate(path, 500_000),
        lambda path: os.truncate(path, 0),
    ],
    ids=["encodings", "weights", "seal", "cut", "empty"],
)
def test_a_damaged_pack_is_replaced(own, packs, damage):
    plain, _ = score(own)
    path = pack(own)
    good = path.read_bytes()
    damage(path)
    result, note = score(own)
    assert result == plain
    assert "was replaced" in note
    assert path.read_bytes() == good
    damage(path)
    assert pack(own).read_bytes() == good
    assert list(packs.iterdir()) == [path]


def test_a_model_changed_in_place_with_its_time_kept_gets_a_new_pack(own):
    path = pack(own)
    before, times = score(own)[0], own.stat()
    tensor = next(tensor for tensor in gguf.GGUFReader(own).tensors if tensor.name == "blk.1.ffn_down.weight")
    flip(own, tensor.data_offset + tensor.n_bytes - 1)
    os.utime(own, ns=(times.st_atime_ns, times.st_mtime_ns))
    after, note = score(own)
    assert "was replaced" in note
    assert after != before
    assert score(own) == (after, "")
    path.unlink()
    assert score(own) == (after, "")


def test_a_full_disk_loses_nothing(own, packs):
    plain, _ = score(own)
    assert "cannot write" in refusal("pack", own, *SIM, preexec_fn=full_disk)
    assert list(packs.iterdir()) == []
    path = pack(own)
    flip(path, 700_000)
    result, note = score(own, preexec_fn=full_disk)
    assert result == plain
    assert "passed over" in note
    assert list(packs.iterdir()) == [path]


def test_a_load_does_not_wait_for_another_writer(own, packs):
    flip(pack(own), 20)
    folder = os.open(packs, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "passed over" in score(own)[1]
    os.close(folder)


def test_of_several_at_once_one_writes(own, packs):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: ingot("pack", own, *SIM), range(4)))
    assert sum("already" not in result.stderr for result in results) == 1
    assert {result.stdout for result in results} == {f"{path}\n" for path in packs.iterdir()}


def has_written(process):
    counts = dict(line.split(": ") for line in Path(f"/proc/{process.pid}/io").read_text().splitlines())
    return int(counts["wchar"]) > 1 << 20


def test_a_kill_in_mid_write_leaves_nothing(real_model, packs):
    with subprocess.Popen([INGOT, "pack", real_model, *SIM, "-t", "1"]) as process:
        while not has_written(process):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.001)
        process.kill()
    assert list(packs.iterdir()) == []


def test_what_a_kill_left_under_the_passing_name_is_cleared(own, packs):
    path = pack(own)
    Path(f"{path}.partial").write_text("half")
    pack(own)
    assert list(packs.iterdir()) == [path]


@pytest.mark.parametrize("kind", ["F16", "Q4_K_M"])
def test_modelled_time_is_the_same_with_a_pack_and_without_arithmetic(tiny, kind):
    model = tiny(kind).path
    bench = ["bench", model, "-p", 0, "-n", 1, "--depth", 4, *SIM]
    run = ["run", model, "--raw", "-p", "abc", "-n", 2, "--ignore-eos", "--seed", 1, *SIM]
    plain = ingot_json(*bench), ingot_json(*run)
    path = pack(model)
    assert (ingot_json(*bench), ingot_json(*run)) == plain
    assert plain[0]["decode_tps"] == pytest.approx(plain[1]["decode_tps"], rel=0.01)
    os.truncate(path, 0)
    assert ingot_json(*bench) == plain[0]
    assert path.stat().st_size == 0


@pytest.mark.parametrize("cache", ["", "relative"])
def test_the_cache_is_in_the_home_folder_by_default(own, tmp_path, cache):
    path = pack(own, environment={"XDG_CACHE_HOME": cache, "HOME": str(tmp_path)}, cwd=tmp_path)
    assert path.parent == tmp_path / ".cache/ingot/packs"


def test_refusals(own):
    assert "uses no pack" in refusal("pack", own, "--device", "cpu")
    assert "XDG_CACHE_HOME" in refusal("pack", own, *SIM, environment={"XDG_CACHE_HOME": "", "HOME": ""})
    assert "Not a directory" in refusal("pack", own, *SIM, environment={"XDG_CACHE_HOME": str(own)})
    assert score(own, environment={"XDG_CACHE_HOME": str(own)}) == score(own)
