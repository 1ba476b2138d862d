"""`ingot pull` against a mock hub."""

import contextlib
import fcntl
import json
import os
import pty
import random
import resource
import socket
import threading
from pathlib import Path

import huggingface_hub
import pytest
from hub_user import User, contents
from mock_hub import REPO, MockHub, blob_id, git_id

TOKEN = "hf_notARealToken"
WEIGHTS = random.Random(1).randbytes(300_000)
MODEL = {
    "config.json": b'{"model_type": "llama"}',
    "generation_config.json": b"{}",
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b'{"eos_token": "</s>"}',
    "chat_template.jinja": b"{{ messages }}",
    "chat_template.json": b'{"chat_template": "{{ messages }}"}',
    "additional_chat_templates/tool_use.jinja": b"{{ tools }}",
    "model.safetensors": WEIGHTS,
}
UNNEEDED = {name: name.encode() for name in ["README.md", "onnx/config.json", "consolidated.safetensors", "m-F16.gguf"]}


@pytest.fixture
def hub():
    with contextlib.closing(MockHub(MODEL | UNNEEDED)) as hub:
        yield hub


@pytest.fixture
def user(tmp_path, hub):
    (tmp_path / "my home").mkdir()
    user = User(tmp_path / "my home", hub)
    user.blob = user.folder / "blobs" / blob_id("model.safetensors", WEIGHTS)
    user.incomplete = user.blob.with_suffix(".incomplete")
    return user


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    """huggingface_hub would call the real hub, whatever endpoint it is given."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def sharded(shards):
    index = {"weight_map": {f"tensor{i}": name for i, name in enumerate(2 * list(shards))}}
    files = MODEL | shards | {"model.safetensors.index.json": json.dumps(index).encode()}
    del files["model.safetensors"]
    return files


# ---- What is fetched, and where it goes ----


def test_fetches_only_the_model_into_the_standard_layout(user, hub):
    assert user.pull() == user.snapshot
    assert contents(user.snapshot) == MODEL
    assert (user.folder / "refs/main").read_text() == hub.commit
    for name, data in MODEL.items():
        assert os.readlink(user.snapshot / name) == "../" * name.count("/") + f"../../blobs/{blob_id(name, data)}"
    assert len(contents(user.folder / "blobs")) == len(MODEL)
    assert json.loads((user.folder / f"trees/{hub.commit}.json").read_text())["files"].keys() == hub.files.keys()


def test_fetches_the_shards_that_the_index_names(user, hub):
    wanted = sharded({"a-1-of-2.safetensors": b"one", "a-2-of-2.safetensors": b"two"})
    hub.files = wanted | UNNEEDED
    assert contents(user.pull()) == wanted
    assert len(hub.downloads()) == 2


def test_a_missing_tokenizer_is_found_out_before_the_weights(user, hub):
    del hub.files["tokenizer.json"]
    assert "has no tokenizer.json" in user.refused()
    assert not hub.downloads()


@pytest.mark.parametrize(
    ("variables", "cache"),
    [
        ({"XDG_CACHE_HOME": "~/x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/x", "HF_HOME": "~/h"}, "h/hub"),
        ({"HF_HOME": "~/h", "HF_HUB_CACHE": "~/c"}, "c"),
        ({"HF_HOME": "~/h", "HUGGINGFACE_HUB_CACHE": "~/old"}, "old"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HUB_CACHE": "~/c"}, "c"),
        ({"HF_HOME": "", "HF_HUB_CACHE": ""}, ".cache/huggingface/hub"),
    ],
)
def test_the_environment_places_the_cache(user, variables, cache):
    assert user.pull(**variables).parents[2] == user.home / cache


def test_the_endpoint_may_end_in_a_slash(user, hub):
    assert user.pull(HF_ENDPOINT=hub.front.url + "/") == user.snapshot


@pytest.mark.parametrize(
    ("names", "quant", "chosen"),
    [
        (["m-F16.gguf", "m-Q4_0.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf"], "", "m-Q8_0.gguf"),
        (["m-Q4_0.gguf", "m-Q4_K_M.gguf", "m-fp16.gguf"], "", "m-Q4_K_M.gguf"),
        (["m-Q4_K_S.gguf", "m-fp16.gguf"], "", "m-fp16.gguf"),
        (["m.Q8_0.gguf", "m.Q4_0.gguf", "m.Q4_0_8_8.gguf"], ":q4_0", "m.Q4_0.gguf"),
        (["m-BF16.gguf", "m-F16.gguf", "mmproj-F16.gguf"], ":F16", "m-F16.gguf"),
        (["m-Q8_0-00001-of-00002.gguf", "m-Q8_0.gguf"], ":Q8_0", "m-Q8_0.gguf"),
        (["m-Q5_K_M.gguf", "mmproj-F16.gguf"], "", "m-Q5_K_M.gguf"),
        (["m-Q4_K_M.gguf", "mtp-m-Q8_0.gguf", "drafts/eagle3-m-Q8_0.gguf"], "", "m-Q4_K_M.gguf"),
        (["m-mtp-Q8_0.gguf", "dflash-m-Q8_0.gguf"], ":Q8_0", "m-mtp-Q8_0.gguf"),
        (["a-Q8_0.gguf", "b-Q8_0.gguf"], ":b-Q8_0.gguf", "b-Q8_0.gguf"),
        (["in/here/50% #1?é-Q8_0.gguf"], "", "in/here/50% #1?é-Q8_0.gguf"),
    ],
)
def test_chooses_one_gguf(user, hub, names, quant, chosen):
    hub.files = {name: name.encode() for name in ["config.json", *names]}
    assert user.pull(REPO + quant) == user.snapshot / chosen
    assert contents(user.snapshot) == {chosen: chosen.encode()}


@pytest.mark.parametrize("stem", ["m-Q4_K_M", "Q4_K_M/m-Q4_K_M", "Q4_K_M/m"])
@pytest.mark.parametrize("quant", ["", ":Q4_K_M"])
def test_fetches_every_part_of_a_split_gguf(user, hub, stem, quant):
    parts = {f"{stem}-0000{part}-of-00003.gguf": b"%d" % part for part in (1, 2, 3)}
    hub.files = parts | {"m-F16-00001-of-00002.gguf": b"a", "m-F16-00002-of-00002.gguf": b"b"}
    assert user.pull(REPO + quant) == user.snapshot / min(parts)
    assert contents(user.snapshot) == parts
    (user.snapshot / max(parts)).resolve().unlink()
    assert f"the cache lacks {max(parts)}" in user.refused(REPO + quant, HF_HUB_OFFLINE="1")


@pytest.mark.parametrize(
    ("names", "quant", "message"),
    [
        (["m-Q4_0.gguf", "m.Q8_0.gguf"], ":Q5_1", "has no Q5_1 file; it has Q4_0, Q8_0"),
        (["m-Q5_K_M.gguf", "m-Q6_K-00001-of-00002.gguf"], "", "BF16, F16 or F32 file; it has Q5_K_M, Q6_K"),
        (["a-Q8_0.gguf", "b-Q8_0.gguf"], ":Q8_0", "a-Q8_0.gguf, b-Q8_0.gguf"),
        (["m-Q8_0-00001-of-00002.gguf", "m-Q4_0.gguf"], ":Q8_0", "has no m-Q8_0-00002-of-00002.gguf"),
        (list(MODEL), ":Q8_0", "leave out the :quant"),
        (["config.json", "pytorch_model.bin"], "", "safetensors"),
    ],
)
def test_says_what_there_is_when_nothing_fits(user, hub, names, quant, message):
    hub.files = dict.fromkeys(names, b"data")
    assert message in user.refused(REPO + quant)
    assert not user.cache.exists()


# ---- The cache ----


def test_a_whole_copy_is_used_without_the_network(user, hub):
    user.pull()
    hub.requests.clear()
    user.finish(user.start(command="inspect"))
    assert user.pull(HF_HUB_OFFLINE="1") == user.pull(TRANSFORMERS_OFFLINE="1") == user.snapshot
    assert not hub.requests


def test_a_gguf_stays_usable_offline_when_another_comes_from_a_later_commit(user, hub):
    hub.files = {"m-Q4_0.gguf": b"small", "m-Q8_0.gguf": b"large"}
    user.pull(REPO + ":Q4_0")
    hub.commit = "c1" * 20
    user.pull(REPO + ":Q8_0")
    hub.requests.clear()
    assert user.pull(REPO + ":Q4_0", HF_HUB_OFFLINE="1").read_bytes() == b"small"
    assert not hub.requests


def test_huggingface_hub_uses_what_ingot_fetched(user):
    user.pull()
    found = huggingface_hub.hf_hub_download(REPO, "model.safetensors", cache_dir=user.cache, local_files_only=True)
    assert Path(found) == user.snapshot / "model.safetensors"
    [repo] = huggingface_hub.scan_cache_dir(user.cache).repos
    assert (repo.repo_id, repo.nb_files, list(repo.refs)) == (REPO, len(MODEL), ["main"])


def test_ingot_uses_what_huggingface_hub_fetched(user, hub):
    huggingface_hub.snapshot_download(
        REPO, cache_dir=user.cache, endpoint=hub.front.url, token=False, allow_patterns=list(MODEL)
    )
    hub.requests.clear()
    assert user.pull(HF_HUB_OFFLINE="1") == user.pull() == user.snapshot
    assert not hub.downloads()


@pytest.mark.parametrize("damage", [Path.unlink, lambda blob: blob.write_bytes(WEIGHTS[:10])])
def test_a_damaged_copy_is_not_used_but_repaired(user, damage):
    user.pull()
    damage(user.blob)
    assert "the cache lacks model.safetensors" in user.refused(HF_HUB_OFFLINE="1")
    user.finish(user.start(command="inspect"))
    assert contents(user.snapshot) == MODEL


def test_a_copy_without_a_listing_is_whole_only_with_every_shard(user, hub):
    write(user.folder / "refs/main", hub.commit.encode())
    for name, data in sharded({"1.safetensors": b"one", "2.safetensors": b"two"}).items():
        write(user.snapshot / name, data)
    assert user.pull(HF_HUB_OFFLINE="true") == user.snapshot
    (user.snapshot / "2.safetensors").unlink()
    assert "the cache lacks 2.safetensors" in user.refused(HF_HUB_OFFLINE="true")
    assert not hub.requests


def test_an_update_fetches_only_what_changed(user, hub):
    user.pull()
    hub.commit = "c1" * 20
    hub.files["config.json"] = b"{ }"
    assert contents(user.pull()) == MODEL | {"config.json": b"{ }"}
    assert (user.folder / "refs/main").read_text() == hub.commit
    assert len(hub.downloads()) == 1


def test_a_failed_update_leaves_the_old_copy_in_use(user, hub):
    user.pull()
    hub.commit = "c1" * 20
    hub.files["model.safetensors"] = b"newer"
    hub.serve_large = lambda handler, _: handler.reply(503, b"later")
    assert "HTTP 503" in user.refused()
    assert user.pull(HF_HUB_OFFLINE="1") == user.snapshot


def test_two_pulls_at_once_download_once(user, hub):
    asked, release = threading.Event(), threading.Event()

    def serve_when_released(handler, data):
        asked.set()
        release.wait(60)
        handler.send_file(data)

    hub.serve_large = serve_when_released
    first = user.start()
    assert asked.wait(60)
    second = user.start()
    assert second.stderr.readline() == "waiting for another download of model.safetensors\n"
    standard_lock = user.cache / ".locks" / user.folder.name / f"{user.blob.name}.lock"
    with standard_lock.open() as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    release.set()
    assert (user.finish(first), user.finish(second)) == (0, 0)
    assert contents(user.snapshot) == MODEL
    assert len(hub.downloads()) == 1


# ---- Downloads that go wrong ----


def test_a_dropped_connection_is_resumed_at_once(user, hub):
    hub.serve_large = lambda handler, data: handler.send_file(data, cut_at=120_000)
    assert contents(user.pull()) == MODEL
    assert [request.range for request in hub.downloads()] == [None, "bytes=120000-", "bytes=240000-"]


def test_a_download_that_keeps_dropping_is_resumed_by_the_next_run(user, hub):
    serve_well, hub.serve_large = hub.serve_large, lambda handler, data: handler.send_file(data, cut_at=1000)
    assert "run again to resume" in user.refused()
    assert "the cache lacks" in user.refused(HF_HUB_OFFLINE="1")
    assert not user.blob.exists()
    kept = user.incomplete.stat().st_size
    hub.serve_large = serve_well
    assert contents(user.pull()) == MODEL
    assert hub.downloads()[-1].range == f"bytes={kept}-"
    assert user.log == "resuming model.safetensors (300.0 kB)\n"


@pytest.mark.parametrize("left", [b"", WEIGHTS[:5000], WEIGHTS, WEIGHTS + b"!"], ids=len)
def test_resumes_even_if_the_server_ignores_ranges(user, hub, left):
    write(user.incomplete, left)
    hub.serve_large = lambda handler, data: handler.reply(200, data)
    assert contents(user.pull()) == MODEL
    assert not user.incomplete.exists()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b"<html>Log in to the Wi-Fi</html>"), "sent something else"),
        ((200, b"<html>Log in to the Wi-Fi</html>", {"Content-Length": None}), "sent something else"),
        ((200, WEIGHTS + b"!", {"Content-Length": None}), "sent something else"),
        ((200, b""), "sent something else"),
        ((206, WEIGHTS[7:], {"Content-Range": "bytes 7-299999/300000"}), "sent something else"),
        ((404, b"gone"), "no file model.safetensors"),
        ((500, b"oops"), "HTTP 500"),
    ],
)
def test_other_bytes_are_never_kept_as_the_file(user, hub, reply, message):
    write(user.incomplete, WEIGHTS[:5000])
    hub.serve_large = lambda handler, _: handler.reply(*reply)
    assert message in user.refused()
    assert WEIGHTS.startswith(user.incomplete.read_bytes())
    assert not user.blob.exists()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("left", "sent"),
    [
        (b"", flipped(WEIGHTS, 0)),
        (WEIGHTS[:5000], flipped(WEIGHTS, len(WEIGHTS) - 1)),
        (flipped(WEIGHTS[:5000], 4999), WEIGHTS),
        (bytes(len(WEIGHTS)), WEIGHTS),
    ],
    ids=["sent", "sent on resuming", "left by an earlier run", "zeroed by a crash"],
)
def test_one_wrong_bit_fails_the_checksum_and_is_not_resumed_from(user, hub, left, sent):
    write(user.incomplete, left)
    serve_well, hub.serve_large = hub.serve_large, lambda handler, _: handler.send_file(sent)
    assert "model.safetensors does not match the hub's checksum" in user.refused()
    assert "the cache lacks" in user.refused(HF_HUB_OFFLINE="1")
    assert not user.blob.exists()
    hub.serve_large = serve_well
    assert contents(user.pull()) == MODEL


def test_a_small_file_is_held_to_its_git_id(user, hub):
    hub.listed_as["config.json"] = {"oid": git_id(flipped(MODEL["config.json"], 3))}
    assert "config.json does not match the hub's checksum" in user.refused()
    assert not (user.snapshot / "config.json").exists()


def test_an_empty_file_has_a_checksum_too(user, hub):
    hub.files["chat_template.jinja"] = b""
    assert (user.pull() / "chat_template.jinja").read_bytes() == b""


def test_a_killed_download_is_not_used_but_resumed(user, hub):
    hub.files = {"m.gguf": WEIGHTS}
    killed = threading.Event()

    def serve_a_part(handler, data):
        handler.send_file(data, cut_at=100_000)
        killed.wait(60)

    serve_well, hub.serve_large = hub.serve_large, serve_a_part
    process = user.start()
    assert process.stderr.readline().startswith("downloading m.gguf")
    while user.incomplete.stat().st_size < 100_000:
        assert process.poll() is None
        killed.wait(0.01)
    process.kill()
    user.finish(process)
    killed.set()
    assert "the cache lacks" in user.refused(HF_HUB_OFFLINE="1")
    assert not user.blob.exists()
    assert not huggingface_hub.scan_cache_dir(user.cache).warnings
    hub.serve_large = serve_well
    assert user.pull().read_bytes() == WEIGHTS
    assert hub.downloads()[-1].range == "bytes=100000-"


def test_a_silent_server_is_given_up_on(user, hub):
    done = threading.Event()
    hub.serve_large = lambda *_: done.wait(60)
    assert "the download of model.safetensors stopped" in user.refused(HF_HUB_DOWNLOAD_TIMEOUT="1")
    done.set()


def test_a_file_too_big_for_the_disk_is_not_started(user, hub):
    hub.listed_as["model.safetensors"] = {"size": 1 << 60}
    assert "not enough disk space" in user.refused()
    assert not hub.downloads()


def full_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_disk_that_fills_as_an_update_is_recorded_leaves_the_old_copy_in_use(user, hub):
    user.pull()
    hub.commit = "c1" * 20
    assert "cannot write to the cache" in user.refused(before=full_at(20))
    assert {path.name for path in user.folder.iterdir()} == {"blobs", "refs", "snapshots", "trees"}
    assert user.pull(HF_HUB_OFFLINE="1") == user.snapshot


def test_a_failed_write_is_reported_and_resumed(user):
    assert "cannot write to the cache: File too large" in user.refused(before=full_at(100_000))
    assert user.incomplete.read_bytes() == WEIGHTS[:100_000]
    assert contents(user.pull()) == MODEL


def test_no_network(user):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot reach the hub" in user.refused(HF_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(
    ("status", "headers", "token", "message"),
    [
        (401, {}, "", "set HF_TOKEN"),
        (401, {}, TOKEN, "refused your token"),
        (403, {}, TOKEN, "denies your token access"),
        (403, {"X-Error-Code": "GatedRepo"}, TOKEN, "is gated"),
        (404, {}, "", "no model owner/model"),
        (429, {}, "", "try again later"),
        (200, {}, "", "no valid JSON"),
    ],
)
def test_refusals_name_their_cause(user, hub, status, headers, token, message):
    hub.refusal = (status, TOKEN.encode(), headers | {"X-Error-Message": TOKEN})
    assert message in user.refused(HF_TOKEN=token)
    assert TOKEN not in user.log


# ---- What the server is not trusted with ----


@pytest.mark.parametrize("source", ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "file"])
def test_the_token_goes_to_the_hub_and_not_to_storage(user, hub, source):
    hub.next_pages_at = hub.storage
    write(user.cache.parent / "token", TOKEN.encode() + b"\r\n" if source == "file" else b"hf_older")
    user.pull(**({"HF_TOKEN": ""} | {source: TOKEN}))
    assert {(r.to_storage, r.authorization) for r in hub.requests} == {(False, f"Bearer {TOKEN}"), (True, None)}


def test_the_token_can_be_held_back(user, hub):
    write(user.cache.parent / "token", TOKEN.encode())
    user.pull(HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
    assert {request.authorization for request in hub.requests} == {None}


def test_a_token_cannot_add_a_header(user, hub):
    assert "not one word" in user.refused(HF_TOKEN=TOKEN + "\r\nX-Extra: 1")
    assert TOKEN not in user.log
    assert not hub.requests


@pytest.mark.parametrize("name", ["../x", "a/../../x", "/x", "a//x", "a\nb", "x" * 600], ids=lambda name: name[:12])
@pytest.mark.parametrize("kind", ["gguf", "shard"])
def test_a_file_name_cannot_leave_the_snapshot(user, hub, name, kind):
    hub.files = {f"{name}-Q8_0.gguf": b"x"} if kind == "gguf" else sharded({f"{name}.safetensors": b"x"})
    assert "unsafe name" in user.refused()
    assert not hub.downloads()


def test_a_commit_id_cannot_leave_the_cache(user, hub):
    hub.commit = "../" + "c" * 37
    assert "no valid commit id" in user.refused()
    assert not user.cache.exists()


@pytest.mark.parametrize(("oid", "message"), [("../" + "a" * 61, "no valid file id"), ("*" * 64, "is gated")])
def test_a_blob_id_must_be_a_hash(user, hub, oid, message):
    hub.listed_as["model.safetensors"] = {"lfs": {"oid": oid}}
    assert message in user.refused()
    assert not hub.downloads()


@pytest.mark.parametrize("reference", ["model", "a/b/c", "../b", "a/..", "a/b:", "a--b/c", "a/b?c", "a/b.gguf"])
def test_other_text_is_never_sent_to_the_hub(user, hub, reference):
    assert user.finish(user.start(reference)) == 2
    assert reference in user.log
    assert not hub.requests


# ---- Progress ----


def test_a_log_gets_plain_lines(user):
    user.pull()
    assert user.log.splitlines()[-1] == "downloading model.safetensors (300.0 kB)"
    assert "\033" not in user.log


def test_a_terminal_gets_a_bar(user):
    screen, terminal = pty.openpty()
    user.pull(stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # how a terminal says that it has ended
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert b"[####################] 100% of 300.0 kB" in shown.splitlines()[-1]
