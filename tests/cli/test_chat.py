"""`run` on a terminal."""

import contextlib
import json
import re
import shutil
import signal
import subprocess
import termios

import pytest
from program import ingot_json
from small_models import MODELS, weights_of, write_folder
from terminal import ALT_ENTER, BACKSPACE, CTRL_A, CTRL_C, CTRL_D, CTRL_W, DELETE, LEFT, PROMPT, UP, Terminal, pasted
from tiny_llama import CONTEXT

GREEDY = ["--temp", 0, "--ignore-eos"]
KEPT = "The conversation is as it was"

# Refuses to go on at "?", and then says what the conversation was.
TELLTALE = """{% if messages[-1].content == '?' %}
{{ raise_exception('<' + messages[:-1] | rejectattr('role', 'eq', 'assistant') | map(attribute='content') | list
                   | tojson + '>') }}
{% endif %}{% for message in messages %}{{ message.content }}|{% endfor %}"""


@pytest.fixture
def start(model):
    with contextlib.ExitStack() as stack:

        def start_chat(*flags, wait=True, **streams):
            chat = stack.enter_context(contextlib.closing(Terminal("run", model, *GREEDY, *flags, **streams)))
            if wait:
                chat.read_until(PROMPT)
            return chat

        yield start_chat


@pytest.fixture
def telltale(start, tmp_path):
    (tmp_path / "telltale.jinja").write_text(TELLTALE)
    return lambda *flags, **options: start("--chat-template-file", tmp_path / "telltale.jinja", *flags, **options)


def said(chat):
    """The messages so far that are not the model's."""
    shown = chat.say("?")
    assert KEPT in shown
    return json.loads(re.search(r"<(\[.*\])>", shown)[1])


def counts(shown):
    """Of the tokens read and written."""
    return tuple(map(int, re.search(r"read (\d+) tokens.*, wrote (\d+)", shown).groups()))


def test_a_turn_is_answered_as_a_prompt_is(start, model):
    chat = start("-n", 12, "-sys", "Be brief.", stdout=subprocess.PIPE)
    chat.say("héllo 世界")
    chat.type(CTRL_D)
    assert chat.has_ended_well()
    alone = ingot_json("run", model, "-n", 12, "-sys", "Be brief.", "-p", "héllo 世界", *GREEDY)
    assert chat.process.stdout.read().decode() == alone["text"] + "\n"
    chat.read_until(r"\x1b\[\?2004l")


def test_the_cache_is_kept_between_turns(start):
    chat = start("-n", 2)
    first, second = (counts(chat.say(message))[0] for message in ("a" * 150, "b"))
    assert second < 40
    assert first > 150


def test_editing_and_history(telltale):
    chat = telltale("-n", 1)
    chat.say(f"世界é{BACKSPACE}{LEFT}🙂{CTRL_A}{DELETE}ñ")
    chat.say(f"one two{CTRL_W}\tthree{ALT_ENTER}four")
    chat.say("  ")
    chat.say(f"{UP}{UP}!")
    assert said(chat) == ["ñ🙂界", "one \tthree\nfour", "ñ🙂界!"]


def test_a_paste_is_one_message(telltale):
    chat = telltale("-n", 1)
    chat.say("see: " + pasted("a\rb\r\nc\n\n\td\x1b[2") + ".")
    chat.say(UP)
    assert said(chat) == 2 * ["see: a\nb\nc\n\n\td\x1b[2."]


def test_keys_typed_ahead_count(start):
    chat = start("-n", 1, wait=False)
    chat.type("one\r" + pasted("two\rthree") + "\r" + CTRL_D)
    assert chat.read_until(r"\x1b\[\?2004l").count("wrote 1") == 2
    assert chat.has_ended_well()


def test_ctrl_c_at_the_prompt_drops_the_line(telltale):
    chat = telltale("-n", 1)
    chat.type("dropped")
    chat.read_until("dropped")
    chat.type(CTRL_C)
    chat.read_until(PROMPT)
    chat.say("\0kept")  # as Ctrl-Space sends
    assert said(chat) == ["kept"]


def test_ctrl_c_stops_the_answer(telltale):
    chat = telltale("-c", 100_000)
    chat.type("a\r")
    chat.read_until(r"a\r\n[\s\S]{20}")
    chat.type(CTRL_C)
    shown = chat.read_until(PROMPT)
    assert "; stopped" in shown
    assert 0 < counts(shown)[1] < 90_000
    assert said(chat) == ["a"]
    chat.type("/exit\r")
    assert chat.has_ended_well()


def test_ctrl_c_stops_a_long_prefill(telltale, tmp_path):
    (tmp_path / "system").write_text("s" * 90_000)
    chat = telltale("-c", 100_000, "-sysf", tmp_path / "system")
    chat.type("a\r")
    chat.read_until(r"a\r\n")
    chat.type(CTRL_C)
    shown = chat.read_until(PROMPT)
    assert counts(shown) < (80_000, 1)
    assert KEPT in shown


def test_a_full_context_loses_nothing(telltale):
    chat = telltale("-n", 1, "-sys", "s")
    chat.say("a" * 100)
    chat.say("b" * 100)
    shown = chat.say("c" * 100)
    assert f"context holds {CONTEXT}" in shown
    assert "/forget" in shown
    assert said(chat) == ["s", "a" * 100, "b" * 100]
    assert "forgot 1 turn" in chat.say("/forget")
    chat.say(3 * UP)
    assert said(chat) == ["s", "b" * 100, "c" * 100]
    assert "forgot 2 turns" in chat.say("/clear")
    assert said(chat) == ["s"]


def test_an_answer_that_fills_the_context_says_what_to_do(start):
    assert re.search(r"is full[\s\S]*/forget", start().say("a"))


def test_a_terminal_in_another_encoding(telltale):
    chat = telltale("-n", 1)
    assert "not UTF-8" in chat.say("caf\udce9")
    chat.say("café")
    assert said(chat) == ["café"]


def test_editing_goes_on_after_a_stop(telltale):
    chat = telltale("-n", 1)
    chat.type("ac")
    chat.read_until("ac")
    chat.process.send_signal(signal.SIGSTOP)
    termios.tcsetattr(chat.device, termios.TCSANOW, chat.settings)  # as a shell does
    chat.process.send_signal(signal.SIGCONT)
    chat.read_until(PROMPT)
    chat.say(f"{LEFT}b")
    assert said(chat) == ["abc"]


@pytest.mark.parametrize("length", [1, 128, 140])
def test_a_recurrent_model_keeps_its_state_between_turns(tiny, tmp_path, length):
    """The template takes back the end of each prompt, as those of thinking models do. The model has no letters."""
    hybrid = MODELS["qwen3.5"]
    folder = write_folder(tmp_path, hybrid.config, weights_of(hybrid))
    shutil.copy(tiny("folder").path / "tokenizer.json", folder)
    (folder / "chat_template.jinja").write_text("{% for m in messages %}{{ m.content }};{% endfor %}<123>")
    with contextlib.closing(Terminal("run", folder, *GREEDY, "-n", 1, "-c", 1024, "-sys", "0" * 120)) as chat:
        chat.read_until(PROMPT)
        first, second = (counts(chat.say(message))[0] for message in ("1" * length, "2"))
    assert second < 40
    assert first > 120 + length
