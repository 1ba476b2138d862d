"""What is answered without running the model, and the clients' keys."""

import anthropic
import openai
import pytest
from clients import anthropic_client, openai_client
from serving import Server
from tiny_llama import BOS
from tokenizers import Tokenizer

TEXT = "<|im_start|>Naïve 🦀\0  code\n"


@pytest.fixture(scope="module")
def named(model):
    with Server(model, "--alias", "maker/tiny", "-c", 128, "--api-key", "secret") as server:
        yield server


def test_models_for_openai(named):
    with openai_client(named, api_key="secret") as client:
        (model,) = client.models.list()
        assert client.models.retrieve(model.id) == model
        assert client.responses.create(model="other", input="a", max_output_tokens=1).model == model.id == "maker/tiny"
    assert model.context_length == model.max_model_len == model.meta["n_ctx"] == 128


def test_models_for_anthropic(named):
    with anthropic_client(named, api_key="secret") as client:
        (model,) = client.models.list()
        assert client.models.retrieve(model.id) == model
    assert (model.id, model.max_input_tokens) == ("maker/tiny", 128)


def test_each_api_refuses_a_key_in_its_own_words(named):
    with openai_client(named) as client, pytest.raises(openai.AuthenticationError) as refused:
        client.responses.create(model="any", input="Hi")
    assert refused.value.type == "authentication_error"
    with anthropic_client(named) as client, pytest.raises(anthropic.AuthenticationError) as refused:
        client.messages.count_tokens(model="any", messages=[])
    assert (refused.value.body["type"], refused.value.body["error"]["type"]) == ("error", "authentication_error")


def test_tokens_are_those_of_hugging_face(server, real_model):
    tokenizer = Tokenizer.from_file(str(real_model / "tokenizer.json"))
    for parses in True, False:
        tokenizer.encode_special_tokens = not parses
        tokens = server.request("/tokenize", {"content": TEXT, "parse_special": parses}).json["tokens"]
        assert tokens == tokenizer.encode(TEXT).ids
        assert server.request("/detokenize", {"tokens": tokens}).json == {"content": TEXT}


def test_pieces(named):
    request = {"content": "aé", "add_special": True, "with_pieces": True}
    tokens = named.request("/tokenize", request, {"Authorization": "Bearer secret"}).json["tokens"]
    pieces = [(BOS, "<|begin|>"), (97, "a"), (0xC3, [0xC3]), (0xA9, [0xA9])]
    assert [(token["id"], token["piece"]) for token in tokens] == pieces


def test_half_a_character(reciter):
    assert reciter.request("/detokenize", {"tokens": [97, 0xC3]}).json == {"content": "a\ufffd"}


@pytest.mark.parametrize(
    ("path", "body", "param"),
    [
        ("/tokenize", {}, "content"),
        ("/detokenize", {"tokens": 1}, "tokens"),
        ("/detokenize", {"tokens": [-1]}, "tokens[0]"),
    ],
)
def test_refusals(reciter, path, body, param):
    response = reciter.request(path, body)
    assert (response.status, response.json["error"]["param"]) == (400, param)
