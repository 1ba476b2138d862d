"""Which texts a grammar allows, and which schemas it refuses."""

import json
import re

import pytest
from user_schemas import SCHEMAS, strict
from walking import END, LOOKS_LIKE_JSON, THINK, UNTHINK, tokens_of

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
OPTIONAL = {"properties": {"a": INTEGER, "ab": INTEGER, "b": INTEGER}, "required": ["ab"]}
NESTED = {"type": "array", "items": {"$ref": "#"}}

# (schema, texts that are written, texts that are not), with | between texts. A byte that is not UTF-8 is \udcXX.
CASES = {
    "json": (
        {},
        r'null|true|-1.5e-7|0|"a\n\/\u00E9"|[]|[1,[2,{}]]|{"a":{"":[null]},"b":"}"}',
        r"|nul|NaN|01|1.|.5|+1|-|1e|1e999|[1,]|[,1]|[1 2]|{,}|{a:1}|[}|[]]|1,|'a'" + '|{"a"}|{"a":}|{"a":1,}',
    ),
    "characters": (
        STRING,
        r'"é日本😀"|"\ud83d\ude00"|"\ud7ff\ue000"' + '|"\x7f\U0010ffff"',
        r'"\x41"|"\u12"|"\ud83d"|"\ud83da"|"\ude00"|"\ud83d\u0041"|"\ud83d\ud83d"|"a|"\"'
        '|"\n"|"\udc80"|"\udcc3"|"\udcc0\udc80"|"\udce0\udc9f\udcbf"|"\udced\udca0\udc80"|"\udcf4\udc90\udc80\udc80"',
    ),
    "gaps": (
        {},
        ' 1|\n\n[ 1, 2 ]|{\n    "a": [\n        1,\n\t\t2\n    ]\n}',
        f'  1|1 |[  1]|[1 ,2]|{{"a" :1}}|\n\n\n1|[\n \n1]|[\n{" " * 9}1]|[\r1]',
    ),
    "length": (
        STRING | {"minLength": 2, "maxLength": 3},
        r'"ab"|"abc"|"日本😀"|"\n\u00e9\ud83d\ude00"',
        r'""|"😀"|"\ud83d\ude00"|"abcd"|"日本日本"|"abc\n"',
    ),
    "long token": (STRING | {"maxLength": 300}, f'"{"a" * 300}"', f'"b{"a" * 300}"'),
    "escapes in a pattern": ({"pattern": r'^\d["\\\n]$'}, r'"1\""|"1\\"|"1\n"', r'"\u0031\n"|"1\t"|"1"'),
    "class": ({"pattern": r"^[\]a-c\s-]{,1}x{$"}, '"]{,1}x{"|" {,1}x{"|"-{,1}x{"', '"d{,1}x{"|"ax{"'),
    "date": (
        {"format": "date"},
        '"2024-02-29"|"2000-02-29"|"1999-12-31"',
        '"2023-02-29"|"1900-02-29"|"2024-04-31"|"2024-1-01"',
    ),
    "uri": ({"format": "uri"}, '"https://a.example.org:8080/b/c.html?d=e%20f#g"|"http://localhost"', '"a b"|"x.org"'),
    "email": ({"format": "email"}, '"ada.l+x@mail.example-1.org"', '"a..b@c.org"|"a@b"'),
    "exponents": ({"exclusiveMinimum": 0}, "1e-30|6.02E+23|0.001", "0|0e1|0.0|-1e1"),
    "as a double": ({"exclusiveMaximum": 1, "minimum": 0.1}, "0.1|0.9999999999999999", "0.99999999999999999|1|1e-1"),
    "int64": (INTEGER | {"maximum": 2**63 - 1}, f"{2**63 - 1}|{-(2**63)}", f"{2**63}|1.0|1e2|-0"),
    "draft 4": ({"minimum": 1, "exclusiveMinimum": True}, "1.5", "1"),
    "enum": (
        {"enum": [1, 12, 0.1, 2.0, "a", 'é"', None, [1, {"b": 2}]]},
        r'1|12|0.1|2|"a"|"é\""|null|[1, {"b": 2}]',
        '123|0|"ab"|true|[1]|[1,{}]|[1,{"b":2},3]',
    ),
    "enum and more": ({"enum": ["a", "abc", 1, 7, None], "maxLength": 2, "minimum": 2}, '"a"|7|null', '"abc"|1'),
    "order": (
        OPTIONAL,
        '{"ab":1}|{"a":1,"ab":2,"b":3}|{"ab":1,"b":2}',
        '{}|{"a":1}|{"ab":1,"a":2}|{"ab":1,"ab":1}|{"ab":1,"c":1}|1',
    ),
    "others": (
        OPTIONAL | {"additionalProperties": STRING},
        '{"ab":1,"b":2,"abc":"x","":"y"}',
        r'{"ab":1,"c":2}|{"ab":1,"a":"x"}|{"ab":1,"\u0061":"x"}|{"c":"x","ab":1}',
    ),
    "counts": (
        {"properties": {"a": {}, "b": {}}, "minProperties": 1, "maxProperties": 1},
        '{"a":1}|{"b":1}',
        '{}|{"a":1,"b":1}',
    ),
    "tuple": (
        {"prefixItems": [INTEGER, STRING], "items": {"type": "null"}, "minItems": 1, "maxItems": 3},
        '[1]|[1,""]|[1,"",null]',
        '[]|[""]|[1,"",1]|[1,"",null,null]',
    ),
    "late choice": (
        {"anyOf": [strict(a={"items": INTEGER}, b=INTEGER), strict(a={"maxItems": 1}, b=STRING)]},
        '{"a":[1],"b":1}|{"a":[1],"b":""}|{"a":[1,2],"b":1}|{"a":[""],"b":""}',
        '{"a":[1,2],"b":""}|{"a":[""],"b":1}|{"a":["",1],"b":1}',
    ),
    "all": (
        {"allOf": [OPTIONAL, {"properties": {"ab": {"minimum": 5}, "c": STRING}, "required": ["c"]}]},
        '{"ab":5,"c":""}',
        '{"ab":4,"c":""}|{"ab":5.5,"c":""}|{"ab":5}',
    ),
    "one": (
        {"oneOf": [{"properties": {key: INTEGER}, "required": [key], "type": "object"} for key in "ab"]},
        '{"a":1}|{"b":1}',
        '{"a":1,"b":1}|{}',
    ),
    "discriminator": (
        SCHEMAS["Home"]["properties"]["pets"] | {"$defs": SCHEMAS["Home"]["$defs"]},
        '[{"kind":"cat","lives":9},{"kind":"puppy","lives":1,"weight":2}]',
        '[{"lives":9}]|[{"kind":"cat","lives":9,"weight":2}]',
    ),
    "pointer": ({"$ref": "#/definitions/a~1b%20c/1", "definitions": {"a/b c": [STRING, INTEGER]}}, "1", '""'),
    "annotations": (INTEGER | {"title": 1, "x-y": {"if": 1}, "format": "int32", "nullable": True}, "1|null", '""'),
    "keywords as names": (strict(**{"if": INTEGER, "$ref": INTEGER}), '{"if":1,"$ref":2}', "{}"),
    "nesting": (NESTED, "[" * 64 + "]" * 64, "[" * 65 + "]" * 65),
}


