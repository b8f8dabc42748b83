"""Sums of rollup rows, or of requests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from django.db.models import QuerySet, Sum

from dashboard.periods import Period
from ingest.ledger.measures import MEASURES, Totals, add, request_measures
from ingest.models import DailyRollup, MonthlyRollup, Request

Key = TypeVar("Key")
_MONEY = ("cost", "spend", "billed", "saved", "lost", "hour_saving")
_SPLIT = 2**32


class _High(Sum):
    """Money is summed in two halves, since SQLite's SUM fails past 64 bits, which is $922 million."""

    template = f"SUM(%(expressions)s / {_SPLIT})"


class _Low(Sum):
    template = f"SUM(%(expressions)s %%%% {_SPLIT})"


def _sums(rows: QuerySet[Any]) -> dict[str, Sum]:
    of: Mapping[str, Any] = request_measures() if rows.model is Request else {name: name for name in MEASURES}
    low = {f"_{name}": (_Low if name in _MONEY else Sum)(of[name]) for name in MEASURES}
    return low | {f"_{name}_high": _High(of[name]) for name in _MONEY}


_HIGH_HALVES = [(MEASURES.index(name), len(MEASURES) + n) for n, name in enumerate(_MONEY)]


def _totals(sums: Iterable[int | None]) -> Totals:
    values = [value or 0 for value in sums]
    for low, high in _HIGH_HALVES:
        values[low] += values[high] * _SPLIT
    return Totals._make(values[: len(MEASURES)])


def total(rows: QuerySet[Any]) -> Totals:
    return _totals(rows.aggregate(**_sums(rows)).values())


def grouped(rows: QuerySet[Any], *fields: str) -> dict[Any, Totals]:
    """By one field's value, or by a tuple of several."""
    width = len(fields)
    found = rows.order_by().values_list(*fields).annotate(**_sums(rows))
    return {(row[0] if width == 1 else row[:width]): _totals(row[width:]) for row in found}


def by_value(shares: QuerySet[MonthlyRollup]) -> dict[Any, Totals]:
    """Most values have a single row, which is quicker to read than to sum."""
    groups: dict[str, Totals] = {}
    for value, *measures in shares.values_list("value", *MEASURES):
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
