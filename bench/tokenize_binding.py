"""The library's tokeniser, called from Python."""

import ctypes
import weakref
from collections.abc import Iterable
from pathlib import Path

ADD_BOS, PARSE_SPECIAL = 1, 2


class Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 512))


class Tokens(ctypes.Structure):
    _fields_ = (("ids", ctypes.POINTER(ctypes.c_uint32)), ("count", ctypes.c_size_t), ("capacity", ctypes.c_size_t))


class Tokenizer:
    def __init__(self, library: Path, model: Path) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.ingot_decoder_push.restype = self.library.ingot_decoder_finish.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p()
        self.call("ingot_tokenizer_open", bytes(model), ctypes.byref(self.handle))
        weakref.finalize(self, self.library.ingot_tokenizer_close, self.handle)

    def call(self, function: str, *arguments: object) -> None:
        error = Error()
        if self.library[function](*arguments, ctypes.byref(error)):
            raise ValueError(error.message.decode(errors="replace"))

    def encode(self, text: str, flags: int = ADD_BOS | PARSE_SPECIAL) -> list[int]:
        data, tokens = text.encode(), Tokens()
        try:
            self.call("ingot_encode", self.handle, data, ctypes.c_size_t(len(data)), flags, ctypes.byref(tokens))
            return list(tokens.ids[: tokens.count])
        finally:
            self.library.ingot_tokens_free(ctypes.byref(tokens))

    def decode(self, ids: Iterable[int]) -> str:
        decoder, length, text = ctypes.c_void_p(), ctypes.c_size_t(), bytearray()
        self.call("ingot_decoder_open", self.handle, ctypes.byref(decoder))
        for token in ids:
            piece = self.library.ingot_decoder_push(decoder, token, ctypes.byref(length))
            text += ctypes.string_at(piece, length.value)
        piece = self.library.ingot_decoder_finish(decoder, ctypes.byref(length))
        text += ctypes.string_at(piece, length.value)
        self.library.ingot_decoder_close(decoder)
        return text.decode()
