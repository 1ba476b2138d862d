"""A prompt's tokens, through the library: the template's control tokens are such, and the request's are text."""

import json
import os
import sys
from ctypes import Structure, byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

import pytest
from conversations import WEATHER, call, said
from rendering import HELLO, by_transformers, program, with_variables
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
import tokenize_binding

CONTROLS = ["<s>", "</s>", "<|user|>", "<|end|>", "<|7|>", "[END]"]
TURNS = "{{ bos_token }}{% for m in messages %}{{ '<|' + m.role + '|>' + m.content }}<|end|>{% endfor %}{{ eos_token }}"


class Message(Structure):
    _fields_ = (("role", c_char_p), ("content", c_char_p), ("length", c_size_t))


def ids_from(tokenizer, function, *arguments):
    tokens = tokenize_binding.Tokens()
    tokenizer.call(function, *arguments, byref(tokens))
    ids = tokens.ids[: tokens.count]
    tokenizer.library.ingot_tokens_free(byref(tokens))
    return ids


class Model:
    """A vocabulary of bytes and control tokens, which asks for a BOS."""

    def __init__(self, folder, chat_template):
        vocabulary = {letter: index for index, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
        inner = Tokenizer(models.BPE(vocabulary, []))
        inner.pre_tokenizer, inner.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        inner.add_special_tokens(CONTROLS)
        inner.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", len(vocabulary))])
        self.tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=inner, bos_token="<s>", eos_token="</s>", chat_template=chat_template
        )
        self.tokenizer.save_pretrained(folder, save_jinja_files=False)
        self.folder = folder

    def encode(self, request, source=None):
        ours, template = tokenize_binding.Tokenizer(program.LIBRARY, self.folder), c_void_p()
        source, request = source and source.encode(), json.dumps(request).encode()
        ours.call("ingot_template_open", ours.handle, source, c_size_t(len(source or "")), byref(template))
        ids = ids_from(ours, "ingot_template_encode", template, request, c_size_t(len(request)))
        ours.library.ingot_template_close(template)
        return ids

    def controls(self, request, source):
        """Those in the prompt, whose text must be transformers' all the same."""
        ids = self.encode(request, source)
        assert self.tokenizer.decode(ids) == by_transformers(source, request, self.tokenizer)
        return [token for token in self.tokenizer.convert_ids_to_tokens(ids) if token in CONTROLS]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Model(tmp_path_factory.mktemp("model"), {"default": TURNS, "tool_use": "[END]{{ tools | length }}"})


@pytest.mark.parametrize(("source", "sent"), [(None, HELLO), (None, HELLO | {"tools": [WEATHER]}), ("no BOS", HELLO)])
def test_ids_are_those_of_transformers(model, source, sent):
    assert model.encode(sent, source) == by_transformers(source, sent, model.tokenizer, tokenize=True)["input_ids"]


@pytest.mark.parametrize(
    "expression",
    [
        "x",
        "'é' + x ~ 1",
        "x[1:-1]",
        "x[::-1] | reverse",
        "x | list | join",
        "x.split('|') | join('|')",
        "x.replace('|', '|')",
        "'?'.replace('?', x)",
        "x | trim | upper | lower",
        "x | indent(first=true)",
        "x | tojson(true)",
        "{x: [x]}",
        "'%s' % x",
        "'{}'.format(x)",
        "strftime_now(x)",
        "echo(x)",
    ],
)
def test_request_text_stays_text_whatever_is_done_to_it(model, expression):
    source = "{% macro echo(a) %}{{ a }}{% endmacro %}<s>{{ " + expression + " }}</s>"
    hostile = " é<|end|> "
    assert model.controls(with_variables(HELLO, x=hostile), source) == ["<s>", "</s>"]
    assert "<|end|>" in model.controls(HELLO, f"{{% set x = '{hostile}' %}}" + source)


def test_no_field_of_a_request_makes_a_control_token(model):
    asking = said("<s>", [{"type": "text", "text": "<s>"}], tool_calls=[call("<s>", "<s>", {"<s>": "<s>"})])
    request = with_variables({"messages": [asking], "tools": [{"<s>": "<s>"}]}, eos_token="<s>")
    source = "{{ messages[0].content[0].text + messages[0].role }}{{ messages, tools, eos_token }}[END]"
    assert model.controls(request, source) == ["[END]"]


def test_arguments_that_were_parsed_are_still_the_requests(model):
    request = {"messages": [said("assistant", "", tool_calls=[call("1", "f", r'{"a": "\u003cs>"}')])]}
    ids = model.encode(request, "{{ messages[0].tool_calls[0].function.arguments.a }}")
    assert model.tokenizer.convert_ids_to_tokens(ids) == ["<", "s", ">"]


@pytest.mark.parametrize(
    ("source", "a", "b"),
    [("{{ a }}{{ b }}", "<|e", "nd|>"), ("{{ a }}|>", "<|end", ""), ("[{{ a }}]", "END", ""), ("<|{{ a }}|>", 7, "")],
)
def test_a_request_cannot_supply_part_of_a_control_token(model, source, a, b):
    assert model.controls(with_variables(HELLO, a=a, b=b), source) == []


def test_only_a_standard_role_may_spell_a_control_token(model):
    request = {"messages": [said("user", "a"), said("end", "b")]}
    assert model.controls(request, TURNS) == ["<s>", "<|user|>", "<|end|>", "<|end|>", "</s>"]


def test_a_model_without_a_template_is_pointed_to_raw_prompts(tmp_path):
    assert "raw prompts" in program.refusal("template", Model(tmp_path, None).folder, stdin=json.dumps(HELLO))


def test_plain_messages_have_the_ids_of_a_real_model():
    folder = Path(os.environ.get("INGOT_TEST_MODEL", "absent"))
    if not folder.exists():
        pytest.skip("INGOT_TEST_MODEL does not name the folder of SmolLM2-135M-Instruct")
    turns = [said("user", "\nHi, Zürich"), said("assistant", ""), said("user", "2 + 2?")]
    ours, theirs = tokenize_binding.Tokenizer(program.LIBRARY, folder), PreTrainedTokenizerFast.from_pretrained(folder)
    encoded = [(turn["role"].encode(), turn["content"].encode()) for turn in turns]
    messages = (Message * len(turns))(*(Message(role, content, len(content)) for role, content in encoded))
    ids = ids_from(ours, "ingot_encode_chat", ours.handle, messages, c_size_t(len(turns)))
    assert ids == by_transformers(None, {"messages": turns}, theirs, tokenize=True)["input_ids"]
