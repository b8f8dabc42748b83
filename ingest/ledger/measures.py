"""What a request adds to every sum that it belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Case, F, Q, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce

from ingest.calls.entry import Entry


class Totals(NamedTuple):
    requests: int = 0
    unpriced_requests: int = 0
    uncached_input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    cost: int = 0
    spend: int = 0
    billed: int = 0  # the part of `spend` that billers reported; the rest is a list-price estimate
    saved: int = 0
    lost: int = 0
    reported_input: int = 0
    exempt_input: int = 0
    warm_turns: int = 0  # turns that report cache reads and are not cold starts
    hour_saving: int = 0

    @property
    def input(self) -> int:
        return self.uncached_input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.input + self.output

    @property
    def estimated(self) -> int:
        return self.spend - self.billed

    @property
    def hit_rate(self) -> float | None:
        judged = self.reported_input - self.exempt_input
        return self.cache_read / judged if judged and self.warm_turns else None

    @property
    def raw_hit_rate(self) -> float | None:
        return self.cache_read / self.reported_input if self.reported_input else None


MEASURES = Totals._fields


def measure(entry: Entry) -> tuple[int, ...]:
    """In the order of `Totals`."""
    reported = 0 if entry.cache_read is None else entry.input
    return (
        1,
        1 if entry.cost is None else 0,
        entry.uncached_input or 0,
        entry.cache_read or 0,
        entry.cache_write or 0,
        entry.output or 0,
        entry.cost or 0,
        entry.spend,
        entry.billed_cost or 0,
        entry.saved,
        entry.lost,
        reported,
        entry.exempt_input,
        1 if reported and entry.verdict != "cold_start" else 0,
        entry.hour_saving,
    )


def add(parts: Sequence[Sequence[int]]) -> Sequence[int]:
    return parts[0] if len(parts) == 1 else tuple(map(sum, zip(*parts, strict=True)))


def request_measures() -> dict[str, Combinable]:
    """`measure` in SQL, for sums over the filters that no rollup serves."""
    reported = Coalesce("uncached_input", 0) + F("cache_read") + Coalesce("cache_write", 0)
    turn = Q(uncached_input__gt=0) | Q(cache_read__gt=0) | Q(cache_write__gt=0)
    warm = turn & Q(cache_read__isnull=False) & ~Q(verdict="cold_start")
    columns: dict[str, Combinable] = {name: F(name) for name in MEASURES}
    return columns | {
        "requests": Value(1),
        "unpriced_requests": Case(When(cost=None, then=1), default=0),
        "billed": F("billed_cost"),
        "reported_input": reported,
        "warm_turns": Case(When(warm, then=1), default=0),
    }
