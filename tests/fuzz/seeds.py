"""Seeds for the fuzz targets, from the other tests' makers. `seeds.py BUILD` writes them into BUILD/seeds."""

import dataclasses
import itertools
import json
import struct
import sys
import tempfile
from pathlib import Path

sys.path.extend(str(Path(__file__).parents[1] / area) for area in ("../tools", "cli", "grammar", "templates", "text"))

import families
import gguf
import safetensors.numpy
import samples
import small_gguf
import small_models
import test_language
import test_schema_texts
import test_weights
import tiny_llama
import user_schemas
from conversations import ARGUMENTS, CONVERSATIONS, PLOT, WEATHER
from tokenizers import AddedToken

TEXT = samples.samples(0, 1, families.CONTROL_TOKENS)[-1] + " aab ab<s>e\u0301 12345"
PIECES = ["ab", "aab", "12", "123"]
MERGES = [("a", "b"), ("a", "ab"), ("1", "2"), ("12", "3")]

# In the order of call_formats.
ENVELOPE = json.dumps({"name": "plot", "arguments": ARGUMENTS}, ensure_ascii=False)
REPLIES = [
    f"<tool_call>\n{ENVELOPE}\n</tool_call>",
    "<tool_call>\n<function=plot>\n<parameter=points>\n[1, 2]\n</parameter>\n<parameter=log>\nTrue\n</parameter>\n"
    "</function>\n</tool_call>",
    '<function name="get_weather"><param name="city"><![CDATA[Zürich]]></param><param name="days">2</param></function>',
    f"[TOOL_CALLS][{ENVELOPE}, {ENVELOPE}]",
    "[TOOL_CALLS]plot[CALL_ID]abcdefghi[ARGS]{'log': True}",
    '[TOOL_CALLS]get_weather[ARGS]{"city": "Z\\u00fcrich"}',
    ENVELOPE.replace("arguments", "parameters"),
]


def joined(*parts):
    """See next_part in fuzz.h."""

    def spelled(part):
        text = part if isinstance(part, str | bytes) else json.dumps(part, ensure_ascii=False, separators=(",", ":"))
        return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")

    return b"\n@@\n".join(map(spelled, parts))


def narrowed(model):
    """Few enough weights to be run for every input."""
    most = {"num_hidden_layers": 1 + model.is_hybrid, "num_experts": 2, "num_experts_per_tok": 2, "head_dim": 16}
    most |= {key: 8 for key in model.text if key.endswith(("intermediate_size", "_head_dim"))}
    changes = {key: min(model.text[key], limit) for key, limit in most.items() if key in model.text}
    return dataclasses.replace(model, changes=model.changes | changes)


def gguf_parts(path):
    content, header = path.read_bytes(), gguf.GGUFReader(path).data_offset
    return content[:header], max(len(content) - int(header), 0)


def safetensors_parts(weights, start=8):
    content = safetensors.numpy.save(weights, {"format": "pt"})
    header = 8 + int.from_bytes(content[:8], "little")
    return content[start:header], len(content) - header


def vocabulary_of(family):
    is_byte_level = family in families.BYTE_LEVEL
    alphabet = tiny_llama.TOKENS[:256] if is_byte_level else [*(f"<0x{byte:02X}>" for byte in range(256)), *"▁ab123"]
    return families.CONTROL_TOKENS + alphabet + PIECES


def gguf_seeds(folder, _):
    for model in map(narrowed, small_models.MODELS.values()):
        if model.converts and not small_gguf.is_llama_3(model.text):  # whose RoPE has divisors among the weights
            yield joined(*gguf_parts(small_gguf.write_gguf(folder / "a.gguf", model, small_models.weights_of(model))))
    for kind in "BF16", "Q4_K_M":
        yield joined(*gguf_parts(tiny_llama.TinyLlama(folder, kind).path), TEXT)
    test_weights.rewrite(folder / "tiny.gguf", folder / "split.gguf", split_max_tensors=16)
    first, second = sorted(folder.glob("split-*"))
    yield joined(*gguf_parts(first), TEXT, *gguf_parts(second))
    merges = [" ".join(pair) for pair in MERGES]
    for family in "smollm", "llama-bpe", "qwen2":
        path = families.save_gguf(folder, "gpt2", vocabulary_of(family), tokenizer_pre=family, token_merges=merges)
        yield joined(*gguf_parts(path), TEXT)
    tokens = vocabulary_of("prepend")
    scores = [-float(rank) for rank in range(len(tokens))]
    yield joined(*gguf_parts(families.save_gguf(folder, "llama", tokens, token_scores=scores)), TEXT)


