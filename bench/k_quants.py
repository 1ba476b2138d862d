"""What gguf-py lacks to write a Q4_K_M file: which tensor takes which type, and quantisers for Q4_K and Q6_K.

The quantisers are for random normal values. They take each scale from the extremes, where llama.cpp searches for it.
"""

from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Type = gguf.GGMLQuantizationType
Floats = NDArray[np.floating[Any]]
Bytes = NDArray[np.uint8]


def q4_k_m_type(name: str, columns: int, layers: int, tied: bool) -> Type:
    """llama-quantize's choice for a matrix that it quantises, unless the model is a 70B or has just 8 experts."""
    match name.removesuffix(".weight").split("."):
        case ["blk", number, "attn_v" | "attn_qkv" | "ffn_down" | "ffn_down_exps" | "ffn_down_shexp"]:
            # In the first and last eighths, and each third layer between.
            layer, first, last = int(number), layers // 8, 7 * layers // 8
            finer = not first <= layer < last or (layer - first) % 3 == 2
        case parts:
            finer = parts == ["token_embd" if tied else "output"]
    if columns % gguf.QK_K:
        return Type.Q8_0 if finer else Type.Q5_0
    return Type.Q6_K if finer else Type.Q4_K


def as_multiples(values: Floats, most: int) -> tuple[Floats, Floats]:
    """For each block of [blocks][runs][1] values: an fp16 unit, and whole numbers of it up to `most`."""
    unit = (np.abs(values).max(1, keepdims=True) / most).astype(np.float16)
    return unit, np.rint(values / unit).clip(-most, most)


def join(*fields: NDArray[Any]) -> Bytes:
    return np.hstack([field.reshape(len(field), -1).view(np.uint8) for field in fields])


def pack(fields: Bytes, bits: int) -> Bytes:
    """The last axis but one goes into a byte, lowest bits first."""
    shifts = np.arange(0, 8, bits, dtype=np.uint8)[:, None]
    return np.asarray((fields % 2**bits << shifts).sum(-2), np.uint8)


def q4_k_blocks(values: Floats) -> Bytes:
    runs = values.reshape(-1, 8, 32)
    offsets = -runs.min(2, keepdims=True).clip(max=0)
    step_unit, scales = as_multiples((runs.max(2, keepdims=True) + offsets) / 15, 63)
    offset_unit, minimums = as_multiples(offsets, 63)
    codes = np.rint((runs + offset_unit * minimums) / (step_unit * scales)).clip(0, 15).astype(np.uint8)
    first, last = np.split(np.stack([scales, minimums], 1)[..., 0].astype(np.uint8), 2, -1)
    return join(step_unit, offset_unit, first | last >> 4 << 6, pack(last, 4), pack(codes.reshape(-1, 4, 2, 32), 4))


def q6_k_blocks(values: Floats) -> Bytes:
    runs = values.reshape(-1, 16, 16)
    unit, scales = as_multiples(np.take_along_axis(runs, np.abs(runs).argmax(2, keepdims=True), 2) / -32, 127)
    codes = (np.rint(runs / (unit * scales)).clip(-32, 31) + 32).astype(np.uint8)
    low, high = pack(codes.reshape(-1, 2, 2, 64), 4), pack(codes.reshape(-1, 2, 4, 32) >> 4, 2)
    return join(low, high, scales.astype(np.int8), unit)


def quantise(values: Floats, weight_type: Type) -> NDArray[Any]:
    """gguf.quantize, with two more types."""
    if blocks_of := {Type.Q4_K: q4_k_blocks, Type.Q6_K: q6_k_blocks}.get(weight_type):
        return blocks_of(values).reshape(len(values), -1)
    return gguf.quantize(values, weight_type)
