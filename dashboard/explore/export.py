"""Every group of a selection as CSV, for Explore and for Months."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dashboard import exports
from dashboard.explore.dimensions import key_text
from dashboard.explore.measures import BUCKETS, MEASURES, DisplayMeasure, figures_for
from dashboard.explore.spans import STEPS
from dashboard.exports import Row
from dashboard.queries import rollups
from dashboard.queries.aggregate import Figures, every_group
from dashboard.queries.figures import TOTALS
from dashboard.queries.selection import Selection
from ingest.models.measures import Totals
from pricing.money import usd_text

_IN_EVERY_FILE = [MEASURES[name] for name in ("requests", "tokens", "spend", "saved", "lost", "hit_rate")] + BUCKETS
_SUM_COLUMNS = ("requests", "unpriced_included_in_requests", *exports.TOKEN_COLUMNS, *exports.MONEY_COLUMNS)
_FURTHER_COLUMNS = {
    "input": "sum_of_the_three_input_buckets",
    "spend_per_request": "spend_per_request_usd_not_additive",
    "spend_per_session": "spend_per_session_usd_not_additive",
    "error_rate": "error_rate_not_additive",
    "latency_p50": "latency_p50_ms_not_additive",
    "latency_p95": "latency_p95_ms_not_additive",
    "latency_p99": "latency_p99_ms_not_additive",
}
PRUNED = "PRUNED: requests that fit no group"
LEFT_OUT = "PRUNED: up to {count} requests are left out"


@dataclass
class GroupsCsv:
    """A row for each group, and none for their total, which a SUM would count again."""

    selection: Selection
    group_by: Sequence[str]
    projects: Mapping[int, str]
    guard: Callable[[str], str]
    sort: str | None = "spend"
    rising: bool = False
    measures: Sequence[DisplayMeasure] = ()  # which get a column, if they have none anyway
    constants: Mapping[str, str] = field(default_factory=dict)  # columns that are the same in every row

    def __post_init__(self) -> None:
        self._further = [measure for measure in self.measures if measure.name in _FURTHER_COLUMNS]
        self._figures = ["billed", "cost", *figures_for([*_IN_EVERY_FILE, *self._further])]

    def chunks(self, *, is_demo: bool = False) -> Iterator[str]:
        further = [_FURTHER_COLUMNS[measure.name] for measure in self._further]
        columns = [*map(exports.as_text, self.group_by), *self.constants, *_SUM_COLUMNS, "hit_rate_not_additive"]
        return exports.csv_chunks([*columns, *further], self._rows(), is_demo=is_demo)

    def _rows(self) -> Iterator[Row]:
        groups = every_group(self.selection, self.group_by, figures=self._figures, sort=self.sort, rising=self.rising)
        for group in groups:
            yield [*map(self._key, self.group_by, group.key), *self.constants.values(), *self._amounts(group.figures)]
        yield from self._pruned_rows()

    def _pruned_rows(self) -> Iterator[Row]:
        """So that a column adds up to the page's total, or the file says why it cannot."""
        sums, pruned = rollups.pruned(self.selection, self.group_by, TOTALS)
        if not pruned:
            return
        after_first_key = [*[None] * (len(self.group_by) - 1), *self.constants.values()]
        if pruned.in_totals:
            totals = Totals._make(sums[0].amounts)
            figures = dict.fromkeys(self._figures) | totals._asdict() | {"judged_requests": totals.requests}
            figures |= {"input": totals.input, "tokens": totals.total, "hit_rate": totals.hit_rate}
            yield [PRUNED, *after_first_key, *self._amounts(figures)]
        else:
            nothing = [None] * (len(_SUM_COLUMNS) + 1 + len(self._further))
            yield [LEFT_OUT.format(count=pruned.requests), *after_first_key, *nothing]

    def _key(self, dimension: str, key: Any) -> str | None:
        text = key_text(dimension, key, self.projects)
        return self.guard(text) if text and dimension not in STEPS else text

    def _amounts(self, figures: Figures) -> Row:
        has_cost = figures["cost"] or figures["unpriced_requests"] < figures["requests"]
        return [
            figures["requests"],
            figures["unpriced_requests"],
            *(exact(measure, figures) for measure in (*BUCKETS, MEASURES["tokens"], MEASURES["spend"])),
            usd_text(figures["billed"]),
            usd_text(figures["cost"]) if has_cost else None,
            *(exact(MEASURES[name], figures) for name in ("saved", "lost", "hit_rate")),
            *(exact(measure, figures) for measure in self._further),
        ]


def exact(measure: DisplayMeasure, figures: Figures) -> str | float | None:
    """For programs. Money is a decimal string in USD, and `None` is unknown."""
    amount = measure.value(figures)
    if amount is not None and measure.is_money:
        return usd_text(int(amount))
    return amount
