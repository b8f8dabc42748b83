"""An event with its text removed, which is safe to store."""

from typing import Any

from msgspec import Struct

UNIQUE_ID_LENGTH = 20  # shorter response ids, such as chatcmpl-42, get reused


class Report(Struct, omit_defaults=True, gc=False):
    """One source's account of one call. An empty field is one that it did not give."""

    call_id: str = ""  # what identifies the call within a project
    timestamp: int = 0
    undated: bool = False  # the timestamp is only when the report arrived
    request_id: str = ""  # the sender's own
    response_id: str = ""
    upstream_request_id: str = ""
    provider: str = ""
    model: str = ""
    region: str = ""
    service_tier: str = ""  # as the body reports it
    asked_tier: str = ""
    usage: dict[str, Any] = {}
    format: str = ""
    tools: dict[str, int] = {}
    refused: bool = False
    status: str = "ok"
    streamed: bool = False
    billed_cost: int | None = None
    latency_ms: int | None = None
    session_id: str = ""
    thread: str = ""
    compacted: bool = False
    fingerprint: dict[str, str] = {}
    upstream: str = ""
    miss_reason: str = ""
    user: str = ""
    tags: dict[str, str] = {}
