"""A small Llama with random weights: written as a GGUF or a Hugging Face folder, and run in fp64 by numpy."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors.numpy

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))
from k_quants import q4_k_m_type, quantise

LAYERS, HEADS, KV_HEADS, HEAD_SIZE, HIDDEN, FFN = 2, 4, 2, 64, 256, 352
CONTEXT, THETA, EPSILON = 256, 10000.0, 1e-5

# A token for each byte, numbered as the byte is; then one merge, and the special tokens.
UNPRINTABLE = [byte for byte in range(256) if byte <= 32 or 127 <= byte <= 160 or byte == 173]
SPECIAL = ["<|begin|>", "<|im_start|>", "<|im_end|>"]
TOKENS = [chr(256 + UNPRINTABLE.index(byte) if byte in UNPRINTABLE else byte) for byte in range(256)] + ["zq", *SPECIAL]
BOS, TURN_START, TURN_END = range(257, 260)
TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)

KINDS = ["F32", "F16", "BF16", "Q8_0", "Q4_0", "Q4_K_M", "folder"]
TEXT = " ".join(f"Line {number} holds {number**3}, or naïve résumés." for number in range(12))

# GGUF's name: (Hugging Face's name, shape)
LAYER = {
    "attn_norm": ("input_layernorm", (HIDDEN,)),
    "attn_q": ("self_attn.q_proj", (HEADS * HEAD_SIZE, HIDDEN)),
    "attn_k": ("self_attn.k_proj", (KV_HEADS * HEAD_SIZE, HIDDEN)),
    "attn_v": ("self_attn.v_proj", (KV_HEADS * HEAD_SIZE, HIDDEN)),
    "attn_output": ("self_attn.o_proj", (HIDDEN, HEADS * HEAD_SIZE)),
    "ffn_norm": ("post_attention_layernorm", (HIDDEN,)),
    "ffn_gate": ("mlp.gate_proj", (FFN, HIDDEN)),
    "ffn_up": ("mlp.up_proj", (FFN, HIDDEN)),
    "ffn_down": ("mlp.down_proj", (HIDDEN, FFN)),
}
TENSORS = {
    "token_embd": ("model.embed_tokens", (len(TOKENS), HIDDEN)),
    "output_norm": ("model.norm", (HIDDEN,)),
    "output": ("lm_head", (len(TOKENS), HIDDEN)),
} | {
    f"blk.{layer}.{name}": (f"model.layers.{layer}.{other_name}", shape)
    for layer in range(LAYERS)
    for name, (other_name, shape) in LAYER.items()
}


class TinyLlama:
    def __init__(self, folder, kind, architecture="llama", vocabulary=True):
        random = np.random.default_rng(1)
        self.kind, self.architecture, self.weights, self.stored_bytes = kind, architecture, {}, {}
        for name, (_, shape) in TENSORS.items():
            mean, deviation = (1, 0.1) if len(shape) == 1 else (0, 1 if name == "token_embd" else shape[1] ** -0.5)
            self.weights[name] = random.normal(mean, deviation, shape).astype(np.float32)
        self.path = self.write_folder(folder) if kind == "folder" else self.write_gguf(folder / "tiny.gguf", vocabulary)

    def stored_type(self, name, values):
        if values.ndim == 2 and self.kind == "Q4_K_M":  # with this FFN it holds Q5_0 and Q8_0 too
            return q4_k_m_type(name, values.shape[1], LAYERS, tied=False)
        return gguf.GGMLQuantizationType[self.kind if values.ndim == 2 else "F32"]

    def write_gguf(self, path, vocabulary):
        writer = gguf.GGUFWriter(path, self.architecture)
        writer.add_block_count(LAYERS)
        writer.add_context_length(CONTEXT)
        writer.add_embedding_length(HIDDEN)
        writer.add_feed_forward_length(FFN)
        writer.add_head_count(HEADS)
        writer.add_head_count_kv(KV_HEADS)
        writer.add_rope_freq_base(THETA)
        writer.add_layer_norm_rms_eps(EPSILON)
        writer.add_vocab_size(len(TOKENS))
        writer.add_tokenizer_model("gpt2" if vocabulary else "none")
        if vocabulary:
            writer.add_tokenizer_pre("gpt-2")
            writer.add_token_list(TOKENS)
            writer.add_token_types([gguf.TokenType.NORMAL] * BOS + [gguf.TokenType.CONTROL] * len(SPECIAL))
            writer.add_token_merges(["z q"])
            writer.add_bos_token_id(BOS)
            writer.add_add_bos_token(True)
            writer.add_eos_token_id(TURN_END)
            writer.add_chat_template(TEMPLATE)
        for name, values in self.weights.items():
            stored_type = self.stored_type(name, values)
            stored = quantise(values, stored_type)
            writer.add_tensor(f"{name}.weight", stored, raw_dtype=stored_type)
            self.weights[name], self.stored_bytes[name] = gguf.dequantize(stored, stored_type), stored.nbytes
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path

    def write_folder(self, folder):
        byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
        files = {
            "config.json": {
                "architectures": [f"{self.architecture.title()}ForCausalLM"],
                "model_type": self.architecture,
                "num_hidden_layers": LAYERS,
                "max_position_embeddings": CONTEXT,
                "hidden_size": HIDDEN,
                "intermediate_size": FFN,
                "num_attention_heads": HEADS,
                "num_key_value_heads": KV_HEADS,
                "rope_theta": THETA,
                "rms_norm_eps": EPSILON,
                "vocab_size": len(TOKENS),
                "tie_word_embeddings": False,
                "eos_token_id": TURN_END,
            },
            "tokenizer.json": {
                "added_tokens": [{"id": BOS + i, "content": text, "special": True} for i, text in enumerate(SPECIAL)],
                "pre_tokenizer": byte_level,
                "decoder": byte_level,
                "model": {"type": "BPE", "vocab": {text: i for i, text in enumerate(TOKENS[:BOS])}, "merges": ["z q"]},
            },
            "tokenizer_config.json": {"eos_token": TOKENS[TURN_END], "chat_template": TEMPLATE},
        }
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        tensors = {f"{TENSORS[name][0]}.weight": values for name, values in self.weights.items()}
        safetensors.numpy.save_file(tensors, folder / "model.safetensors")
        return folder

    def encode(self, text):
        return ([] if self.kind == "folder" else [BOS]) + list(text.encode())

    def rope(self, heads):
        """Turns [heads][positions][size]. Pairs end up as halves, which no dot product notices."""
        first, second = np.split(heads, 2, -1) if self.kind == "folder" else (heads[..., ::2], heads[..., 1::2])
        angles = np.outer(np.arange(heads.shape[1]), THETA ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE))
        turned = (first + 1j * second) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1)

    def logits(self, tokens):
        def norm(x, name):
            return x * self.weights[name] / np.sqrt(np.mean(x * x, -1, keepdims=True) + EPSILON)

        def linear(x, name):
            return x @ self.weights[name].T

        def heads(x, name):
            split = linear(x, name).reshape(len(tokens), -1, HEAD_SIZE).swapaxes(0, 1)
            return split.repeat(HEADS // len(split), 0)

        x = self.weights["token_embd"][tokens].astype(np.float64)
        for block in (f"blk.{layer}." for layer in range(LAYERS)):
            queries, keys, values = (heads(norm(x, block + "attn_norm"), f"{block}attn_{part}") for part in "qkv")
            attention = np.tril(np.exp(self.rope(queries) @ self.rope(keys).swapaxes(1, 2) / HEAD_SIZE**0.5))
            attended = attention / attention.sum(-1, keepdims=True) @ values
            x = x + linear(attended.swapaxes(0, 1).reshape(len(tokens), -1), block + "attn_output")
            gate, up = (linear(norm(x, block + "ffn_norm"), block + name) for name in ("ffn_gate", "ffn_up"))
            x = x + linear(gate / (1 + np.exp(-gate)) * up, block + "ffn_down")
        return linear(norm(x, "output_norm"), "output")
