"""Sums of rollup rows, or of requests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet, Sum

from dashboard.periods import Period
from ingest.models import DailyRollup, Request
from ingest.models.measures import MEASURES, Amounts, Totals, add

Key = TypeVar("Key")
_SPLIT = 2**32


class _High(Sum):
    """Money is summed in two halves, since SQLite's SUM fails past 64 bits, which is $922 million."""

    template = f"SUM(%(expressions)s / {_SPLIT})"


class _Low(Sum):
    template = f"SUM(%(expressions)s %%%% {_SPLIT})"


def sums_by(
    rows: QuerySet[Any], fields: Sequence[str], measures: Sequence[str]
) -> list[tuple[tuple[Any, ...], Amounts]]:
    """These measures' sums, for each combination of values in these fields."""
    sums: dict[str, Sum] = {}
    for name in measures:
        column: Any = MEASURES[name].of_row if rows.model is Request else name
        sums[f"_{name}"] = _Low(column) if MEASURES[name].is_money else Sum(column)
    money = [(position, name) for position, name in enumerate(measures) if MEASURES[name].is_money]
    for _, name in money:
        sums[f"_{name}_high"] = _High(MEASURES[name].of_row if rows.model is Request else name)
    found = (
        rows.order_by().values_list(*fields).annotate(**sums) if fields else [tuple(rows.aggregate(**sums).values())]
    )

    groups: list[tuple[tuple[Any, ...], Amounts]] = []
    for row in found:
        values = [value or 0 for value in row[len(fields) :]]
        amounts, high_halves = values[: len(measures)], values[len(measures) :]
        for (position, _), high in zip(money, high_halves, strict=True):
            amounts[position] += high * _SPLIT
        groups.append((row[: len(fields)], amounts))
    return groups


def total(rows: QuerySet[Any]) -> Totals:
    ((_, amounts),) = sums_by(rows, (), Totals._fields)
    return Totals._make(amounts)


def grouped(rows: QuerySet[Any], *fields: str) -> dict[Any, Totals]:
    """By one field's value, or by a tuple of several."""
    found = sums_by(rows, fields, Totals._fields)
    return {(key[0] if len(fields) == 1 else key): Totals._make(amounts) for key, amounts in found}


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
