"""Finds the values of each dimension whose spend moved."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dashboard.queries.explain.comparison import Rows, Slice, dimensions_of, holds
from dashboard.queries.scan import Parameters, column_of

_DIMENSIONS_PER_SCAN = 16


class Move(NamedTuple):
    """Some requests on each side. The base is scaled to be comparable, so its figures need not be whole."""

    base_requests: float
    requests: float
    base_spend: float
    spend: float

    @property
    def change(self) -> float:
        return self.spend - self.base_spend

    @property
    def more_requests(self) -> float:
        return self.requests - self.base_requests

    def less(self, part: "Move") -> "Move":
        return Move(*(whole - some for whole, some in zip(self, part, strict=True)))


class Values(NamedTuple):
    """One dimension."""

    count: int  # of its values, with that of the requests that have none
    moves: dict[Any, Move]  # of those that moved enough


class Finder(NamedTuple):
    rows: Rows
    scale: float  # what the base's figures are multiplied by

    def moves(
        self, dimensions: Sequence[str], least: float, inside: Slice, outside: Sequence[Slice]
    ) -> dict[str, Values]:
        """For each dimension, the values whose spend moved by `least` or more."""
        found: dict[str, Values] = {}
        for start in range(0, len(dimensions), _DIMENSIONS_PER_SCAN):
            some = dimensions[start : start + _DIMENSIONS_PER_SCAN]
            parameters: Parameters = {"scale": self.scale, "least": least}
            conditions = [holds(inside, parameters), *(f"NOT {holds(part, parameters)}" for part in outside)]
            statement = _statement(some, " AND ".join(conditions))
            needed = [*some, *dimensions_of([inside, *outside])]
            for position, count, requests, moved in sorted(self.rows.query(statement, needed, parameters)):
                found[some[position]] = Values(count, self._moves(some[position], moved or [], count, requests))
        return found

    def _moves(self, dimension: str, rows: list[Any], count: int, requests: int) -> dict[Any, Move]:
        """Where nearly every request has a value of its own, such a value names a request and not a slice."""
        is_unique = dimension.startswith(("tag:", "session_id")) and count > max(requests / 3, 2)
        moves = {}
        for value, base_requests, now_requests, base_spend, spend in sorted(rows, key=lambda row: row[0] or ""):
            if not is_unique or max(base_requests, now_requests) > 1:
                key = int(value) if dimension == "project" else value
                moves[key] = Move(base_requests * self.scale, now_requests, base_spend * self.scale, spend)
        return moves


def _statement(dimensions: Sequence[str], condition: str) -> str:
    columns = [column_of(dimension) for dimension in dimensions]
    position = " ".join(f"WHEN grouping({column}) = 0 THEN {n}" for n, column in enumerate(columns))
    return f"""SELECT position, count(*), coalesce(sum(before + after) FILTER (value IS NOT NULL), 0),
            list((value, before, after, spent_before, spent_after))
                FILTER (abs(spent_after - spent_before * $scale::DOUBLE) >= $least::DOUBLE)
        FROM (
            SELECT CASE {position} END AS position, coalesce({", ".join(f"{c}::VARCHAR" for c in columns)}) AS value,
                sum(requests * is_base::INTEGER) AS before, sum(requests * is_now::INTEGER) AS after,
                sum(spend * is_base::INTEGER) AS spent_before, sum(spend * is_now::INTEGER) AS spent_after
            FROM $rows WHERE {condition} GROUP BY GROUPING SETS ({", ".join(columns)})
        ) GROUP BY position"""
