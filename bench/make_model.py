#!/usr/bin/env python3
"""Writes a Llama GGUF with random weights and no vocabulary. Speed depends on shapes, not values."""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import gguf
import numpy as np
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
}

STOCK_VALUES = 1 << 22
RUN_VALUES = 32  # a whole number of blocks in every type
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


class RandomMatrices:
    """Drawing and quantising a billion numbers is slow, so matrices are runs picked at random from a small stock."""

    def __init__(self, weight_type: gguf.GGMLQuantizationType) -> None:
        self.random = np.random.default_rng(0)
        values = self.random.normal(0, DEVIATION, STOCK_VALUES).astype(np.float32).reshape(-1, RUN_VALUES)
        self.stock = gguf.quantize(values, weight_type).view(np.uint8)

    def size_in_bytes(self, dimensions: tuple[int, ...]) -> int:
        return math.prod(dimensions) // RUN_VALUES * int(self.stock.shape[1])

    def draw(self, dimensions: tuple[int, ...]) -> NDArray[np.uint8]:
        picks = self.random.integers(len(self.stock), size=math.prod(dimensions) // RUN_VALUES)
        return np.take(self.stock, picks, axis=0)


def write_model(path: Path, shape: Shape, type_name: str) -> None:
    weight_type = gguf.GGMLQuantizationType[type_name.upper()]
    matrices = RandomMatrices(weight_type)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(FILE_TYPES[type_name])
    describe(writer, shape)
    float32 = np.dtype(np.float32)
    for name, dimensions in tensor_shapes(shape):
        if len(dimensions) == 1:
            writer.add_tensor_info(name, dimensions, float32, dimensions[0] * float32.itemsize)
        else:
            writer.add_tensor_info(name, dimensions, float32, matrices.size_in_bytes(dimensions), weight_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for _, dimensions in tensor_shapes(shape):  # one in memory at a time
        writer.write_tensor_data(np.ones(dimensions, float32) if len(dimensions) == 1 else matrices.draw(dimensions))
    writer.close()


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
