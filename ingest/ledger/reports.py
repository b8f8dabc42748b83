"""One call, one row: merges the reports of a call, and keeps them with its request."""

from typing import Any

from msgspec import json, structs

from ingest.calls.entry import Entry
from ingest.calls.event import MAX_TAGS
from ingest.calls.report import Report
from ingest.formats.normalize import Reading, normalize

# These describe the usage, so they stand or fall with it.
_WITH_USAGE = {"call_id", "timestamp", "undated", "usage", "format", "refused", "status"}
_FILLED = [name for name in Report.__struct_fields__ if name not in _WITH_USAGE and name != "tags"]
_STATUS_RANK = {"ok": 2, "incomplete": 1, "error": 0}
_IN_COLUMN = "\n"  # no id holds a line break
_encode = json.Encoder().encode
_decode = json.Decoder(list[Report]).decode


def contributing(reports: list[Report]) -> list[Report]:
    """The reports that give the merged one anything, best first.

    Each field comes from the best report that has it. A report that gives none never will, so dropping it
    keeps the result the same in any order of arrival.
    """
    if len(reports) == 1:
        return reports
    kept: list[Report] = []
    given: set[tuple[str, str]] = set()
    earliest = min((report.timestamp for report in reports if report.undated), default=0)
    tags = set(sorted({name for report in reports for name in report.tags})[:MAX_TAGS])
    for report in sorted(reports, key=_rank, reverse=True):
        if report.undated:
            report = structs.replace(report, timestamp=earliest)
        if (gives := _fields(report, tags)) - given or not kept:
            kept.append(report)
            given |= gives
    return kept


def merged(reports: list[Report]) -> Report:
    """From reports that are in order, best first."""
    if len(reports) == 1:
        return reports[0]
    dated = next((report for report in reports if not report.undated), reports[0])
    whole = structs.replace(reports[0], timestamp=dated.timestamp, undated=dated.undated, billed_cost=None)
    for report in map(_with_what_usage_says, reports):
        for name in _FILLED:
            if _lacks(whole, name):
                setattr(whole, name, getattr(report, name))
        whole.tags = dict(sorted((report.tags | whole.tags).items())[:MAX_TAGS])
    return whole


def charge_of(report: Report, reading: Reading) -> int | None:
    """The body's own figure outranks the sender's."""
    return report.billed_cost if reading.billed is None else reading.billed


def _with_what_usage_says(report: Report) -> Report:
    reading = normalize(report.usage, report.model, report.provider, report.format)
    return structs.replace(
        report,
        billed_cost=charge_of(report, reading),
        service_tier=reading.service_tier or report.service_tier,
        region=report.region or reading.region,
        compacted=report.compacted or reading.compacted,
    )


def _lacks(report: Report, name: str) -> bool:
    value = getattr(report, name)
    return value is None if name in ("billed_cost", "latency_ms") else not value


def _fields(report: Report, tags: set[str]) -> set[tuple[str, str]]:
    report = _with_what_usage_says(report)
    fields = {(name, "") for name in _FILLED if not _lacks(report, name)}
    fields |= {("tags", name) for name in tags.intersection(report.tags)}
    return fields if report.undated else fields | {("timestamp", "")}


def _rank(report: Report) -> tuple[Any, ...]:
    """The larger total, then the more detailed, then an order that is merely fixed."""
    tokens = normalize(report.usage, report.model, report.provider, report.format).tokens
    buckets = (tokens.uncached_input, tokens.cache_read, tokens.cache_write, tokens.output)
    detail = (sum(map(bool, (*buckets, *tokens.parts.values()))), 4 - buckets.count(None) + len(tokens.parts))
    content = json.encode(structs.replace(report, timestamp=0) if report.undated else report, order="deterministic")
    return tokens.input + (tokens.output or 0), detail, _STATUS_RANK[report.status], content


def pack(reports: list[Report]) -> str:
    """A lone report leaves out what the request's own columns hold."""
    if len(reports) == 1:
        (report,) = reports
        reports = [
            structs.replace(
                report,
                call_id="",
                timestamp=0,
                request_id=report.request_id and _IN_COLUMN,
                response_id=_IN_COLUMN if report.response_id == report.call_id else report.response_id,
                upstream_request_id="",
                model="",
                session_id="",
                thread="",
                user="",
                tags={},
                fingerprint={},
                latency_ms=None,
            )
        ]
    return _encode(reports).decode()


def unpack(entry: Entry) -> list[Report]:
    reports = _decode(entry.reports)
    if len(reports) == 1:
        (report,) = reports
        report.call_id, report.timestamp, report.latency_ms = entry.call_id, entry.timestamp, entry.latency_ms
        report.request_id = report.request_id and entry.request_id
        report.response_id = entry.call_id if report.response_id == _IN_COLUMN else report.response_id
        report.upstream_request_id, report.model, report.user = entry.upstream_request_id, entry.model, entry.user
        report.session_id, report.thread, report.tags = entry.session_id, entry.thread, entry.tag_values
        report.fingerprint = json.decode(entry.fingerprint or "{}")
    return reports
