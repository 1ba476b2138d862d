import os
import re

import pytest
from program import ingot, ingot_json, refusal
from tiny_llama import BOS, CONTEXT, KINDS, TURN_END

GREEDY = ["--temp", 0, "--ignore-eos"]


def text_of(tokens):
    return b"".join(bytes([token]) if token < 256 else b"zq" * (token < BOS) for token in tokens).decode(
        errors="replace"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_greedy_tokens_are_the_likeliest(tiny, kind):
    llama = tiny(kind)
    prompt = llama.encode("Once upon a time")
    answer = ingot_json("run", llama.path, "--raw", "-p", "Once upon a time", "-n", 70, "--device", "ref", *GREEDY)
    assert list(answer)[:6] == ["text", "tokens", "prompt_tokens", "finish_reason", "prefill_tps", "decode_tps"]
    assert list(answer)[6:] == ["drafted_tokens", "accepted_tokens"]
    assert (answer["prompt_tokens"], len(answer["tokens"]), answer["finish_reason"]) == (len(prompt), 70, "length")
    assert answer["prefill_tps"] > 0 < answer["decode_tps"]
    for logits, token in zip(
        llama.logits(prompt + answer["tokens"])[len(prompt) - 1 :], answer["tokens"], strict=False
    ):
        assert logits[token] > logits.max() - 0.005  # the 16-bit cache may settle a near tie either way


def test_streamed_text_is_whole_characters(model):
    arguments = ["run", model, "-p", "a", "--seed", 1, "--temp", 9, "--top-k", 0, "--ignore-eos"]
    answer = ingot_json(*arguments)
    assert re.search("[\x80-\u07ff]", answer["text"]), "no character spans two tokens"
    assert answer["text"] == text_of(answer["tokens"])
    assert ingot(*arguments).stdout == answer["text"] + "\n"


def test_the_end_of_the_turn_stops_the_answer(model):
    for seed in range(30):
        arguments = ["run", model, "-p", "a", "--seed", seed, "--temp", 99, "--top-k", 0, "--top-p", 1, "--min-p", 0]
        endless = ingot_json(*arguments, "--ignore-eos")["tokens"]
        if TURN_END in endless:
            answer = ingot_json(*arguments)
            assert (answer["tokens"], answer["finish_reason"]) == (endless[: endless.index(TURN_END)], "stop")
            return
    pytest.fail("no seed drew the end token")


def test_seeds_and_filters(model):
    def tokens(*sampling):
        return ingot_json("run", model, "-p", "a", "-n", 24, "--ignore-eos", *sampling)["tokens"]

    assert tokens("--seed", 5) == tokens("--seed=5") != tokens("--seed", 6)
    assert tokens() != tokens()
    assert tokens("--temp", 0) == tokens("--top-k", 1) == tokens("--top-p", 0) == tokens("--min-p", 1)


@pytest.mark.parametrize("saved", ["é\nb", "é\nb\n", "é\r\nb\r\n", "\ufeffé\nb"])
def test_a_prompt_is_the_same_however_it_comes(model, tmp_path, saved):
    def answer(*source, **options):
        result = ingot_json("run", model, "-n", 8, *GREEDY, *source, **options)
        return result["prompt_tokens"], result["tokens"]

    (tmp_path / "my prompt é").write_bytes(saved.encode())
    assert answer("-p", "é\nb") == answer("-f", tmp_path / "my prompt é") == answer(stdin=saved)


def test_only_a_raw_prompt_holds_control_tokens(model):
    def length(*arguments):
        return ingot_json("run", model, "-n", 0, *arguments)["prompt_tokens"]

    assert length("--raw", "-p", "<|im_end|>") == 2
    assert length("-p", "<|im_end|>") == length("-p", "0123456789")
    assert length("-p", "a", "-sys", "abc") == length("-p", "a", "-sys", "a") + 2


def test_bad_prompts(model, tmp_path):
    (tmp_path / "wide.txt").write_text("hello", encoding="utf-16")
    assert "wide.txt is not UTF-8" in refusal("run", model, "-f", tmp_path / "wide.txt")
    assert "prompt is not UTF-8" in refusal("run", model, "-p", b"caf\xe9")
    assert "gone.txt: No such file" in refusal("run", model, "-f", tmp_path / "gone.txt")
    assert "Is a directory" in refusal("run", model, "-f", tmp_path)
    assert "empty" in refusal("run", model)


@pytest.mark.parametrize(
    ("source", "words"), [("", "template is empty"), ("{# #}", "empty prompt"), ("\n{{", "line 2")]
)
def test_bad_templates(model, tmp_path, source, words):
    (tmp_path / "template").write_text(source)
    assert words in refusal("run", model, "-p", "a", "--chat-template-file", tmp_path / "template")


def test_a_prompt_longer_than_the_context(model):
    assert re.search(f"301 tokens.* {CONTEXT}$", refusal("run", model, "--raw", "-p", "a" * 300, "-n", 4))
    assert re.search(r"17 tokens.* 16$", refusal("run", model, "--raw", "-p", "a" * 16, "-c", 16))


def test_a_full_context_ends_the_answer(model):
    arguments = ["run", model, "--raw", "-p", "a" * 9, "-c", 16, *GREEDY]
    answer = ingot_json(*arguments)
    assert (len(answer["tokens"]), answer["finish_reason"]) == (6, "length")
    assert "context of 16 tokens is full" in ingot(*arguments).stderr


def test_a_model_without_a_vocabulary(tiny):
    assert "no vocabulary" in refusal("run", tiny("F32", vocabulary=False).path, "-p", "a")


def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not(model):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert ingot("run", model, "-p", "a", *GREEDY, stdout=closed).stderr == ""
        assert "No space left" in refusal("run", model, "-p", "a", *GREEDY, stdout=full)


def test_the_template_and_its_variables_can_be_given(model, tmp_path):
    def tokens(*arguments):
        return ingot_json("run", model, "-n", 8, *GREEDY, *arguments)["tokens"]

    (tmp_path / "system").write_bytes(b"Be\r\nbrief.\r\n")
    (tmp_path / "template").write_text(
        "{{ bos_token }}{% for m in messages %}{{ m.role }}: {{ m.content }};{% endfor %}{{ 'Hm' if enable_thinking }}"
    )
    chat = ["-p", "a", "-sysf", tmp_path / "system", "--chat-template-file", tmp_path / "template"]
    plain = "system: Be\nbrief.;user: a;"
    assert tokens(*chat) == tokens("--raw", "-p", plain) != tokens("--raw", "-p", plain + "Hm")
    assert tokens(*chat, "--chat-template-kwargs", '{"enable_thinking": true}') == tokens("--raw", "-p", plain + "Hm")
