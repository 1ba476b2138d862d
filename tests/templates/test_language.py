"""The language, a snippet at a time, against Jinja as transformers sets it up."""

import pytest
from rendering import HELLO, by_transformers, expected, refusal, rendered, with_variables

REQUEST = with_variables(
    HELLO,
    text=" Größe ΟΔΟΣ, it's 東京 🌦\u00a0",
    numbers=[3, 1, 2],
    reals=[1.0, 0.1, 1e16, 1e15, 1.5e-5, 0.0001, -0.0, 123456789.125, 5e-324, 1e22, 2.0**-44],
    people=[{"name": "bo", "age": 30}, {"name": "Al", "age": 4}, {"name": "cy", "age": 30, "pet": {"kind": "cat"}}],
    record={"b": [1, {}], "a": None, "items": 'é\x7f\x00\t"\\🌦', "update": 1, "C": []},
)

# Each line is printed as one tuple.
EXPRESSIONS = r"""
1 + 2 * 3 ** 2, 2 ** 3 ** 2, -2 ** 2, 7 // 2, -7 // 2, 7 % -3, 7 / 2, 4 / 2, 2 ** -1, 7.5 // 2, -7.5 % 2, true + 1
1_000, 0x1f, 1e3, 1.5E-2, 9223372036854775807, 9007199254740993 == 9007199254740992.0, 1 == 1.0 == true, -0.0, +1
1 < 2 < 3, 3 > 2 > 2, 'a' < 'b', [1, 2] < [1, 3], (1,) <= (1, 0), {'a': 1, 'b': 2} == {'b': 2, 'a': 1}, [1] != (1,)
0 or 'x', 1 and [], not 1 == 2, none or none, 'a' if 0, 'a' if 0 else 'b' if 0 else 'c', 1 ~ none ~ missing ~ 2 * 3
'b' in 'abc', '' in '', 2 not in numbers, 'a' in record, 1 in missing, not 'x' in 'y', 'ab' * 2, 2 * [0], 'a' * -1
'a' "b", '\x41\u00e9\U0001F326\101\é', 'it\'s', "\"'", '\a\t\r\n\\', '\u200b\u00ad', {'x': {'y': ()}}, [1,], (1,)
reals, reals | tojson, reals[2] * 1e308, (reals[2] * -1e308) | tojson, 0.1 + 0.2
text[1], text[-2], text[99], text[2:5], text[::-1], text[-3:], text[5:1:-2], text[:-99], text | length, text[3:1]
numbers[1:], numbers[::-1], numbers[::2], numbers.0, numbers[-1], numbers['a'], people.2.pet.kind, none.x, numbers[5:]
record['items'], record.items(), record.keys(), record.values() | list, record.update, record['update'], record.z
record.get('a', 1), record.get('z'), record.get('z', 2), record['keys'] is callable, record.copy() == record
text.upper(), text.lower(), text.title(), text.strip().capitalize(), text | title, 'İǆﬁ'.lower(), 'ǆﬁ'.title()
text.strip(), text.lstrip(), text.rstrip(), text.strip(' G🌦\u00a0'), text | trim, 'xax' | trim('x'), 5 | trim
text.split(), text.split(' '), text.split(None, 1), text.rsplit(None, 1), 'a--b--c'.rsplit('--', 1), ''.split(',')
'a,b,c'.split(',', maxsplit=1), ' '.split(), 'a\r\nb\n\nc\x0b'.splitlines(), 'a\nb'.splitlines(true)
'a=b=c'.partition('='), 'a=b=c'.rpartition('='), 'a'.partition('='), 'a'.rpartition('='), '-'.join(['a', 'b'])
'aaa'.replace('a', 'b', 2), 'ab'.replace('', '-'), 121 | replace(1, 3), 'abab'.count('ab'), 'ab'.count('')
text.find('東'), text.rfind(' '), text.find(' ', 2), text.find('z'), text.index('G'), 'abc'.rindex('c')
text.startswith(' G'), 'ab'.endswith(('x', 'b')), 'ab'.startswith('b', 1)
'ab'.removeprefix('a'), 'ab'.removesuffix('a'), 'A' is upper, 'A' is lower
'12'.isdigit(), ''.isdigit(), 'é'.isalpha(), 'a1'.isalnum(), ' \n'.isspace(), 'a1'.islower(), '1'.isupper()
'a'.center(4, '*'), 'ab' | center(5), 'a'.ljust(3), 'a'.rjust(3, '0'), 'one two three four' | truncate(9, leeway=0)
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true, true), 'a\nb' | indent('> ', first=true), '' | indent(first=true)
'%s is %d%%' % ('a', 5.5), '%5s|%-5s|%.2s|%r' % (1, 2, 'xyz', 'q'), '%03d %.2f %x' | format(7, 2.675, 255), '%s' % [1]
'%(a)s' % record, '{} {}'.format(1, 'b'), '{1}{0}{{}}'.format(1, 2), '{x!r} {y:.1f} {z:03d}'.format(x='a', y=0.25, z=7)
'<a>' | safe + '<\'&">', '<' + '>' | safe, '<' | safe ~ '<', '<' | e | e, ('<' | safe | trim) + '<', ['a' | safe]
record | tojson, record | tojson(indent=2), record | tojson(sort_keys=true, separators=(',', ':')), (1, 'a') | tojson
record | tojson(ensure_ascii=true), text | tojson(true), {1: 2, none: 3} | tojson, [[1]] | tojson(indent='\t')
missing | default('d'), none | default('d'), '' | d('d', true), missing | string, none | string, missing | length
'12' | int, ' -3.7 ' | int, 'x' | int(5), none | int, 3.9 | int, 'ff' | int(base=16), true | int
'1e3' | float, 2 | float, 'x' | float, '' | int, '0x1' | float
2.5 | round, 2.675 | round(2), 3 | round, 2.1 | round(0, 'ceil'), 2.19 | round(1, 'floor'), -3 | abs, -0.5 | abs
numbers | sort, numbers | sort(reverse=true), people | sort(attribute='name'), people | sort(true, attribute='age')
record | dictsort, record | dictsort(true), {'a': 2, 'b': 1} | dictsort(by='value'), range(9, 0, -2) | sort
numbers | min, numbers | max, people | max(attribute='age'), [] | min, numbers | sum, people | sum('age', 1)
numbers | first, numbers | last, [] | first, 'ab' | last, record | first, numbers | reverse | list, 'ab' | reverse
numbers | join, numbers | join(', '), people | join('/', 'name'), ['a', 'A', 'b'] | unique | list, 'ab' | list
people | map(attribute='pet.kind', default='-') | list
['a'] | map('upper') | list, ['a'] | map('replace', 'a', 'b') | list
numbers | select('odd') | list, numbers | reject('>', 1) | list, [0, 1] | select | list, none | select | list
people | selectattr('pet') | list, people | rejectattr('age', 'equalto', 30) | list, numbers | select('in', [1]) | first
record | items | list, missing | items | list, numbers | batch(2, 0) | list, numbers.index(1), numbers.count(3)
1 if [] | select else 0, range(3) | list, range(1, 3)[1], dict(a=1), dict([(1, 2)], **{'b': 3}), namespace(record, a=1)
4 is divisibleby 2, 4 is even, 1 is in numbers, 1 is not none, 1 is true, false is false, none is sameas none, 1 is ne 2
strftime_now('%Y') | length, strftime_now is defined, tools, documents, add_generation_prompt, bos_token is defined
""".strip().splitlines()

