"""The scrubbing stage: an event becomes a report, which holds no message text and is safe to store."""

import re
from hashlib import sha256
from itertools import chain, count
from os import urandom
from typing import Any

from msgspec import UNSET, json

from ingest.calls.event import MAX_NAME, STATUSES, Event, EventError, LoggedEvent
from ingest.calls.keys import RELAY_ROW, Key, Role
from ingest.calls.report import UNIQUE_ID_LENGTH, Report
from ingest.formats import families, streams
from ingest.formats.bodies import USAGE_KEYS, Body, read_body
from ingest.formats.endpoints import Endpoint, read_url
from ingest.formats.headers import read_headers
from ingest.formats.scrub import scrub
from ingest.formats.tiers import tier_named
from ingest.times import parse_time
from pricing.card import fingerprint
from pricing.money import MAX_REQUEST_USD, to_ticks
from pricing.names import provider_id

MAX_USAGE = 1024 * 1024
_CONTROL = re.compile(r"[\x00-\x1f\x7f]").search
_VERTEX = re.compile(r"(?:google.|gcp.)?vertex(?:.?ai)?(?:_beta)?(?:$|[/:])", re.I).match
_NO_ENDPOINT = Endpoint()
_sequence = count()


def to_report(event: Event, arrived: int, project_id: int = 0) -> Report:
    """Raises `EventError` for an event that cannot be kept."""
    status = (event.status or "").lower()
    if status and status not in STATUSES:
        raise EventError(f"status: must be one of {', '.join(STATUSES)}")
    body = _body(event, status)
    if event.headers:
        read_headers(body, event.headers)
    if len(json.encode(body.usage)) > MAX_USAGE:
        raise EventError("usage: must be at most 1 MB, not counting text")
    timestamp = _timestamp(event, body)
    request_id, response_id = _name(event.request_id, "request_id"), _identifier(body.id)
    report = Report(
        call_id=_call_id(request_id, response_id, body, timestamp, arrived),
        timestamp=timestamp or arrived,
        undated=not timestamp,
        request_id=request_id,
        response_id=response_id,
        upstream_request_id=_name(event.upstream_request_id, "upstream_request_id"),
        status=status or _status(body),
        streamed=bool(event.stream if event.streamed is None else event.streamed),
        latency_ms=None if event.latency_ms is None else round(event.latency_ms),
        user=_text(event.user, "user"),
        tags=_labels(event.tags, "tags") if event.tags else {},
    )
    _add_what_prices_it(report, event, body)
    _add_what_explains_its_cache(report, event, body)
    if isinstance(event, LoggedEvent):
        report.keys = tuple(sorted(Key(role, _key_hash(project_id, name)) for role, name in event.keys))
        report.signals = tuple(sorted(set(event.signals)))
        report.overstates_output = event.overstates_output
        report.source, report.provider_named = event.source, event.provider_named
        if event.relay:
            report.relay, report.billed_cost, report.keys = event.relay, event.relay.charge, (RELAY_ROW,)
        if report.only_labels:
            report.call_id, report.timestamp = "", 0
    elif body.running_total and (session := _identifier(body.agent_session) or report.session_id):
        report.keys = (Key(Role.RUNNING_TOTAL, _key_hash(project_id, session)),)
    return report


def _add_what_prices_it(report: Report, event: Event, body: Body) -> None:
    endpoint = read_url(event.url) if event.url else _NO_ENDPOINT
    provider = _name(event.provider, "provider")
    asked = _name(event.model, "model") or _identifier(endpoint.model)
    report.provider = provider_id(provider) or endpoint.provider
    report.model = _model(_identifier(body.model), asked)
    report.region = endpoint.region or ("vertex" if _VERTEX(provider or asked) else "")
    report.service_tier, report.usage, report.refused = body.service_tier, body.usage, body.refused
    report.tools = _tools(event, body)
    if event.service_tier:
        report.asked_tier = tier_named(event.service_tier)
    if event.format:
        report.format = _format(event.format)
    if event.billed_cost is not None:
        report.billed_cost = _billed_cost(event)


def _add_what_explains_its_cache(report: Report, event: Event, body: Body) -> None:
    report.session_id = _name(event.session_id, "session_id")
    report.thread = _name(event.thread, "thread")
    report.compacted, report.miss_reason = bool(event.compacted), body.miss_reason
    if event.fingerprint:
        report.fingerprint = _labels(event.fingerprint, "fingerprint")
    if body.upstream or event.upstream is not None:
        report.upstream = _identifier(body.upstream) or _name(event.upstream, "upstream")


