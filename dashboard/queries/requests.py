"""Finds requests, newest first, without ever reading more of the table than the answer needs.

A selection is served by one index, the one that the rollups say holds the fewest rows for it. Its other filters are
tested on those rows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import Exact
from msgspec import json

from dashboard.queries.selection import Selection
from dashboard.queries.totals import difference, total
from ingest.calls.entry import Entry
from ingest.calls.keys import Role
from ingest.ledger import store
from ingest.ledger.labels import label_id
from ingest.models import CallKey, Label, Request, Session
from ingest.models.measures import Totals
from ingest.runtime.engines import engine

QUICK_TO_ADD = 10_000  # requests; a page adds up more than this only when asked
_END_OF_TIME = 2**62


class Cursor(NamedTuple):
    """The last request of the page before."""

    timestamp: int
    pk: int

    def __str__(self) -> str:
        return f"{self.timestamp}.{self.pk}"


class Page(NamedTuple):
    entries: list[Entry]
    next: Cursor | None


class _Index(NamedTuple):
    rows: QuerySet[Any]  # requests or labels, with every other filter applied
    column: str = ""  # in which the index is ordered by time for each of `keys`
    keys: tuple[int, ...] = ()
    size: int = 0  # about how many rows it holds for the selection

    @property
    def pk(self) -> str:
        return "request_pk" if self.rows.model is Label else "id"

    def all(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.filter(**{f"{self.column}__in": self.keys}) if self.column else rows


class Requests:
    def __init__(self, selection: Selection) -> None:
        self.selection = selection

    def page(self, limit: int, before: Cursor | None = None) -> Page:
        found = self._newest(limit + 1, before)
        rows = Request.objects.filter(pk__in=[pk for _, pk in found[:limit]]).order_by("-timestamp", "-id")
        entries = [entry for entry in store.entries(rows) if entry.project_id in self.selection.projects]
        return Page(entries, Cursor(*found[limit - 1]) if len(found) > limit else None)

    def __iter__(self) -> Iterator[Entry]:
        """All of them, in constant memory and with no transaction held open."""
        page = self.page(2000)
        yield from page.entries
        while page.next:
            page = self.page(2000, page.next)
            yield from page.entries

    def totals(self, *, however_long: bool = False) -> Totals | None:
        """From rollups where they cover the selection. `None` if it would mean reading many requests."""
        chosen = self.selection
        if not (chosen.by_id or chosen.but_labels):
            if chosen.whole_days and not chosen.labels and not chosen.without:
                return total(chosen.days())
            if chosen.whole_months and not chosen.by_series and len(chosen.labels) + bool(chosen.without) == 1:
                if chosen.without:
                    return difference(total(chosen.days()), total(chosen.months(chosen.without)))
                ((dimension, value),) = chosen.labels
                return total(chosen.months(dimension).filter(value=value))
        index = self._index
        if index.size > QUICK_TO_ADD and not however_long:
            # Rollups count whole days, so they overstate a shorter range.
            unfiltered = index.all(self._in_range(index.rows.model.objects.all()))
            if unfiltered.values(index.pk)[QUICK_TO_ADD : QUICK_TO_ADD + 1].exists():
                return None
        return total(self.rows())

    def rows(self) -> QuerySet[Request]:
        """All of them, in no order, for the database to add up."""
        index = self._index
        rows = index.all(self._in_range(index.rows))
        return Request.objects.filter(pk__in=rows.values(index.pk)) if rows.model is Label else rows

    def _newest(self, count: int, before: Cursor | None) -> list[tuple[int, int]]:
        index = self._index
        rows = self._in_range(index.rows, before)
        if before:
            rows = rows.exclude(timestamp=before.timestamp, **{f"{index.pk}__gte": before.pk})
        rows = rows.order_by("-timestamp", f"-{index.pk}").values_list("timestamp", index.pk)
        return engine().newest(rows, index.column, index.keys, count) if index.column else list(rows[:count])

    def _in_range(self, rows: QuerySet[Any], before: Cursor | None = None) -> QuerySet[Any]:
        until = self.selection.until or _END_OF_TIME
        if before:
            until = min(until, before.timestamp + 1)
        return rows.filter(timestamp__gte=self.selection.since or 0, timestamp__lt=until)

    @cached_property
    def _index(self) -> _Index:
        chosen = self.selection
        rows = Request.objects.filter(_lacking(chosen.without)) if chosen.without else Request.objects.all()
        same = Label.objects.filter(timestamp=OuterRef("timestamp"), request_pk=OuterRef("pk"))
        if unwanted := [label_id(project, *label) for project in chosen.projects for label in chosen.but_labels]:
            rows = rows.exclude(Exists(same.filter(label__in=unwanted)))
        series = dict(chosen.days().values_list("series").annotate(Sum("requests"))) if chosen.by_series else None
        labels = {tuple(label_id(project, *label) for project in chosen.projects): label for label in chosen.labels}

        def narrowed(rows: QuerySet[Request], but: tuple[int, ...] | None = None) -> QuerySet[Request]:
            for keys in labels.keys() - {but}:
                rows = rows.filter(Exists(same.filter(label__in=keys)))
            return rows

        # Arithmetic on a column keeps the database from choosing that column's index.
        in_series = rows if series is None else rows.alias(plain=F("series") + 0).filter(plain__in=series)
        if chosen.by_id:
            return _Index(narrowed(_identified(in_series, chosen)))
        options = [] if series is None else [_Index(narrowed(rows), "series", tuple(series), sum(series.values()))]
        for keys, (dimension, value) in labels.items():
            size = chosen.months(dimension).filter(value=value).aggregate(n=Sum("requests"))["n"] or 0
            rest = narrowed(in_series, but=keys)
            fitting = Exists(rest.filter(pk=OuterRef("request_pk"))) if rest.query.where else Q()
            options.append(_Index(Label.objects.filter(fitting), "label", keys, size))
        everything = _Index(rows, "project_id", chosen.projects, QUICK_TO_ADD + 1)
        return min(options, key=lambda option: option.size, default=everything)


def _identified(rows: QuerySet[Request], chosen: Selection) -> QuerySet[Request]:
    if chosen.pks:
        rows = rows.filter(pk__in=chosen.pks)
    if chosen.session_id:
        rows = rows & _in_session(chosen.projects, chosen.session_id)
    if chosen.any_id:
        in_session = _in_session(chosen.projects, chosen.any_id).values("pk")
        rows = rows.filter(pk__in=_reported_under(chosen.projects, chosen.any_id).union(in_session, all=True))
    return rows.alias(owner=F("project_id") + 0).filter(owner__in=chosen.projects)


def _reported_under(projects: tuple[int, ...], name: str) -> QuerySet[Any]:
    """The primary keys of the requests with that id. The conditions are those of the partial indexes."""
    ours = Request.objects.filter(project_id__in=projects).values("pk")
    return ours.filter(call_id=name).union(
        ours.filter(~Q(request_id=F("call_id")), request_id=name),
        ours.exclude(upstream_request_id="").filter(upstream_request_id=name),
        CallKey.objects.filter(project_id__in=projects, role=Role.ID.value, name=name).values("request_pk"),
        all=True,
    )


def _in_session(projects: tuple[int, ...], session_id: str) -> QuerySet[Request]:
    sessions = Session.objects.filter(project_id__in=projects, session_id=session_id)
    return Request.objects.filter(session_pk__gt=0, session_pk__in=list(sessions.values_list("pk", flat=True)))


def _lacking(dimension: str) -> Q:
    key = json.encode(dimension.removeprefix("tag:")).decode()
    return Q(*(Exact(StrIndex("tags", Value(f"{start}{key}:")), 0) for start in "{,"))


def newest_named(projects: tuple[int, ...], request_id: str) -> Entry | None:
    """By any id that it was reported under. Retries may share one."""
    if "\0" in request_id:
        return None
    found = Request.objects.filter(pk__in=_reported_under(projects, request_id))
    return next(iter(store.entries(found.order_by("-timestamp", "-id")[:1])), None)


def entry_at(projects: tuple[int, ...], pk: int) -> Entry | None:
    return next((entry for entry in store.entries(Request.objects.filter(pk=pk)) if entry.project_id in projects), None)
