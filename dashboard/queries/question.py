"""Writes the SQL behind `aggregate`.

The table `source` has a row for each request, and for each sum that comes from a rollup. Its dimensions are the
columns key0, key1 and so on, and `has_key` is false for pruned requests whose group cannot be told.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import Sum

from dashboard.queries import rollups
from dashboard.queries.figures import ADDENDS, FIGURES
from dashboard.queries.scan import scan, type_of
from dashboard.queries.selection import Selection
from ingest.columns import duck, files, reading
from ingest.models.measures import MEASURES

REST = 0  # in place of a group's rank
MANY_GROUPS = 20_000  # past it, sorting finds each group's percentile in far less time and memory than `quantile` does
LATENCIES_PER_MB = 6000  # that `quantile` can hold, of a query's memory
_FEW_VALUES = {"project", "hour", "day", "week", "month", "provider", "model", "status", "verdict", "cause", "streamed"}


class Question:
    def __init__(
        self, selection: Selection, group_by: Sequence[str], figures: Sequence[str], sort: str | None, over: str | None
    ) -> None:
        self.selection, self.group_by = selection, group_by
        self.figures = list(dict.fromkeys(["requests", *figures]))
        self.sort = sort if group_by else None
        self.dimensions = [*group_by, over] if over else list(group_by)
        self.keys = [f"key{position}" for position in range(len(group_by))]
        self.time = f"key{len(group_by)}" if over else None
        needed = [FIGURES[name] for name in (*self.figures, self.sort or "requests")]
        words = set().union(*(figure.words for figure in needed))
        self.measures = [name for name in MEASURES if name in words]
        self.addends = [name for name in ADDENDS if name in words]
        # Columns that a figure reads one value at a time, so rows that differ in them are never summed together.
        self.kept_apart = [name for name in ("session_pk", "timestamp", "latency_ms") if name in words]
        self.from_sums = all(figure.from_sums for figure in needed)
        self.parameters: duck.Parameters = {}

        self.pruned = None
        in_rollups = all(figure.in_rollups for figure in needed)
        self.reads_copy = not (in_rollups and rollups.can_filter(selection) and rollups.can_group(self.dimensions))
        if self.reads_copy:
            self.sums, self.pruned = rollups.pruned(selection, self.dimensions, self.measures)
        else:
            self.sums = rollups.by_day(rollups.days(selection), self.dimensions, self.measures)

    def every_group(self, rising: bool) -> str:
        """Rows of keys, and then figures."""
        columns = ", ".join([*self.keys, *map(_column, self.figures)])
        groups = self._groups(self.figures)
        return f"WITH {self._source()} SELECT {columns} FROM ({groups}) ORDER BY {self._order(rising)}"

    def ranking(self, rising: bool, limit: int | None, offset: int) -> str:
        """The groups to show. Only the sorted figure is worked out for all groups, and the others for these alone."""
        if not self.keys:
            return "SELECT 1 AS rank, false AS more"
        order = self._order(rising)
        # One group past the limit tells whether there are more.
        window = f"OFFSET {offset:d}" if limit is None else f"LIMIT {limit + 1:d} OFFSET {offset:d}"
        most = "count(*) OVER ()" if limit is None else f"{limit:d}"
        columns = f"row_number() OVER (ORDER BY {order}) AS rank, count(*) OVER () > {most} AS more"
        return f"""SELECT {", ".join(self.keys)}, {columns}
            FROM (SELECT * FROM ({self._groups([])}) ORDER BY {order} {window}) QUALIFY rank <= {most}"""

    def listing(self, keys: Sequence[tuple[Any, ...]]) -> str:
        """In place of `ranking`, these groups in this order."""
        columns: dict[str, tuple[str, Sequence[Any]]] = {"rank": ("BIGINT", list(range(1, len(keys) + 1)))}
        for position, dimension in enumerate(self.group_by):
            columns[f"key{position}"] = type_of(dimension), [key[position] for key in keys]
        return f"SELECT *, false AS more FROM ({self._table_of('listed', columns)})"

    def breakdown(self, ranked: str, charted: int | None) -> str:
        """Rows of rank, whether it is for all time, time, whether more groups follow, keys, and then figures.

        The rank is NULL for the whole.
        """
        if self.keys:
            same = " AND ".join(f"source.{key} IS NOT DISTINCT FROM ranked.{key}" for key in self.keys)
            rows = f"SELECT coalesce(rank, {REST}) AS rank, source.* FROM source LEFT JOIN ranked ON has_key AND {same}"
        else:
            rows = f"SELECT {REST} AS rank, * FROM source"
        if self.from_sums or self._has_many_requests:  # each level then adds up sums, and not every request again
            rows = self._summed(["rank", self.time] if self.time else ["rank"], rows)
        if self.time:
            cell = f"rank, grouping({self.time}) AS for_all_time, {self.time} AS time"
            levels = f"CUBE (rank, {self.time})"
        else:
            cell = "rank, true AS for_all_time, NULL AS time"
            levels = "ROLLUP (rank)"
        if self._has_many_requests:
            by_level = f"""SELECT {", ".join([cell, *self.kept_apart, *self._sums()])}
                FROM ({rows}) GROUP BY {", ".join([levels, *self.kept_apart])}"""
            figures = _by_sorting(self.figures, "rank, for_all_time, time", by_level)
        else:
            figures = f"SELECT {', '.join([cell, *map(_named, self.figures)])} FROM ({rows}) GROUP BY {levels}"
        columns = ["figures.rank", "for_all_time", "time", "more", *self.keys, *map(_column, self.figures)]
        wanted = "true" if charted is None else f"for_all_time OR coalesce(figures.rank <= {charted:d}, true)"
        return f"""WITH {self._source()}, ranked AS MATERIALIZED ({ranked})
            SELECT {", ".join(columns)}
            FROM ({figures}) figures
            LEFT JOIN ranked ON figures.rank = ranked.rank WHERE {wanted}"""

    def _groups(self, figures: Sequence[str]) -> str:
        """Every group's keys, with these figures and the one that it is sorted by."""
        keys, rows = ", ".join(self.keys), "SELECT * FROM source WHERE has_key"
        wanted = list(dict.fromkeys(name for name in (*figures, self.sort) if name))
        has_percentile = any(FIGURES[name].percentile for name in wanted)
        if has_percentile and self._has_many_groups:
            groups = _by_sorting(wanted, keys, rows)
        elif has_percentile and self._has_many_requests:
            groups = _by_sorting(wanted, keys, self._summed(self.keys, rows))
        else:
            groups = f"SELECT {', '.join([keys, *map(_named, wanted)])} FROM ({rows}) GROUP BY {keys}"
        # Only the sums of a pruned label can cancel out.
        return f"{groups} HAVING sum(requests) > 0" if self.sums else groups

    @cached_property
    def _has_many_groups(self) -> bool:
        statement = f"SELECT approx_count_distinct(hash({', '.join(self.keys)})) FROM $requests"
        return scan(self.selection, statement, keys=self.group_by)[0][0] > MANY_GROUPS

    @cached_property
    def _has_many_requests(self) -> bool:
        """Too many for `quantile`, which holds every latency in memory, once for each percentile and level."""
        percentiles = sum(bool(FIGURES[name].percentile) for name in {*self.figures, self.sort or "requests"})
        if not percentiles:
            return False
        at_most = rollups.days(self.selection).filter(pruned=False).aggregate(count=Sum("requests"))["count"] or 0
        return at_most * percentiles > LATENCIES_PER_MB * settings.QUERY_MEMORY_MB

    def _order(self, rising: bool) -> str:
        """Keys settle ties, so that no order depends on when requests arrived."""
        by_figure = [f"{_column(self.sort)} {'ASC' if rising else 'DESC'} NULLS LAST"] if self.sort else []
        return ", ".join([*by_figure, *self.keys])

    def _sums(self) -> list[str]:
        return [f"sum({name}) AS {name}" for name in (*self.measures, *self.addends)]

    def _summed(self, columns: Sequence[str], rows: str) -> str:
        return f"SELECT {', '.join([*columns, *self.kept_apart, *self._sums()])} FROM ({rows}) GROUP BY ALL"

    def _source(self) -> str:
        parts = []
        if self.reads_copy:
            columns = ["true AS has_key", "*", *(f"{ADDENDS[name]} AS {name}" for name in self.addends)]
            parts.append(f"SELECT {', '.join(columns)} FROM $requests")
        if self.sums or not self.reads_copy:
            parts.append(self._rows_of_sums())
        rows = " UNION ALL BY NAME ".join(parts)
        # Where the sums are far fewer than the requests, one pass over the requests is enough.
        if self.from_sums and all(map(self._has_few_values, self.dimensions)):
            keys = [f"key{position}" for position in range(len(self.dimensions))]
            return f"source AS MATERIALIZED ({self._summed(['has_key', *keys], rows)})"
        return f"source AS NOT MATERIALIZED ({rows})"

    def _has_few_values(self, dimension: str) -> bool:
        if not dimension.startswith("tag:"):
            return dimension in _FEW_VALUES
        name = dimension.removeprefix("tag:")
        return all(name in contents.few_valued for contents in self._footers if name in contents.tags)

    @cached_property
    def _footers(self) -> list[files.Contents]:
        return [file.contents for file in reading.files_during(self.selection.since, self.selection.until)]

    def _rows_of_sums(self) -> str:
        columns: dict[str, tuple[str, Sequence[Any]]] = {}
        columns["has_key"] = "BOOLEAN", [row.key is not None for row in self.sums]
        for position, dimension in enumerate(self.dimensions):
            columns[f"key{position}"] = type_of(dimension), [row.key and row.key[position] for row in self.sums]
        for position, measure in enumerate(self.measures):
            # As text, since JSON would round a sum past 64 bits.
            columns[measure] = "HUGEINT", [str(row.amounts[position]) for row in self.sums]
        return self._table_of("sums", columns)

    def _table_of(self, name: str, columns: Mapping[str, tuple[str, Sequence[Any]]]) -> str:
        statement, parameters = duck.table_of(name, columns)
        self.parameters.update(parameters)
        return statement


def _by_sorting(figures: Sequence[str], cell: str, rows: str) -> str:
    """These figures for each value of the columns `cell`. A percentile is found by a sort, which can spill to disk."""
    timed = "sum(CASE WHEN latency_ms IS NOT NULL THEN requests END)"
    counted = f"""SELECT *, {timed} OVER (PARTITION BY {cell} ORDER BY latency_ms) AS no_slower,
        {timed} OVER (PARTITION BY {cell}) AS timed FROM ({rows})"""
    columns = [cell]
    for name in figures:
        if percentile := FIGURES[name].percentile:
            columns.append(f"min(latency_ms) FILTER (no_slower * 100 >= timed * {percentile}) AS {_column(name)}")
        else:
            columns.append(_named(name))
    return f"SELECT {', '.join(columns)} FROM ({counted}) GROUP BY {cell}"


def _named(figure: str) -> str:
    return f"{FIGURES[figure].sql} AS {_column(figure)}"


def _column(figure: str) -> str:
    return f"figure_{figure}"