def safetensors_seeds(*_):
    generation = {"do_sample": True, "temperature": 0.6, "top_k": 20, "top_p": 0.9, "min_p": 0.1}
    for model in map(narrowed, small_models.MODELS.values()):
        weights = small_models.weights_of(model)
        yield joined(model.config, *safetensors_parts(weights), generation)
    shards = {name: f"{index % 2 + 1}.safetensors" for index, name in enumerate(weights)}
    halves = [{name: weights[name].astype("float16") for name in list(weights)[first::2]} for first in (0, 1)]
    files = [part for half in halves for part in safetensors_parts(half, start=0)]
    yield joined(model.config, "", 0, "", {"weight_map": shards}, *files)


def tokenizer_seeds(*_):
    named = [{"name": name, "template": tiny_llama.TEMPLATE} for name in ("default", "tool_use")]
    for index, family in enumerate(families.FAMILIES):
        tokenizer = families.assemble(family, {text: i for i, text in enumerate(vocabulary_of(family))}, MERGES)
        tokenizer.add_tokens([AddedToken("<x>", lstrip=index % 2 > 0, rstrip=index % 3 > 0, normalized=False)])
        config = {"bos_token": {"content": "<s>"}, "eos_token": "</s>", "add_bos_token": True, "chat_template": named}
        template = tiny_llama.TEMPLATE * (index % 2)
        yield joined(TEXT + " <x> ", tokenizer.to_str(), config, {"eos_token_id": [0, 2]}, template)
    for word in samples.long_words(0, 400):
        yield joined(word, tokenizer.to_str())


def template_seeds(*_):
    for source in ["{{ " + line + " }}" for line in test_language.EXPRESSIONS] + test_language.STATEMENTS:
        yield joined(source, test_language.REQUEST)
    yield joined("{{ raise_exception(text) if numbers[0] < 2 }}", test_language.REQUEST)
    for request in CONVERSATIONS.values():
        yield joined(tiny_llama.TEMPLATE + "{{ tools | tojson }}{{ messages }}{{ eos_token }}", request)


def schema_seeds(*_):
    for schema, written, _ in test_schema_texts.CASES.values():
        yield joined(schema, written.split("|")[-1])
    for part in test_schema_texts.UNENFORCED:
        yield joined(part, "", "\1")
    for schema in user_schemas.SCHEMAS.values():
        yield joined(schema)
    yield joined({"oneOf": [{"type": "array", "minItems": 1, "items": {"type": kind}} for kind in ("null", "string")]})
    yield joined({}, "<think>Hm</think>", "\6")


def elf_seeds(_, build):
    return (path.read_bytes() for path in sorted((build / "src/tensix").rglob("*.elf")))


def descriptors_seeds(*_):
    """A step of two runs, of which the second crosses into another block."""
    runs = [0, 1, 0, 3, 0, 1, 2, 63, 4, 0] + [0] * 30 * 5
    record = struct.pack("<7I32H160I64I6I", 0, 0, 3, 2, 1, 1, 0, 2, *[0] * 31, *runs, *[0] * 64, *range(6))
    return (struct.pack("<H68x", pick) + record * (pick == 0) for pick in range(64))


