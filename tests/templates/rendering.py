"""One request, rendered by Ingot and by transformers."""

import copy
import functools
import json
import sys
import tempfile
from pathlib import Path

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))
import program

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


def with_variables(request, **variables):
    return request | {"chat_template_kwargs": variables | request.get("chat_template_kwargs", {})}


def through(run, source, request):
    with tempfile.NamedTemporaryFile() as file:
        file.write(source.encode())
        file.flush()
        return run("template", "--chat-template-file", file.name, stdin=json.dumps(request))


def rendered(source, request=HELLO):
    return through(program.ingot, source, request).stdout


def refusal(source, request=HELLO):
    return through(program.refusal, source, request)


@functools.cache
def bare_tokenizer():
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()))


def by_transformers(source, request, tokenizer=None, **options):
    return (tokenizer if tokenizer is not None else bare_tokenizer()).apply_chat_template(
        copy.deepcopy(request["messages"]),
        tools=request.get("tools"),
        chat_template=source,
        add_generation_prompt=request.get("add_generation_prompt", True),
        **{"tokenize": False} | options | request.get("chat_template_kwargs", {}),
    )


def expected(source, request):
    """None where transformers raises."""
    try:
        return by_transformers(source, request)
    except Exception:
        return None
