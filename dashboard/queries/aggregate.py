"""Any figures of any selection, by any dimensions.

The rollups answer where they can, and the column copy otherwise. A `day`, `week` or `month` is given as its first
date, an `hour` as the microsecond that it began, and a `project` as its id.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import json

from dashboard.queries import rollups
from dashboard.queries.figures import FIGURES, TOTALS
from dashboard.queries.rollups import Pruned
from dashboard.queries.scan import Parameters, scan, stream
from dashboard.queries.selection import Selection
from ingest.columns import duck, schema
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot

Figures = dict[str, Any]
_REST = 0  # in place of a group's rank
_FEW_VALUES = {"project", "hour", "day", "week", "month", "provider", "model", "status", "verdict", "cause", "streamed"}
_KEY_TYPES = {name: column.type for name, column in (schema.COPIED | schema.DERIVED).items()}
_KEY_TYPES |= {"project": "BIGINT", "week": "DATE", "month": "DATE"}


@dataclass
class Group:
    key: tuple[Any, ...]  # a value for each dimension
    figures: Figures
    over: dict[Any, Figures] = field(default_factory=dict)  # the same figures by time, where it has requests

    @property
    def totals(self) -> Totals:
        """Only if every one of `TOTALS` was asked for."""
        return Totals._make(self.figures[name] for name in TOTALS)


@dataclass
class Breakdown:
    whole: Group
    groups: list[Group]
    rest: Group  # of the whole, in none of `groups`
    pruned: Pruned | None
    has_more: bool  # groups rank below these

    @property
    def totals(self) -> Totals:
        return self.whole.totals


def aggregate(
    selection: Selection,
    group_by: Sequence[str] = (),
    *,
    figures: Sequence[str] = TOTALS,
    sort: str | None = "spend",
    rising: bool = False,
    limit: int | None = None,
    offset: int = 0,
    over: str | None = None,
) -> Breakdown:
    """Groups rank by the figure `sort`, largest first unless `rising`, or by key if it is `None`.

    Each figure takes time, so ask for those that are shown; `requests` always comes too. Give a `limit` unless the
    groups are known to be few. `over` is a dimension of time, by which every group is split again for a chart.
    """
    with snapshot():
        question = _Question(selection, group_by, figures, sort, over)
        rows = scan(selection, question.breakdown(rising, limit, offset), question.parameters, question.dimensions)
    whole, rest = Group((), question.of_nothing()), Group((), question.of_nothing())
    by_rank: dict[int | None, Group] = {None: whole, _REST: rest}
    has_more = False
    for rank, is_for_all_time, time, more, *values in rows:
        key, amounts = tuple(values[: len(group_by)]), values[len(group_by) :]
        group = by_rank.setdefault(rank, Group(key, {}))
        found = dict(zip(question.figures, amounts, strict=True))
        if is_for_all_time:
            group.figures = found
        elif time is not None:
            group.over[time] = found
        has_more |= bool(more)
    groups = [by_rank[rank] for rank in sorted(filter(None, by_rank))]
    return Breakdown(whole, groups, rest, question.pruned, has_more)


def totals_of(selection: Selection) -> Totals:
    return aggregate(selection).totals


def totals_by(selection: Selection, *dimensions: str) -> dict[Any, Totals]:
    """By one dimension's value, or by a tuple of several. For groups that are known to be few."""
    groups = every_group(selection, dimensions, sort=None)
    return {group.key[0] if len(dimensions) == 1 else group.key: group.totals for group in groups}


def every_group(
    selection: Selection, group_by: Sequence[str], *, figures: Sequence[str] = TOTALS, sort: str | None = "spend"
) -> Iterator[Group]:
    """In bounded memory, for an export. Pruned requests that no group can be told for are left out."""
    width = len(group_by)
    with snapshot():
        question = _Question(selection, group_by, figures, sort, over=None)
        rows = stream(selection, question.every_group(), question.parameters, question.dimensions)
        row = next(rows, None)  # which chooses the files, and so must share the rollups' moment
    while row:
        yield Group(row[:width], dict(zip(question.figures, row[width:], strict=True)))
        row = next(rows, None)


