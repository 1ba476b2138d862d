"""No template and no request takes unbounded time, stack or memory."""

import functools

import pytest
from conversations import said
from rendering import HELLO, refusal, rendered, with_variables

HOSTILE = {
    "loops": ("{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "50000000 steps"),
    "a search": ("{{ 'a' * 99999 + 'b' in 'a' * 999999 }}", "50000000 steps"),
    "recursion": ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "400 levels"),
    "brackets": ("{{ " + "(" * 9999, "400 levels"),
    "blocks": ("{% if 1 %}" * 9999, "400 levels"),
    "a chain": ("{{ 1" + " + 1" * 9999 + " }}", "400 levels"),
    "a cycle": ("{% set s = namespace() %}{% set s.s = s %}{{ s }}", "400 levels"),
    "output": ("{% set s = 'a' * 999 %}{% for n in range(9999) %}{{ s }}{% endfor %}", "8000000 characters"),
    "a string": ("{{ ('a' * 999 * 10 ** 15)[0] }}", "8000000 characters"),
    "a list": ("{{ [0] * 10 ** 15 }}", "512 MiB"),
    "a range": ("{{ range(10 ** 15) }}", "100000 numbers"),
    "the source": ("a" * (2**20 + 1), "1048576"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_limit_is_named(name):
    source, limit = HOSTILE[name]
    assert f"limit of {limit}" in refusal(source)


def test_a_request_nests_only_so_deep():
    nested = functools.reduce(lambda inner, _: [inner], range(500), [])
    assert "limit of 400 levels" in refusal("text", with_variables(HELLO, nested=nested))


def test_a_long_conversation_may_be_gathered_piece_by_piece():
    """Copying what has been gathered at every turn would take 40 GB."""
    source = (
        "{% set all = namespace(text='', list=[]) %}{% for message in messages %}"
        "{% set all.text = all.text + message.content | trim %}{% set all.list = all.list + [message] %}"
        "{% endfor %}{{ all.text }}{{ all.list | length }}"
    )
    assert rendered(source, {"messages": [said("user", "é" * 200)] * 10_000}) == "é" * 2_000_000 + "10000"
