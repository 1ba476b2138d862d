"""A model of tools/small_models.py in the layout of llama.cpp's converter, which test_architectures.py holds it to."""

import re

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from small_models import is_centred_on_zero

ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "mistral": gguf.MODEL_ARCH.LLAMA,
    "mistral3": gguf.MODEL_ARCH.MISTRAL3,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
    "qwen3_moe": gguf.MODEL_ARCH.QWEN3MOE,
    "qwen3_5": gguf.MODEL_ARCH.QWEN35,
    "qwen3_5_moe": gguf.MODEL_ARCH.QWEN35MOE,
}

# config.json's key, or one of its RoPE's: GGUF's
KEYS = {
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "max_position_embeddings": "context_length",
    "num_attention_heads": "attention.head_count",
    "num_key_value_heads": "attention.head_count_kv",
    "head_dim": "attention.key_length",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "num_experts": "expert_count",
    "num_experts_per_tok": "expert_used_count",
    "moe_intermediate_size": "expert_feed_forward_length",
    "shared_expert_intermediate_size": "expert_shared_feed_forward_length",
    "mtp_num_hidden_layers": "nextn_predict_layers",
    "linear_conv_kernel_dim": "ssm.conv_kernel",
    "linear_key_head_dim": "ssm.state_size",
    "linear_num_key_heads": "ssm.group_count",
    "linear_num_value_heads": "ssm.time_step_rank",
    "rope_theta": "rope.freq_base",
    "type": "rope.scaling.type",
    "rope_type": "rope.scaling.type",
    "factor": "rope.scaling.factor",
    "original_max_position_embeddings": "rope.scaling.original_context_length",
    "attention_factor": "rope.scaling.yarn_attn_factor",
    "beta_fast": "rope.scaling.yarn_beta_fast",
    "beta_slow": "rope.scaling.yarn_beta_slow",
    "mscale_all_dim": "rope.scaling.yarn_log_multiplier",
    "llama_4_scaling_beta": "attention.temperature_scale",
}


def architecture_of(model):
    return ARCHITECTURES[model.wrapper or model.model_type.removesuffix("_text")]


def rope_of(text):
    return text.get("rope_scaling") or text.get("rope_parameters", {})


def is_llama_3(text):
    return rope_of(text).get("rope_type") == "llama3"


def metadata_of(model):
    text = model.text
    stated = text if is_llama_3(text) else text | rope_of(text)
    metadata = {KEYS[key]: value for key, value in stated.items() if key in KEYS}
    metadata["block_count"] = text["num_hidden_layers"] + text.get("mtp_num_hidden_layers", 0)
    if model.is_hybrid:
        metadata["ssm.inner_size"] = text["linear_num_value_heads"] * text["linear_value_head_dim"]
        metadata["rope.dimension_count"] = text["head_dim"] // 4
    return metadata


def llama_3_divisors(text):
    rope, size = rope_of(text), text["head_dim"]
    turns = rope["original_max_position_embeddings"] * text["rope_theta"] ** (-np.arange(0, size, 2) / size) / 2 / np.pi
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return (1 / (kept + (1 - kept) / rope["factor"])).astype(np.float32)


def tiled(text, name, values):
    """Value heads take turns over the key heads, where a folder groups them."""
    if name.endswith("out_proj.weight"):
        return tiled(text, "", values.T).T
    first = 2 * text["linear_num_key_heads"] * text["linear_key_head_dim"] if re.search("qkv|conv1d", name) else 0
    grouped = values[first:].reshape(
        text["linear_num_key_heads"], -1, values[first:].size // text["linear_num_value_heads"]
    )
    return np.concatenate([values[:first], grouped.swapaxes(0, 1).reshape(values[first:].shape)])


def converted(model, name, values):
    if is_centred_on_zero(model, name):
        return values + 1
    if "linear_attn" in name and "norm" not in name:
        return tiled(model.text, name, -np.exp(values) if "A_log" in name else values.squeeze())
    if re.search("[qk]_proj", name) and not model.model_type.startswith("qwen"):
        halves = values.reshape(len(values) // model.text["head_dim"], 2, model.text["head_dim"] // 2, -1)
        return halves.swapaxes(1, 2).reshape(values.shape)
    return values.squeeze()


def tensors_of(model, weights):
    layers = model.text["num_hidden_layers"]
    names, stacks = gguf.get_tensor_name_map(architecture_of(model), layers + 1), {}
    for name, values in weights.items():
        if "vis" in name:
            continue
        plain = re.sub(r"language_model\.|(?<=experts)\.\d+", "", name).replace("dt_bias", "dt_proj.bias")
        plain = plain.replace("mtp.layers.0", f"model.layers.{layers}")
        stored = names.get_name(re.sub("_proj$", "_proj.weight", plain), (".weight", ".bias"))
        stored = f"blk.{layers}.nextn.eh_proj.weight" if name == "mtp.fc.weight" else stored
        stacks.setdefault(stored, []).append(converted(model, name, values))
    tensors = {name: np.stack(stack) if len(stack) > 1 else stack[0] for name, stack in stacks.items()}
    return tensors | ({"rope_freqs.weight": llama_3_divisors(model.text)} if is_llama_3(model.text) else {})


def random_blocks(random, weight_type, like):
    """Any codes and scales at all, under units that give values about the size of `like`'s."""
    if weight_type in (Type.F32, Type.F16, Type.BF16, Type.Q4_1, Type.Q5_1, Type.MXFP4):
        return gguf.quantize(like, weight_type)
    values, size = gguf.GGML_QUANT_SIZES[weight_type]
    blocks = random.integers(0, 256, (like.size // values, size), np.uint8)
    first = {Type.Q2_K: 80, Type.Q3_K: 108, Type.Q6_K: 208}.get(weight_type, 0)
    ratios = np.array({Type.Q2_K: [1, 1.5], Type.Q4_K: [1, 7.5], Type.Q5_K: [1, 15.5]}.get(weight_type, [1]))
    units = blocks[:, first : first + 2 * len(ratios)]
    units[:] = ratios.astype(np.float16).view(np.uint8)
    units[:] = (ratios * like.std() / gguf.dequantize(blocks, weight_type).std()).astype(np.float16).view(np.uint8)
    return blocks.reshape(*like.shape[:-1], -1)


def write_gguf(path, model, weights, changes=()):
    return write_tensors(path, model, tensors_of(model, weights), changes)


def write_tensors(path, model, tensors, changes=()):
    """Each is its values, or (bytes, type)."""
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture_of(model)])
    for key, value in (metadata_of(model) | dict(changes)).items():
        writer.add_key_value(f"{writer.arch}.{key}", value, gguf.GGUFValueType.get_type(value))
    for name, tensor in tensors.items():
        stored, weight_type = tensor if isinstance(tensor, tuple) else (tensor, None)
        writer.add_tensor(name, np.ascontiguousarray(stored), raw_dtype=weight_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
