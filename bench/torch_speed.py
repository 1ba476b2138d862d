"""The baseline on a GPU: a Llama shape in PyTorch, in BF16, with joined projections and each step one CUDA graph."""

import time
from collections.abc import Callable

import torch
from make_model import Shape
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # the CPU only rehearses


def weight(*size: int) -> torch.Tensor:
    return torch.randn(size, dtype=torch.bfloat16, device=DEVICE) * 0.02


class Llama:
    def __init__(self, shape: Shape, context: int) -> None:
        self.shape = shape
        queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
        self.embedding = weight(shape.vocabulary, shape.hidden)
        self.output = self.embedding if shape.tied else weight(shape.vocabulary, shape.hidden)
        self.gains = torch.ones_like(self.embedding[0])
        sizes = [
            (queries + 2 * keys, shape.hidden),
            (shape.hidden, queries),
            (2 * shape.feed_forward, shape.hidden),
            (shape.hidden, shape.feed_forward),
            (2, 1, shape.kv_heads, context, shape.head_size),
        ]
        self.layers = [[weight(*size) for size in sizes] for _ in range(shape.layers)]
        self.places = torch.arange(context, device=DEVICE)
        frequencies = 5e5 ** -(torch.arange(0, shape.head_size, 2, device=DEVICE) / shape.head_size)
        angles = torch.outer(self.places, frequencies)
        self.cosines = angles.cos().repeat(1, 2).bfloat16()
        self.sines = torch.cat([-angles.sin(), angles.sin()], 1).bfloat16()

    def normalise(self, x: torch.Tensor) -> torch.Tensor:
        return functional.rms_norm(x, self.gains.shape, self.gains, 1e-5)

    def next_token(self, tokens: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        """Several tokens are a prompt, from position 0."""
        shape, rows = self.shape, len(tokens)
        cosines, sines = self.cosines[positions], self.sines[positions]
        mask = None if rows > 1 else self.places <= positions[:, None]
        x = self.embedding[tokens]
        for joined, attended, widening, narrowing, cache in self.layers:
            heads = functional.linear(self.normalise(x), joined).view(1, rows, -1, shape.head_size).transpose(1, 2)
            turned, values = heads.split([shape.heads + shape.kv_heads, shape.kv_heads], 1)
            turned = torch.addcmul(turned * cosines, turned.roll(shape.head_size // 2, -1), sines)
            queries, keys = turned.split([shape.heads, shape.kv_heads], 1)
            cache[0].index_copy_(2, positions, keys)
            cache[1].index_copy_(2, positions, values)
            if rows > 1:
                mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True, enable_gqa=True)
            else:  # a group's heads as rows, since the fused kernels take no mask with groups
                grouped = queries.reshape(1, shape.kv_heads, -1, shape.head_size)
                mixed = functional.scaled_dot_product_attention(grouped, cache[0], cache[1], mask).reshape(
                    queries.shape
                )
            x = torch.addmm(x, mixed.transpose(1, 2).reshape(rows, -1), attended.T)
            gate, up = functional.linear(self.normalise(x), widening).chunk(2, -1)
            x = torch.addmm(x, functional.silu(gate) * up, narrowing.T)
        return functional.linear(self.normalise(x[-1:]), self.output).argmax(-1)


def as_graph(step: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()  # libraries set themselves up outside the capture
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return result

    return replay


def tokens_per_second(shape: Shape, rows: int, steps: int) -> float:
    """Like Ingot, it waits for each step's token."""
    model = Llama(shape, context=max(rows, steps))
    tokens, positions = torch.randint(shape.vocabulary, (rows,), device=DEVICE), torch.arange(rows, device=DEVICE)

    def step() -> torch.Tensor:
        return model.next_token(tokens, positions)

    run = as_graph(step) if DEVICE == "cuda" else step
    run().item()
    start = time.perf_counter()
    for _ in range(steps):
        run().item()
    return rows * steps / (time.perf_counter() - start)
