"""What a request's body adds to an event, besides its prompt."""

import json
import re

from ..rules import RULES
from .readers import parse
from .scrub import USAGE_BLOCKS, Json, holds
from .summary import responses

_TOKEN_COUNT = re.compile(r'(tokens|token_?count|eval_count|seconds)": \d', re.IGNORECASE)
_FORM_MODEL = re.compile(rb'name="model"\r\n\r\n([^\r]+)\r\n')
_PROMPT_KEYS = RULES["prompt"]["evidence"]


def request_fields(body: bytes) -> Json:
    if body.startswith(b"--") and (model := _FORM_MODEL.search(body)):  # a form that uploads a file
        return {"model": model[1].decode(errors="replace")}
    request = parse(body)
    return request if isinstance(request, dict) else {}


def with_characters(event: Json, text: str) -> Json:
    """Speech comes with no usage unless it is streamed as events, and most of it is billed by the character."""
    return event if holds(event, USAGE_BLOCKS) else event | {"usage": {"input_characters": len(text)}}


def shows_a_model_call(request: Json, event: Json) -> bool:
    """Whether the request gives a model a prompt, or the answer counts tokens."""
    if isinstance(request.get("model") or request.get("agent"), str) and any(key in request for key in _PROMPT_KEYS):
        return True
    return bool(_TOKEN_COUNT.search(json.dumps(responses(event))))
