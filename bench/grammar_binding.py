"""The library's grammars, and greedy samplers under them, called from Python."""

import ctypes
import weakref

import numpy as np
from numpy.typing import NDArray
from tokenize_binding import Tokenizer


class GrammarOptions(ctypes.Structure):
    _fields_ = (("reasoning_end", ctypes.c_char_p), ("reasoning_start", ctypes.c_char_p), ("is_lenient", ctypes.c_bool))


class SamplerOptions(ctypes.Structure):
    _fields_ = (
        ("top_k", ctypes.c_uint32),
        ("top_p", ctypes.c_double),
        ("min_p", ctypes.c_double),
        ("temperature", ctypes.c_double),
        ("seed", ctypes.c_uint64),
        ("repeat_penalty", ctypes.c_double),
        ("repeat_last_n", ctypes.c_uint32),
        ("presence_penalty", ctypes.c_double),
        ("frequency_penalty", ctypes.c_double),
        ("biases", ctypes.c_void_p),
        ("n_biases", ctypes.c_size_t),
        ("grammar", ctypes.c_void_p),
        ("wants_logprobs", ctypes.c_bool),
        ("top_logprobs", ctypes.c_uint32),
    )


class Grammar:
    def __init__(self, tokenizer: Tokenizer, schema: str, **options: bytes | bool) -> None:
        self.tokenizer, self.handle, text = tokenizer, ctypes.c_void_p(), schema.encode()
        settings, length = ctypes.byref(GrammarOptions(**options)), ctypes.c_size_t(len(text))
        tokenizer.call("ingot_grammar_open", tokenizer.handle, text, length, settings, ctypes.byref(self.handle))
        weakref.finalize(self, tokenizer.library.ingot_grammar_close, self.handle)


class Sampler:
    def __init__(self, tokenizer: Tokenizer, vocabulary: int, grammar: Grammar | None) -> None:
        self.library, self.grammar, self.handle = tokenizer.library, grammar, ctypes.c_void_p()
        options = SamplerOptions(grammar=grammar.handle if grammar else None)
        tokenizer.call("ingot_sampler_open", vocabulary, ctypes.byref(options), ctypes.byref(self.handle))
        weakref.finalize(self, self.library.ingot_sampler_close, self.handle)

    def pick(self, logits: NDArray[np.float32]) -> int:
        return int(self.library.ingot_sampler_pick(self.handle, ctypes.c_void_p(logits.ctypes.data)))