STATEMENTS = [
    "a\n  {% if 1 %}\n  b\n  {% endif %}\n c {% if 1 %} d {% endif %}\n\n",
    "a \n {%- if 1 -%} \n b \n {%+ if 1 +%}\n c{% endif %}{% endif %}\n  {{ 1 }}\n {{- 2 -}} \n {{+ 3 }}",
    "  {# a #}\n  {#- b -#}  c\r\n\t{# d +#}\ne\r{{ 'f\r\n' }}\u00a0\u2003{%- if 1 %}{% endif %}\n",
    "{% raw %}\n{{ a }} {% b %}\n  {% endraw %}\nc {%- raw -%} d {%- endraw -%} e { f } {{ '}}' }} {{ {'a': {}} }}",
    "{% for n in numbers %}{% if n == 1 %}a{% elif n == 2 %}b{% else %}c{% endif %}{% endfor %}",
    "{% for n in numbers %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first, loop.last, "
    "loop.length, loop.previtem, loop.nextitem, loop.cycle('a', 'b'), loop.changed(n > 2), loop['depth'] }}"
    "{% endfor %}",
    "{% for n in numbers if n > 1 %}{{ n, loop.length }}{% endfor %}{% for n in missing %}{% else %}empty{% endfor %}",
    "{% for n in range(9) %}{% if n is odd %}{% continue %}{% elif n > 4 %}{% break %}{% endif %}{{ n }}{% endfor %}",
    "{% for n in numbers %}{% break %}{% else %}no turn ended{% endfor %}",
    "{% set s = namespace(done=false) %}{% for n in numbers if not s.done %}{{ n }}{% set s.done = true %}{% endfor %}",
    "{% for k, (a, b) in {'x': 'ab', 'y': [1, 2]}.items() %}{{ k, a, b }}{% endfor %}{% set a, b = 1, 2 %}{{ b }}",
    "{% for x in [1, [2, [3]]] recursive %}{{ loop(x) if x is iterable else (x, loop.depth) }}{% endfor %}",
    "{% set a = 1 %}{% for n in numbers %}{{ a }}{% set a = n %}{{ a }}{% endfor %}{{ a }}{{ n }}",
    "{% set a = 'x' ~ 1 %}{% set b = a + 'b' %}{% set c = a + 'c' %}{{ a, b, c }}",
    "{% set a = [1] + [2] + [3] %}{% set b = a + [4] %}{% set c = a + [5] %}{{ a, b, c }}",
    "{% set g = numbers | select %}{{ g | first }}{{ g | list }}{{ g | list }}",
    "{% set a | upper %} x{% set b = 1 %}{% endset %}{{ a }}{{ b }}{% filter trim | upper %} y {% endfilter %}",
    "{% set a = 1 %}{% with a = 2, b = a %}{{ a, b }}{% endwith %}{{ a }}{% generation %}\n g {% endgeneration %}",
    "{% macro m(a, b=a ~ '!', c=none) %}{{ a, b, c, late }}{% endmacro %}"
    "{% set late = 1 %}{{ m(1), m(c=2), m(*[1, 2]) }}",
    "{% macro m(n) %}{{ n }}{{ m(n - 1) if n }}{{ x }}{% endmacro %}{% for x in [1] %}{{ m(30) }}{% endfor %}",
    "{% macro m(a) %}{{ varargs, kwargs }}{% endmacro %}{{ m(1, 2, b=3) }}",
    "{% macro m() %}<{{ caller(1) }}>{% endmacro %}{% call(a) m() %}{{ a + 1 }}{% endcall %}",
    "{% for v in [missing, none, true, 1, 1.5, 'a', [], (), {}, {}.keys(), range(0), [] | select, namespace(), dict] %}"
    "{{ v is defined, v is boolean, v is integer, v is float, v is number, v is string, v is iterable, v is sequence, "
    "v is mapping, v is callable, not v }}\n{% endfor %}",
]