@pytest.mark.parametrize(("schema", "written", "unwritten"), CASES.values(), ids=CASES)
def test_texts(vocabulary, schema, written, unwritten):
    walker = vocabulary.bind(schema)
    assert [text for text in written.split("|") if not walker.writes(text)] == []
    assert [text for text in unwritten.split("|") if walker.writes(text)] == []


@pytest.mark.parametrize(
    ("schema", "start"),
    [
        (INTEGER | {"minimum": 20, "maximum": 35}, "1"),
        (INTEGER | {"minimum": 0}, "-"),
        ({"pattern": "^(a|bcd)$", "maxLength": 2}, '"b'),
        ({"pattern": "^[a-zé]+$"}, '"\udcc4'),
        ({"format": "date"}, '"\\'),
        (strict(a=INTEGER), '{"a":1,'),
        (OPTIONAL, '{"a":1 '),
        ({"properties": {"a": {"minItems": 1, "items": False}, "b": {}}}, '{"a'),
        ({"items": {"anyOf": [strict(a=strict(b={})), {"$ref": "#"}]}}, "[" * 63 + "{"),
    ],
)
def test_what_cannot_be_finished_is_not_started(vocabulary, schema, start):
    walker, tokens = vocabulary.bind(schema), start.encode(errors="surrogateescape")
    assert walker.follows(tokens[:-1])
    assert not walker.follows(tokens)


def test_choices_do_not_multiply_with_depth(vocabulary):
    walker = vocabulary.bind({"anyOf": [NESTED | {"maxItems": most} for most in range(1, 9)]})
    assert walker.writes("[" * 64 + "]" * 64)


def test_only_the_end_follows_a_value_and_no_other_control_token_is_allowed(vocabulary):
    walker = vocabulary.bind({})
    assert walker.follows([*b"[1]", END, END])
    for tokens in [END], [*b"[1", END], [LOOKS_LIKE_JSON], [*b'"', LOOKS_LIKE_JSON], [THINK]:
        assert not walker.follows(tokens)


