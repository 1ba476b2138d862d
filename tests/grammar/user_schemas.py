"""Schemas as users send them: from pydantic itself, and in the style of zod and of OpenAI's structured outputs."""

import datetime
import decimal
import enum
import ipaddress
import uuid
from typing import Annotated, Any, Literal

from pydantic import AnyUrl, BaseModel, ConfigDict, Field


class Mood(enum.Enum):
    GLAD = "glad"
    SAD = "sad"
    SURPRISED = 'très "étonné"'


class Person(BaseModel):
    name: str = Field(min_length=1, max_length=24, description="In full.")
    age: int = Field(ge=0, le=150)
    born: datetime.date
    mood: Mood = Mood.GLAD
    nickname: Annotated[str, Field(max_length=12)] | None = None


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(gt=0, lt=10)


class Dog(BaseModel):
    kind: Literal["dog", "puppy"] = "dog"
    lives: int = Field(gt=0, lt=10)
    weight: float = Field(1, gt=0, le=99.5)


class Home(BaseModel):
    model_config = ConfigDict(extra="forbid")
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = Field(min_length=1, max_length=3)
    place: tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, lt=180)]]
    postcode: str = Field(pattern=r"^[A-Z]{1,2}\d{1,2} \d[A-Z]{2}$")


class Tree(BaseModel):
    label: str = Field(max_length=8)
    children: list["Tree"] = Field([], max_length=2)


class Event(BaseModel):
    id: uuid.UUID
    at: datetime.datetime
    opens: datetime.time
    lasts: datetime.timedelta
    source: ipaddress.IPv4Address | ipaddress.IPv6Address
    link: AnyUrl = Field(max_length=40)
    seats: int = Field(multiple_of=5, ge=5, le=500)


class Loose(BaseModel):
    model_config = ConfigDict(extra="allow")
    a: int
    price: decimal.Decimal
    counts: dict[Mood, int]
    codes: dict[Annotated[str, Field(pattern="^[a-c]+$")], bool]
    rest: dict[str, Any] = Field(min_length=1)


def strict(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def short(length):
    return {"type": "string", "maxLength": length}


REASONING = strict(
    steps={"type": "array", "items": {"$ref": "#/$defs/step"}, "minItems": 1, "maxItems": 2},
    answer={"type": ["integer", "null"]},
) | {"$defs": {"step": strict(explanation=short(40), is_sure={"type": "boolean"})}}

ZOD = {"$schema": "http://json-schema.org/draft-07/schema#"} | strict(
    email=short(40) | {"format": "email", "pattern": r"^(?!\.)(?!.*\.\.)[\w.+-]*[\w+-]@([a-z0-9-]+\.)+[a-z]{2,}$"},
    count={"type": "integer", "minimum": -9007199254740991, "maximum": 9007199254740991},
    again={"$ref": "#/properties/count"},
    note={"anyOf": [{"not": {}}, short(10) | {"format": "starts_with", "pattern": "^re: .*"}]},
    pair={"type": "array", "items": [{"const": "x"}, {"type": "boolean"}], "minItems": 2, "maxItems": 2},
    shape={"oneOf": [strict(type={"const": "dot"}), strict(type={"const": "disc"}, radius={"enum": [0.1, 1, 2.5]})]},
)

MODELS = Person, Home, Tree, Event, Loose
SCHEMAS = {model.__name__: model.model_json_schema() for model in MODELS} | {"Reasoning": REASONING, "Zod": ZOD}
