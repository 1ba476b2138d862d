"""The Tensix back end, through the program: on sim with its hazard checks, and on ttsim where that is installed."""

import re

import pytest
from program import ingot, ingot_json, refusal
from tiny_llama import KINDS, TEXT


def checked(board="sim", seed=1):
    return ["--device", board, "--check-hazards", seed]


@pytest.fixture(params=["sim", "ttsim"])
def tensix(request):
    """The flags that choose each simulator."""
    if request.param == "sim":
        return checked()
    request.getfixturevalue("ttsim")
    return ["--device", "ttsim"]


def compare(model, device, reference, length):
    return ingot_json("perplexity", model, "-c", length, "--chunks", 1, *device, "--against", reference, stdin=TEXT)


def assert_follows_the_cpu(model, device):
    result = compare(model, device, "cpu", 130)
    assert result["kl_mean"] <= 0.003
    assert result["max_logit_difference"] <= 0.25  # random weights leave too many near ties to count top-1 tokens


def assert_is_greedy(llama, prompt, tokens):
    logits = llama.logits(prompt + tokens)[len(prompt) - 1 : -1]
    assert all(row[token] > row.max() - 0.1 for row, token in zip(logits, tokens, strict=True))


def test_inspect_lists_the_embedded_programs():
    description = ingot("inspect").stdout
    mask = int(re.search(r"^processors +(\w+)$", description, re.MULTILINE)[1], 16)
    assert mask == sum({1 << int(index) for index in re.findall(r"processor (\d+) .* [1-9]\d* bytes", description)})
    assert re.search(r"^toolchain +\S", description, re.MULTILINE)


@pytest.mark.parametrize(("library", "words"), [("", "TT_METAL_SIMULATOR"), ("/no/libttsim.so", "/no/libttsim.so")])
def test_an_absent_ttsim(model, library, words):
    assert words in refusal("run", model, "-p", "a", "--device", "ttsim", environment={"TT_METAL_SIMULATOR": library})


@pytest.mark.parametrize("kind", KINDS)
def test_tiny_models_follow_the_cpu(tensix, tiny, kind):
    assert_follows_the_cpu(tiny(kind).path, tensix)


def test_a_p100_follows_the_cpu(tiny):
    assert_follows_the_cpu(tiny("Q8_0").path, checked("sim:p100"))


def test_decoding_crosses_a_block(tensix, tiny):
    llama = tiny("BF16")
    prompt = llama.encode(TEXT[:58])
    answer = ingot_json("run", llama.path, "--raw", "-p", TEXT[:58], "-n", 8, "--temp", 0, "--ignore-eos", *tensix)
    assert len(prompt) < 64 < len(prompt) + len(answer["tokens"])
    assert_is_greedy(llama, prompt, answer["tokens"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_prompt_is_one_wide_step(tensix, tiny, kind):
    llama = tiny(kind)
    prompt = llama.encode(TEXT[:90])
    answer = ingot_json("run", llama.path, "--raw", "-p", TEXT[:90], "-n", 2, "--temp", 0, "--ignore-eos", *tensix)
    assert_is_greedy(llama, prompt, answer["tokens"])


def test_top_k_on_the_card_changes_no_token(real_model):
    def tokens(top_k):
        flags = ["--device", "sim", "--seed", 1, "--top-k", top_k, "--temp", 1.5, "--min-p", 0.3, "--top-p", 1]
        return ingot_json("run", real_model, "--raw", "-p", "The colour of the sky is", "-n", 4, *flags)["tokens"]

    assert tokens(64) == tokens(65)  # the card finds up to 64, and min-p leaves fewer


def test_the_capital_of_france(tensix, real_model):
    result = ingot("run", real_model, "-p", "What is the capital of France?", "-n", 7, "--temp", 0, *tensix)
    assert "Paris" in result.stdout
    assert ("simulator's wall time" if "ttsim" in tensix else "(modelled)") in result.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_tiny_models_are_the_same_bits_on_both_simulators(ttsim, tiny, kind):
    assert compare(tiny(kind).path, checked(), "ttsim", 70)["max_logit_difference"] == 0


def test_the_real_model_is_the_same_bits_on_both_simulators(ttsim, real_model):
    assert compare(real_model, checked(), "ttsim", 6)["max_logit_difference"] == 0


def test_every_seed_delays_transfers_its_own_way_and_changes_no_token(model):
    def answer(*device):
        return ingot_json("run", model, "--raw", "-p", "abc", "-n", 3, "--temp", 0, "--ignore-eos", *device)

    answers = [answer("--device", "sim"), answer(*checked(seed=0)), answer(*checked(seed=2**63 - 1))]
    assert len({each["decode_tps"] for each in answers}) == len(answers)
    assert len({tuple(each["tokens"]) for each in answers}) == 1
    assert answer(*checked(seed=0)) == answers[1]


def test_ttsim_claims_no_speed_for_a_card(ttsim, tiny):
    model = tiny("Q8_0").path
    arguments = ["bench", model, "-p", 2, "-n", 2, "--depth", 70, "--batch", 3, "--device", "ttsim"]
    result = ingot_json(*arguments)
    assert result["decode_tps"] > 0
    assert (result["bandwidth_share"], result["modelled"]) == (None, False)
    assert "simulator's wall time" in ingot(*arguments).stdout
    assert "keeps no time" in refusal("profile", model, "--device", "ttsim")