class _Question:
    """Writes the SQL. Its table `source` has a row for each request, and for each sum that comes from a rollup."""

    def __init__(
        self, selection: Selection, group_by: Sequence[str], figures: Sequence[str], sort: str | None, over: str | None
    ) -> None:
        self.figures = list(dict.fromkeys(["requests", *figures]))
        self.sort = sort if group_by else None
        self.dimensions = [*group_by, over] if over else list(group_by)
        self.keys = [f"key{position}" for position in range(len(group_by))]
        self.time = f"key{len(group_by)}" if over else None
        needed = [FIGURES[name] for name in (*self.figures, self.sort or "requests")]
        self.measures = sorted({measure for figure in needed for measure in figure.measures})
        self.from_sums = all(figure.from_sums for figure in needed)

        self.pruned = None
        self.reads_copy = not (self.from_sums and rollups.can_filter(selection) and rollups.can_group(self.dimensions))
        if self.reads_copy:
            self.sums, self.pruned = rollups.pruned(selection, self.dimensions, self.measures)
        else:
            self.sums = rollups.by_day(rollups.days(selection), self.dimensions, self.measures)
        self.parameters: Parameters = {}

    def of_nothing(self) -> Figures:
        return {name: FIGURES[name].of_nothing for name in self.figures}

    def every_group(self) -> str:
        keys = ", ".join(self.keys)
        return f"""WITH {self._source()} SELECT {keys}, {self._figures()} FROM source WHERE has_key
            GROUP BY {keys} HAVING sum(requests) > 0 ORDER BY {self._order(rising=False)}"""

    def breakdown(self, rising: bool, limit: int | None, offset: int) -> str:
        """Ranks the groups by one figure first, so that the others are worked out for few groups and not for all."""
        time = self.time or "NULL"
        if self.keys:
            ranking = self._ranking(rising, limit, offset)
            same = " AND ".join(f"source.{key} IS NOT DISTINCT FROM ranked.{key}" for key in self.keys)
            placed = f"""SELECT coalesce(rank, {_REST}) AS rank, source.*
                FROM source LEFT JOIN ranked ON has_key AND {same}"""
        else:
            ranking = "ranked AS (SELECT 1 AS rank, false AS more)"
            placed = f"SELECT {_REST} AS rank, * FROM source"
        if self.from_sums:
            placed = self._summed(["rank", self.time] if self.time else ["rank"], placed)
        sets = f"CUBE (rank, {time})" if self.time else "ROLLUP (rank)"
        is_for_all_time = f"grouping({time})" if self.time else "1"
        columns = ["figures.rank", "is_for_all_time", "time", "more", *self.keys]
        return f"""WITH {self._source()}, {ranking}
            SELECT {", ".join(columns)}, figures.* EXCLUDE (rank, is_for_all_time, time) FROM (
                SELECT rank, {is_for_all_time} AS is_for_all_time, {time} AS time, {self._figures()}
                FROM ({placed}) GROUP BY {sets}
            ) figures LEFT JOIN ranked ON figures.rank = ranked.rank"""

    def _ranking(self, rising: bool, limit: int | None, offset: int) -> str:
        """One group past the limit is read, to learn whether there are more."""
        keys = ", ".join(self.keys)
        value = FIGURES[self.sort].sql if self.sort else "0"
        order = self._order(rising, "value")
        window = f"OFFSET {offset:d}" if limit is None else f"LIMIT {limit + 1:d} OFFSET {offset:d}"
        most = "count(*) OVER ()" if limit is None else f"{limit:d}"
        # A pruned label's sums can cancel out, and no other group can be empty.
        not_empty = "HAVING sum(requests) > 0" if self.sums else ""
        return f"""ranked AS MATERIALIZED (
            SELECT {keys}, row_number() OVER (ORDER BY {order}) AS rank, count(*) OVER () > {most} AS more FROM (
                SELECT {keys}, {value} AS value FROM source WHERE has_key GROUP BY {keys} {not_empty}
                ORDER BY {order} {window}
            ) QUALIFY rank <= {most})"""

    def _order(self, rising: bool, value: str = "") -> str:
        """Keys settle ties, so that no order depends on when requests arrived."""
        if not self.sort:
            return ", ".join(self.keys)
        direction = "ASC" if rising else "DESC"
        return ", ".join([f"{value or FIGURES[self.sort].sql} {direction} NULLS LAST", *self.keys])

    def _figures(self) -> str:
        return ", ".join(f"{FIGURES[name].sql} AS figure{position}" for position, name in enumerate(self.figures))

    def _summed(self, columns: Sequence[str], rows: str) -> str:
        sums = [f"sum({name}) AS {name}" for name in self.measures]
        return f"SELECT {', '.join([*columns, *sums])} FROM ({rows}) GROUP BY ALL"

    def _source(self) -> str:
        parts = []
        if self.reads_copy:
            parts.append("SELECT true AS has_key, * FROM $requests")
        if self.sums or not self.reads_copy:
            parts.append(self._rows_of_sums())
        rows = " UNION ALL BY NAME ".join(parts)
        if self.from_sums and set(self.dimensions) <= _FEW_VALUES:  # one pass over the requests is then enough
            keys = [f"key{position}" for position in range(len(self.dimensions))]
            return f"source AS MATERIALIZED ({self._summed(['has_key', *keys], rows)})"
        return f"source AS NOT MATERIALIZED ({rows})"

    def _rows_of_sums(self) -> str:
        columns: dict[str, tuple[str, list[Any]]] = {"has_key": ("BOOLEAN", [row.key is not None for row in self.sums])}
        for position, dimension in enumerate(self.dimensions):
            values = [row.key[position] if row.key else None for row in self.sums]
            columns[f"key{position}"] = _KEY_TYPES.get(dimension, "VARCHAR"), values
        for position, measure in enumerate(self.measures):
            # As text, since JSON would round a sum past 64 bits.
            columns[measure] = "HUGEINT", [str(row.amounts[position]) for row in self.sums]
        self.parameters = {f"sums_{name}": json.encode(values).decode() for name, (_, values) in columns.items()}
        selected = [f"{duck.from_json(f'sums_{name}', kind)} AS {name}" for name, (kind, _) in columns.items()]
        return f"SELECT {', '.join(selected)}"