def test_the_schema_binds_after_reasoning_that_the_prompt_opened(vocabulary):
    walker = vocabulary.bind(strict(), reasoning_end=b"</think>")
    assert walker.writes("Hm, {not JSON} </thin <</think>\n\n{}")
    assert walker.follows([*b"Hm</thin", *tokens_of("k>{"), *b"}", END])
    assert walker.follows([*b"Hm", UNTHINK, *b"{}", END])
    assert not any(map(walker.writes, ["{}", "</think>", "</think>Hm", "</think><think></think>{}"]))


def test_an_answer_may_open_reasoning_itself(vocabulary):
    walker = vocabulary.bind(strict(), reasoning_start=b"<think>", reasoning_end=b"</think>")
    assert all(map(walker.writes, ["{}", "\n<think>Hm</think> {}"]))
    assert walker.follows([THINK, *b"Hm", UNTHINK, *b"{}", END])
    assert not any(map(walker.writes, ["Hm</think>{}", "<thi{}", "<think>{}", "<think></think><think></think>{}"]))


UNENFORCED = [
    {"not": INTEGER},
    {"if": {}},
    {"contains": {}},
    {"uniqueItems": True},
    {"dependentRequired": {}},
    {"unevaluatedProperties": False},
    {"minProperties": 2},
    {"patternProperties": {"a": {}, "b": {}}},
    {"oneOf": [INTEGER, {"type": "number"}]},
    {"oneOf": [STRING, {"required": ["a"]}]},
    {"format": "colour"},
    {"multipleOf": 0},
    {"$ref": "other.json"},
    {"$ref": "#/nowhere"},
    {"type": "str"},
    {"required": True},
    {"minLength": -1},
    {"properties": {"a": "string"}},
    *({"pattern": text} for text in [r"(a)\1", r"\bx", r"\p{L}", "a(?=b)", "(?i)a", "(a", "a)", "[a", "*", "a{2,1}"]),
    *({"pattern": text} for text in ["(a{999}){999}", "a.{30}$", "(" * 99 + ")" * 99, "^(?!a)b|c", "[b-a]", "\\"]),
]


@pytest.mark.parametrize("part", UNENFORCED, ids=lambda part: json.dumps(part)[:40])
def test_what_is_not_enforced_is_refused_by_name_unless_the_grammar_is_lenient(vocabulary, part):
    schema, (keyword,) = strict(n=INTEGER, odd=part), part
    with pytest.raises(ValueError, match=re.escape(f'"{keyword}" at #/properties/odd cannot be enforced')):
        vocabulary.bind(schema)
    vocabulary.bind(schema, is_lenient=True).check_walks(strict(n=INTEGER, odd={}), 2)


def chain(count, link):
    """Definitions of which each is made of the next."""
    parts = {str(i): link({"$ref": f"#/$defs/{i + 1}"}) for i in range(count)}
    return {"$ref": "#/$defs/0", "$defs": parts | {str(count): {"type": "null"}}}


REFUSED = {
    "not JSON": '{"type": }',
    "not a JSON object": "[]",
    "the limit is 1048576": {"description": "x" * (1 << 20)},
    "allows no value": strict(a={"$ref": "#"}),
    "nested more than 64 deep": chain(65, lambda inner: strict(a=inner)),
    "lead back to itself": {"anyOf": [{"$ref": "#"}]},
    "more than 512 alternatives": {"anyOf": [{"const": i} for i in range(513)]},
    "too complex": {"allOf": [{"anyOf": [{}] * 9}] * 20 + [False]},
    "maximum parsing depth": '{"items":' * 9999,
}


@pytest.mark.parametrize(("reason", "schema"), REFUSED.items(), ids=REFUSED)
def test_limits(vocabulary, reason, schema):
    with pytest.raises(ValueError, match=reason):
        vocabulary.bind(schema)


def test_large_schemas_are_within_the_limits(vocabulary):
    """Each would not be, if a definition were compiled once for each reference to it."""
    cities = {"enum": [f"city {i}" for i in range(10_000)]}
    optional = {"anyOf": [{"$ref": "#/$defs/cities"}, SCHEMAS["Zod"]["properties"]["email"]]}
    schema = {"properties": {f"p{i}": optional for i in range(5000)}, "$defs": {"cities": cities}}
    assert vocabulary.bind(schema).writes('{"p17":"city 9999","p4999":"a@b.org"}')
    assert vocabulary.bind(chain(60, lambda inner: {"properties": {"a": inner, "b": inner}})).writes('{"b":{"a":{}}}')
