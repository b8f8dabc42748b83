"""Passes a span's labels to the calls below it, when a trace comes in several exports.

A gateway's span may name the tenant seconds before or after another service exports the call. So the spans that are
no calls are kept for a while, each with the labels that its own export gave it and the next span above those.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import json

from ingest.calls.event import MAX_TAGS
from ingest.calls.keys import Key, Role
from ingest.calls.report import Report
from ingest.ledger import store
from ingest.ledger.identity.calls import Calls
from ingest.ledger.identity.likeness import LOG
from ingest.models import Ancestor
from ingest.runtime import sql
from ingest.runtime.engines import engine
from ingest.times import now

KEPT_MICROSECONDS = 6 * 3600 * 10**6
MAX_EXPORTS = 32  # that lie between a call and a span above it; it also ends a loop of spans
_PAGE = 2000
_NO_LABELS = "{}"
_COLUMNS = ("project_id", "span", "parent", "labels", "arrived")
_SPANS = f"""SELECT a.span, a.parent, a.labels FROM wanted CROSS JOIN {Ancestor._meta.db_table} a
    WHERE a.project_id = (SELECT %s)"""
_decode = json.Decoder(Report).decode


class Span(NamedTuple):
    parent: int | None
    labels: str


Spans = dict[int, Span]  # by the hash of the span's key


def inherit_labels(calls: Calls) -> None:
    """Replaces `calls.labels` with what each parent of a call has or inherits, which `duplicates` passes on."""
    arriving, parents_of_calls = _arriving(calls.labels), _parents_of_calls(calls)
    if not (arriving or parents_of_calls):
        return
    spans = dict(arriving)
    _load_above(calls.project_id, spans, parents_of_calls | arriving.keys())
    labelled = {key for key in arriving if _labels_above(key, spans)}
    below = _load_below(calls.project_id, spans, labelled)
    with_stored_calls = store.keys_in_use(calls.project_id, Role.ORIGINAL, [str(key) for key in labelled | below])
    parents = parents_of_calls.union(map(int, with_stored_calls))
    calls.labels = [_report(key, found) for key in sorted(parents) if (found := _labels_above(key, spans))]
    arrived = now()
    rows = [(calls.project_id, key, *arriving[key], arrived) for key in sorted(arriving)]
    sql.insert(Ancestor, _COLUMNS, rows, "DO NOTHING")


def forget_old() -> None:
    """A page at a time, so that ingest goes on."""
    old = Ancestor.objects.filter(arrived__lt=now() - KEPT_MICROSECONDS).order_by("span")
    last = 0
    while page := list(old.filter(span__gt=last).values_list("span")[:_PAGE]):
        with engine().write_queue():
            sql.delete(Ancestor, ("span",), page)
        (last,) = page[-1]


def _arriving(reports: list[Report]) -> Spans:
    """One report stands for all the spans of an export that have the same labels and the same span above."""
    spans: Spans = {}
    for report in reports:
        parent = next((int(name) for role, name in report.keys if role is Role.PARENT), None)
        labels = Report(session_id=report.session_id, user=report.user, tags=report.tags)
        keys = (int(name) for role, name in report.keys if role is Role.LABELS)
        spans.update(dict.fromkeys(keys, Span(parent, json.encode(labels).decode())))
    return spans


def _parents_of_calls(calls: Calls) -> set[int]:
    parents: set[int] = set()
    for reports in calls.reports.values():
        for report in reports:
            if report.keys and report.source != LOG:
                parents.update(int(name) for role, name in report.keys if role is Role.ORIGINAL)
    return parents


def _load_above(project_id: int, spans: Spans, keys: set[int]) -> None:
    """Adds these spans, and those above them."""
    for _ in range(MAX_EXPORTS):
        spans |= _stored(project_id, "span", keys - spans.keys())
        parents = (spans[key].parent for key in keys if key in spans)
        keys = {parent for parent in parents if parent}
        if not keys:
            return


def _load_below(project_id: int, spans: Spans, keys: set[int]) -> set[int]:
    """Adds the spans below these, and returns their keys."""
    below: set[int] = set()
    for _ in range(MAX_EXPORTS):
        children = _stored(project_id, "parent", keys)
        keys = children.keys() - below
        if not keys:
            break
        below |= keys
        spans.update({key: span for key, span in children.items() if key not in spans})
    return below


def _stored(project_id: int, column: str, keys: Iterable[int]) -> Spans:
    rows = sql.for_each(f"{_SPANS} AND a.{column} = k0", [(key,) for key in keys], [project_id])
    return {key: Span(parent, labels) for key, parent, labels in rows}


def _labels_above(key: int | None, spans: Spans) -> list[str]:
    """Those of a span and of the spans above it, the nearest first."""
    found = []
    for _ in range(MAX_EXPORTS):
        if key is None or key not in spans:
            break
        key, labels = spans[key]
        if labels != _NO_LABELS:
            found.append(labels)
    return found


def _report(key: int, nearest_first: list[str]) -> Report:
    # `error` is the lowest status, so that it never decides a call's.
    report = Report(undated=True, status="error", keys=(Key(Role.LABELS, str(key)),))
    for labels in map(_decode, nearest_first):
        report.session_id = report.session_id or labels.session_id
        report.user = report.user or labels.user
        report.tags = dict(sorted((labels.tags | report.tags).items())[:MAX_TAGS])
    return report
