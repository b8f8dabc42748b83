"""Finishing an event, and making one from a response handed over by the app."""

import time
import uuid
from typing import Any

from .scrub import IDS, TIMES, USAGE_BLOCKS, Json, fields, scrub, scrub_usage
from .summary import Summary, responses

_INPUT_COUNTS = (
    "prompt_tokens", "input_tokens", "inputTokens", "promptTokenCount", "prompt_token_count", "total_input_tokens",
)  # fmt: skip


def response_id(event: Json) -> str:
    return next((str(body[key]) for body in responses(event) for key in IDS if body.get(key)), "")


def new_request_id() -> str:
    """Given before an event is first sent, so that sending it again cannot count it twice."""
    return f"tb-{uuid.uuid4().hex}"


def event_of(response: Any, usage: Any = None) -> Json:
    """From a response, a list of streamed chunks or a bare usage object."""
    event: Json = _payload(response) if usage is None else {"usage": scrub_usage(usage)}
    aws_id = fields(response.get("ResponseMetadata")).get("RequestId") if isinstance(response, dict) else None
    if not response_id(event):
        event["request_id"] = aws_id or new_request_id()
    if not any(key in body for body in responses(event) for key in TIMES):
        event["timestamp"] = time.time()
    return event | {"upstream_request_id": aws_id or getattr(response, "_request_id", None)}


def _payload(response: Any) -> Json:
    if isinstance(response, list | tuple):
        summary = Summary()
        for chunk in response:
            summary.add(chunk)
        return {"stream": summary.chunks, "status": summary.status(read_to_end=True)}
    body = fields(response)
    if not body and response is not None and not isinstance(response, dict):
        raise TypeError(f"record() takes a response, its usage or a list of its chunks, not {type(response).__name__}")
    if any(key in body for key in _INPUT_COUNTS) and not any(key in body for key in USAGE_BLOCKS):
        return {"usage": scrub_usage(body)}
    return {"response": scrub(body)}
