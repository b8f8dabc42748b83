"""Finds the values of each dimension whose spend moved."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import json

from dashboard.queries.explain.comparison import Rows, Slice, dimensions_of, holds
from dashboard.queries.scan import Parameters, column_of
from ingest.columns import duck

_MOST_VALUES = 40  # of one dimension
_GLANCE = 5000  # rows
_FEW_COMBINATIONS = 20_000
_HASH_BITS = 16
_DIMENSIONS_PER_SCAN = 16


class Move(NamedTuple):
    """Some requests on each side. The base is scaled to be comparable, so its figures need not be whole."""

    base_requests: float
    requests: float
    base_spend: float
    spend: float
    has_several: bool = True  # requests on one of the sides

    @property
    def change(self) -> float:
        return self.spend - self.base_spend

    @property
    def more_requests(self) -> float:
        return self.requests - self.base_requests

    @property
    def both_requests(self) -> float:
        return self.requests + self.base_requests

    def less(self, part: "Move") -> "Move":
        return self._replace(**{name: getattr(self, name) - getattr(part, name) for name in self._fields[:4]})


class Values(NamedTuple):
    """One dimension."""

    distinct: int  # values, with that of the requests that have none
    is_unique: bool  # nearly every request has a value of its own, which names a request and not a slice
    moves: dict[Any, Move]  # of the values that moved the most

    def less(self, part: "Values") -> "Values":
        moves = {value: move.less(part.moves.get(value, _NOTHING)) for value, move in self.moves.items()}
        return self._replace(moves=moves)


_NOTHING = Move(0, 0, 0, 0)


class Finder(NamedTuple):
    rows: Rows
    scale: float  # what the base's figures are multiplied by

    def everywhere(self, least: float) -> dict[str, Values]:
        """For each dimension, the values whose spend moved by `least` or more.

        A glance at a few rows chooses the quickest way to read each dimension. Every way finds the same values.
        """
        found: dict[str, Values] = {}
        for some in _batches(self.rows.dimensions):
            few, combinations = [], 1
            for dimension, count in self._glance(some):
                if combinations * count <= _FEW_COMBINATIONS:
                    few.append(dimension)
                    combinations *= count
                elif count > _GLANCE * 0.9:
                    found |= self._mostly_distinct(dimension, least)
                else:
                    found |= self._read([dimension], "$rows", least, {})
            if few:
                columns = ", ".join(map(column_of, few))
                summed = f"""(SELECT {columns}, is_now, is_base, sum(requests) AS requests, sum(spend) AS spend
                    FROM $rows GROUP BY ALL)"""
                found |= self._read(few, summed, least, {})
        return {dimension: found[dimension] for dimension in self.rows.dimensions if dimension in found}

    def within(
        self, part: Slice, outside: Sequence[Slice], least: float, known: dict[str, Values]
    ) -> dict[str, Values]:
        """The same within a slice, for the dimensions of `known`. Its values are given however little they moved."""
        found: dict[str, Values] = {}
        for some in _batches(list(known)):
            parameters: Parameters = {}
            conditions = [holds(part, parameters), *(f"NOT {holds(other, parameters)}" for other in outside)]
            table = f"$rows WHERE {' AND '.join(conditions)}"
            wanted = [str(value) for dimension in some for value in known[dimension].moves]
            found |= self._read(some, table, least, parameters, dimensions_of([part, *outside]), wanted)
        return {name: found[name]._replace(is_unique=known[name].is_unique) for name in known if name in found}

    def _glance(self, dimensions: Sequence[str]) -> list[tuple[str, int]]:
        counts = ", ".join(f"count(DISTINCT {column_of(dimension)}) + 1" for dimension in dimensions)
        (row,) = self.rows.query(f"SELECT {counts} FROM (SELECT * FROM $rows LIMIT {_GLANCE})", dimensions, {})
        return sorted(zip(dimensions, row, strict=True), key=lambda pair: pair[1])

    def _mostly_distinct(self, dimension: str, least: float) -> dict[str, Values]:
        """Hashes are far quicker to group by, and a value cannot move by more than all that shares its hash spent."""
        hashed = f"hash({column_of(dimension)}) >> {64 - _HASH_BITS}"
        statement = f"""SELECT count(*), sum(requests), list(hashed) FILTER (spend * {max(self.scale, 1)} >= {least})
            FROM (SELECT {hashed} AS hashed, count({column_of(dimension)}) AS requests, sum(abs(spend)::DOUBLE) AS spend
                FROM $rows GROUP BY hashed)"""
        ((count, requests, heavy),) = self.rows.query(statement, [dimension], {})
        moves = {}
        if heavy:
            table = f"$rows WHERE {hashed} IN ({duck.numbers(heavy)})"
            moves = self._read([dimension], table, least, {})[dimension].moves
        return {dimension: Values(count, _is_unique(dimension, count, requests), moves)}

    def _read(
        self,
        dimensions: Sequence[str],
        table: str,
        least: float,
        parameters: Parameters,
        also_read: Sequence[str] = (),
        wanted: Sequence[str] = (),
    ) -> dict[str, Values]:
        parameters = parameters | {"scale": self.scale, "least": least, "wanted": json.encode(wanted).decode()}
        found = {}
        rows = self.rows.query(_statement(dimensions, table), [*dimensions, *also_read], parameters)
        for position, count, requests, moved in rows:
            dimension, moves = dimensions[position], {}
            for value, base_requests, now_requests, base_spend, spend in moved or []:
                key = int(value) if dimension == "project" else value
                has_several = max(base_requests, now_requests) > 1
                moves[key] = Move(base_requests * self.scale, now_requests, base_spend * self.scale, spend, has_several)
            ranked = sorted(moves, key=lambda key: (-abs(moves[key].change), str(key)))
            kept = [key for n, key in enumerate(ranked) if n < _MOST_VALUES or str(key) in wanted]
            found[dimension] = Values(count, _is_unique(dimension, count, requests), {key: moves[key] for key in kept})
        return found


def _is_unique(dimension: str, values: int, requests: int) -> bool:
    return dimension.startswith(("tag:", "session_id")) and values > min(max(requests / 3, 2), 2**_HASH_BITS / 3)


def _batches(dimensions: Sequence[str]) -> list[Sequence[str]]:
    return [dimensions[n : n + _DIMENSIONS_PER_SCAN] for n in range(0, len(dimensions), _DIMENSIONS_PER_SCAN)]


def _statement(dimensions: Sequence[str], table: str) -> str:
    columns = [column_of(dimension) for dimension in dimensions]
    position = " ".join(f"WHEN grouping({column}) = 0 THEN {n}" for n, column in enumerate(columns))
    return f"""SELECT position, count(*), coalesce(sum(before + after) FILTER (value IS NOT NULL), 0),
            list((value, before, after, spent_before, spent_after)) FILTER (
                abs(spent_after - spent_before * $scale::DOUBLE) >= $least::DOUBLE
                OR value IS NULL OR value IN (SELECT unnest(from_json($wanted, '["VARCHAR"]')))
            )
        FROM (
            SELECT CASE {position} END AS position, coalesce({", ".join(f"{c}::VARCHAR" for c in columns)}) AS value,
                sum(requests * is_base::INTEGER) AS before, sum(requests * is_now::INTEGER) AS after,
                sum(spend * is_base::INTEGER) AS spent_before, sum(spend * is_now::INTEGER) AS spent_after
            FROM {table} GROUP BY GROUPING SETS ({", ".join(columns)})
        ) GROUP BY position"""
