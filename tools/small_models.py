"""A small model of each architecture, with seeded weights: the same for transformers and for the tests that lack it."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Settings = dict[str, Any]
Shapes = Iterator[tuple[str, tuple[int, ...]]]
Weights = dict[str, NDArray[np.float32]]

HIDDEN, VOCABULARY = 128, 64
TOKENS = np.random.RandomState(0).randint(VOCABULARY, size=72).tolist()  # RandomState's numbers never change

TRUNK = {
    "vocab_size": VOCABULARY,
    "hidden_size": HIDDEN,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000.0,
    "tie_word_embeddings": False,
    "pad_token_id": None,
}
EXPERTS = {"num_experts": 16, "num_experts_per_tok": 4, "moe_intermediate_size": 96}
HYBRID = {
    "num_hidden_layers": 3,
    "full_attention_interval": 2,
    "mtp_num_hidden_layers": 1,
    "head_dim": 256,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "linear_conv_kernel_dim": 4,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
    "linear_key_head_dim": 64,
    "linear_value_head_dim": 32,
}
HYBRID_EXPERTS = HYBRID | EXPERTS | {"shared_expert_intermediate_size": 64}
MULTIMODAL_ROPE = {"rope_theta": 1000.0, "mrope_section": [11, 11, 10], "mrope_interleaved": True}
YARN = {"rope_type": "yarn", "factor": 8.0, "original_max_position_embeddings": 64}
LLAMA_3 = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
MINISTRAL_3 = YARN | {
    "rope_theta": 1000.0,
    "original_max_position_embeddings": 128,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
    "llama_4_scaling_beta": 0.1,
}
SEEING = {"hidden_size": 32, "intermediate_size": 32, "patch_size": 2}
QWEN_VISION = SEEING | {"depth": 1, "num_heads": 2, "out_hidden_size": HIDDEN, "num_position_embeddings": 16}
PIXTRAL = SEEING | {"model_type": "pixtral", "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 8}


@dataclass(frozen=True)
class SmallModel:
    class_name: str
    model_type: str
    changes: Settings = field(default_factory=dict)
    wrapper: str | None = None  # the model_type of the multimodal model that holds it
    fuses_experts: bool = False
    converts: bool = True  # llama.cpp's converter knows it, and keeps all its settings

    @property
    def text(self) -> Settings:
        return TRUNK | {"model_type": self.model_type} | self.changes

    @property
    def hidden(self) -> int:
        return int(self.text["hidden_size"])

    @property
    def is_hybrid(self) -> bool:
        return "linear_num_key_heads" in self.changes

    @property
    def config(self) -> Settings:
        if not self.wrapper:
            return self.text | {"architectures": [self.class_name]}
        return {
            "architectures": [self.class_name],
            "model_type": self.wrapper,
            "text_config": self.text,
            "vision_config": QWEN_VISION if self.is_hybrid else PIXTRAL,
            "tie_word_embeddings": self.text["tie_word_embeddings"],
        }


MODELS = {
    "llama-2": SmallModel("LlamaForCausalLM", "llama", {"num_attention_heads": 2}),
    "llama-3": SmallModel("LlamaForCausalLM", "llama", {"rope_scaling": LLAMA_3, "tie_word_embeddings": True}),
    "llama-linear": SmallModel("LlamaForCausalLM", "llama", {"rope_scaling": {"type": "linear", "factor": 4.0}}),
    "llama-biases": SmallModel("LlamaForCausalLM", "llama", {"attention_bias": True, "mlp_bias": True}),
    "minicpm5": SmallModel(
        "LlamaForCausalLM", "llama", {"num_attention_heads": 8, "num_key_value_heads": 1, "head_dim": 128}
    ),
    "mistral": SmallModel("MistralForCausalLM", "mistral", {"sliding_window": len(TOKENS)}),
    "ministral": SmallModel("MinistralForCausalLM", "ministral", {"sliding_window": 96}, converts=False),
    "mistral-3": SmallModel("Mistral3ForConditionalGeneration", "mistral", {"sliding_window": None}, "mistral3"),
    "ministral-3": SmallModel(
        "Mistral3ForConditionalGeneration",
        "ministral3",
        {"rope_parameters": MINISTRAL_3, "tie_word_embeddings": True},
        "mistral3",
    ),
    "qwen2": SmallModel("Qwen2ForCausalLM", "qwen2", {"sliding_window": 8, "tie_word_embeddings": True}),
    "qwen2-yarn": SmallModel("Qwen2ForCausalLM", "qwen2", {"rope_scaling": YARN}),
    "qwen3": SmallModel("Qwen3ForCausalLM", "qwen3", {"head_dim": 128}),
    "qwen3-yarn": SmallModel(
        "Qwen3ForCausalLM",
        "qwen3",
        {"rope_scaling": YARN | {"beta_fast": 4.0, "beta_slow": 2.0, "attention_factor": 0.9}},
    ),
    "qwen3-moe": SmallModel("Qwen3MoeForCausalLM", "qwen3_moe", EXPERTS | {"norm_topk_prob": True}),
    "qwen3-moe-unnormalised": SmallModel(
        "Qwen3MoeForCausalLM", "qwen3_moe", EXPERTS | {"mlp_only_layers": [0], "num_experts_per_tok": 2}, converts=False
    ),
    "qwen3.5": SmallModel(
        "Qwen3_5ForConditionalGeneration",
        "qwen3_5_text",
        HYBRID | {"rope_parameters": MULTIMODAL_ROPE | {"partial_rotary_factor": 0.25}, "tie_word_embeddings": True},
        "qwen3_5",
    ),
    "qwen3.5-yarn": SmallModel(
        "Qwen3_5ForCausalLM", "qwen3_5_text", HYBRID | {"rope_parameters": MULTIMODAL_ROPE | YARN}
    ),
    "qwen3.5-moe": SmallModel(
        "Qwen3_5MoeForConditionalGeneration",
        "qwen3_5_moe_text",
        HYBRID_EXPERTS | {"linear_key_head_dim": 128, "linear_value_head_dim": 128, "linear_num_value_heads": 4},
        "qwen3_5_moe",
        fuses_experts=True,
    ),
    "qwen3.5-moe-text": SmallModel(
        "Qwen3_5MoeForCausalLM", "qwen3_5_moe_text", HYBRID_EXPERTS | {"num_hidden_layers": 2}
    ),
}


def linear(name: str, outputs: int, inputs: int, has_bias: bool = False) -> Shapes:
    yield f"{name}.weight", (outputs, inputs)
    if has_bias:
        yield f"{name}.bias", (outputs,)


def attention(model: SmallModel) -> Shapes:
    text = model.text
    size, has_bias = text["head_dim"], text.get("attention_bias", False)
    queries, keys = text["num_attention_heads"] * size, text["num_key_value_heads"] * size
    for name, outputs in ("q", queries * (2 if model.is_hybrid else 1)), ("k", keys), ("v", keys):
        yield from linear(f"self_attn.{name}_proj", outputs, model.hidden, has_bias or model.model_type == "qwen2")
    yield from linear("self_attn.o_proj", model.hidden, queries, has_bias)
    if model.model_type.startswith("qwen3"):
        yield from ((f"self_attn.{name}_norm.weight", (size,)) for name in "qk")


def delta_net(model: SmallModel) -> Shapes:
    text = model.text
    heads, size = text["linear_num_value_heads"], text["linear_value_head_dim"]
    channels = 2 * text["linear_num_key_heads"] * text["linear_key_head_dim"] + heads * size
    for name, outputs in ("qkv", channels), ("z", heads * size), ("a", heads), ("b", heads):
        yield from linear(f"linear_attn.in_proj_{name}", outputs, model.hidden)
    yield "linear_attn.conv1d.weight", (channels, 1, text["linear_conv_kernel_dim"])
    yield "linear_attn.dt_bias", (heads,)
    yield "linear_attn.A_log", (heads,)
    yield "linear_attn.norm.weight", (size,)
    yield from linear("linear_attn.out_proj", model.hidden, heads * size)


def swiglu(model: SmallModel, name: str, width: int, has_bias: bool = False) -> Shapes:
    yield from linear(f"{name}.gate_proj", width, model.hidden, has_bias)
    yield from linear(f"{name}.up_proj", width, model.hidden, has_bias)
    yield from linear(f"{name}.down_proj", model.hidden, width, has_bias)


def experts(model: SmallModel) -> Shapes:
    count, width = model.text["num_experts"], model.text["moe_intermediate_size"]
    yield from linear("mlp.gate", count, model.hidden)
    if model.fuses_experts:
        yield "mlp.experts.gate_up_proj", (count, 2 * width, model.hidden)
        yield "mlp.experts.down_proj", (count, model.hidden, width)
    else:
        for expert in range(count):
            yield from swiglu(model, f"mlp.experts.{expert}", width)
    if model.is_hybrid:
        yield from linear("mlp.shared_expert_gate", 1, model.hidden)
        yield from swiglu(model, "mlp.shared_expert", model.text["shared_expert_intermediate_size"])


def layer(model: SmallModel, number: int) -> Shapes:
    text = model.text
    yield "input_layernorm.weight", (model.hidden,)
    yield from delta_net(model) if (number + 1) % text.get("full_attention_interval", 1) else attention(model)
    yield "post_attention_layernorm.weight", (model.hidden,)
    if "num_experts" in text and number not in text.get("mlp_only_layers", ()):
        yield from experts(model)
    else:
        yield from swiglu(model, "mlp", text["intermediate_size"], text.get("mlp_bias", False))


def shapes(model: SmallModel) -> Shapes:
    """Under the names that published checkpoints have."""
    head = "language_model." if model.wrapper == "mistral3" else ""
    trunk = "model.language_model" if model.wrapper and model.is_hybrid else f"{head}model"
    yield f"{trunk}.embed_tokens.weight", (VOCABULARY, model.hidden)
    for number in range(model.text["num_hidden_layers"]):
        yield from ((f"{trunk}.layers.{number}.{name}", shape) for name, shape in layer(model, number))
    yield f"{trunk}.norm.weight", (model.hidden,)
    if not model.text["tie_word_embeddings"]:
        yield from linear(f"{head}lm_head", VOCABULARY, model.hidden)

    if model.wrapper and model.is_hybrid:
        yield "model.visual.patch_embed.proj.weight", (32, 3, 2, 2, 2)
    elif model.wrapper:
        yield "vision_tower.patch_conv.weight", (32, 3, 2, 2)
    if model.is_hybrid:
        yield from linear("mtp.fc", model.hidden, 2 * model.hidden)
        yield from ((f"mtp.layers.0.{name}", shape) for name, shape in layer(model, 1))


def is_centred_on_zero(model: SmallModel, name: str) -> bool:
    return model.is_hybrid and name.endswith("norm.weight") and "linear_attn" not in name


def mean_and_deviation(model: SmallModel, name: str, shape: tuple[int, ...]) -> tuple[float, float]:
    """Such that attention, routes and predictions are all far from uniform, and states last for many positions."""
    if name.endswith("norm.weight"):
        return 0 if is_centred_on_zero(model, name) else 1, 0.3
    if len(shape) == 1:
        return -2 if name.endswith("A_log") else 0, 1 if "linear_attn" in name else 0.5
    if name.endswith("embed_tokens.weight") and not model.text["tie_word_embeddings"]:
        return 0, 0.5
    # Rounding swaps the last expert chosen with the next wherever they nearly tie, so its share must be small.
    gain = (
        4 if name.endswith("mlp.gate.weight") else 2 if name.endswith(("embed_tokens.weight", "lm_head.weight")) else 1
    )
    return 0, gain / shape[-1] ** 0.5


def weights_of(model: SmallModel) -> Weights:
    """BF16 holds them exactly."""
    weights = {}
    for name, shape in shapes(model):
        values = np.random.RandomState(zlib.crc32(name.encode())).normal(*mean_and_deviation(model, name, shape), shape)
        weights[name] = (values.astype(np.float32).view(np.uint32) >> 16 << 16).view(np.float32)
    return weights


def write_folder(folder: Path, config: Settings, weights: Weights) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder
