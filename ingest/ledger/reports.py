"""Merges the reports of one call. Each field comes from the best report that has it."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from msgspec import json, structs

from ingest.calls.abbreviations import abbreviate_keys, expand
from ingest.calls.entry import Entry
from ingest.calls.event import MAX_TAGS
from ingest.calls.keys import Key, Role
from ingest.calls.report import Report
from ingest.formats.normalize import normalize
from ingest.formats.reading import Reading
from pricing.items import BUCKETS
from pricing.usage import Usage

MAX_KEPT_FOR_IDS = 50  # reports of one call that add nothing but another id, time or count
# These describe the usage or the report itself, so no other report may fill them in.
_OWN = {
    "call_id",
    "timestamp",
    "undated",
    "usage",
    "format",
    "refused",
    "status",
    "keys",
    "overstates_output",
    "source",
}
_FILLED = [name for name in Report.__struct_fields__ if name not in _OWN and name != "tags"]
_STATUS_RANK = {"ok": 3, "incomplete": 2, "unchecked": 1, "error": 0}
_IN_COLUMN = "\n"  # stands for an id that the request's own column holds; no id has a line break
_encode = json.Encoder().encode
_decode = json.Decoder(list[Report]).decode


class Counts(NamedTuple):
    """What any two full reports of one call agree on, whatever their formats. Zero if it is not reported."""

    input: int
    output: int


def tokens_of(report: Report) -> Usage:
    return _read(report).tokens


def counts_of(report: Report) -> Counts:
    tokens = tokens_of(report)
    return Counts(tokens.input, tokens.output or 0)


def has_final_output(report: Report) -> bool:
    return _status_rank(report) == _STATUS_RANK["ok"] and not report.overstates_output


def best_of(reports: list[Report]) -> Report:
    return reports[0] if len(reports) == 1 else max(reports, key=_rank)


def contributing(reports: list[Report]) -> list[Report]:
    """The reports that are worth keeping, best first: those that give the merged one a field, or identify the call.

    A report that gives nothing now never will, so dropping it keeps the figures the same in any order of arrival.
    Only a call with more than `MAX_KEPT_FOR_IDS` further ids forgets some.
    """
    if len(reports) == 1:
        return reports
    first_arrival = min((r.timestamp for r in reports if r.undated and not r.only_labels), default=0)
    tag_names = set(sorted({name for report in reports for name in report.tags})[:MAX_TAGS])
    kept: list[Report] = []
    given: set[Hashable] = set()
    room = MAX_KEPT_FOR_IDS
    for report in sorted(reports, key=_rank, reverse=True):
        if report.undated and not report.only_labels:
            report = structs.replace(report, timestamp=first_arrival)
        fields, identity = _fields(report, tag_names), _identity(report)
        if kept and fields <= given:
            if identity <= given or not room:
                continue
            room -= 1
        kept.append(report)
        given |= fields | identity
    return kept


def merged(reports: list[Report]) -> Report:
    """From reports that are in order, best first."""
    if len(reports) == 1:
        return reports[0]
    if reports[-1].relay:
        return _merged_with_relay_rows(reports)
    return _filled(reports)


def _filled(reports: list[Report]) -> Report:
    dated = next((report for report in reports if not report.undated), reports[0])
    whole = structs.replace(reports[0], timestamp=dated.timestamp, undated=dated.undated, billed_cost=None)
    for report in map(_with_what_usage_says, reports):
        for name in _FILLED:
            if _lacks(whole, name):
                setattr(whole, name, getattr(report, name))
        whole.tags = dict(sorted((report.tags | whole.tags).items())[:MAX_TAGS])
    if whole.provider_named:
        whole.provider = next(report.provider for report in reports if report.provider_named)
    return whole


def _merged_with_relay_rows(reports: list[Report]) -> Report:
    """The relay's log says who billed, and how much. The counts are those that the user was told, where known."""
    rows = [report for report in reports if report.relay]
    own = [report for report in reports if not report.relay]
    logged = _filled(rows)
    charges = {row.relay.row_id: row.relay.charge for row in reversed(rows) if row.relay}
    logged.billed_cost = sum(charges.values())
    if not own:
        return logged
    told = _filled(own)
    whole = _filled([told, logged])
    whole.request_id, whole.provider, whole.billed_cost = told.request_id, logged.provider, logged.billed_cost
    whole.upstream_request_id = told.upstream_request_id or (logged.relay.request_id if logged.relay else "")
    if tokens_of(told).cache_write not in (None, tokens_of(logged).cache_write):
        whole.lifetimes = told.lifetimes
    if told.status != "error" and logged.status != "error":
        _complete_counts(whole, own[0], logged)
    return whole


