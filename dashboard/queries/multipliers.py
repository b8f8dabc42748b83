"""Infers a biller's multiplier from its charges, where no one has stated it."""

from collections import Counter
from decimal import Decimal
from typing import NamedTuple, Self

from ingest.calls.entry import Entry
from pricing import causes
from pricing.book import stored_card
from pricing.money import close, plain

LEAST_CHARGES = 3
_CANDIDATES = 5


class Sample(NamedTuple):
    """One charge, and what its call costs at list price. Amounts are ticks."""

    billed: int
    cost: int
    uncached_costs: tuple[int, ...]  # with its reads priced as plain input, and with its writes too

    @classmethod
    def of(cls, entry: Entry) -> Self:
        cost = entry.cost or 0
        card = stored_card(entry.card) if entry.card else None
        if not (card and entry.cache_read and card.rates.keys() >= {"uncached_input", "cache_read"}):
            return cls(entry.billed_cost or 0, cost, ())
        premium = card.amount("uncached_input", entry.cache_read) - card.amount("cache_read", entry.cache_read)
        return cls(entry.billed_cost or 0, cost, (cost + premium, cost + entry.list_saving))

    def cause(self, multiplier: Decimal) -> str:
        if close(self.billed, round(self.cost * multiplier)):
            return causes.AGREES
        if any(close(self.billed, round(cost * multiplier)) for cost in self.uncached_costs):
            return causes.AS_UNCACHED
        return causes.OTHER


class Inference(NamedTuple):
    multiplier: Decimal
    causes: Counter[str]  # of the samples, under that multiplier

    @property
    def written(self) -> str:
        return plain(self.multiplier)

    @property
    def as_uncached(self) -> int:
        return self.causes[causes.AS_UNCACHED]

    @property
    def explained(self) -> int:
        return self.causes[causes.AGREES] + self.as_uncached


def infer(samples: list[Sample]) -> Inference | None:
    """The discount that explains most charges, if one explains half. A multiplier above 1 would excuse a markup."""
    ratios = Counter(
        round(Decimal(sample.billed) / cost, places)
        for sample in samples
        for cost in {sample.cost, *sample.uncached_costs}
        for places in (2, 3)
        if cost > 0
    )
    tried = [
        Inference(ratio.normalize(), Counter(sample.cause(ratio) for sample in samples))
        for ratio, _ in sorted(ratios.items(), key=lambda item: (-item[1], item[0]))[:_CANDIDATES]
    ]
    # Of two that explain as much, the one that accuses the biller of less.
    best = max(tried, key=lambda found: (found.explained, found.causes[causes.AGREES]), default=None)
    if best and 0 < best.multiplier < 1 and best.explained >= max(LEAST_CHARGES, len(samples) / 2):
        return best
    return None
