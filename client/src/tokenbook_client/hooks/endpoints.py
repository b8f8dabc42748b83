"""Which HTTP requests are billed model calls, and which of those must be asked for their usage."""

import json

from ..capture.readers import parse
from ..rules import RULES, endpoint

_MODEL_CALL = endpoint("model_call")
_MODEL_CALL_IF_NAMED = endpoint("model_call_if_named")  # other APIs have such paths too
_STORED_RESPONSE = endpoint("stored_response")
_ALWAYS_SEND_USAGE = RULES["endpoints"]["hosts_that_always_send_usage"]


def is_model_call(path: str, body: bytes) -> bool:
    if _MODEL_CALL_IF_NAMED.search(path) and (body.rfind(b'"model"') >= 0 or body.rfind(b'"agent"') >= 0):
        return True
    return bool(_MODEL_CALL.search(path))


def is_stored_response(path: str) -> bool:
    return bool(_STORED_RESPONSE.search(path))


def asking_for_usage(host: str, path: str, body: bytes) -> tuple[str, bytes] | None:
    """For a chat stream that would carry no usage: its model, and its body with the usage asked for."""
    if not path.rstrip("/").endswith("/completions") or host in _ALWAYS_SEND_USAGE or body.rfind(b'"stream"') < 0:
        return None
    request = parse(body)
    if not isinstance(request, dict) or request.get("stream") is not True:
        return None
    model = str(request.get("model"))
    if "stream_options" not in request:
        return model, body.rstrip()[:-1] + b',"stream_options":{"include_usage":true}}'
    options = request["stream_options"] or {}
    if not isinstance(options, dict) or options.get("include_usage"):
        return None
    return model, json.dumps(request | {"stream_options": options | {"include_usage": True}}).encode()
