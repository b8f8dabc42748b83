"""Keeps what statements need of pruned requests. Call these inside `writing`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import itemgetter

from ingest.calls import flags
from ingest.calls.entry import Entry, unpack_lines
from ingest.ledger.locks import ProjectSettings
from ingest.ledger.statement_months import StatementMonths
from ingest.models import PrunedUsage, measures
from ingest.models.statements import PRUNED_SUMS, STATED_MEASURES
from ingest.runtime import sql
from pricing.items import BUCKETS, ITEMS
from pricing.times import QUARTER_HOUR_US

_KEY = ("project_id", "dimension", "month", "value", "provider")
_stated = itemgetter(*map(list(measures.MEASURES).index, STATED_MEASURES))
_POSITIONS = {name: BUCKETS.index(item.bucket) for name, item in ITEMS.items() if item.bucket}


def bucket_costs(lines: str) -> list[int]:
    """From a request's stored cost lines, its cost in each of `BUCKETS`. A tool's fee is in none."""
    costs = [0] * len(BUCKETS)
    for item, _quantity, amount, _card in unpack_lines(lines):
        if item in _POSITIONS:
            costs[_POSITIONS[item]] += amount
    return costs


def add(project: ProjectSettings, entries: Sequence[Entry]) -> None:
    months = StatementMonths(project.time_zone)

    @cache
    def day_and_month(quarter_hour: int) -> tuple[str, str]:
        timestamp = quarter_hour * QUARTER_HOUR_US
        return months.day_of(timestamp).isoformat(), months.month_of(timestamp).isoformat()

    groups = defaultdict(list)
    for entry, measured in zip(entries, measures.measure(entries), strict=True):
        day, month = day_and_month(entry.timestamp // QUARTER_HOUR_US)
        sums = (*_stated(measured), 1 if entry.flags & flags.ASSUMED_RATE else 0, *bucket_costs(entry.lines))
        labels = {"user": entry.user} | {f"tag:{name}": value for name, value in entry.tag_values.items()}
        for dimension, value in {"model": entry.model, "day": day, **labels}.items():
            if value or dimension == "model":
                groups[project.id, dimension, month, value, entry.provider].append(sums)
    _increase([(*key, *measures.add(parts)) for key, parts in groups.items()])


def rename(project_id: int, dimensions: Sequence[str], old: str, new: str) -> None:
    rows = PrunedUsage.objects.filter(project_id=project_id, dimension__in=dimensions, value=old)
    found = list(rows.values_list("dimension", "month", "provider", *PRUNED_SUMS))
    rows.delete()
    _increase([(project_id, name, month.isoformat(), new, provider, *sums) for name, month, provider, *sums in found])


def _increase(rows: list[sql.Row]) -> None:
    table = PrunedUsage._meta.db_table
    increments = ", ".join(f'"{name}" = {table}."{name}" + excluded."{name}"' for name in PRUNED_SUMS)
    sql.insert(PrunedUsage, (*_KEY, *PRUNED_SUMS), rows, f"({sql.quoted(_KEY)}) DO UPDATE SET {increments}")
