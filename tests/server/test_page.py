"""The chat page, in Chromium."""

import json
import re
import shutil

import pytest
from browser import ENTER, ESCAPE, RELEASE, SHIFT, TAB, chromium
from serving import Server, wait_until

ENDLESS = {"ignore_eos": True}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    with chromium(tmp_path_factory.mktemp("browser")) as running:
        yield running


def visit(browser, server, **fields):
    """The page has no settings, so `fields` are added to its requests on their way, and those are kept in `sent`."""
    browser.console()
    browser.open(server.url)
    wait_until(lambda: browser.shown("#device, #error"))
    script = """
        const [fields] = arguments, original = fetch;
        window.sent = [];
        window.fetch = (path, options) => {
            if (!options.body) return original(path, options);
            sent.push(JSON.parse(options.body));
            return original(path, {...options, body: JSON.stringify({...sent.at(-1), ...fields})});
        };"""
    browser.run(script, {"temperature": 0} | fields)


def answer_with(browser, *chunks):
    """In place of the server, and a byte at a time."""
    script = """
        window.fetch = async () => {
            const bytes = [...new TextEncoder().encode(arguments[0])].map((byte) => Uint8Array.of(byte));
            const pull = (stream) => bytes.length ? stream.enqueue(bytes.shift()) : stream.close();
            return new Response(new ReadableStream({pull}));
        };"""
    events = (chunk if isinstance(chunk, str) else f"data: {json.dumps(chunk, ensure_ascii=False)}" for chunk in chunks)
    browser.run(script, "".join(f"{event}\n\n" for event in events))


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def say(browser, keys):
    browser.press(keys + ENTER)
    wait_until(lambda: browser.shown("#send"))


def draft(browser):
    return browser.run("return document.getElementById('message').value")


def last_sent(browser):
    return [(message["role"], message["content"]) for message in browser.run("return sent.at(-1).messages")]


