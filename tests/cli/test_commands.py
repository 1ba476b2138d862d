"""tokenize, template, bench, inspect and devices."""

import json
import re

import pytest
from program import ingot, ingot_json, refusal, tokenize
from tiny_llama import BOS, HEAD_SIZE, KV_HEADS, LAYERS, TENSORS, TOKENS, TURN_END


def test_tokenize(model, tmp_path):
    (tmp_path / "text").write_bytes(b"zq\r\n<|im_end|>\n")
    assert ingot("tokenize", model, "-f", tmp_path / "text").stdout == f"{BOS} 256 13 10 {TURN_END} 10\n"
    assert tokenize(model, "-f", tmp_path / "text", "--plain") == [256, *b"\r\n<|im_end|>\n"]
    assert ingot("tokenize", model, "--plain", stdin="").stdout == "\n"


def test_tokenize_needs_only_a_vocabulary(tiny):
    assert tokenize(tiny("F32", architecture="mamba").path, stdin="é") == [BOS, 0xC3, 0xA9]


def request(**fields):
    return json.dumps({"messages": [{"role": "user", "content": "é"}]} | fields)


@pytest.mark.parametrize("kind", ["F32", "folder"])
def test_template_needs_only_a_vocabulary(tiny, kind):
    prompt = ingot("template", tiny(kind, architecture="mamba").path, stdin=request()).stdout
    assert prompt == "<|im_start|>user\né<|im_end|>\n<|im_start|>assistant\n"


def test_template_from_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "template").write_bytes("\ufeff{{ messages[0].content }}\r\n{{ a }}{{ b }}\r\n".encode())
    (tmp_path / "request").write_bytes(("\ufeff" + request(chat_template_kwargs={"a": 1})).encode())
    command = ["template", "--chat-template-file", tmp_path / "template", "-f", tmp_path / "request"]
    assert ingot(*command).stdout == "é\n1"
    assert ingot(*command, "--chat-template-kwargs", '{"a": 2, "b": 3}').stdout == "é\n13"


@pytest.mark.parametrize("text", ["", "{", "[]", "{}"])
def test_template_of_a_bad_request(model, text):
    assert "request" in refusal("template", model, stdin=text)
    assert "request" in refusal("template", model, "--chat-template-kwargs", "{}", stdin=text)


@pytest.mark.parametrize(("depth", "batch"), [(0, 1), (1000, 4)])
def test_bench(tiny, depth, batch):
    llama = tiny("Q4_0", vocabulary=False)
    result = ingot_json("bench", llama.path, "-p", 70, "-n", 9, "--depth", depth, "--batch", batch)
    assert list(result) == ["prefill_tps", "decode_tps", "bytes_per_token", "bandwidth_share", "modelled"]
    embeddings = llama.stored_bytes["token_embd"]
    weights = sum(llama.stored_bytes.values()) - embeddings + embeddings // len(TOKENS)
    cache = (depth + 5) * LAYERS * 2 * KV_HEADS * HEAD_SIZE * 2
    assert result["bytes_per_token"] == weights // batch + cache
    assert min(result["prefill_tps"], result["decode_tps"], result["bandwidth_share"]) > 0
    assert result["modelled"] is False


def test_bench_skips_a_part(model):
    result = ingot_json("bench", model, "-p", 4, "-n", 0)
    assert (result["decode_tps"], result["bandwidth_share"]) == (None, None)
    lines = ingot("bench", model, "-p", 0, "-n", 2).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["device", "decode", "reads", "bandwidth"]


def test_bench_past_the_memory(model):
    assert "MiB free" in refusal("bench", model, "--depth", 16_000_000, "--batch", 4096)


def test_inspect(tiny):
    llama = tiny("Q8_0")
    description = ingot("inspect", llama.path).stdout
    assert re.search(r"^architecture +llama$", description, re.MULTILINE)
    assert re.search(
        rf"^parameters +{sum(tensor.size for tensor in llama.weights.values())}$", description, re.MULTILINE
    )
    assert re.search(rf"^weights +{sum(llama.stored_bytes.values())} bytes", description, re.MULTILINE)
    assert re.search(r"^Q8_0 +256 x 352 +blk.1.ffn_down.weight$", description, re.MULTILINE)
    assert description.count(".weight\n") == len(TENSORS)


@pytest.mark.parametrize("quant", ["q8_0", "Q4_0"])
def test_quant_is_as_if_the_file_were_quantised(tiny, quant):
    def results(*model):
        tensors = re.findall(r"^.*\.weight$", ingot("inspect", *model).stdout, re.MULTILINE)
        answer = ingot_json("run", *model, "-p", "a", "-n", 16, "--temp", 0, "--ignore-eos")
        bench = ingot_json("bench", *model, "-p", 0, "-n", 1)
        return tensors, answer["tokens"], bench["bytes_per_token"]

    assert results(tiny("F32").path, "--quant", quant) == results(tiny(quant.upper()).path)


def test_quant_says_when_it_changes_nothing(tiny):
    assert "changed nothing" in ingot("inspect", tiny("Q8_0").path, "--quant", "q4_0").stderr
    assert ingot("inspect", tiny("F32").path, "--quant", "q4_0").stderr == ""


def test_devices():
    lines = ingot("devices", environment={"TT_METAL_SIMULATOR": ""}).stdout.splitlines()
    states = dict(line.split()[:2] for line in lines)
    assert (states["cpu"], states["ref"], states["ttsim"]) == ("ready", "ready", "unavailable")
    assert any(re.match("sim:p150 +ready .* 120 cores, 8 DRAM banks", line) for line in lines)
    assert any(re.match("sim:p100 +ready .* 120 cores, 7 DRAM banks", line) for line in lines)
    assert re.fullmatch("cuda +(ready|unavailable) +.+", lines[-1])
