"""Writes the SQL that answers a question from the table `source`."""

from collections.abc import Sequence
from typing import Any

from dashboard.queries import percentiles
from dashboard.queries.figures import figure_column, named
from dashboard.queries.question import Question
from dashboard.queries.scan import scan, type_of
from dashboard.queries.source import Source

REST = 0  # in place of a group's rank
MANY_GROUPS = 200_000  # past it, sorting finds each group's percentile in less time and memory than `quantile` does
_LEVELS = 4  # a request counts in its group and in the whole, both at its time and for all time


class Grouping:
    def __init__(self, source: Source, question: Question) -> None:
        self.source, self.question = source, question
        self.keys = [source.key_of(name) for name in question.group_by]

    def every_group(self) -> str:
        """Rows of keys, and then figures."""
        columns = ", ".join([*self.keys, *map(figure_column, self.source.figures)])
        return f"SELECT {columns} FROM ({self._groups(self.source.figures)}) ORDER BY {self._order()}"

    def breakdown(self) -> str:
        """Rows of rank, whether it is for all time, time, whether more groups follow, keys, and then figures.

        The rank is NULL for the whole. There is a key for each of the source's dimensions, which is NULL if unused.
        """
        keys = [key if key in self.keys else f"NULL AS {key}" for key in self.source.keys]
        time = "time" if self.question.over else "NULL AS time"
        columns = ["figures.rank", "for_all_time", time, "more", *keys, *map(figure_column, self.source.figures)]
        charted = self.question.charted
        wanted = "true" if charted is None else f"for_all_time OR coalesce(figures.rank <= {charted:d}, true)"
        return f"""WITH ranked AS MATERIALIZED ({self._ranked()})
            SELECT {", ".join(columns)} FROM ({self._figures()}) figures
            LEFT JOIN ranked ON figures.rank = ranked.rank WHERE {wanted}"""

    def _ranked(self) -> str:
        """The groups to show. Only the sorted figure is worked out for all groups, and the others for these alone."""
        if not self.keys:
            return "SELECT 1 AS rank, false AS more"
        if self.question.keys is not None:
            return self._listed(self.question.keys)
        order, limit, offset = self._order(), self.question.limit, self.question.offset
        # One group past the limit tells whether there are more.
        window = f"OFFSET {offset:d}" if limit is None else f"LIMIT {limit + 1:d} OFFSET {offset:d}"
        most = "count(*) OVER ()" if limit is None else f"{limit:d}"
        columns = f"row_number() OVER (ORDER BY {order}) AS rank, count(*) OVER () > {most} AS more"
        return f"""SELECT {", ".join(self.keys)}, {columns}
            FROM (SELECT * FROM ({self._groups([])}) ORDER BY {order} {window}) QUALIFY rank <= {most}"""

    def _listed(self, keys: Sequence[tuple[Any, ...]]) -> str:
        columns: dict[str, tuple[str, Sequence[Any]]] = {"rank": ("BIGINT", list(range(1, len(keys) + 1)))}
        for position, dimension in enumerate(self.question.group_by):
            columns[self.keys[position]] = type_of(dimension), [key[position] for key in keys]
        name = f"listed{self.source.questions.index(self.question)}"
        return f"SELECT *, false AS more FROM ({self.source.table_of(name, columns)})"

    def _figures(self) -> str:
        """For each rank and time, and for all of either."""
        source, rows = self.source, self._ranked_rows()
        if self.question.over:
            cell, levels = "rank, grouping(time) AS for_all_time, time", "CUBE (rank, time)"
        else:
            cell, levels = "rank, true AS for_all_time, NULL AS time", "ROLLUP (rank)"
        latencies = percentiles.among(source.figures)
        if latencies and not percentiles.fit_in_memory(source.most_requests * len(latencies) * _LEVELS):
            rows = percentiles.summed_by_band(source, rows)
            cells = f"""SELECT {", ".join([cell, *source.kept_apart, *source.sum_columns()])}
                FROM ({rows}) GROUP BY {", ".join([levels, *source.kept_apart])}"""
            return percentiles.by_sorting(source.figures, "rank, for_all_time, time", cells)
        if source.from_sums:  # each level then adds up sums, and not every request again
            rows = source.summed(["rank", "time"], rows)
        return f"SELECT {', '.join([cell, *map(named, source.figures)])} FROM ({rows}) GROUP BY {levels}"

    def _ranked_rows(self) -> str:
        """The source's rows, each with its group's `rank` and its `time`."""
        time = f"source.{self.source.key_of(self.question.over)}" if self.question.over else "0"
        if not self.keys:
            return f"SELECT {REST} AS rank, {time} AS time, * FROM source"
        same = " AND ".join(f"source.{key} IS NOT DISTINCT FROM ranked.{key}" for key in self.keys)
        return f"""SELECT coalesce(rank, {REST}) AS rank, {time} AS time, source.*
            FROM source LEFT JOIN ranked ON has_key AND {same}"""

    def _groups(self, figures: Sequence[str]) -> str:
        """Every group's keys, with these figures and the one that it is sorted by."""
        keys, rows = ", ".join(self.keys), "SELECT * FROM source WHERE has_key"
        wanted = list(dict.fromkeys([*figures, *self.question.sorted_figures]))
        latencies = percentiles.among(wanted)
        if latencies and self._has_many_groups():
            groups = percentiles.by_sorting(wanted, keys, rows)
        elif latencies and not percentiles.fit_in_memory(self.source.most_requests * len(latencies)):
            groups = percentiles.by_sorting(wanted, keys, self.source.summed(self.keys, rows))
        else:
            groups = f"SELECT {', '.join([keys, *map(named, wanted)])} FROM ({rows}) GROUP BY {keys}"
        # Only the sums of a pruned label can cancel out.
        return f"{groups} HAVING sum(requests) > 0" if self.source.sums else groups

    def _has_many_groups(self) -> bool:
        if self.source.most_requests <= MANY_GROUPS:
            return False
        statement = f"SELECT approx_count_distinct(hash({', '.join(self.keys)})) FROM $requests"
        return scan(self.source.selection, statement, keys=self.source.dimensions)[0][0] > MANY_GROUPS

    def _order(self) -> str:
        """Keys settle ties, so that no order depends on when requests arrived."""
        direction = "ASC" if self.question.rising else "DESC"
        by_figure = [f"{figure_column(name)} {direction} NULLS LAST" for name in self.question.sorted_figures]
        return ", ".join([*by_figure, *self.keys])
