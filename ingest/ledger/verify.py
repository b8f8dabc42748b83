"""Recomputes every derived figure from the requests, and compares or repairs.

The comparison reads one snapshot while ingest goes on. A repair is then applied as a correction to each sum, which
is right whatever was added meanwhile, and by posting each wrong request again.
"""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from django.db.models import F

from ingest.cache.verdicts import judge_lane
from ingest.calls.entry import Entry
from ingest.ledger import store
from ingest.ledger.lanes import by_position
from ingest.ledger.locks import ProjectSettings, settings_of, writing
from ingest.ledger.measures import MEASURES, add, measure
from ingest.ledger.posting import LABEL_COLUMNS, post, settle
from ingest.ledger.rollups import Sums, series_of
from ingest.ledger.sessions import SESSION_COLUMNS, SessionRow, save_sessions
from ingest.models import Label, Project, Request, Session
from ingest.runtime import sql
from ingest.runtime.sql import snapshot
from pricing.book import stored_card

_PAGE = 2000
_END = 2**62
_HAS_LABEL = f"""SELECT k0, k1, k2 FROM wanted WHERE NOT EXISTS (
    SELECT 1 FROM {Label._meta.db_table} l WHERE l.label = k0 AND l.timestamp = k1 AND l.request_pk = k2)"""


@dataclass
class Findings:
    corrections: Sums  # what each rollup row lacks
    checked: int = 0
    requests: list[int] = field(default_factory=list)  # the ids of those with a wrong derived field
    sessions: list[int] = field(default_factory=list)
    labels: list[tuple[int, int, int]] = field(default_factory=list)  # missing from the index

    @property
    def differences(self) -> Counter[str]:
        found = Counter(requests=len(self.requests), sessions=len(self.sessions), labels=len(self.labels))
        for table, groups in self.corrections.groups.items():
            found[f"{table.model._meta.model_name} totals"] = sum(any(add(parts)) for parts in groups.values())
        return +found


def verify(project_id: int) -> Findings:
    with snapshot():
        project = settings_of(project_id)
        findings = Findings(Sums(project))
        for entries in _by_session(project_id, findings):
            _check(entries, project, findings)
        _subtract_stored(findings.corrections)
    return findings


def repair(project_id: int, findings: Findings) -> None:
    with writing(project_id):
        findings.corrections.save()
        sql.insert(Label, LABEL_COLUMNS, findings.labels, "DO NOTHING")
    for pk in findings.sessions:
        with writing(project_id):
            entries = store.entries(Request.objects.filter(session_pk__gt=0, session_pk=pk))
            save_sessions(project_id, [_session_of(pk, entries)])
    for start in range(0, len(findings.requests), _PAGE):
        with writing(project_id) as project:
            wrong = store.entries(Request.objects.filter(pk__in=findings.requests[start : start + _PAGE]))
            post(project, [(entry, copy(entry)) for entry in wrong], {})


def adopt_time_zone(project_id: int, zone: str) -> None:
    """Sums the project's days and months again in another zone, all or nothing."""
    with writing(project_id):
        Project.objects.filter(pk=project_id).update(time_zone=zone)
        repair(project_id, verify(project_id))


def _by_session(project_id: int, findings: Findings) -> Iterator[list[Entry]]:
    """Pages of requests in which no session is split. Checks each session's row on the way."""
    yield from store.in_time_order(Request.objects.filter(project_id=project_id, session_pk=0))
    last = 0
    while last < _END:
        ahead = Request.objects.filter(session_pk__gt=last).filter(session_pk__gt=0).order_by("session_pk")
        bound = next(iter(ahead.values_list("session_pk", flat=True)[_PAGE : _PAGE + 1]), _END)
        # Arithmetic on the project keeps the database on the lane index.
        page = store.entries(ahead.alias(owner=F("project_id") + 0).filter(owner=project_id, session_pk__lte=bound))
        rows = Session.objects.alias(owner=F("project_id") + 0).filter(owner=project_id, id__gt=last, id__lte=bound)
        stored = {row[0]: row for row in rows.values_list(*SESSION_COLUMNS)}
        for pk, entries in groupby(page, attrgetter("session_pk")):
            if stored.pop(pk, None) != _session_of(pk, list(entries)).values(project_id):
                findings.sessions.append(pk)
        findings.sessions += stored
        yield page
        last = bound


def _session_of(pk: int, entries: list[Entry]) -> SessionRow:
    if not entries:
        return SessionRow(pk, "", 0, 0)
    times = [entry.timestamp for entry in entries]
    return SessionRow(pk, entries[0].session_id, min(times), max(times), add(list(map(measure, entries))))


def _check(entries: list[Entry], project: ProjectSettings, findings: Findings) -> None:
    findings.checked += len(entries)
    sums = findings.corrections
    findings.labels += sql.for_each(_HAS_LABEL, sums.count(entries))
    sums.compact()

    again = list(map(copy, entries))
    for entry in again:
        settle(entry, project)
    thread_of = attrgetter("session_pk", "thread")
    for _, group in groupby(sorted((e for e in again if e.session_pk), key=thread_of), thread_of):
        thread = sorted(group, key=by_position)
        marks = [entry.position for entry in thread if entry.compacted]
        for model in {entry.model for entry in thread}:
            judge_lane((e for e in thread if e.model == model and e.input), None, marks, stored_card)
    for stored, entry in zip(entries, again, strict=True):
        entry.series = series_of(entry)
        if entry != stored:
            findings.requests.append(entry.id)


def _subtract_stored(sums: Sums) -> None:
    for table, groups in sums.groups.items():
        rows = table.model._default_manager.filter(project_id=sums.project.id, pruned=False)
        width = len(table.columns)
        for row in rows.values_list(*table.columns, *MEASURES):
            key = tuple(value.isoformat() if hasattr(value, "isoformat") else value for value in row[:width])
            groups[key].append([-value for value in row[width:]])
