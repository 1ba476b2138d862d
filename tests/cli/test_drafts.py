"""Drafts change the speed of an answer, and nothing else."""

import pytest
from program import ingot, ingot_json

OUTCOME = ["text", "tokens", "finish_reason"]
PASSAGE = "The keeper climbed the ninety steps at dusk, trimmed the wick, and wrote the weather in a green book."


def drafted_answer(*arguments):
    """The answer with drafts, which is also the answer without."""
    drafted, plain = ingot_json("run", *arguments), ingot_json("run", *arguments, "--draft", "off")
    assert [drafted[field] for field in OUTCOME] == [plain[field] for field in OUTCOME]
    assert plain["drafted_tokens"] == plain["accepted_tokens"] == 0
    assert drafted["accepted_tokens"] <= drafted["drafted_tokens"]
    return drafted


def repeating(model, *sampling):
    """Arguments whose prompt holds every byte that a prompt can, so that there is nearly always a guess."""
    return [model, "--raw", "-p", bytes(range(1, 128)), "--ignore-eos", *sampling]


@pytest.mark.parametrize("device", ["cpu", "ref"])
@pytest.mark.parametrize("sampling", [["--temp", 0], ["--seed", 3], ["--seed", 3, "--top-k", 0, "--temp", 0.3]])
def test_the_answer_is_the_same_up_to_the_end_of_the_context(model, device, sampling):
    answer = drafted_answer(*repeating(model, *sampling), "--device", device)
    assert answer["finish_reason"] == "length"
    assert answer["drafted_tokens"] > 0


def test_on_sim_the_answer_is_the_same_and_the_counts_are_reported(model):
    arguments = [*repeating(model, "--temp", 0), "-n", 22, "--device", "sim"]
    answer = drafted_answer(*arguments)
    assert answer["accepted_tokens"] > 0
    counts = f"(modelled); accepted {answer['accepted_tokens']} of {answer['drafted_tokens']} drafted\n"
    assert ingot("run", *arguments).stderr.endswith(counts)


@pytest.mark.parametrize("sampling", [["--temp", 0], ["--seed", 1]])
def test_a_real_model_quotes_a_passage(real_model, sampling):
    answer = drafted_answer(real_model, "--raw", "-p", f"{PASSAGE}\n{PASSAGE}\nThe keeper", "-n", 17, *sampling)
    assert answer["text"] in PASSAGE
    assert answer["accepted_tokens"] > 0
