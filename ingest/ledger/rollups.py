"""Which sums a request belongs to, and how changes reach them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import neg
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import json

from ingest.calls.entry import Entry
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.measures import MEASURES, add, measure
from ingest.models import DailyRollup, HourlyRollup, MonthlyRollup
from ingest.models.rollups import Rollup
from ingest.runtime import sql
from pricing import causes
from pricing.card import fingerprint
from pricing.times import moment

HOUR = 3_600_000_000
_QUARTER_HOUR = HOUR // 4  # every time zone's day starts on one
MOST_MARKUP = 1000  # percent; every larger one is summed under it
SERIES = ("provider", "model", "status", "streamed", "flags", "cause", "verdict")


class Table(NamedTuple):
    model: type[Rollup]
    columns: tuple[str, ...]
    unique: tuple[str, ...]


DAYS = Table(DailyRollup, ("day", "series", *SERIES), ("day", "series"))
HOURS = Table(HourlyRollup, ("hour", "provider", "model", "streamed"), ("hour", "provider", "model", "streamed"))
SHARES = Table(MonthlyRollup, ("dimension", "month", "value"), ("dimension", "month", "value"))
TABLES = (DAYS, HOURS, SHARES)

Groups = defaultdict[Any, list[Sequence[int]]]


@lru_cache(65_536)
def label_id(project_id: int, *names: str | int) -> int:
    """Of a label: `(project, "user", "ada")`. Also of a series."""
    return fingerprint(json.encode([project_id, *names]))


def series_of(entry: Entry) -> int:
    e = entry
    return label_id(e.project_id, e.provider, e.model, e.status, int(e.streamed), e.flags, e.cause, e.verdict)


def labels_of(entry: Entry) -> Sequence[tuple[str, str]]:
    user = ("user", entry.user)  # having none is a label too
    labels = (*_tag_labels(entry.tags), user) if entry.tags else (user,)
    if entry.cause == causes.OTHER and entry.cost and entry.billed_cost is not None:
        percent = causes.markup(entry.billed_cost, entry.cost)
        labels = (*labels, (f"markup:{entry.provider}", str(min(percent, MOST_MARKUP))))
    return labels


@lru_cache(4096)
def _tag_labels(tags: str) -> tuple[tuple[str, str], ...]:
    return tuple((f"tag:{name}", value) for name, value in json.decode(tags).items())


@lru_cache(16_384)
def _day_and_month(quarter_hour: int, zone: str) -> tuple[str, str]:
    day = moment(quarter_hour * _QUARTER_HOUR).astimezone(ZoneInfo(zone)).date()
    return day.isoformat(), day.replace(day=1).isoformat()


class Sums:
    """Changes to a project's rollups, gathered so that each row is written once."""

    def __init__(self, project: ProjectSettings) -> None:
        self.project = project
        self.groups: dict[Table, Groups] = {table: defaultdict(list) for table in TABLES}
        self.sessions: Groups = defaultdict(list)
        self._pages = 0

    def count(self, entries: Iterable[Entry], sign: int = 1) -> list[tuple[int, int, int]]:
        """Adds entries, or with a `sign` of -1 takes them away. Returns their rows in the `Label` table."""
        days, hours, shares = self.groups.values()
        project_id, zone, postings = self.project.id, self.project.time_zone, []
        for e in entries:
            measures = measure(e) if sign > 0 else tuple(map(neg, measure(e)))
            day, month = _day_and_month(e.timestamp // _QUARTER_HOUR, zone)
            days[day, e.series, e.provider, e.model, e.status, e.streamed, e.flags, e.cause, e.verdict].append(measures)
            hours[e.timestamp // HOUR, e.provider, e.model, e.streamed].append(measures)
            for dimension, value in labels_of(e):
                shares[dimension, month, value].append(measures)
                postings.append((label_id(project_id, dimension, value), e.timestamp, e.id))
            if e.session_pk:
                self.sessions[e.session_pk].append(measures)
        return postings

    def compact(self) -> None:
        """Keeps a long pass's memory to one figure for each row. Sessions are left out."""
        self.sessions.clear()
        self._pages += 1
        if self._pages % 25 == 0:
            for groups in self.groups.values():
                for parts in groups.values():
                    if len(parts) > 1:
                        parts[:] = [add(parts)]

    def save(self, *, pruned: bool = False) -> None:
        """Adds the changes to the stored rows, and drops rows that are left empty."""
        for table, groups in self.groups.items():
            columns = ("project_id", "pruned", *table.columns)
            head, totals = (self.project.id, int(pruned)), [(key, add(parts)) for key, parts in groups.items()]
            name = table.model._meta.db_table
            increments = ", ".join(f'"{m}" = {name}."{m}" + excluded."{m}"' for m in MEASURES)
            conflict = f"(project_id, {sql.quoted(table.unique)}, pruned) DO UPDATE SET {increments}"
            # A row that a repair empties must be gone before the right one takes its key.
            shrinking = [(key, sums) for key, sums in totals if sums[0] < 0]
            sql.insert(table.model, (*columns, *MEASURES), [(*head, *key, *sums) for key, sums in shrinking], conflict)
            sql.delete(table.model, (*columns, "requests"), [(*head, *key, 0) for key, _ in shrinking])
            rest = [(*head, *key, *sums) for key, sums in totals if sums[0] >= 0 and any(sums)]
            sql.insert(table.model, (*columns, *MEASURES), rest, conflict)
