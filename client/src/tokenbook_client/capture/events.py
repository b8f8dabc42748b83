"""Finishing an event, and making one from a response handed over by the app."""

import re
import time
import uuid
from typing import Any

from ..rules import RULES
from .scrub import IDS, TIMES, USAGE_BLOCKS, Json, fields, scrub, scrub_usage
from .summary import Summary, responses

UNIQUE_ID_LENGTH: int = RULES["limits"]["unique_id_length"]  # some servers reuse shorter ids, such as chatcmpl-42
_INPUT_COUNT = re.compile(r"(?!max).*(input|prompt)_?token(s|_?count)", re.IGNORECASE)


def response_id(event: Json) -> str:
    return next((str(body[key]) for body in responses(event) for key in IDS if body.get(key)), "")


def new_request_id() -> str:
    """Given before an event is first sent, so that sending it again cannot count it twice."""
    return f"tb-{uuid.uuid4().hex}"


def event_of(response: Any, usage: Any = None) -> Json:
    """From a response, a list of streamed chunks or a bare usage object."""
    event: Json = _payload(response) if usage is None else {"usage": scrub_usage(usage)}
    aws_id = fields(response.get("ResponseMetadata")).get("RequestId") if isinstance(response, dict) else None
    if len(response_id(event)) < UNIQUE_ID_LENGTH:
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
    counts_input = any(_INPUT_COUNT.fullmatch(key) for key in body) or type(body.get("input")) is int
    if counts_input and not any(key in body for key in USAGE_BLOCKS):
        return {"usage": scrub_usage(body), "model": scrub(body).get("model")}
    origin = fields(body.get("response_metadata"))  # where LangChain keeps what the provider said
    said = {"id": origin.get("id"), "model": origin.get("model_name"), "service_tier": origin.get("service_tier")}
    return {"response": scrub(body) | scrub(said)}
