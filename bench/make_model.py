#!/usr/bin/env python3
"""Writes a Llama GGUF with random weights and no vocabulary. Speed depends on shapes, not values."""

import argparse
import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import gguf
import numpy as np
from k_quants import Type, q4_k_m_type, quantise
from numpy.typing import NDArray


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int
    feed_forward: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    tied: bool


SHAPES = {
    "smollm2-135m": Shape(30, 576, 1536, 9, 3, 64, 49_152, tied=True),
    "minicpm5-1b": Shape(24, 1536, 4608, 16, 2, 128, 130_560, tied=False),
    "llama-3.2-1b": Shape(16, 2048, 8192, 32, 8, 64, 128_256, tied=True),
    "llama-3.1-8b": Shape(32, 4096, 14336, 32, 8, 128, 128_256, tied=False),
}

FILE_TYPES = {
    "f32": gguf.LlamaFileType.ALL_F32,
    "f16": gguf.LlamaFileType.MOSTLY_F16,
    "bf16": gguf.LlamaFileType.MOSTLY_BF16,
    "q8_0": gguf.LlamaFileType.MOSTLY_Q8_0,
    "q4_0": gguf.LlamaFileType.MOSTLY_Q4_0,
    "q4_k_m": gguf.LlamaFileType.MOSTLY_Q4_K_M,
}

STOCK_VALUES = 1 << 22
SHORTEST_RUN = 32
RUNS_AT_ONCE = 1 << 16
DEVIATION = 0.02


def tensor_shapes(shape: Shape) -> Iterator[tuple[str, tuple[int, ...]]]:
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    yield "token_embd.weight", (shape.vocabulary, shape.hidden)
    for layer in range(shape.layers):
        yield f"blk.{layer}.attn_norm.weight", (shape.hidden,)
        yield f"blk.{layer}.attn_q.weight", (queries, shape.hidden)
        yield f"blk.{layer}.attn_k.weight", (keys, shape.hidden)
        yield f"blk.{layer}.attn_v.weight", (keys, shape.hidden)
        yield f"blk.{layer}.attn_output.weight", (shape.hidden, queries)
        yield f"blk.{layer}.ffn_norm.weight", (shape.hidden,)
        yield f"blk.{layer}.ffn_gate.weight", (shape.feed_forward, shape.hidden)
        yield f"blk.{layer}.ffn_up.weight", (shape.feed_forward, shape.hidden)
        yield f"blk.{layer}.ffn_down.weight", (shape.hidden, shape.feed_forward)
    yield "output_norm.weight", (shape.hidden,)
    if not shape.tied:
        yield "output.weight", (shape.vocabulary, shape.hidden)


def describe(writer: gguf.GGUFWriter, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(131_072)
    writer.add_embedding_length(shape.hidden)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_rope_dimension_count(shape.head_size)
    writer.add_rope_freq_base(500_000.0)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_tokenizer_model("none")


def tensor_type(name: str, dimensions: tuple[int, ...], shape: Shape, file_type: str) -> Type:
    if len(dimensions) == 1:
        return Type.F32
    if file_type == "q4_k_m":
        return q4_k_m_type(name, dimensions[1], shape.layers, shape.tied)
    return gguf.GGMLQuantizationType[file_type.upper()]


def stored_bytes(dimensions: tuple[int, ...], weight_type: Type) -> int:
    return math.prod(gguf.quant_shape_to_byte_shape(dimensions, weight_type))


@functools.cache
def stock_of_runs(weight_type: Type) -> NDArray[np.uint8]:
    """Drawing and quantising a billion numbers is slow, so matrices are runs picked at random from a small stock."""
    values = np.random.default_rng(0).normal(0, DEVIATION, STOCK_VALUES).astype(np.float32)
    block_values, _ = gguf.GGML_QUANT_SIZES[weight_type]
    return quantise(values.reshape(-1, max(block_values, SHORTEST_RUN)), weight_type).view(np.uint8)


def write_tensor(file: BinaryIO, dimensions: tuple[int, ...], weight_type: Type, random: np.random.Generator) -> None:
    if len(dimensions) == 1:
        file.write(np.ones(dimensions, np.float32).data)
        return
    stock = stock_of_runs(weight_type)
    for left in range(stored_bytes(dimensions, weight_type) // stock.shape[1], 0, -RUNS_AT_ONCE):
        file.write(stock.take(random.integers(len(stock), size=min(left, RUNS_AT_ONCE)), axis=0).data)


def write_model(path: Path, shape: Shape, file_type: str) -> None:
    tensors = [(name, size, tensor_type(name, size, shape, file_type)) for name, size in tensor_shapes(shape)]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(FILE_TYPES[file_type])
    describe(writer, shape)
    for name, size, weight_type in tensors:
        writer.add_tensor_info(name, size, np.dtype(np.float32), stored_bytes(size, weight_type), weight_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    random = np.random.default_rng(1)
    with path.open("ab") as file:  # the writer would want each tensor whole in memory
        for _, size, weight_type in tensors:
            file.write(bytes(-file.tell() % writer.data_alignment))
            write_tensor(file, size, weight_type, random)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("type", choices=FILE_TYPES)
    parser.add_argument("output", type=Path)
    parser.add_argument("--layers", type=int, help="in place of the shape's own count")
    arguments = parser.parse_args()
    shape = SHAPES[arguments.shape]
    if arguments.layers is not None:
        if arguments.layers < 1:
            parser.error("--layers must be at least 1")
        shape = replace(shape, layers=arguments.layers)
    try:
        write_model(arguments.output, shape, arguments.type)
    except OSError as error:
        parser.exit(1, f"cannot write {arguments.output}: {error.strerror or error}\n")


if __name__ == "__main__":
    main()
