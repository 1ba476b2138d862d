"""Small models that can chat, and requests that keep a server of one busy."""

import json
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
from serving import wait_until
from small_models import HIDDEN, HYBRID, MODELS, MULTIMODAL_ROPE, weights_of, write_folder
from tiny_llama import BOS, TOKENS

CHAT, COMPLETIONS, MESSAGES, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/messages", "/v1/responses"

# No machine fills this in the time that a test takes, so what runs to its end runs until its client leaves.
VAST = 1 << 18
VAST_CONTEXT = "-c", VAST, "--draft", "off"
ENDLESS = {"prompt": "a", "ignore_eos": True, "max_tokens": VAST}
VAST_PROMPT = {"prompt": "a" * (VAST - 10)}
SHORT = {"prompt": "Hello", "max_tokens": 3, "ignore_eos": True, "temperature": 0}

# Like Qwen3.5's, it opens the reasoning for the model, and leaves that of earlier turns out.
THINKING_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if loop.last and message.reasoning_content %}<think>\n{{ message.reasoning_content }}\n</think>\n\n{% endif %}"
    "{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% if thinks %}<think>\n{% endif %}{% endif %}"
)


def hybrid(**changes):
    return replace(MODELS["qwen3.5-yarn"], changes=HYBRID | {"rope_parameters": MULTIMODAL_ROPE} | changes)


def write_chat_model(folder, model, tiny_folder):
    """One of small_models, with the tiny model's token for each byte, and a template that can reason."""
    tokenizer = json.loads((tiny_folder / "tokenizer.json").read_text())
    for number, tag in enumerate(["<think>", "</think>"], len(TOKENS)):
        tokenizer["added_tokens"].append({"id": number, "content": tag, "special": False})
    vocabulary = BOS + len(tokenizer["added_tokens"])
    weights, random = weights_of(model), np.random.default_rng(1)
    for name in "model.embed_tokens.weight", "lm_head.weight":
        weights[name] = random.normal(0, 0.2, (vocabulary, HIDDEN)).astype(np.float32)
    write_folder(folder, model.config | {"vocab_size": vocabulary}, weights)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    settings = {"eos_token": "<|im_end|>", "chat_template": THINKING_TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


def wait_for(server, **gauges):
    wait_until(
        lambda: gauges.items() <= {name.removeprefix("ingot_"): n for name, n in server.metrics().items()}.items()
    )


@contextmanager
def occupied(server):
    """Holds every sequence of an idle server. Gives the connection of the request that does."""
    sequences = int(server.metrics()["ingot_sequences"])
    with closing(server.send(COMPLETIONS, ENDLESS | {"n": sequences})) as connection:
        wait_for(server, requests_running=1)
        yield connection