MISTAKES = {
    "{{ missing.a }}": "'missing' is undefined",
    "{{ 'a' + record.nothing }}": "'nothing' is undefined",
    "{{ 'a' + 1 }}": "str + int",
    "{{ 1 < 'a' }}": "int and str",
    "{{ 1 in 'a' }}": "expected a string",
    "{{ 1 // 0 }}": "division by zero",
    "{{ none | length }}": "NoneType",
    "{{ tools[1:] }}": "NoneType",
    "{{ numbers | select | length }}": "generator",
    "{{ missing | tojson }}": "'missing' is undefined",
    "{{ numbers | tojson(width=1) }}": "'width'",
    "{{ numbers.append(1) }}": "'append'",
    "{{ record.update({}) }}": "'update'",
    "{{ text.__class__.__name__ }}": "'__class__'",
    "{{ text | from_json }}": "'from_json'",
    "{{ '%s %s' % 1 }}": "no argument",
    "{{ raise_exception('No, ' ~ 'thanks') }}": "No, thanks",
    "{% for n in none %}{% endfor %}": "NoneType",
    "{% set a, b = numbers %}": "too many",
    "{% set record.a = 1 %}": "namespace",
    "{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}": "too many",
    "{% macro m(a) %}{% endmacro %}{{ m(b=2) }}": "'b'",
    "{% break %}": "loop",
    "{% if 1 %}": "expected 'endif'",
    "{% if 1 %}{% endfor %}": "'endfor'",
    "{% endif %}": "'endif'",
    "{{ 1 + }}": "expected an expression",
    "{{ 'a }}": "never closed",
    "{# a": "never closed",
    "{{ a ? b }}": "'?'",
    "{% include 'other' %}": "'include'",
}

UNSUPPORTED = {
    "{% block a %}{% endblock %}": "the tag 'block'",
    "{{ people | groupby('age') }}": "the filter 'groupby'",
    "{{ text is escaped }}": "the test 'escaped'",
    "{{ text.swapcase() }}": "calling 'swapcase'",
    "{{ lipsum() }}": "calling 'lipsum'",
    "{{ 2 ** 64 }}": "64 bits",
    "{{ '{:>5}'.format(1) }}": "the format '{:>",
    "{{ numbers | select }}": "printing a generator",
}


@pytest.mark.parametrize("source", ["{{ " + line + " }}" for line in EXPRESSIONS] + STATEMENTS, ids=lambda s: s[:40])
def test_snippet(source):
    assert rendered(source, REQUEST) == by_transformers(source, REQUEST)


@pytest.mark.parametrize("source", MISTAKES)
def test_a_mistake_is_named_with_its_line(source):
    assert expected(source, REQUEST) is None
    message = refusal("one\n{#\n#}" + source, REQUEST)
    assert "line 3: " in message
    assert MISTAKES[source] in message


@pytest.mark.parametrize("source", UNSUPPORTED)
def test_the_rest_of_jinja_is_refused_by_name(source):
    assert expected(source, REQUEST) is not None
    message = refusal("\n" + source, REQUEST)
    assert "line 2: " in message
    assert UNSUPPORTED[source] in message
    assert "not supported" in message
