"""Ids and decoded text, against the tokenizers package."""

import itertools
import os
import sys
from pathlib import Path

import pytest
from families import BYTE_LEVEL, FAMILIES, assemble, save_folder, save_gguf, trained
from samples import long_words, samples
from tokenizers import AddedToken, Tokenizer

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import tokenize_binding  # noqa: E402

LIBRARY = Path(os.environ.get("INGOT", ROOT / "build/ingot")).absolute().with_name("libingot.so")
N_RESERVED = 3 + 256  # SentencePiece starts with its control and byte tokens
TEXTS = samples(1, extra_words=["</s>", "<unk>"]) + long_words(1)


def opened(path):
    return tokenize_binding.Tokenizer(LIBRARY, path)


def assert_same_ids(path, reference, texts):
    ours = opened(path)
    for text in texts:
        assert ours.encode(text) == reference.encode(text).ids, repr(text[:300])


def tokens_of(vocabulary):
    return sorted(vocabulary, key=vocabulary.get)


@pytest.mark.parametrize("family", FAMILIES)
def test_tokenizer_json(family, tmp_path):
    reference = assemble(family)
    assert_same_ids(save_folder(reference, tmp_path), reference, TEXTS)


@pytest.mark.parametrize("family", BYTE_LEVEL)
def test_byte_level_gguf(family, tmp_path):
    vocabulary, merges = trained(True)
    lines = [" ".join(merge) for merge in merges]
    path = save_gguf(tmp_path, "gpt2", tokens_of(vocabulary), tokenizer_pre=family, token_merges=lines)
    assert_same_ids(path, assemble(family), TEXTS)


@pytest.mark.parametrize("family", ["prepend", "replace"])
@pytest.mark.parametrize("has_scores", [True, False])
def test_sentencepiece_gguf(family, has_scores, tmp_path):
    """The reference gets every way to make each token, best token first, as transformers converts such a model."""
    vocabulary = trained(False)[0]
    tokens = tokens_of(vocabulary)
    scores = [(7 * index % 3001 - 1500) / 4 if has_scores else -1000.0 for index in range(len(tokens))]
    merges = [
        (text[:seam], text[seam:])
        for text in sorted(tokens[N_RESERVED:], key=lambda text: -scores[vocabulary[text]])
        for seam in reversed(range(1, len(text)))
        if text[:seam] in vocabulary and text[seam:] in vocabulary
    ]
    path = save_gguf(tmp_path, "llama", tokens, token_scores=scores, add_space_prefix=family == "prepend")
    assert_same_ids(path, assemble(family, vocabulary, merges), TEXTS)


@pytest.mark.parametrize("family", ["gpt-2", "qwen2", "prepend", "replace", "first", "always"])
def test_added_tokens(family, tmp_path):
    reference = assemble(family)
    options = ["lstrip", "rstrip", "normalized", "special"]
    added = [
        AddedToken(f"[{index}]", **dict(zip(options, values, strict=True)))
        for index, values in enumerate(itertools.product([False, True], repeat=len(options)))
    ]
    added += [AddedToken("[0]]", normalized=False), AddedToken("[e\u0301 x]"), AddedToken("[▁]", normalized=False)]
    reference.add_tokens(added)
    texts = [text.replace("\u0338", "") for text in samples(2, extra_words=[token.content for token in added])]
    assert_same_ids(save_folder(reference, tmp_path), reference, texts)

    ours, reference.encode_special_tokens = opened(tmp_path), True
    for text in texts:
        assert ours.encode(text, flags=0) == reference.encode(text, add_special_tokens=False).ids, repr(text)


@pytest.mark.parametrize("family", ["llama-bpe", "prepend", "replace", "first", "never"])
def test_decoding(family, tmp_path):
    reference = assemble(family)
    ours = opened(save_folder(reference, tmp_path))
    for text in TEXTS[:100]:
        ids = reference.encode(text).ids
        assert ours.decode(ids) == reference.decode(ids), repr(text)


@pytest.mark.parametrize("family", ["llama-bpe", "prepend", "first"])
def test_bos_is_never_doubled(family, tmp_path):
    reference = assemble(family)
    ours = opened(save_folder(reference, tmp_path))
    assert ours.encode("<s>The fox") == reference.encode("<s>The fox").ids[1:]


def test_a_word_whose_end_decides_its_start(tmp_path):
    """Pairs merge from the right, so no window narrower than the word can tell where the first pair lies."""
    letters = [chr(0x4E00 + index) for index in range(5000)]
    merges = list(itertools.pairwise(letters))[::-1]
    tokens = [*tokens_of(trained(False)[0])[:N_RESERVED], "▁", *letters, *map("".join, merges)]
    reference = assemble("never", {text: index for index, text in enumerate(tokens)}, merges)
    word = "".join(letters)
    assert_same_ids(save_folder(reference, tmp_path), reference, [word, word[1:], word[:-1], word[:1025], word[:1024]])


@pytest.mark.parametrize("family", ["smollm", "minicpm5", "tekken", "qwen35", "prepend"])
def test_a_megabyte_without_a_break_comes_back(family, tmp_path):
    """In square time, this would not end."""
    reference = assemble(family)
    ours = opened(save_folder(reference, tmp_path))
    text = "x".join(character * 2**20 for character in "aA 7\n")
    lengths = [len(reference.id_to_token(token)) for token in range(reference.get_vocab_size())]
    assert sum(lengths[token] for token in ours.encode(text, flags=0)) == len(text) + (family == "prepend")


def test_real_model():
    folder = os.environ.get("INGOT_TEST_MODEL")
    if not folder or not Path(folder).exists():
        pytest.skip("INGOT_TEST_MODEL does not name the folder of SmolLM2-135M-Instruct")
    texts = samples(3, extra_words=["<|im_start|>", "<|im_end|>"]) + long_words(3)
    assert_same_ids(Path(folder), Tokenizer.from_file(f"{folder}/tokenizer.json"), texts)
