"""Recomputes every derived figure from the requests, and compares or repairs.

The comparison reads one snapshot while ingest goes on. A repair is then applied as a correction to each sum, which
is right whatever was added meanwhile, and by posting each wrong request again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from operator import attrgetter

from django.db.models import Count

from ingest.cache.judging import judge_lane
from ingest.calls.entry import Entry
from ingest.ledger import key_index, store
from ingest.ledger.lanes import by_position
from ingest.ledger.locks import ProjectSettings, settings_of, writing
from ingest.ledger.posting import post, reset_derived_fields
from ingest.ledger.rollups import DAYS, HOURS, MONTHS, RollupChanges
from ingest.ledger.sessions import SESSION_COLUMNS, SessionRow, save_sessions
from ingest.models import CallKey, Project, Request, Session
from ingest.models.measures import MEASURES, add, measure, negated
from ingest.runtime import sql
from pricing.book import stored_card

_PAGE = 2000
_REQUESTS_BETWEEN_COMPACTIONS = 50_000
_TABLE_NAMES = {DAYS: "daily totals", HOURS: "hourly totals", MONTHS: "monthly totals"}


@dataclass
class Findings:
    corrections: RollupChanges  # what each rollup row lacks
    checked: int = 0
    requests: list[int] = field(default_factory=list)  # the ids of those with a wrong derived field
    sessions: list[int] = field(default_factory=list)
    missing_keys: list[sql.Row] = field(default_factory=list)
    keys_found: int = 0

    @property
    def differences(self) -> Counter[str]:
        found = Counter(requests=len(self.requests), sessions=len(self.sessions), keys=len(self.missing_keys))
        for table, groups in self.corrections.groups.items():
            found[_TABLE_NAMES[table]] = sum(any(add(parts)) for parts in groups.values())
        return +found


def verify(project_id: int) -> Findings:
    with sql.snapshot():
        project = settings_of(project_id)
        findings, compacted_at = Findings(RollupChanges(project)), 0
        for entries in _by_session(project_id, findings):
            _check(entries, project, findings)
            if findings.checked - compacted_at >= _REQUESTS_BETWEEN_COMPACTIONS:
                findings.corrections.compact()
                compacted_at = findings.checked
        _subtract_stored(findings.corrections)
        findings.corrections.compact()
    return findings


def verify_all() -> tuple[dict[Project, Findings], list[sql.Row]]:
    """Also returns the keys that no request accounts for, which may belong to no project."""
    with sql.snapshot():
        findings = {project: verify(project.pk) for project in Project.objects.all()}
        has_surplus = CallKey.objects.count() > sum(found.keys_found for found in findings.values())
        return findings, key_index.surplus() if has_surplus else []


def repair(project_id: int, findings: Findings) -> None:
    with writing(project_id):
        findings.corrections.save()
        key_index.add_missing(findings.missing_keys)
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
    requests = Request.objects.filter(project_id=project_id)
    yield from store.in_time_order(requests.filter(session_pk=0))
    sizes = dict(requests.values_list("session_pk").annotate(Count("id")).order_by())
    sizes.pop(0, None)
    stored_ids = Session.objects.filter(project_id=project_id).values_list("id", flat=True)
    findings.sessions += [pk for pk in stored_ids if pk not in sizes]
    for pks in _pages_of_sessions(sizes):
        page = store.entries(Request.objects.filter(session_pk__gt=0, session_pk__in=pks).order_by("session_pk"))
        stored = {row[0]: row for row in Session.objects.filter(pk__in=pks).values_list(*SESSION_COLUMNS)}
        for pk, entries in groupby(page, attrgetter("session_pk")):
            if stored.get(pk) != _session_of(pk, list(entries)).values(project_id):
                findings.sessions.append(pk)
        yield page


def _pages_of_sessions(sizes: dict[int, int]) -> Iterator[list[int]]:
    pks, requests = [], 0
    for pk in sorted(sizes):
        pks.append(pk)
        requests += sizes[pk]
        if requests >= _PAGE:
            yield pks
            pks, requests = [], 0
    if pks:
        yield pks


def _session_of(pk: int, entries: list[Entry]) -> SessionRow:
    if not entries:
        return SessionRow(pk, "", 0, 0)
    times = [entry.timestamp for entry in entries]
    return SessionRow(pk, entries[0].session_id, min(times), max(times), add(measure(entries)))


def _check(entries: list[Entry], project: ProjectSettings, findings: Findings) -> None:
    findings.checked += len(entries)
    findings.corrections.add(entries)
    keys = key_index.rows_of(entries)
    missing = key_index.missing(keys)
    findings.missing_keys += missing
    findings.keys_found += len(keys) - len(missing)
    for stored, entry in zip(entries, derived_again(entries, project), strict=True):
        if entry != stored:
            findings.requests.append(entry.id)


def derived_again(stored: list[Entry], project: ProjectSettings) -> list[Entry]:
    """Copies of the requests of whole sessions, with every derived field worked out afresh."""
    entries = list(map(copy, stored))
    threads = defaultdict(list)
    for entry in entries:
        reset_derived_fields(entry, project)
        if entry.session_pk:
            threads[entry.session_pk, entry.thread].append(entry)
    for thread in threads.values():
        thread.sort(key=by_position)
        compactions = [entry.position for entry in thread if entry.compacted]
        lanes = defaultdict(list)
        for entry in thread:
            if entry.input:
                lanes[entry.model].append(entry)
        for turns in lanes.values():
            judge_lane(turns, None, compactions, stored_card)
    return entries


def _subtract_stored(changes: RollupChanges) -> None:
    for table, groups in changes.groups.items():
        rows = table.model._default_manager.filter(project_id=changes.project.id, pruned=False)
        width = len(table.columns)
        for row in rows.values_list(*table.columns, *MEASURES):
            values = tuple(value.isoformat() if isinstance(value, date) else value for value in row[:width])
            groups[values].append(negated(row[width:]))
