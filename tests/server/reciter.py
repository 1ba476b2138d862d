"""A model that says what a test tells it to, so that each API meets reasoning and calls that no small model writes.

All its logits are zero, and its vocabulary holds whole phrases. A request ranks those with `logit_bias`, and
`presence_penalty` takes each out of the running once it has been drawn.
"""

import gguf
import numpy as np
from tiny_llama import TOKENS

THOUGHT = ["<think>", "Let me ", "see.", "</think>"]
WORDS = ["One ", "moment."]
WEATHER_CALL = ['<tool_call>\n{"name": "weather", "arguments": ', '{"city": ', '"Zürich"}', "}\n</tool_call>"]
CLOCK_CALL = ['\n<tool_call>\n{"name": "clock__now", "arguments": {}}\n</tool_call>']
PATCH_CALL = ['<tool_call>\n{"name": "patch", "arguments": {"input": "-a\\n+b"}}\n</tool_call>']
END = "<|im_end|>"
PHRASES = [*THOUGHT, *WORDS, *WEATHER_CALL, *CLOCK_CALL, *PATCH_CALL]
CONTEXT, WIDTH = 2048, 64

TEMPLATE = """\
{% if tools %}tools:{% for tool in tools %} {{ tool.function.name }}{% endfor %}
{{ '\\n' }}{% endif %}
{% if reasoning_effort is defined %}effort: {{ reasoning_effort }}{{ '\\n' }}{% endif %}
{% for message in messages %}{{ message.role }}: {% if message.reasoning_content %}
<think>{{ message.reasoning_content }}</think>{% endif %}{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}
<tool_call>{{ {'name': call.function.name, 'arguments': call.function.arguments} | tojson }}</tool_call>
{%- endfor %}{{ ' (' + message.tool_call_id + ')' if message.tool_call_id else '' }}
{% endfor %}assistant: {{ '<think></think>' if enable_thinking is false else '' }}"""


def write_reciter(path, phrases=PHRASES, context=CONTEXT):
    spelled = ["".join(TOKENS[byte] for byte in phrase.encode()) for phrase in phrases]
    tokens = [*TOKENS[:257], *spelled, END]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(1)
    writer.add_context_length(context)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.NORMAL] * (len(tokens) - 1) + [gguf.TokenType.CONTROL])
    writer.add_token_merges(["z q"])
    writer.add_eos_token_id(len(tokens) - 1)
    writer.add_chat_template(TEMPLATE)
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    shapes = {f"blk.0.{name}": (WIDTH, WIDTH) for name in matrices} | {"token_embd": (len(tokens), WIDTH)}
    for name in [*shapes, "blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"]:
        writer.add_tensor(f"{name}.weight", np.zeros(shapes.get(name, WIDTH), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def recite(*script, phrases=PHRASES):
    """The members of a request whose answer is these phrases, each at most once."""
    ranks = {257 + [*phrases, END].index(phrase): rank for rank, phrase in enumerate([*script, END])}
    biases = {str(token): 100 - rank / 16 for token, rank in ranks.items()}
    return {"logit_bias": biases, "presence_penalty": 2, "temperature": 0}


def has_just_read(reciter, prompt, n_tokens):
    """Whether the latest request, of `n_tokens`, had exactly this prompt: the one sequence then holds it already."""
    usage = reciter.request("/v1/completions", {"prompt": prompt + "?", "max_tokens": 1}).json["usage"]
    return usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"] - 1 == n_tokens
