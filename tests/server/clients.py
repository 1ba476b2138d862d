"""The official clients, made to refuse whatever does not fit their own types."""

from pathlib import Path

import anthropic
import numpy as np
import openai
import pydantic
from serving import PATIENCE

# What transformers answers, greedily, and in how many tokens. Its last token ends the turn.
REFERENCE = np.load(Path(__file__).parents[1] / "fixtures/smollm2-135m-instruct.npz")
QUESTION, ANSWER = str(REFERENCE["question"]), "The capital of France is Paris."
QUESTION_TOKENS, ANSWER_TOKENS = int(REFERENCE["prompt_tokens"]), REFERENCE["answer"][:-1].tolist()
ASKING = [{"role": "user", "content": QUESTION}]

CITY_SCHEMA = {
    "type": "object",
    "properties": {"city": {"enum": ["Paris", "Zürich"]}},
    "required": ["city"],
    "additionalProperties": False,
}
UNENFORCEABLE_SCHEMA = {"type": "array", "uniqueItems": True}
OPTIONS = {"api_key": "unused", "max_retries": 0, "timeout": PATIENCE, "_strict_response_validation": True}


class Capital(pydantic.BaseModel):
    is_in_europe: bool


def openai_client(server, **options):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{server.url}/v1", http_client=direct, **OPTIONS | options)


def anthropic_client(server, **options):
    direct = anthropic.DefaultHttpxClient(trust_env=False)
    return anthropic.Anthropic(base_url=server.url, http_client=direct, **OPTIONS | options)


def unknown_members(value):
    """Validation passes over these, and so would miss an optional member that is misspelt."""
    if isinstance(value, list):
        return set().union(*map(unknown_members, value))
    if isinstance(value, pydantic.BaseModel):
        return set(value.model_extra or ()) | unknown_members(list(vars(value).values()))
    return set()
