"""Logits from libingot through ctypes, for comparing it with other implementations."""

import ctypes
import os
from collections.abc import Iterable
from contextlib import ExitStack
from ctypes import POINTER, Structure, byref, c_bool, c_char, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class Error(Structure):
    _fields_ = (("status", c_int), ("message", c_char * 512))


class ModelInfo(Structure):
    """Only the fields that it starts with."""

    _fields_ = (("architecture", c_char_p), ("format", c_char_p), ("vocabulary", c_uint32))


class DeviceOptions(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("ttsim_library", c_char_p),
        ("threads", c_uint32),
        ("hazard_seed", c_uint64),
        ("timing_only", c_bool),
        ("pack_folder", c_char_p),
    )


class SessionOptions(Structure):
    _fields_ = (
        ("device", DeviceOptions),
        ("sequences", c_uint32),
        ("context", c_uint32),
        ("prompt_tokens", c_uint64),
        ("total_tokens", c_uint64),
        ("pools_cache", c_bool),
    )


class Feed(Structure):
    _fields_ = (("sequence", c_void_p), ("tokens", c_void_p), ("n_tokens", c_size_t), ("n_logits", c_size_t))


def logits_of(
    library: Path, model_path: Path, tokens: list[int], device: str = "cpu", cuts: Iterable[int] = ()
) -> NDArray[np.float32]:
    """The logits after each token, as [tokens][vocabulary]. A new feed starts at each position in `cuts`."""
    ingot = ctypes.CDLL(str(library))
    ingot.ingot_model_describe.restype = POINTER(ModelInfo)
    ingot.ingot_session_sequence.restype = c_void_p
    model, session, error = c_void_p(), c_void_p(), Error()

    def check(status: int) -> None:
        if status:
            raise RuntimeError(error.message.decode(errors="replace"))

    with ExitStack() as closing:
        check(ingot.ingot_model_open(bytes(model_path), byref(model), byref(error)))
        closing.callback(ingot.ingot_model_close, model)
        options = SessionOptions(DeviceOptions(device.encode(), os.getenvb(b"TT_METAL_SIMULATOR")), context=len(tokens))
        check(ingot.ingot_session_open(model, byref(options), byref(session), byref(error)))
        closing.callback(ingot.ingot_session_close, session)

        ids = np.array(tokens, np.uint32)
        logits = np.empty((len(tokens), ingot.ingot_model_describe(model).contents.vocabulary), np.float32)
        sequence = ingot.ingot_session_sequence(session, c_size_t(0))
        for start, end in pairwise([0, *cuts, len(ids)]):
            feed = Feed(sequence, ids[start:].ctypes.data, end - start, end - start)
            rows = c_void_p(logits[start:].ctypes.data)
            check(ingot.ingot_session_step(session, byref(feed), c_size_t(1), rows, byref(error)))
    return logits
