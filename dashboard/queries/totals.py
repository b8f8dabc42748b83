"""Sums of rollup rows, or of requests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from django.db.models import QuerySet, Sum

from dashboard.periods import Period
from ingest.models import DailyRollup, MonthlyRollup, Request
from ingest.models.measures import MEASURES, Totals, add

Key = TypeVar("Key")
_SPLIT = 2**32


class _High(Sum):
    """Money is summed in two halves, since SQLite's SUM fails past 64 bits, which is $922 million."""

    template = f"SUM(%(expressions)s / {_SPLIT})"


class _Low(Sum):
    template = f"SUM(%(expressions)s %%%% {_SPLIT})"


def _sums(rows: QuerySet[Any]) -> dict[str, Sum]:
    """A sum for each measure, and then the high halves of those that are money."""
    low: dict[str, Sum] = {}
    high: dict[str, Sum] = {}
    for name, measure in MEASURES.items():
        column: Any = measure.of_row if rows.model is Request else name
        if measure.is_money:
            low[f"_{name}"], high[f"_{name}_high"] = _Low(column), _High(column)
        else:
            low[f"_{name}"] = Sum(column)
    return low | high


_MONEY_POSITIONS = [position for position, measure in enumerate(MEASURES.values()) if measure.is_money]


def _totals(sums: Iterable[int | None]) -> Totals:
    values = [value or 0 for value in sums]
    amounts, high_halves = values[: len(MEASURES)], values[len(MEASURES) :]
    for position, high in zip(_MONEY_POSITIONS, high_halves, strict=True):
        amounts[position] += high * _SPLIT
    return Totals._make(amounts)


def total(rows: QuerySet[Any]) -> Totals:
    return _totals(rows.aggregate(**_sums(rows)).values())


def grouped(rows: QuerySet[Any], *fields: str) -> dict[Any, Totals]:
    """By one field's value, or by a tuple of several."""
    width = len(fields)
    found = rows.order_by().values_list(*fields).annotate(**_sums(rows))
    return {(row[0] if width == 1 else row[:width]): _totals(row[width:]) for row in found}


def by_value(monthly: QuerySet[MonthlyRollup]) -> dict[Any, Totals]:
    """Most values have a single row, which is quicker to read than to sum."""
    groups: dict[str, Totals] = {}
    for value, *measures in monthly.values_list("value", *MEASURES):
        groups[value] = Totals._make(add([groups[value], measures]) if value in groups else measures)
    return groups


def combined(parts: Iterable[Totals]) -> Totals:
    return Totals._make(add([Totals(), *parts]))


def difference(whole: Totals, part: Totals) -> Totals:
    return Totals._make(a - b for a, b in zip(whole, part, strict=True))


def regrouped(groups: Mapping[Any, Totals], key: Callable[[Any], Key]) -> dict[Key, Totals]:
    parts = defaultdict(list)
    for old, totals in groups.items():
        parts[key(old)].append(totals)
    return {new: combined(same) for new, same in parts.items()}


def totals_of(row: object) -> Totals:
    """Of one rollup or session row."""
    return Totals._make(getattr(row, name) for name in MEASURES)


def days_in(projects: Iterable[int], period: Period) -> QuerySet[DailyRollup]:
    return DailyRollup.objects.filter(project_id__in=projects, day__range=period)
