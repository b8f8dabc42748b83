"""The one type that every source produces."""

from decimal import Decimal
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from ingest.calls.keys import Key
from ingest.calls.relay_row import RelayRow

MAX_EVENTS = 10_000  # in one request, and so in one transaction
MAX_NAME = 200
MAX_TAGS = 50
STATUSES = ("ok", "error", "incomplete")

Name = Annotated[str, Meta(max_length=MAX_NAME)]


class Event(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One LLM call, as its sender describes it. It may hold message text, and is never stored."""

    usage: dict[str, Any] | UnsetType | None = UNSET
    response: dict[str, Any] | list[Any] | str | UnsetType | None = UNSET
    stream: list[Any] | str | UnsetType | None = UNSET
    headers: dict[str, Any] | None = None
    provider: Name | None = None
    url: str | None = None
    model: Name | None = None
    format: Name | None = None
    request_id: Name | int | None = None
    upstream_request_id: Name | int | None = None
    timestamp: Name | float | int | None = None
    session_id: Name | int | None = None
    thread: Name | int | None = None
    compacted: bool | None = None
    fingerprint: Annotated[dict[Name, Name | int | None], Meta(max_length=MAX_TAGS)] | None = None
    upstream: Name | None = None
    status: Name | None = None
    streamed: bool | None = None
    billed_cost: Decimal | None = None
    service_tier: Name | None = None
    user: Name | int | None = None
    tags: Annotated[dict[Name, Name | bool | int | float | None], Meta(max_length=MAX_TAGS)] | None = None
    latency_ms: Annotated[float, Meta(ge=0, le=2e9)] | None = None


class LoggedEvent(Event, kw_only=True):
    """An event from a trace or a log, with what only that source can tell about it."""

    keys: tuple[Key, ...] = ()
    overstates_output: bool = False
    signals: tuple[str, ...] = ()  # codes for what happened since the thread's last call that can break a prompt cache
    source: str = ""  # the tool that saw the call
    provider_named: bool = False  # the user said who billed it
    relay: RelayRow | None = None


class EventError(ValueError):
    """Why an event is rejected. It names the field, and never repeats the value."""
