"""Small tokenisers with the pipelines of real families, trained by the tokenizers package and saved in both formats."""

import functools
import json

import gguf
from samples import long_words, samples
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CONTROL_TOKENS = ["<unk>", "<s>", "</s>"]


def gpt_4(number):
    return (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{number}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*"
        r"|\s*[\r\n]+|\s+(?!\S)|\s+"
    )


QWEN_3_5 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEKKEN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def split_by(*patterns):
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    return pre_tokenizers.Sequence([*steps, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])


GPT_2 = pre_tokenizers.ByteLevel(add_prefix_space=False)
DIGITS_FIRST = pre_tokenizers.Sequence([pre_tokenizers.Digits(individual_digits=True), GPT_2])
REPLACE = normalizers.Replace(" ", "▁")

# By GGUF's name.
BYTE_LEVEL = {
    "gpt-2": {"pre_tokenizer": GPT_2},
    "smollm": {"pre_tokenizer": DIGITS_FIRST},
    "starcoder": {"pre_tokenizer": DIGITS_FIRST},
    "llama-bpe": {"pre_tokenizer": split_by(gpt_4(r"\p{N}{1,3}")), "ignore_merges": True, "bos": True},
    "minicpm5": {"pre_tokenizer": split_by(r"\p{N}{1,3}", gpt_4(r"\p{N}+")), "ignore_merges": True},
    "tekken": {"pre_tokenizer": split_by(TEKKEN), "ignore_merges": True, "bos": True},
    "qwen2": {"pre_tokenizer": split_by(gpt_4(r"\p{N}")), "normalizer": normalizers.NFC()},
    "qwen35": {"pre_tokenizer": split_by(QWEN_3_5), "normalizer": normalizers.NFC()},
}
SENTENCEPIECE = {
    "prepend": {"normalizer": normalizers.Sequence([normalizers.Prepend("▁"), REPLACE]), "bos": True},
    "replace": {"normalizer": REPLACE, "bos": True},
    "first": {"pre_tokenizer": pre_tokenizers.Metaspace(prepend_scheme="first", split=False), "bos": True},
    "always": {"pre_tokenizer": pre_tokenizers.Metaspace(prepend_scheme="always", split=False)},
    "never": {"pre_tokenizer": pre_tokenizers.Metaspace(prepend_scheme="never", split=False)},
    "split": {"pre_tokenizer": pre_tokenizers.Metaspace(prepend_scheme="always", split=True)},
}
FAMILIES = BYTE_LEVEL | SENTENCEPIECE


@functools.cache
def trained(is_byte_level):
    """Trained on text that is not split into words, so that a split in the wrong place changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    if is_byte_level:
        tokenizer.pre_tokenizer = split_by()
        options = {"special_tokens": CONTROL_TOKENS, "initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}
    else:
        tokenizer.normalizer = REPLACE
        options = {"special_tokens": CONTROL_TOKENS + [f"<0x{byte:02X}>" for byte in range(256)], "limit_alphabet": 220}
    text = [line.replace("<0x41>", "") for line in samples(0, 600) + long_words(0, 100)]
    tokenizer.train_from_iterator(text, trainers.BpeTrainer(vocab_size=3000, show_progress=False, **options))
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], [tuple(merge) for merge in model["merges"]]


def assemble(family, vocabulary=None, merges=None):
    recipe, is_byte_level = FAMILIES[family], family in BYTE_LEVEL
    if vocabulary is None:
        vocabulary, merges = trained(is_byte_level)
    options = {"byte_fallback": not is_byte_level, "ignore_merges": recipe.get("ignore_merges", False)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, **options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = recipe.get("normalizer"), recipe.get("pre_tokenizer")
    tokenizer.add_special_tokens(CONTROL_TOKENS)
    if recipe.get("bos"):
        tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
    if is_byte_level:
        tokenizer.decoder = decoders.ByteLevel()
    else:
        strip = [] if family in ("replace", "never") else [decoders.Strip(" ", left=1)]
        steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *strip]
        tokenizer.decoder = decoders.Sequence(steps)
    return tokenizer


def save_folder(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def save_gguf(folder, model, tokens, **metadata):
    """`metadata` holds the arguments of the writer's add_ methods."""
    writer = gguf.GGUFWriter(folder / "vocabulary.gguf", "llama")
    writer.add_tokenizer_model(model)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if text in CONTROL_TOKENS else "NORMAL"] for text in tokens])
    writer.add_bos_token_id(1)
    for name, value in metadata.items():
        getattr(writer, f"add_{name}")(value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return folder / "vocabulary.gguf"
