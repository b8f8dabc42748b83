"""Which HTTP requests are billed model calls, and which of those must be asked for their usage."""

import json
from functools import lru_cache

from ..capture.readers import parse
from ..rules import RULES, endpoint

_MODEL_CALL = endpoint("model_call")
_MODEL_CALL_IF_NAMED = endpoint("model_call_if_named")  # other APIs have such paths too
STORED_RESPONSE = endpoint("stored_response")
BATCH_RESULTS = endpoint("batch_results")
BATCH_STATUS = endpoint("batch_status")
_ALL = (_MODEL_CALL, _MODEL_CALL_IF_NAMED, STORED_RESPONSE, BATCH_RESULTS, BATCH_STATUS)
_ALWAYS_SEND_USAGE = RULES["endpoints"]["hosts_that_always_send_usage"]


@lru_cache(256)
def may_bear_on_cost(path: str) -> bool:
    """A first look, which is all that other traffic gets."""
    return any(pattern.search(path) for pattern in _ALL)


def is_model_call(url: str, body: bytes) -> bool:
    """An empty `body` is one that we cannot read, so it may name a model."""
    if _is_always_a_call(url):
        return True
    names_a_model = not body or body.rfind(b'"model"') >= 0 or body.rfind(b'"agent"') >= 0
    return names_a_model and bool(_MODEL_CALL_IF_NAMED.search(url))


@lru_cache(256)
def _is_always_a_call(url: str) -> bool:
    return bool(_MODEL_CALL.search(url))


def is_ambiguous(url: str) -> bool:
    """Whether other kinds of API have such a URL too, as TensorFlow Serving has `:predict`."""
    if url.endswith(":predict"):
        return ".googleapis.com/" not in url and "/publishers/" not in url
    return not _is_always_a_call(url)


def bytes_of(body: object) -> bytes:
    """A request's body, unless it is a file or a generator, which is not ours to read."""
    if isinstance(body, str):
        return body.encode(errors="replace")
    return bytes(body) if isinstance(body, bytes | bytearray) else b""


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
