"""Every figure that is summed, declared once. The rollups' columns and the sums in Python and SQL follow from it."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Annotated, NamedTuple, get_type_hints

from django.db.models import Case, F, Q, Value, When
from django.db.models.expressions import Combinable
from django.db.models.functions import Coalesce

from ingest.calls.entry import Entry


class Measure(NamedTuple):
    """What one request adds to a sum, as read from its entry and from its row. Unknown adds nothing."""

    of_entry: Callable[[Entry], int | None]
    of_row: Combinable
    is_money: bool = False


def _count(column: str) -> Measure:
    return Measure(attrgetter(column), F(column))


def _money(column: str) -> Measure:
    return Measure(attrgetter(column), F(column), is_money=True)


def _requests_where(test: Callable[[Entry], bool], condition: Q) -> Measure:
    return Measure(lambda entry: 1 if test(entry) else 0, Case(When(condition, then=1), default=0))


_REPORTED_INPUT = Measure(
    lambda entry: None if entry.cache_read is None else entry.input,
    Coalesce("uncached_input", 0) + F("cache_read") + Coalesce("cache_write", 0),
)
_WARM_TURNS = _requests_where(
    lambda entry: entry.cache_read is not None and entry.verdict != "cold_start" and entry.input > 0,
    Q(cache_read__isnull=False)
    & ~Q(verdict="cold_start")
    & (Q(uncached_input__gt=0) | Q(cache_read__gt=0) | Q(cache_write__gt=0)),
)


class Totals(NamedTuple):
    """Only disjoint buckets are summed, so that no token can be added twice."""

    requests: Annotated[int, Measure(lambda entry: 1, Value(1))] = 0
    unpriced_requests: Annotated[int, _requests_where(lambda entry: entry.cost is None, Q(cost=None))] = 0
    uncached_input: Annotated[int, _count("uncached_input")] = 0
    cache_read: Annotated[int, _count("cache_read")] = 0
    cache_write: Annotated[int, _count("cache_write")] = 0
    output: Annotated[int, _count("output")] = 0
    cost: Annotated[int, _money("cost")] = 0
    spend: Annotated[int, _money("spend")] = 0
    billed: Annotated[int, _money("billed_cost")] = 0  # the part of `spend` that is no list-price estimate
    saved: Annotated[int, _money("saved")] = 0
    lost: Annotated[int, _money("lost")] = 0
    reported_input: Annotated[int, _REPORTED_INPUT] = 0  # of the requests that report their cache reads
    exempt_input: Annotated[int, _count("exempt_input")] = 0
    warm_turns: Annotated[int, _WARM_TURNS] = 0  # turns that report cache reads and are not cold starts
    hour_saving: Annotated[int, _money("hour_saving")] = 0
    possible_saving: Annotated[int, _money("possible_saving")] = 0
    list_saving: Annotated[int, _money("list_saving")] = 0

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


MEASURES: dict[str, Measure] = {
    name: hint.__metadata__[0] for name, hint in get_type_hints(Totals, include_extras=True).items()
}
Amounts = Sequence[int]  # one for each of `MEASURES`; quicker to make than `Totals`
REQUESTS = list(MEASURES).index("requests")


def measure(entries: Sequence[Entry]) -> list[Amounts]:
    """What each of these requests adds to every sum that it belongs to."""
    columns = [[amount or 0 for amount in map(one.of_entry, entries)] for one in MEASURES.values()]
    return list(zip(*columns, strict=True))


def add(parts: Sequence[Amounts]) -> Amounts:
    if len(parts) == 1:
        return parts[0]
    return tuple(map(sum, zip(*parts, strict=True)))


def negated(amounts: Amounts) -> Amounts:
    return [-amount for amount in amounts]