def _complete_counts(whole: Report, own: Report, logged: Report) -> None:
    """Takes from the relay's row what the user's record lacks: all counts, the cached tokens, or the final output."""
    told, counted = tokens_of(own), tokens_of(logged)
    if not (counted.input or counted.output):
        return
    lacks_output = not has_final_output(own) or told.output is None
    lacks_cache = told.cache_read is None and counted.cache_read is not None and told.input == counted.input
    if not told.input or (lacks_cache and (lacks_output or told.output == counted.output)):
        whole.usage, whole.format, whole.status = logged.usage, logged.format, logged.status
    elif lacks_output and counted.output:
        tokens = {bucket: getattr(told, bucket) for bucket in BUCKETS} | {"output": counted.output}
        whole.usage = {name: count for name, count in tokens.items() if count is not None}
        whole.format, whole.status = "tokenbook", logged.status


def charge_of(report: Report, reading: Reading) -> int | None:
    """A relay's log outranks the body's own figure, and that outranks the sender's."""
    return report.billed_cost if reading.billed is None or report.relay else reading.billed


def _read(report: Report) -> Reading:
    return normalize(report.usage, report.model, report.provider, report.format)


def _with_what_usage_says(report: Report) -> Report:
    reading = _read(report)
    return structs.replace(
        report,
        billed_cost=charge_of(report, reading),
        service_tier=reading.service_tier or report.service_tier,
        region=report.region or reading.region,
        compacted=report.compacted or reading.compacted,
        lifetimes=reading.lifetimes,
        unread=reading.unread,
    )


def _lacks(report: Report, name: str) -> bool:
    value = getattr(report, name)
    return value is None if name in ("billed_cost", "latency_ms") else not value


def _fields(report: Report, tag_names: set[str]) -> set[Hashable]:
    report = _with_what_usage_says(report)
    fields: set[Hashable] = {name for name in _FILLED if not _lacks(report, name)}
    fields.update(("tag", name) for name in tag_names.intersection(report.tags))
    if not report.undated:
        fields.add("timestamp")
    if report.relay:
        fields.add(("relay", report.request_id, report.relay.row_id))
    return fields


def _identity(report: Report) -> set[Hashable]:
    """What `ingest.ledger.identity` needs of a report, to find its call or to take it out of that call again."""
    facts: set[Hashable] = {key for key in report.keys if key.role is not Role.LABELS}
    if report.named_by_response:
        facts.add((report.source, *sorted(report.ids), report.timestamp, counts_of(report)))
    elif report.ids:
        facts.add((report.source, *sorted(report.ids)))
    return facts


def _rank(report: Report) -> tuple[Any, ...]:
    """The larger total, then the more detailed, then the better status, then an order that is merely fixed.

    A relay's rows come last, since they are what is being checked.
    """
    tokens = _read(report).tokens
    output = 0 if report.overstates_output else tokens.output or 0
    buckets = (tokens.uncached_input, tokens.cache_read, tokens.cache_write, tokens.output)
    counts = [count for count in (*buckets, *tokens.parts.values()) if count is not None]
    detail = (len(counts) - counts.count(0), len(counts))
    content = json.encode(structs.replace(report, timestamp=0) if report.undated else report, order="deterministic")
    from_nearest_span = report.only_labels and report.holds(Role.ID)
    standing = (not report.relay, not report.only_labels, from_nearest_span)
    states_unit = bool(report.relay and report.relay.quota_per_dollar)
    return standing, tokens.input + output, detail, _status_rank(report), states_unit, content


def _status_rank(report: Report) -> int:
    """Version 0.1.0 named no source, and called every line of a transcript `ok`, even one with a placeholder count."""
    is_old_line = not report.source and report.latency_ms is None and report.tags.get("service") == "claude-code"
    return _STATUS_RANK["unchecked" if is_old_line and report.streamed and report.status == "ok" else report.status]


def pack(reports: list[Report]) -> str:
    """For `Request.reports`. A lone report leaves out what the request's own columns hold."""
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
    return abbreviate_keys(_encode(reports).decode())


def unpack(entry: Entry) -> list[Report]:
    reports = _decode(expand(entry.reports))
    if len(reports) == 1:
        (report,) = reports
        report.call_id, report.timestamp, report.latency_ms = entry.call_id, entry.timestamp, entry.latency_ms
        report.request_id = report.request_id and entry.request_id
        report.response_id = entry.call_id if report.response_id == _IN_COLUMN else report.response_id
        report.upstream_request_id, report.model, report.user = entry.upstream_request_id, entry.model, entry.user
        report.session_id, report.thread, report.tags = entry.session_id, entry.thread, entry.tag_values
        report.fingerprint = json.decode(entry.fingerprint or "{}")
    return reports


def sources_in(packed: str) -> set[str]:
    return {report.source for report in _decode(expand(packed)) if not report.only_labels}


def pack_keys(reports: list[Report], entry: Entry) -> str:
    """For `Request.keys`: the reports' keys, and their ids that the entry has no column for."""
    in_columns = ("", entry.call_id, entry.request_id, entry.upstream_request_id)
    if len(reports) == 1 and not reports[0].keys and reports[0].response_id in in_columns:
        return ""
    keys = {key for report in reports for key in report.keys}
    keys.update(Key(Role.ID, name) for report in reports for name in report.ids.difference(in_columns))
    return _encode(sorted(keys)).decode() if keys else ""
