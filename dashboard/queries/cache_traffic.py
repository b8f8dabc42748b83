"""One model's requests in a period, as the rollups sum them, and bounded looks at the requests themselves."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from dashboard.periods import DAY, Period, midnight
from dashboard.queries.totals import combined, days_in, regrouped
from ingest.cache.caching import NO_CARD, Caching, caching_of
from ingest.models import Request
from ingest.models.measures import MEASURES, Amounts, Totals, add
from ingest.runtime.engines import engine
from pricing import book
from pricing.usage import Terms

MOST_READ = 1000  # requests, in one look
NO_SESSION = ""  # in place of a verdict


class Cell(NamedTuple):
    verdict: str
    streamed: bool
    cause: str


class DailyCell(NamedTuple):
    day: date
    series: int
    verdict: str
    cause: str


Matcher = Callable[[DailyCell], bool]


@dataclass
class Traffic:
    projects: tuple[int, ...]
    period: Period
    provider: str
    model: str
    cells: dict[Cell, Totals]
    prices: book.PriceBook

    @cached_property
    def totals(self) -> Totals:
        return combined(self.cells.values())

    @cached_property
    def verdicts(self) -> dict[str, Totals]:
        found = regrouped(self.cells, lambda cell: cell.verdict)
        return {verdict: totals for verdict, totals in found.items() if verdict not in (NO_SESSION, "no_input")}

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
    def _daily_cells(self) -> list[tuple[DailyCell, Amounts]]:
        rows = days_in(self.projects, self.period).filter(provider=self.provider, model=self.model)
        # The rows are few and already by day, so reading them is quicker than having them summed.
        return [(DailyCell._make(row[:4]), row[4:]) for row in rows.values_list(*DailyCell._fields, *MEASURES)]

    @property
    def first_day(self) -> date:
        return min((cell.day for cell, _ in self._daily_cells), default=self.period.first)

    @cached_property
    def has_earlier_days(self) -> bool:
        return days_in(self.projects, self.period.previous).filter(provider=self.provider, model=self.model).exists()

    def by_day(self, matches: Matcher) -> dict[date, Totals]:
        parts = defaultdict(list)
        for cell, amounts in self._daily_cells:
            if matches(cell):
                parts[cell.day].append(amounts)
        return {day: Totals._make(add(same_day)) for day, same_day in parts.items()}

    def newest(self, matches: Matcher, last_day: date, count: int, *columns: str) -> list[Any]:
        """Rows of time, call id and these columns, for the last `count` requests up to that day's end."""
        rows = Request.objects.filter(timestamp__gte=self.period.start, timestamp__lt=midnight(last_day + DAY))
        series = self._series(matches)
        # The index alone finds how far back to read. Call ids then settle ties, whatever the order of arrival.
        times = engine().newest(
            rows.order_by("-timestamp", "-id").values_list("timestamp", "id"), "series", series, count
        )
        if not times:
            return []
        rows = Request.objects.filter(series__in=series, timestamp__range=(times[-1][0], times[0][0]))
        return list(rows.order_by("-timestamp", "-call_id").values_list("timestamp", "call_id", *columns)[:count])

    def first_time(self, matches: Matcher, day: date) -> int:
        """When the day's first such request was made. It is midnight if they have been pruned."""
        rows = Request.objects.filter(timestamp__gte=midnight(day), timestamp__lt=midnight(day + DAY))
        firsts = (
            rows.filter(series=series).order_by("timestamp").values_list("timestamp", flat=True)[:1]
            for series in self._series(lambda cell: cell.day == day and matches(cell))
        )
        return min((time for first in firsts for time in first), default=midnight(day))

    def _series(self, matches: Matcher) -> list[int]:
        return sorted({cell.series for cell, _ in self._daily_cells if matches(cell)})


def bad_days(parts: dict[date, int], wholes: dict[date, int]) -> list[date]:
    """The days, in order, on which a part's share was at least half of what it was on the part's largest day.

    A model that always misses 2% of its turns, and from the 14th misses 40%, has bad days from the 14th.
    """
    worst = worst_day(parts)
    return sorted(day for day, part in parts.items() if 2 * part * wholes[worst] >= parts[worst] * wholes[day] and part)


def worst_day(parts: dict[date, int]) -> date:
    return max(parts, key=lambda day: (parts[day], day))
