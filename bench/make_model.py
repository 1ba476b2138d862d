#!/usr/bin/env python3
"""Writes a GGUF with random weights and no vocabulary. Speed depends on shapes, not values."""

import argparse
import functools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import gguf
import numpy as np
from k_quants import Type, q4_k_m_type, quantise
from numpy.typing import NDArray

Shapes = Iterator[tuple[str, tuple[int, ...]]]


@dataclass(frozen=True)
class DeltaNet:
    key_heads: int
    value_heads: int
    head_size: int = 128
    taps: int = 4
    attention_interval: int = 4


@dataclass(frozen=True)
class Experts:
    count: int
    used: int


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int
    feed_forward: int  # in a mixture, of each expert
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    tied: bool
    architecture: str = "llama"
    delta_net: DeltaNet | None = None
    experts: Experts | None = None


SHAPES = {
    "smollm2-135m": Shape(30, 576, 1536, 9, 3, 64, 49_152, tied=True),
    "minicpm5-1b": Shape(24, 1536, 4608, 16, 2, 128, 130_560, tied=False),
    "llama-3.2-1b": Shape(16, 2048, 8192, 32, 8, 64, 128_256, tied=True),
    "llama-3.1-8b": Shape(32, 4096, 14336, 32, 8, 128, 128_256, tied=False),
    "qwen3-0.6b": Shape(28, 1024, 3072, 16, 8, 128, 151_936, True, "qwen3"),
    "qwen3-30b-a3b": Shape(48, 2048, 768, 32, 4, 128, 151_936, False, "qwen3moe", experts=Experts(128, 8)),
    "qwen3.5-4b": Shape(32, 2560, 9216, 16, 4, 256, 248_320, True, "qwen35", DeltaNet(16, 32)),
    "qwen3.5-27b": Shape(64, 5120, 17408, 24, 4, 256, 248_320, False, "qwen35", DeltaNet(16, 48)),
    "qwen3.5-35b-a3b": Shape(40, 2048, 512, 16, 2, 256, 248_320, False, "qwen35moe", DeltaNet(16, 32), Experts(256, 8)),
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
SMALL_BYTES = 1 << 20


def attention_shapes(shape: Shape) -> Shapes:
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    yield "attn_q.weight", (queries * (2 if shape.delta_net else 1), shape.hidden)
    yield "attn_k.weight", (keys, shape.hidden)
    yield "attn_v.weight", (keys, shape.hidden)
    yield "attn_output.weight", (shape.hidden, queries)
    if shape.architecture != "llama":
        yield "attn_q_norm.weight", (shape.head_size,)
        yield "attn_k_norm.weight", (shape.head_size,)


def delta_net_shapes(hidden: int, net: DeltaNet) -> Shapes:
    values = net.value_heads * net.head_size
    channels = 2 * net.key_heads * net.head_size + values
    yield "attn_qkv.weight", (channels, hidden)
    yield "attn_gate.weight", (values, hidden)
    yield "ssm_alpha.weight", (net.value_heads, hidden)
    yield "ssm_beta.weight", (net.value_heads, hidden)
    yield "ssm_dt.bias", (net.value_heads,)
    yield "ssm_a", (net.value_heads,)
    yield "ssm_conv1d.weight", (channels, net.taps)
    yield "ssm_norm.weight", (net.head_size,)
    yield "ssm_out.weight", (hidden, values)


def swiglu_shapes(shape: Shape, suffix: str = "", *count: int) -> Shapes:
    yield f"ffn_gate{suffix}.weight", (*count, shape.feed_forward, shape.hidden)
    yield f"ffn_up{suffix}.weight", (*count, shape.feed_forward, shape.hidden)
    yield f"ffn_down{suffix}.weight", (*count, shape.hidden, shape.feed_forward)


def layer_shapes(shape: Shape, layer: int) -> Shapes:
    yield "attn_norm.weight", (shape.hidden,)
    if shape.delta_net and (layer + 1) % shape.delta_net.attention_interval:
        yield from delta_net_shapes(shape.hidden, shape.delta_net)
    else:
        yield from attention_shapes(shape)
    yield "post_attention_norm.weight" if shape.delta_net else "ffn_norm.weight", (shape.hidden,)
    if not shape.experts:
        yield from swiglu_shapes(shape)
        return
    yield "ffn_gate_inp.weight", (shape.experts.count, shape.hidden)
    yield from swiglu_shapes(shape, "_exps", shape.experts.count)
    if shape.delta_net:
        yield "ffn_gate_inp_shexp.weight", (shape.hidden,)
        yield from swiglu_shapes(shape, "_shexp")


def tensor_shapes(shape: Shape) -> Shapes:
    yield "token_embd.weight", (shape.vocabulary, shape.hidden)
    for layer in range(shape.layers):
        yield from ((f"blk.{layer}.{name}", size) for name, size in layer_shapes(shape, layer))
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
    writer.add_rope_dimension_count(shape.head_size // 4 if shape.delta_net else shape.head_size)
    writer.add_rope_freq_base(500_000.0)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_tokenizer_model("none")
    if net := shape.delta_net:
        writer.add_ssm_conv_kernel(net.taps)
        writer.add_ssm_state_size(net.head_size)
        writer.add_ssm_group_count(net.key_heads)
        writer.add_ssm_time_step_rank(net.value_heads)
        writer.add_ssm_inner_size(net.value_heads * net.head_size)
        writer.add_full_attention_interval(net.attention_interval)
        writer.add_rope_dimension_sections([11, 11, 10, 0])
    if shape.experts:
        writer.add_expert_count(shape.experts.count)
        writer.add_expert_used_count(shape.experts.used)
        writer.add_expert_feed_forward_length(shape.feed_forward)
        if shape.delta_net:
            writer.add_expert_shared_feed_forward_length(shape.feed_forward)


def tensor_type(name: str, dimensions: tuple[int, ...], shape: Shape, file_type: str) -> Type:
    if len(dimensions) == 1 or name.endswith(("ffn_gate_inp.weight", "ssm_conv1d.weight")):
        return Type.F32
    if file_type == "q4_k_m":
        return q4_k_m_type(name, dimensions[-1], shape.layers, shape.tied)
    return gguf.GGMLQuantizationType[file_type.upper()]


def stored_bytes(dimensions: tuple[int, ...], weight_type: Type) -> int:
    return math.prod(gguf.quant_shape_to_byte_shape(dimensions, weight_type))


@functools.cache
def stock_of_runs(weight_type: Type) -> NDArray[np.uint8]:
    """Drawing and quantising a billion numbers is slow, so matrices are runs picked at random from a small stock."""
    values = np.random.default_rng(0).normal(0, DEVIATION, STOCK_VALUES).astype(np.float32)
    if weight_type == Type.F32:  # as in a real file, where these come from a checkpoint in bfloat16
        values = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
    block_values, _ = gguf.GGML_QUANT_SIZES[weight_type]
    return quantise(values.reshape(-1, max(block_values, SHORTEST_RUN)), weight_type).view(np.uint8)


def write_tensor(
    file: BinaryIO, name: str, dimensions: tuple[int, ...], weight_type: Type, random: np.random.Generator
) -> None:
    if len(dimensions) == 1 and "ffn_gate_inp" not in name:
        file.write(np.full(dimensions, -0.1 if name.endswith("ssm_a") else 1, np.float32).data)
        return
    stock = stock_of_runs(weight_type)
    for left in range(stored_bytes(dimensions, weight_type) // stock.shape[1], 0, -RUNS_AT_ONCE):
        file.write(stock.take(random.integers(len(stock), size=min(left, RUNS_AT_ONCE)), axis=0).data)


def write_model(path: Path, shape: Shape, file_type: str, sparse: bool = False) -> None:
    tensors = [(name, size, tensor_type(name, size, shape, file_type)) for name, size in tensor_shapes(shape)]
    writer = gguf.GGUFWriter(path, shape.architecture)
    writer.add_file_type(FILE_TYPES[file_type])
    describe(writer, shape)
    for name, size, weight_type in tensors:
        writer.add_tensor_info(name, size, np.dtype(np.float32), stored_bytes(size, weight_type), weight_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    random = np.random.default_rng(1)
    with path.open("r+b") as file:  # the writer would want each tensor whole in memory
        file.seek(0, os.SEEK_END)
        for name, size, weight_type in tensors:
            file.seek(-file.tell() % writer.data_alignment, os.SEEK_CUR)
            if sparse and stored_bytes(size, weight_type) > SMALL_BYTES:
                file.seek(stored_bytes(size, weight_type), os.SEEK_CUR)
            else:
                write_tensor(file, name, size, weight_type, random)
        file.truncate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("type", choices=FILE_TYPES)
    parser.add_argument("output", type=Path)
    parser.add_argument("--layers", type=int, help="in place of the shape's own count")
    parser.add_argument("--sparse", action="store_true", help="leave large tensors as holes, for timing-only runs")
    arguments = parser.parse_args()
    shape = SHAPES[arguments.shape]
    if arguments.layers is not None:
        if arguments.layers < 1:
            parser.error("--layers must be at least 1")
        shape = replace(shape, layers=arguments.layers)
    try:
        write_model(arguments.output, shape, arguments.type, arguments.sparse)
    except OSError as error:
        parser.exit(1, f"cannot write {arguments.output}: {error.strerror or error}\n")


if __name__ == "__main__":
    main()
