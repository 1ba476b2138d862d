"""Leading a sampler through a grammar with made-up logits, and judging what comes out."""

import json
import os

import numpy as np
from jsonschema import Draft202012Validator, validators
from program import LIBRARY
from tiny_llama import TOKENS

# isort: split
# tiny_llama has put bench/ on the path.
from grammar_binding import Grammar, Sampler
from tokenize_binding import Tokenizer

EFFORT = int(os.environ.get("INGOT_TEST_SCHEMA_EFFORT", "1"))

# Like real tokens, these cross the ends of values, and cut escapes and characters in two.
PIECES = [bytes([byte]) for byte in range(256)] + [
    *rb'{" ": ":" "," ", "} "] }, ], }] ]} }} ]] [[ [{ [] {} "" :[ :{ 1} 0, 00 12 .5 e+ -1 \" \\ \n'.split(),
    *rb"\u00 \ud83d \ude00 \udc ab abc name true null ,null false} @a .com :// k>{ </ think> <think".split(),
    *(b'": "', b', "', b"\n  ", b"\n\n", b"    ", b" a", "é".encode(), "日本".encode(), "😀".encode()),
    *(b"\xf0\x9f", b"\x98\x80", b'\xa9"', b"a\xc3", b"\xed\xa0", b"\xc0\x80", b"\xf4\x90", b"a" * 300),
]
CONTROLS = [b"<think>", b"</think>", b"[1]", b"<|im_end|>"]
THINK, UNTHINK, LOOKS_LIKE_JSON, END, PAST_THE_VOCABULARY, SIZE = range(len(PIECES), len(PIECES) + 6)
OPENERS = [[token for token, piece in enumerate(PIECES) if bracket in piece] for bracket in (b"[", b"{")]
BLANKS = [token for token, piece in enumerate(PIECES) if piece.isspace()]
CLOSERS = [*b'"]},', END]


def validator_of(schema):
    kind = validators.validator_for(schema, Draft202012Validator)
    return kind(schema, format_checker=kind.FORMAT_CHECKER)


def parsed(text):
    """Python's parser takes more than JSON unless it is told not to."""

    def refuse(constant):
        raise ValueError(constant)

    value = json.loads(text.decode(), parse_constant=refuse)
    json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # no lone surrogate, and no overflow
    return value


class Vocabulary:
    def __init__(self, folder):
        byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
        spelled = {"".join(TOKENS[byte] for byte in piece): token for token, piece in enumerate(PIECES)}
        added = [{"id": i, "content": text.decode(), "special": True} for i, text in enumerate(CONTROLS, THINK)]
        model = {"type": "BPE", "vocab": spelled, "merges": ["a b"]}
        whole = {"added_tokens": added, "pre_tokenizer": byte_level, "decoder": byte_level, "model": model}
        (folder / "tokenizer.json").write_text(json.dumps(whole))
        self.tokenizer = Tokenizer(LIBRARY, folder)

    def bind(self, schema, **options):
        return Walker(Grammar(self.tokenizer, schema if isinstance(schema, str) else json.dumps(schema), **options))


def tokens_of(text):
    """The longest piece first."""
    text, tokens = text.encode(errors="surrogateescape"), []
    while text:
        tokens.append(max((t for t in (text[0], *range(256, THINK)) if text.startswith(PIECES[t])), key=length_of))
        text = text[length_of(tokens[-1]) :]
    return tokens


def length_of(token):
    return len(PIECES[token])


class Walker:
    def __init__(self, grammar):
        self.grammar = grammar

    def sampler(self):
        return Sampler(self.grammar.tokenizer, SIZE, self.grammar)

    def follows(self, tokens):
        """Whether the tokens may come first. A sampler's own pick and the mask of all tokens must agree on that."""

        def leads(distraction):
            sampler = self.sampler()
            for token in tokens:
                logits = np.zeros(SIZE, np.float32)
                logits[[token, PAST_THE_VOCABULARY]] = 1, distraction
                if sampler.pick(logits) != token:
                    return False
            return True

        verdict = leads(0)
        assert verdict == leads(2)
        return verdict

    def writes(self, text):
        """Whether the text is a whole answer, however it is cut into tokens."""
        verdict = self.follows([*text.encode(errors="surrogateescape"), END])
        assert verdict == self.follows([*tokens_of(text), END])
        return verdict

    def walk(self, random):
        """Any answer. The longer it gets, the more it wants to end."""
        sampler, text, urge = self.sampler(), b"", random.uniform(0, 3)
        for step in range(20_000):
            logits = random.standard_normal(SIZE, np.float32)
            logits[256:] += 0.5
            logits[OPENERS[step // 2000 % 2]] -= step / 100  # either may be the one that recurs
            logits[OPENERS[0] + OPENERS[1]] -= step / 100
            logits[BLANKS] -= step / 30
            logits[CLOSERS[:3] if step > 100 else CLOSERS] += min(urge + step / 50, 4)
            if (token := sampler.pick(logits)) == END:
                return text
            text += PIECES[token]
        raise AssertionError(f"no end to {text[:300]}")

    def check_walks(self, schema, count, seed=0):
        validator, random = validator_of(schema), np.random.default_rng(seed)
        values = [parsed(self.walk(random)) for _ in range(count)]
        for value in values:
            validator.validate(value)
        return values
