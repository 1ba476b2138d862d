"""Models that answer under a schema, through `ingot run`."""

import contextlib
import json
import os
import re

import pytest
from program import ingot, ingot_json, refusal
from terminal import PROMPT, Terminal
from user_schemas import SCHEMAS
from walking import parsed, validator_of

QUESTIONS = {
    "Person": "Describe a famous scientist in JSON.",
    "Home": "Write a poem about the sea.",
    "Tree": "Give a small family tree as JSON.",
    "Event": "Invent a concert, as JSON.",
    "Reasoning": "What is 17 + 25?",
    "Zod": "Réponds en français : qui es-tu ?",
}
N_ANSWERS = int(os.environ.get("INGOT_TEST_SCHEMA_ANSWERS", "3"))
DIGIT = json.dumps({"type": "integer", "minimum": 0, "maximum": 9})


@pytest.mark.parametrize("seed", range(N_ANSWERS))
def test_a_real_model_answers_validly(real_model, seed):
    name, question = list(QUESTIONS.items())[seed % len(QUESTIONS)]
    flags = "--quant", "q8_0", "-t", 1, "-n", 4000, "--seed", seed, "--json-schema", json.dumps(SCHEMAS[name])
    answer = ingot_json("run", real_model, "-p", question, *flags)
    assert answer["finish_reason"] == "stop"
    validator_of(SCHEMAS[name]).validate(parsed(answer["text"].encode()))


def test_drafts_change_nothing(model):
    schema = json.dumps({"items": {"enum": ["abcabc", "abcabd"]}, "minItems": 8, "maxItems": 8})
    flags = "run", model, "-p", '["abcabc","abcabc"]', "--seed", 1, "-j", schema
    drafted, plain = ingot_json(*flags), ingot_json(*flags, "--draft", "off")
    assert drafted["accepted_tokens"] > 0
    assert drafted["tokens"] == plain["tokens"]
    assert len(json.loads(plain["text"])) == 8


def test_a_schema_from_a_file_as_windows_saves_it(model, tmp_path):
    (tmp_path / "schema.json").write_text('\ufeff{\r\n"const": "é"\r\n}\r\n')
    assert ingot("run", model, "-p", "Hi", "-jf", tmp_path / "schema.json").stdout.strip() == '"é"'


@pytest.mark.parametrize(("prompt", "is_bound"), [("<think>\n", False), ("<think></think>\n", True), ("Hi", True)])
def test_reasoning_that_the_prompt_opens_is_free(model, prompt, is_bound):
    answer = ingot_json("run", model, "--raw", "-p", prompt, "-n", 30, "--temp", 0, "-j", DIGIT)
    assert bool(re.fullmatch(r"\s*\d", answer["text"])) == is_bound


def test_each_answer_of_a_chat_is_bound(model):
    with contextlib.closing(Terminal("run", model, "-j", '{"const": "bound"}')) as chat:
        chat.read_until(PROMPT)
        assert all('"bound"' in chat.say(message) for message in ("One", "Two"))


@pytest.mark.parametrize(
    ("flags", "status", "reason"),
    [
        (["-j", '{"items": {"not": {"const": 1}}}'], 1, '"not" at #/items cannot be enforced'),
        (["-j", "schema.json"], 2, "the schema is not JSON"),
        (["-j", ""], 1, "the schema is empty"),
        (["-jf", "absent.json"], 1, "absent.json"),
        (["-j", DIGIT, "-jf", "schema.json"], 2, "not both"),
        (["-j", DIGIT, "--ignore-eos"], 2, "--ignore-eos"),
    ],
)
def test_refusals(model, flags, status, reason):
    assert reason in refusal("run", model, "-p", "Hi", *flags, status=status)
