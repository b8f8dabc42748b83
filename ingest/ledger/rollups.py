"""Which sums a request belongs to, and how changes reach them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.db import IntegrityError

from ingest.calls.entry import Entry
from ingest.ledger.labels import label_id, labels_of
from ingest.ledger.locks import ProjectSettings
from ingest.models import DailyRollup, HourlyRollup, MonthlyRollup
from ingest.models.measures import MEASURES, REQUESTS, Amounts, add, measure, negated
from ingest.models.rollups import DAILY_KEY, HOURLY_DIMENSIONS, HOURLY_KEY, MONTHLY_KEY, SERIES, Rollup
from ingest.runtime import sql
from pricing.times import HOUR_US, QUARTER_HOUR_US, moment


class TotalTooLarge(Exception):
    def __str__(self) -> str:
        return "It would take a total past 400 million USD, the most that is summed exactly."


class Table(NamedTuple):
    model: type[Rollup]
    key: tuple[str, ...]
    columns: tuple[str, ...]  # the key, and the columns that follow from it


DAYS = Table(DailyRollup, DAILY_KEY, (*DAILY_KEY, *SERIES))
HOURS = Table(HourlyRollup, HOURLY_KEY, HOURLY_KEY)
MONTHS = Table(MonthlyRollup, MONTHLY_KEY, MONTHLY_KEY)

Groups = defaultdict[Any, list[Amounts]]
_series_values = attrgetter(*SERIES)
_hourly_values = attrgetter(*HOURLY_DIMENSIONS)


@lru_cache(16_384)
def _day_and_month(quarter_hour: int, zone: str) -> tuple[str, str]:
    day = moment(quarter_hour * QUARTER_HOUR_US).astimezone(ZoneInfo(zone)).date()
    return day.isoformat(), day.replace(day=1).isoformat()


class RollupChanges:
    """Changes to a project's rollups, gathered so that each row is written once.

    Users and tags are summed only for `pruned` requests, since the column copy has the others.
    """

    def __init__(self, project: ProjectSettings, *, pruned: bool = False) -> None:
        self.project, self.pruned = project, pruned
        self.groups: dict[Table, Groups] = {table: defaultdict(list) for table in (DAYS, HOURS, MONTHS)}
        self.sessions: Groups = defaultdict(list)

    def add(self, entries: Sequence[Entry]) -> None:
        self._gather(entries, measure(entries))

    def subtract(self, entries: Sequence[Entry]) -> None:
        self._gather(entries, list(map(negated, measure(entries))))

    def _gather(self, entries: Sequence[Entry], measured: list[Amounts]) -> None:
        days, hours, months = self.groups[DAYS], self.groups[HOURS], self.groups[MONTHS]
        zone = self.project.time_zone
        for entry, amounts in zip(entries, measured, strict=True):
            day, month = _day_and_month(entry.timestamp // QUARTER_HOUR_US, zone)
            series = _series_values(entry)
            days[(day, label_id(entry.project_id, *series), *series)].append(amounts)
            hours[(entry.timestamp // HOUR_US, *_hourly_values(entry))].append(amounts)
            if self.pruned:
                for dimension, value in labels_of(entry):
                    months[dimension, month, value].append(amounts)
            if entry.session_pk:
                self.sessions[entry.session_pk].append(amounts)

    def compact(self) -> None:
        """Adds up what was gathered so far, so that a long pass holds one figure for each row. Drops the sessions."""
        self.sessions.clear()
        for groups in self.groups.values():
            for parts in groups.values():
                if len(parts) > 1:
                    parts[:] = [add(parts)]

    def save(self) -> None:
        """Adds the changes to the stored rows, and drops rows that are left empty."""
        owner = (self.project.id, int(self.pruned))
        for table, groups in self.groups.items():
            totals = [((*owner, *values), add(parts)) for values, parts in groups.items()]
            shrinking = [(row, amounts) for row, amounts in totals if amounts[REQUESTS] < 0]
            others = [(row, amounts) for row, amounts in totals if amounts[REQUESTS] >= 0 and any(amounts)]
            columns = ("project_id", "pruned", *table.columns)
            # A row that a repair empties must be gone before the right one takes its key.
            _increase(table, columns, shrinking)
            sql.delete(table.model, (*columns, "requests"), [(*row, 0) for row, _ in shrinking])
            _increase(table, columns, others)


def _increase(table: Table, columns: tuple[str, ...], changes: Sequence[tuple[sql.Row, Amounts]]) -> None:
    name = table.model._meta.db_table
    increments = ", ".join(f'"{column}" = {name}."{column}" + excluded."{column}"' for column in MEASURES)
    conflict = f"(project_id, {sql.quoted(table.key)}, pruned) DO UPDATE SET {increments}"
    try:
        sql.insert(table.model, (*columns, *MEASURES), [(*row, *amounts) for row, amounts in changes], conflict)
    except IntegrityError:  # the only constraint that this statement can break
        raise TotalTooLarge from None
