"""Whatever a model prefers, what it writes is valid by the jsonschema package; and it may write what is valid."""

import itertools
import json
import random
import re
from decimal import Decimal

import pytest
from user_schemas import MODELS, SCHEMAS
from walking import EFFORT, validator_of

KEYS = ["a", "ab", "name", "é", 'q"']
VALUES = [None, True, False, 0, 1, 12, -1, 1.0, 2.5, "", "a", "ab", "é\t", [], [1, "a"], {}, {"a": 1}, {"ab": [None]}]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
FORMATS = ["date", "time", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"]


@pytest.mark.parametrize("name", SCHEMAS)
def test_users_schemas(vocabulary, name):
    values = vocabulary.bind(SCHEMAS[name]).check_walks(SCHEMAS[name], 15 * EFFORT)
    assert len({json.dumps(value) for value in values}) > 10


@pytest.mark.parametrize("model", MODELS[:3])
def test_pydantic_reads_what_is_written(vocabulary, model):
    for value in vocabulary.bind(model.model_json_schema()).check_walks({}, 15 * EFFORT):
        model.model_validate(value)


@pytest.mark.parametrize("name", FORMATS)
def test_formats(vocabulary, name):
    schema = {"type": "string", "format": name}
    assert not validator_of(schema).is_valid("-?-"), "jsonschema lacks the package that checks this format"
    vocabulary.bind(schema).check_walks(schema, 20 * EFFORT)


def random_schema(chance, depth):
    def inner():
        return random_schema(chance, depth - 1)

    def some(make):
        return [make() for _ in range(chance.randint(1, 3))]

    def few(items):
        return chance.sample(items, chance.randint(1, 3))

    def count():
        return chance.randint(0, 3)

    def bound():
        return chance.choice([0, 1, -1, 12, 0.1, 2.5, -0.001, 1e6])

    def inner_or_root():
        return {"$ref": "#"} if chance.random() < 0.15 else inner()

    plain = {"type": lambda: few(TYPES), "enum": lambda: few(VALUES) + few(VALUES)}
    strings = {"minLength": count, "maxLength": count, "pattern": lambda: chance.choice(["a", "^[a-c]*é?$", "^.b"])}
    numbers = dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], bound)
    arrays = {"items": inner_or_root, "prefixItems": lambda: some(inner), "minItems": count, "maxItems": count}
    objects = {
        "properties": lambda: {key: inner_or_root() for key in few(KEYS)},
        "required": lambda: few(KEYS),
        "additionalProperties": inner,
        "propertyNames": lambda: chance.choice([{"maxLength": 2}, {"enum": few(KEYS)}, {"pattern": "^a"}]),
        "patternProperties": lambda: {"^a": inner()},
        "minProperties": count,
        "maxProperties": count,
    }
    choices = dict.fromkeys(["anyOf", "oneOf", "allOf"], lambda: some(inner))
    if chance.random() < 0.1:
        return chance.random() < 0.6
    scalars = [plain, strings, numbers]
    groups = chance.sample(scalars + ([arrays, objects, objects, choices, choices] if depth else []), 2)
    return {name: make() for group in groups for name, make in group.items() if chance.random() < 0.4}


def test_random_schemas(vocabulary):
    chance, n_bound, n_schemas = random.Random(1), 0, 300 * EFFORT
    for seed in range(n_schemas):
        schema = random_schema(chance, 2)
        try:
            walker = vocabulary.bind(schema)
        except ValueError as error:
            assert re.search('"(oneOf|minProperties|patternProperties)" .*cannot|allows no value', str(error)), schema
            continue
        walker.check_walks(schema, 4, seed)
        n_bound += 1
    assert n_bound > n_schemas / 2


NUMBERS = [0, 1, -1, 5, 9, 10, 12, 15, 99, 100, 101, -100, 1000, 0.0, 0.1, 0.09, 0.11, 0.25, -0.5, -0.05, 9.99, 99.5]


@pytest.mark.parametrize("kind", ["integer", "number"])
def test_numbers_are_written_just_if_they_are_valid(vocabulary, kind):
    chance = random.Random(2)
    for _ in range(25 * EFFORT):
        low, high = sorted(chance.sample(NUMBERS, 2))
        schema = {
            "type": [kind, "null"],
            chance.choice(["minimum", "exclusiveMinimum", "title"]): low,
            chance.choice(["maximum", "exclusiveMaximum", "default"]): high,
            chance.choice(["multipleOf", "examples"]): chance.choice([0.25, 1.5, 5]),
        }
        walker, validator = vocabulary.bind(schema), validator_of(schema)
        for number in NUMBERS:
            is_valid = validator.is_valid(number) and (kind == "number" or isinstance(number, int))
            assert walker.writes(str(number)) == is_valid, (schema, number)
        walker.check_walks(schema, 5)


def test_multiples_are_exact_in_decimal(vocabulary):
    walker = vocabulary.bind({"type": "number", "multipleOf": 0.01, "minimum": 0, "maximum": 0.3})
    for thousandths in range(0, 330, 5):
        assert walker.writes(str(Decimal(thousandths) / 1000)) == (thousandths % 10 == 0 and thousandths <= 300)


def random_pattern(chance, depth):
    def term():
        atom = chance.choice(["a", "b", "é", ".", r"\d", "[ab]", "[^a]", r"[\w-]", r"\u00e9", "(", "(?:"])
        if atom[0] == "(":
            atom += random_pattern(chance, depth - 1) + ")" if depth else "a)"
        return atom + chance.choice(["", "", "", "?", "*", "+", "+?", "{2}", "{0}", "{0,2}", "{2,}"])

    def branch():
        return "^" * (chance.random() < 0.3) + "".join(term() for _ in range(chance.randint(1, 3)))

    return "|".join(branch() + "$" * (chance.random() < 0.5) for _ in range(chance.choice([1, 1, 2, 3])))


def test_patterns_match_as_pythons_do(vocabulary):
    chance = random.Random(3)
    texts = ["".join(letters) for length in range(5) for letters in itertools.product("abé1", repeat=length)]
    for _ in range(60 * EFFORT):
        pattern, least, most = random_pattern(chance, 1), chance.randint(0, 2), chance.randint(2, 4)
        if chance.random() < 0.3:
            pattern = f"^(?{chance.choice('=!')}{random_pattern(chance, 0)})({pattern})"
        walker = vocabulary.bind(
            {"type": ["string", "null"], "pattern": pattern, "minLength": least, "maxLength": most}
        )
        for text in texts[:5] + chance.sample(texts, 12):
            is_valid = least <= len(text) <= most and re.search(pattern, text, re.ASCII) is not None
            assert walker.follows(f'"{text}"'.encode()) == is_valid, (pattern, least, most, text)
        walker.check_walks({"maxLength": most}, 2)
