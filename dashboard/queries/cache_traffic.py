"""Each model's requests in a selection, summed by day and by what the prompt cache did."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple, Self

from dashboard.periods import Period, midnight
from dashboard.queries import rollups
from dashboard.queries.aggregate import every_group
from dashboard.queries.figures import TOTALS
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined, days_in, regrouped, sums_by
from ingest.cache.caching import NO_CARD, Caching, caching_of
from ingest.models.measures import REQUESTS, Amounts, Totals, add
from pricing import book
from pricing.usage import Terms

NO_SESSION = ""  # in place of a verdict

Names = tuple[str, str]  # a provider and a model


class Cell(NamedTuple):
    verdict: str
    streamed: bool
    cause: str


class DailySum(NamedTuple):
    day: date
    cell: Cell
    amounts: Amounts
    first_seen: int | None = None  # the rollups do not know these two
    last_seen: int | None = None


Matcher = Callable[[Cell], bool]


def daily_sums(selection: Selection) -> dict[Names, list[DailySum]]:
    """They hold pruned requests only if the rollups can apply the filters."""
    dimensions = ("provider", "model", "day", *Cell._fields)
    found = defaultdict(list)
    if rollups.can_filter(selection) and rollups.are_quicker(selection):
        for (provider, model, day, verdict, streamed, cause), amounts in _rollup_sums(selection, dimensions):
            found[provider, model].append(DailySum(day, Cell(verdict, streamed, cause), amounts))
        return found
    for group in every_group(selection, dimensions, figures=(*TOTALS, "first_seen", "last_seen"), sort=None):
        provider, model, day, verdict, streamed, cause = group.key
        cell = Cell(verdict or "", streamed, cause or "")
        times = group.figures["first_seen"], group.figures["last_seen"]
        found[provider or "", model or ""].append(DailySum(day, cell, group.totals, *times))
    return found


def _rollup_sums(selection: Selection, dimensions: Sequence[str]) -> list[tuple[tuple[Any, ...], Amounts]]:
    """Pairs of the dimensions' values and their amounts. Several pairs may have the same values."""
    rows, width = rollups.days(selection), len(dimensions)
    if rollups.are_few(rows):  # reading them as they are is then quicker than having the database sum them
        return [(row[:width], row[width:]) for row in rows.values_list(*dimensions, *TOTALS)]
    return sums_by(rows, dimensions, TOTALS)


@dataclass(eq=False)
class Traffic:
    selection: Selection
    provider: str
    model: str
    sums: list[DailySum]
    prices: book.PriceBook
    # Under a filter on how calls turned out, such as a verdict, the same traffic without it. Problems are named from
    # that, since misses alone would look like a cache that is never read.
    every_outcome: Self | None = None

    @cached_property
    def period(self) -> Period:
        return Period(*self.selection.dates)

    @cached_property
    def cells(self) -> dict[Cell, Totals]:
        return {cell: Totals._make(add([part.amounts for part in parts])) for cell, parts in self._by_cell.items()}

    @cached_property
    def totals(self) -> Totals:
        return combined(self.cells.values())

    @cached_property
    def verdicts(self) -> dict[str, Totals]:
        found = regrouped(self.cells, lambda cell: cell.verdict)
        return {verdict: found[verdict] for verdict in sorted(found) if verdict not in (NO_SESSION, "no_input")}

    @cached_property
    def without_session(self) -> Totals:
        return combined(totals for cell, totals in self.cells.items() if cell.verdict == NO_SESSION)

    @cached_property
    def by_streaming(self) -> dict[bool, Totals]:
        return regrouped(self.cells, lambda cell: cell.streamed)

    @cached_property
    def turns(self) -> int:
        return sum(totals.requests for totals in self.verdicts.values())

    @property
    def warm_turns(self) -> int:
        return self.turns - self.count("cold_start")

    @property
    def sessions_are_lone(self) -> bool:
        """Hardly any has a second turn, as when each call is given a session id of its own."""
        return self.count("cold_start") > 4 * self.warm_turns

    @cached_property
    def caching(self) -> Caching:
        card = self.prices.card(Terms(self.provider, self.model), midnight(self.period.last), 0)
        return caching_of(self.provider, self.model, card or NO_CARD)

    def count(self, *verdicts: str) -> int:
        return sum(self.verdicts[verdict].requests for verdict in verdicts if verdict in self.verdicts)

    @cached_property
    def first_day(self) -> date:
        return min(part.day for part in self.sums)

    @cached_property
    def has_earlier_days(self) -> bool:
        earlier = days_in(self.selection.projects, self.period.previous)
        return earlier.filter(provider=self.provider, model=self.model).exists()

    def matching(self, matches: Matcher) -> list[DailySum]:
        return [part for cell, parts in self._by_cell.items() if matches(cell) for part in parts]

    def by_day(self, matches: Matcher) -> dict[date, Totals]:
        days = defaultdict(list)
        for part in self.matching(matches):
            days[part.day].append(part.amounts)
        return {day: Totals._make(add(same_day)) for day, same_day in days.items()}

    @cached_property
    def _by_cell(self) -> dict[Cell, list[DailySum]]:
        found = defaultdict(list)
        for part in self.sums:
            found[part.cell].append(part)
        return found


def requests_by_day(sums: Iterable[DailySum]) -> dict[date, int]:
    days: dict[date, int] = defaultdict(int)
    for part in sums:
        days[part.day] += part.amounts[REQUESTS]
    return days


def bad_days(parts: dict[date, int], wholes: dict[date, int]) -> list[date]:
    """The days, in order, on which a part's share was at least half of what it was on the part's largest day.

    A model that always misses 2% of its turns, and from the 14th misses 40%, has bad days from the 14th.
    """
    worst = worst_day(parts)
    return sorted(day for day, part in parts.items() if 2 * part * wholes[worst] >= parts[worst] * wholes[day] and part)


def worst_day(parts: dict[date, int]) -> date:
    return max(parts, key=lambda day: (parts[day], day))