def test_a_conversation_by_keyboard(browser, server):
    visit(browser, server, max_tokens=12)
    health = server.request("/health").json
    assert browser.shown("#model") == [health["model"]]
    assert browser.shown("#device")[0].startswith("on cpu")

    question = "Hello.\nWhat is the capital of France?"
    say(browser, question.replace("\n", SHIFT + ENTER + RELEASE))
    (answer,) = browser.shown(".answer")
    assert "Paris" in answer
    assert re.search(r"\d+ tokens · [\d.]+ tokens/s$", browser.shown("article .note")[0])
    say(browser, "Tell a long story.")
    assert last_sent(browser) == [("user", question), ("assistant", answer), ("user", "Tell a long story.")]
    assert browser.shown("article .note")[1].startswith("Cut short at the length limit · 12 tokens")

    say(browser, " ")
    assert len(browser.shown("article")) == 2
    browser.press(SHIFT + TAB)
    browser.press(SHIFT + TAB)
    browser.press(ENTER)
    assert browser.shown("article") == []
    assert browser.console() == []
    fetched = browser.run("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert {url.startswith(server.url) for url in fetched} == {True}


@pytest.mark.parametrize("stop", [lambda browser: browser.click("#stop"), lambda browser: browser.press(ESCAPE)])
def test_stopping_ends_the_work_and_keeps_the_text(browser, server, stop):
    visit(browser, server, **ENDLESS)
    browser.press("Count." + ENTER)
    wait_until(lambda: browser.shown("article .note"))
    stop(browser)
    wait_until(lambda: browser.shown("#send"))
    (note,) = browser.shown("article .note, #error")
    assert re.fullmatch(r"Stopped · about [\d.]+ tokens/s", note)
    wait_until(lambda: server.metrics()["ingot_requests_running"] == 0)

    (answer,) = browser.shown(".answer")
    browser.press("Go on." + ENTER)
    assert last_sent(browser)[1] == ("assistant", answer)
    browser.open("about:blank")


def test_a_new_chat_forgets_an_answer_on_its_way(browser, server):
    visit(browser, server, **ENDLESS)
    browser.press("Count." + ENTER)
    wait_until(lambda: any(browser.shown(".answer")))
    browser.click("#new-chat")
    wait_until(lambda: browser.shown("#send"))
    browser.press("Hello." + ENTER)
    assert last_sent(browser) == [("user", "Hello.")]
    browser.open("about:blank")


def test_markup_stays_text(browser, model):
    markup = "<img src=x onerror=alert(1)>&amp;"
    with Server(model, "--alias", markup) as server:
        visit(browser, server)
        answer_with(browser, delta(content=markup), "data: [DONE]")
        say(browser, markup)
        assert browser.shown("#model, .question, .answer") == [markup] * 3
        assert browser.console() == []


def test_reasoning_is_folded_apart(browser, server):
    visit(browser, server)
    thought, said = delta(reasoning_content="<i>Hmm…</i>"), delta(content="Naïve 🙂")
    answer_with(browser, ": ping", thought, thought, said, "data: [DONE]")
    say(browser, "Think.")
    assert browser.shown("summary, .reasoning, .answer, #error") == ["Reasoning", "Naïve 🙂"]
    browser.click("summary")
    assert browser.shown(".reasoning") == ["<i>Hmm…</i>" * 2]


@pytest.mark.parametrize(
    ("ending", "error"),
    [([{"error": {"message": "the <device> hung"}}], "the <device> hung"), ([], "the answer broke off")],
)
def test_a_broken_stream_says_so_and_keeps_what_came(browser, server, ending, error):
    visit(browser, server)
    answer_with(browser, delta(content="Half"), *ending)
    say(browser, "Hello.")
    assert browser.shown(".answer, article .note") == ["Half", "Broken off"]
    assert browser.shown("#error")[0].endswith(error)


def test_a_message_that_fails_is_not_lost(browser, model):
    with Server(model, "-c", 64) as server:
        visit(browser, server)
        say(browser, "x" * 64)
        assert "64" in browser.shown("#error")[0]
        assert (browser.shown("article"), draft(browser)) == ([], "x" * 64)
    say(browser, "")
    assert browser.shown("#error")[0].startswith("No answer from the server")
    assert draft(browser) == "x" * 64


def test_it_asks_for_the_key_until_it_is_right(browser, model):
    with Server(model, "--api-key", "sesame") as server:
        visit(browser, server, max_tokens=2)
        say(browser, "Hello.")
        for error, key in ("This server needs an API key.", "wrong"), ("That API key is wrong.", "sesame"):
            wait_until(lambda: browser.shown("#key"))
            assert browser.shown("#error") == [error]
            browser.press(key + ENTER)
        wait_until(lambda: browser.shown("article .note"))
        assert browser.shown(".question, #error, #key") == ["Hello."]


def test_a_simulator_is_called_one(browser, model):
    with Server(model, "--device", "sim", "-np", 1) as server:
        visit(browser, server, max_tokens=2, **ENDLESS)
        assert browser.shown("#device") == ["on sim, a simulator"]
        say(browser, "Hi")
        assert browser.shown("article .note")[0].endswith("in the simulator, not on a card")


def test_it_fits_a_phone_in_light_and_dark(browser, server):
    browser.devtools("Emulation.setDeviceMetricsOverride", width=320, height=560, deviceScaleFactor=1, mobile=True)
    visit(browser, server)
    answer_with(browser, delta(content="x" * 1000), "data: [DONE]")
    say(browser, "Hello.")
    say(browser, "Again.")  # now that the page is full
    script = """
        const turns = document.getElementById("turns"), send = document.getElementById("send").getBoundingClientRect();
        return [turns.scrollWidth, turns.scrollTop, turns.scrollHeight - turns.clientHeight, send.right, send.bottom];
        """
    width, scrolled, end, right, bottom = browser.run(script)
    assert max(width, right) <= 320 and bottom <= 560
    assert 0 < end == pytest.approx(scrolled, abs=1)

    for scheme, is_light in ("dark", False), ("light", True):
        browser.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        red = re.search(r"\d+", browser.run("return getComputedStyle(document.body).backgroundColor"))[0]
        assert (int(red) > 128) == is_light
    browser.devtools("Emulation.clearDeviceMetricsOverride")