def _key_hash(project_id: int, name: str) -> str:
    """It is stored, so it must never change."""
    return str(fingerprint(f"{project_id}/{name}".encode()))


def _tools(event: Event, body: Body) -> dict[str, int]:
    """Empty search queries are free. But version 0.1.0 of the client, which times its calls, blanks every query."""
    if body.blank_queries and event.latency_ms is not None and not isinstance(event, LoggedEvent):
        return {"web_search": body.blank_queries} | body.tools
    return body.tools


def _status(body: Body) -> str:
    if body.failed:
        return "error"
    return "incomplete" if body.unfinished else "ok"


def _body(event: Event, status: str) -> Body:
    usage, response, stream = event.usage, event.response, event.stream
    if usage is UNSET and response is UNSET and stream is UNSET and status in ("", "ok"):
        raise EventError("usage: the event needs `usage`, `response` or `stream`, or a `status` that says it failed")
    if usage and not USAGE_KEYS.isdisjoint(usage):  # a whole response, sent as `usage`
        usage, response = None, response or usage
    if not (response or stream):
        return Body(scrub(usage) if usage else {})
    chunks = [response] if isinstance(response, dict) else streams.chunks(response or [])
    body = read_body(chain(streams.chunks(stream), chunks) if stream else chunks)
    if usage:
        body.usage, body.unfinished = scrub(usage), False
    return body


def _timestamp(event: Event, body: Body) -> int | None:
    if event.timestamp is None or event.timestamp == "":
        return parse_time(body.created) if body.created else None
    if timestamp := parse_time(event.timestamp):
        return timestamp
    raise EventError("timestamp: must be RFC 3339 or Unix time, between the years 2000 and 2099")


def _call_id(request_id: str, response_id: str, body: Body, timestamp: int | None, arrived: int) -> str:
    """The id that the report arrives under. `ingest.ledger.identity` may find that it belongs to another."""
    if len(response_id) >= UNIQUE_ID_LENGTH:
        return response_id
    if request_id:
        return request_id
    if response_id:
        return f"{response_id}@{parse_time(body.created) or timestamp or arrived}"
    # These sort in order of arrival, which orders the turns of a batch that has no times.
    return f"tb_{arrived:013x}{next(_sequence) % 16**8:08x}{urandom(4).hex()}"


def _model(reported: str, asked: str) -> str:
    """The body's model, unless a Bedrock id names the same one along with its region, which changes the price."""
    has_vendor_prefix = "." in reported.partition("-")[0]
    if not reported or (f".{reported}" in asked and not has_vendor_prefix):
        return asked
    return reported


def _format(name: str) -> str:
    if family := families.BY_NAME.get(name.lower().replace("-", "_").replace(".", "_")):
        return family.name
    raise EventError(f"format: must be one of {', '.join(sorted({family.name for family in families.FAMILIES}))}")


def _billed_cost(event: Event) -> int:
    usd = event.billed_cost
    if usd is None or not usd.is_finite() or not 0 <= usd <= MAX_REQUEST_USD:
        raise EventError(f"billed_cost: must be from 0 to {MAX_REQUEST_USD:,} USD")
    return to_ticks(usd)


def _text(value: object, field: str) -> str:
    if value is None:
        return ""
    text = value if type(value) is str else str(value).lower()  # as JSON writes `true`
    if "\0" in text or len(text) > MAX_NAME:
        raise EventError(f"{field}: must be at most {MAX_NAME} characters, none of them NUL")
    return text


def _name(value: str | int | None, field: str) -> str:
    if value is None or value == "":
        return ""
    name = _text(value, field)
    if not name.isprintable() and _CONTROL(name):
        raise EventError(f"{field}: must not hold control characters")
    return name


def _labels(labels: dict[str, Any], field: str) -> dict[str, str]:
    return {
        _text(name, field): _text(value, field) for name, value in sorted(labels.items()) if value not in (None, "")
    }


def _identifier(value: object) -> str:
    """An id or name from a body, which is never a reason to reject the event."""
    if not isinstance(value, str) or not value.isprintable():
        return ""
    return value if len(value) <= MAX_NAME else f"{value[:100]}~{sha256(value.encode()).hexdigest()[:32]}"
