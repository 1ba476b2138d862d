"""What requests share: steps, which must change no answer, and the cache, which must save reading."""

from contextlib import closing

import pytest
from loading import CHAT, hybrid, occupied, wait_for
from serving import Server, received
from small_models import MODELS
from tiny_llama import TEXT

CLIENTS, BLOCK = 16, 64
MARGIN = 16  # a hybrid's last snapshot is so far before the end of its prompt
LETTERS = dict.fromkeys(range(ord("a"), ord("z")), 100)  # text that comes back as the same tokens
SYSTEM = {"role": "system", "content": TEXT}


@pytest.fixture(scope="module")
def models(chat_model):
    return {"dense": chat_model(MODELS["qwen3"]), "hybrid": chat_model(hybrid())}


@pytest.fixture(params=["dense", "hybrid"])
def kind(request):
    return request.param


def user(text):
    return {"role": "user", "content": text}


def greedy(messages, **settings):
    return {"messages": messages, "temperature": 0, "max_tokens": 12, "ignore_eos": True} | settings


def together(server, requests):
    """They all wait first, and so start in the same step."""
    with occupied(server):
        connections = [server.send(CHAT, request) for request in requests]
        wait_for(server, requests_waiting=len(requests))
    replies = []
    for connection in connections:
        with closing(connection):
            replies.append(received(connection).json)
    return replies


def assert_same_as_alone(model, requests):
    with Server(*model, "--parallel", 1, "--draft", "off") as server:
        alone = [server.request(CHAT, request).json["choices"] for request in requests]
    assert len({str(choices) for choices in alone}) > CLIENTS // 2
    with Server(*model) as server:
        assert server.metrics()["ingot_sequences"] == CLIENTS
        assert [reply["choices"] for reply in together(server, requests)] == alone


def test_sixteen_clients_get_the_answers_and_logprobs_of_each_alone(models, kind):
    requests = [
        greedy([SYSTEM] * (i % 2) + [user(TEXT[i : 20 * i + 1])], max_tokens=8 + 3 * i, logprobs=i % 3 == 0)
        for i in range(CLIENTS)
    ]
    assert_same_as_alone((models[kind], "-c", 1 << 14), requests)


def test_sixteen_clients_of_a_real_model_get_the_answers_of_each_alone(quick_model):
    assert_same_as_alone(quick_model, [greedy([user(f"What is {i} times {i + 3}?")]) for i in range(CLIENTS)])


class Turn:
    def __init__(self, server, messages, thinks=False):
        steps = server.metrics()["ingot_steps_total"]
        request = greedy(messages, logit_bias=LETTERS, logprobs=True, chat_template_kwargs={"thinks": thinks})
        reply = server.request(CHAT, request).json
        (self.choice,) = reply["choices"]
        self.prompt, self.drawn = reply["usage"]["prompt_tokens"], reply["usage"]["completion_tokens"]
        self.cached = reply["usage"]["prompt_tokens_details"]["cached_tokens"]
        self.reading_steps = server.metrics()["ingot_steps_total"] - steps - (self.drawn - 1)


@pytest.mark.parametrize("between", [0, 3], ids=["at once", "after others"])
@pytest.mark.parametrize("thinks", [False, True], ids=["plain", "reasoning stripped"])
def test_a_later_turn_reads_only_what_is_new(models, kind, thinks, between):
    messages = [SYSTEM, user("Hello")]
    with Server(models[kind], "-c", 2048, "--draft", "off") as server:
        last = Turn(server, messages, thinks)
        assert (last.cached, last.reading_steps > 3) == (0, True)
        for number in range(3):
            for other in range(between):
                Turn(server, [user(f"{other}, {number}: something else")])
            answer = last.choice["message"]
            assert bool(answer.get("reasoning_content")) == thinks
            messages += [answer | {"content": "Yes."} if thinks else answer, user(f"And {number}?")]
            turn = Turn(server, messages, thinks)
            if thinks:  # the prompts part at "<think>\n"
                assert turn.cached == last.prompt - (MARGIN if kind == "hybrid" else 2)
            else:  # the last token that was drawn was never fed
                assert turn.cached == last.prompt + last.drawn - 1
            assert turn.reading_steps == 1
            last = turn
    with Server(models[kind], "-c", 2048) as fresh:
        assert Turn(fresh, messages, thinks).choice == last.choice


def test_conversations_share_the_blocks_of_a_common_start(models, kind):
    conversations = [[SYSTEM, user(f"{number} is my number; what is yours?")] for number in range(4)]
    common = len(f"_system\n{TEXT}_\n_user\n".encode())
    with Server(models[kind], "-c", 2048) as server:
        turns = [Turn(server, messages) for messages in conversations]
    first_to_gain = 2 if kind == "hybrid" else 1
    assert {turn.cached for turn in turns[first_to_gain:]} == {common // BLOCK * BLOCK}
    with Server(models[kind], "-c", 2048) as fresh:
        assert Turn(fresh, conversations[-1]).choice == turns[-1].choice


def test_a_hybrid_with_large_states_runs_fewer_at_once_and_keeps_its_snapshots(chat_model):
    sizes = {"linear_num_value_heads": 136, "linear_key_head_dim": 256, "linear_value_head_dim": 256}
    with Server(chat_model(hybrid(num_hidden_layers=2, **sizes))) as server:
        assert server.metrics()["ingot_sequences"] < CLIENTS
        first = Turn(server, [user("Hello")], thinks=True)
        second = Turn(server, [user("Hello"), {"role": "assistant", "content": "Hi"}, user("So?")], thinks=True)
        assert second.cached == first.prompt - MARGIN
