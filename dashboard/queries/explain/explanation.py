"""Puts an explanation together: the change, its effects, and its drivers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple, Self

from dashboard.queries import rollups
from dashboard.queries.aggregate import aggregate
from dashboard.queries.earlier import length_us
from dashboard.queries.explain.cells import Cell, cells
from dashboard.queries.explain.comparison import Comparison, Rows, Slice
from dashboard.queries.explain.drivers import drivers
from dashboard.queries.explain.effects import Effects, effects
from dashboard.queries.explain.slices import Finder, Move
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot
from pricing.times import DAY_US


class Per(StrEnum):
    """What each side's spend is divided by."""

    TOTAL = "total"
    DAY = "day"
    REQUEST = "request"


class Weights(NamedTuple):
    now: Fraction
    base: Fraction

    def change(self, now: Totals, base: Totals) -> int:
        return round(now.spend * self.now) - round(base.spend * self.base)

    def applied(self, now: int, base: int) -> tuple[float, float]:
        return float(now * self.now), float(base * self.base)


class Switch(NamedTuple):
    """The model that lost the most calls, and the one that gained the most. Each is a provider and a name."""

    old: tuple[str, str]
    new: tuple[str, str]


class Side(NamedTuple):
    totals: Totals
    with_usage: int  # requests; one that failed with no tokens is no small call
    without_amount: int  # requests with neither a price nor a charge

    @classmethod
    def of_cells(cls, some: Sequence[Cell]) -> Self:
        return cls(
            combined(cell.totals for cell in some),
            with_usage=sum(cell.totals.requests for cell in some if not cell.is_idle),
            without_amount=sum(cell.totals.requests for cell in some if not cell.has_amount),
        )

    @classmethod
    def of_totals(cls, totals: Totals) -> Self:
        """Sums alone do not tell which requests had tokens or a charge."""
        return cls(totals, totals.requests, 0 if totals.billed else totals.unpriced_requests)

    @property
    def has_amounts(self) -> bool:
        return self.totals.requests > self.without_amount

    @property
    def is_unpriced(self) -> bool:
        """It has requests, and what they cost is unknown."""
        return bool(self.totals.requests) and not self.has_amounts

    def average(self, tokens: str) -> float | None:
        """Of `input` or `output`, in the requests that have usage."""
        return getattr(self.totals, tokens) / self.with_usage if self.with_usage else None


class Difference(NamedTuple):
    """Between the two sides of some requests."""

    now: Side
    base: Side
    change: int
    effects: Effects | None  # unknown if pruning left only the totals
    switch: Switch | None = None

    @property
    def is_unknown(self) -> bool:
        """There are requests, and none has a price or a charge."""
        sides = self.now, self.base
        return any(side.is_unpriced for side in sides) and not any(side.has_amounts for side in sides)


class Driver(NamedTuple):
    slice: Slice
    difference: Difference
    stands_out: bool
    replaces: bool


@dataclass
class Explanation:
    comparison: Comparison
    per: Per
    weights: Weights
    whole: Difference | None  # unknown if pruning hides a side, or if a side has nothing to divide by
    drivers: list[Driver] = field(default_factory=list)  # the largest first
    pruned: Pruned | None = None


def explain(comparison: Comparison, per: Per = Per.TOTAL) -> Explanation:
    sides = comparison.now, comparison.base
    with snapshot():
        pruned = _pruned(sides)
        # What is left of two values' requests still shows what each request costs.
        from_rollups = bool(pruned) and not comparison.dimension
        if from_rollups and not all(map(rollups.can_filter, sides)):
            return _from_totals(comparison, per, pruned)
        rows = Rows(comparison, from_rollups)
        now, base = _totals(rows)
        weights = Weights(_weight(per, comparison.now, now), _weight(per, comparison.base, base))
        if not all(weights):
            return Explanation(comparison, per, weights, None, pruned=pruned)
        scale = float(weights.base / weights.now)
        found = drivers(Finder(rows, scale), Move(base.requests * scale, now.requests, base.spend * scale, now.spend))
        all_cells = cells(rows, [driver.slice for driver in found])
    whole, chosen = _difference(all_cells, per, weights, is_whole=True), []
    for position, driver in enumerate(found):
        own = _difference([cell for cell in all_cells if cell.in_driver[position]], per, weights)
        chosen.append(Driver(driver.slice, own, driver.stands_out, driver.replaces))
    chosen.sort(key=lambda driver: (-abs(driver.difference.change), -driver.difference.change))
    return Explanation(comparison, per, weights, whole, chosen, pruned)


def _pruned(sides: Sequence[Selection]) -> Pruned | None:
    found = list(dict.fromkeys(filter(None, map(rollups.pruned_among, sides))))
    if not found:
        return None
    days = found[0].days._replace(first=min(one.days.first for one in found), last=max(one.days.last for one in found))
    return Pruned(sum(one.requests for one in found), days, in_totals=False)


def _totals(rows: Rows) -> tuple[Totals, Totals]:
    """Only requests, spend, and the requests that have no amount."""
    statement = """SELECT is_now, is_base, sum(requests), coalesce(sum(unpriced_requests) FILTER (spend = 0), 0),
        sum(spend) FROM $rows GROUP BY ALL"""
    found = [(*row[:2], Totals(row[2], row[3], spend=row[4])) for row in rows.query(statement, [], {})]
    return combined(row[2] for row in found if row[0]), combined(row[2] for row in found if row[1])


def _weight(per: Per, selection: Selection, totals: Totals) -> Fraction:
    if per is Per.DAY:
        return Fraction(DAY_US, length_us(selection))
    if per is Per.REQUEST:  # one with no price and no charge is no free request
        counted = totals.requests - totals.unpriced_requests
        return Fraction(1, counted) if counted else Fraction(0)
    return Fraction(1)


def _from_totals(comparison: Comparison, per: Per, pruned: Pruned | None) -> Explanation:
    """A pruned month still has its total for one user or tag, though not by model."""
    now, base = aggregate(comparison.now), aggregate(comparison.base)
    weights = Weights(_weight(per, comparison.now, now.totals), _weight(per, comparison.base, base.totals))
    if now.pruned or base.pruned or not all(weights):
        return Explanation(comparison, per, weights, None, pruned=pruned)
    change = weights.change(now.totals, base.totals)
    whole = Difference(Side.of_totals(now.totals), Side.of_totals(base.totals), change, None)
    return Explanation(comparison, per, weights, whole, pruned=pruned)


def _difference(some: list[Cell], per: Per, weights: Weights, *, is_whole: bool = False) -> Difference:
    now = Side.of_cells([cell for cell in some if cell.is_now])
    base = Side.of_cells([cell for cell in some if cell.is_base])
    change = weights.change(now.totals, base.totals)
    if per is Per.REQUEST:
        some = [cell for cell in some if cell.has_amount]
    split = effects(some, change, float(weights.now), float(weights.base))
    if per is Per.REQUEST and is_whole:  # all that is left over is a different share of calls with no tokens
        split = split._replace(volume=0, size=split.size + split.volume)
    return Difference(now, base, change, split, _switch(some, weights))


def _switch(some: list[Cell], weights: Weights) -> Switch | None:
    now, base = (weights.now / weights.base).as_integer_ratio()
    gains: Counter[tuple[str, str]] = Counter()
    for cell in some:
        if not cell.is_idle:
            gains[cell.provider, cell.model] += cell.totals.requests * (now * cell.is_now - base * cell.is_base)
    ranked = gains.most_common()
    return Switch(ranked[-1][0], ranked[0][0]) if ranked and ranked[-1][1] < 0 < ranked[0][1] else None