def requests_seeds(*_):
    tools, schema = [WEATHER, PLOT], user_schemas.SCHEMAS["Tree"]
    functions = [tool["function"] for tool in tools]
    settings = {
        "temperature": 0.5,
        "top_k": 3,
        "seed": 1,
        "logit_bias": {"7": -1},
        "stop": ["ä", "ee"],
        "max_tokens": 200,
    }
    chats = [
        *CONVERSATIONS.values(),
        CONVERSATIONS["tools"] | {"tool_choice": "required", "parallel_tool_calls": False, "reasoning_effort": "low"},
        CONVERSATIONS["tools"] | {"tool_choice": WEATHER, "n": 2, "stream_options": {"include_usage": True}},
        CONVERSATIONS["tools"] | {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
        CONVERSATIONS["plain"] | settings | {"logprobs": True, "top_logprobs": 2},
    ]
    completions = [settings | {"prompt": prompt, "logprobs": 1} for prompt in ("Hi", ["a", "b"], [[1, 2], [3]])]
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "reasoning", "summary": [{"text": "Hm"}]},
        {"type": "function_call", "call_id": "a", "name": "plot", "arguments": json.dumps(ARGUMENTS)},
        {"type": "custom_tool_call", "call_id": "b", "namespace": "shell", "name": "run", "input": "ls"},
        {"type": "function_call_output", "call_id": "a", "output": [{"type": "input_image"}]},
        {
            "type": "additional_tools",
            "tools": [{"type": "namespace", "name": "shell", "tools": [{"type": "custom", "name": "run"}]}],
        },
    ]
    responses = [
        {"input": "Hi", "instructions": "Be brief", "text": {"format": {"type": "json_object"}}, "top_logprobs": 1},
        {
            "input": items,
            "tools": [{"type": "function"} | function for function in functions],
            "reasoning": {"effort": "high"},
        },
    ]
    thinking, use = (
        {"type": "thinking", "thinking": "Hm"},
        {"type": "tool_use", "id": "a", "name": "plot", "input": ARGUMENTS},
    )
    turns = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [thinking, use]},
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "a", "content": "done"},
                {"type": "tool_removal", "tool": {"name": "plot"}},
            ],
        },
        {"role": "assistant", "content": "So"},
    ]
    offers = [{"name": function["name"], "input_schema": function["parameters"]} for function in functions]
    messages = [
        {
            "messages": turns,
            "system": [{"type": "text", "text": "Be brief"}],
            "tools": offers,
            "stop_sequences": ["ee"],
            "max_tokens": 99,
        },
        {
            "messages": turns[:1],
            "tools": offers,
            "tool_choice": {"type": "any"},
            "thinking": {"type": "enabled", "budget_tokens": 9},
            "max_tokens": 99,
        },
    ]
    queries = [messages, [{"content": TEXT, "with_pieces": True, "add_special": True}], [{"tokens": [1, 200, 256]}]]
    manners = itertools.cycle(enumerate(["Hello", "Hello", "Hm</think>Hello", *(REPLIES[i] for i in (0, 1, 2, 5, 6))]))
    for route, bodies in enumerate([chats, completions, responses, messages, *queries]):
        for body, streams, (manner, words) in zip(
            bodies * 3, itertools.cycle([False, True, True, False, True]), manners
        ):
            yield joined(bytes([route, manner]), body | {"stream": streams}, words)


def replies_seeds(*_):
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in (WEATHER, PLOT)}
    for (call_format, reply), (options, start) in itertools.product(
        enumerate(REPLIES), enumerate(["", "<think>Hm</think>\n", "Hm</think> So "])
    ):
        yield joined(bytes([call_format, options]), start + reply, tools)


TARGETS = {
    "gguf": gguf_seeds,
    "safetensors": safetensors_seeds,
    "tokenizer": tokenizer_seeds,
    "template": template_seeds,
    "schema": schema_seeds,
    "elf": elf_seeds,
    "descriptors": descriptors_seeds,
    "requests": requests_seeds,
    "replies": replies_seeds,
}


def write_seeds(target, build, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for index, seed in enumerate(TARGETS[target](Path(scratch), build)):
            (folder / f"{index:03}").write_bytes(seed)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    for target in TARGETS:
        write_seeds(target, Path(sys.argv[1]), Path(sys.argv[1], "seeds", target))
