"""The table `source`, from which `aggregate` works out every figure.

It has a row for each request, and for each sum that comes from a rollup. Its dimensions are the columns key0, key1 and
so on. `has_key` is false for rows that count in the whole and in no group, such as pruned requests of no known user.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from django.db.models import Sum

from dashboard.queries import rollups, shortlist
from dashboard.queries.figures import ADDENDS, FIGURES
from dashboard.queries.question import Question
from dashboard.queries.scan import type_of
from dashboard.queries.selection import Selection
from ingest.columns import duck, reading
from ingest.columns.reading import Variety
from ingest.models.measures import MEASURES


class Source:
    def __init__(self, selection: Selection, figures: Sequence[str], questions: Sequence[Question]) -> None:
        self.selection, self.questions = selection, questions
        self.figures = list(dict.fromkeys(["requests", *figures]))
        self.dimensions = list(dict.fromkeys(name for question in questions for name in question.dimensions))
        self.keys = [f"key{position}" for position in range(len(self.dimensions))]
        sorted_figures = [name for question in questions for name in question.sorted_figures]
        needed = [FIGURES[name] for name in (*self.figures, *sorted_figures)]
        words = set().union(*(figure.words for figure in needed))
        self.measures = [name for name in MEASURES if name in words]
        self.addends = [name for name in ADDENDS if name in words]
        self.summed_names = [*self.measures, *self.addends]
        # Columns that a figure reads one value at a time, so rows that differ in them are never summed together.
        self.kept_apart = [name for name in ("session_pk", "timestamp", "latency_ms") if name in words]
        self.from_sums = all(figure.from_sums for figure in needed)
        self.parameters: duck.Parameters = {}

        self.pruned = None
        in_rollups = all(figure.in_rollups for figure in needed)
        can_use_rollups = in_rollups and rollups.can_filter(selection) and rollups.can_group(self.dimensions)
        self.reads_copy = not (can_use_rollups and rollups.are_quicker(selection))
        if self.reads_copy:
            self.sums, self.pruned = rollups.pruned(selection, self.dimensions, self.measures)
        else:
            self.sums = rollups.by_day(rollups.days(selection), self.dimensions, self.measures)

    def definition(self) -> str:
        """For a WITH clause."""
        parts = []
        if self.reads_copy:
            parts.append(self._rows_of_requests())
        if self.sums or not self.reads_copy:
            parts.append(self._rows_of_sums())
        rows = " UNION ALL BY NAME ".join(parts)
        if self._is_summed_first:
            return f"source AS MATERIALIZED ({self.summed(['has_key', *self.keys], rows)})"
        return f"source AS NOT MATERIALIZED ({rows})"

    def key_of(self, dimension: str) -> str:
        return self.keys[self.dimensions.index(dimension)]

    def sum_columns(self) -> list[str]:
        return [f"sum({name}) AS {name}" for name in self.summed_names]

    def summed(self, columns: Sequence[str], rows: str) -> str:
        """Fewer rows that give the same figures, for any grouping by `columns`."""
        return f"SELECT {', '.join([*columns, *self.kept_apart, *self.sum_columns()])} FROM ({rows}) GROUP BY ALL"

    def table_of(self, name: str, columns: Mapping[str, tuple[str, Sequence[Any]]]) -> str:
        statement, parameters = duck.table_of(name, columns)
        self.parameters.update(parameters)
        return statement

    @cached_property
    def most_requests(self) -> int:
        """That the copy can give for this selection."""
        if not rollups.are_quicker(self.selection):
            return reading.most_requests(self.selection.since, self.selection.until)
        return rollups.days(self.selection).filter(pruned=False).aggregate(count=Sum("requests"))["count"] or 0

    @cached_property
    def _is_summed_first(self) -> bool:
        """One pass over the requests is then enough. It pays if the sums are few, or are read many times."""
        if not self.from_sums:
            return False
        if not self.reads_copy or self._shortlisted or all(variety is Variety.FEW for variety in self._varieties):
            return True
        return len(self.questions) > 1 and Variety.NEARLY_UNIQUE not in self._varieties

    @cached_property
    def _varieties(self) -> list[Variety]:
        return reading.varieties(self.dimensions, self.selection.since, self.selection.until)

    @cached_property
    def _shortlisted(self) -> str | None:
        """A condition that holds for the requests of every group that may be shown."""
        if len(self.questions) > 1 or self.sums or not self.from_sums or Variety.NEARLY_UNIQUE not in self._varieties:
            return None
        return shortlist.condition(self.selection, self.questions[0], self.most_requests)

    def _rows_of_requests(self) -> str:
        addends = "".join(f", {ADDENDS[name]} AS {name}" for name in self.addends)
        if not self._shortlisted:
            return f"SELECT true AS has_key, *{addends} FROM $requests"
        question = self.questions[0]
        keys = [self.key_of(name) for name in question.group_by if name != question.over]
        only_listed = ", ".join(f"CASE WHEN has_key THEN {key} END AS {key}" for key in keys)
        rows = f"SELECT {self._shortlisted} AS has_key, * FROM $requests"
        return f"SELECT * REPLACE ({only_listed}){addends} FROM ({rows})"

    def _rows_of_sums(self) -> str:
        columns: dict[str, tuple[str, Sequence[Any]]] = {}
        columns["has_key"] = "BOOLEAN", [row.key is not None for row in self.sums]
        for position, dimension in enumerate(self.dimensions):
            columns[f"key{position}"] = type_of(dimension), [row.key and row.key[position] for row in self.sums]
        for position, measure in enumerate(self.measures):
            # As text, since JSON would round a sum past 64 bits.
            columns[measure] = "HUGEINT", [str(row.amounts[position]) for row in self.sums]
        return self.table_of("sums", columns)
