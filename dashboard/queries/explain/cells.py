"""Sums the requests of each side by driver, model and rate card, and works out what each kind of token cost there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dashboard.queries.explain.comparison import Rows, Slice, dimensions_of, holds
from dashboard.queries.scan import Parameters
from ingest.models.measures import MEASURES, Totals
from pricing import book
from pricing.card import Card
from pricing.money import TICKS_PER_USD
from pricing.times import DAY_US
from pricing.usage import Terms

INPUT_ITEMS = ("uncached_input", "cache_read", "cache_write", "cache_write_1h")
TOKEN_ITEMS = (*INPUT_ITEMS, "output")
OTHER = "other"  # fees, audio and whatever else the counts above do not account for
_TRACE = 1e-18  # of each item in every call, so that one which was not used still has a rate


class Charge(NamedTuple):
    quantity: float
    rate: float  # in ticks, as paid
    short_rate: float  # the same with no long-context surcharge


@dataclass(order=True)
class Cell:
    is_now: bool
    is_base: bool
    in_driver: tuple[bool, ...]
    provider: str
    model: str
    card: int  # 0 for a rollup, and for requests with no price
    timestamp: int
    hour_writes: int
    totals: Totals

    @property
    def is_idle(self) -> bool:
        """Such as failed calls, which would only make the others look smaller."""
        return not (self.totals.total or self.totals.spend)

    @property
    def has_amount(self) -> bool:
        return bool(self.totals.spend) or not self.totals.unpriced_requests

    @cached_property
    def charges(self) -> dict[str, Charge]:
        """Of an average call, by item. They add up to its spend, since any bill or markup is spread over the rates."""
        totals = self.totals
        counts = (totals.uncached_input, totals.cache_read, totals.cache_write - self.hour_writes, self.hour_writes)
        quantities: dict[str, float] = dict(zip(TOKEN_ITEMS, (*counts, totals.output), strict=True))
        card = self._card()
        rates = _rates(card)
        for_tokens = sum(quantities[item] * rates[item] for item in TOKEN_ITEMS)
        for_other = max(totals.cost - for_tokens, 0)
        if not for_tokens + for_other:  # a charge for calls that have no price
            rates = dict.fromkeys(rates, 1)
            for_tokens, for_other = totals.total, 0 if totals.total else abs(totals.spend)
        quantities[OTHER] = for_other / rates[OTHER]
        paid = totals.spend / (for_tokens + for_other)
        surcharges = self._surcharges(card)
        return {
            item: Charge(
                quantity / totals.requests + _TRACE, rates[item] * paid, rates[item] * paid / surcharges.get(item, 1)
            )
            for item, quantity in quantities.items()
        }

    def _card(self) -> Card | None:
        if self.card:
            return book.stored_card(self.card)
        return book.current().card(Terms(self.provider, self.model), self.timestamp, 0) if self.totals.cost else None

    def _surcharges(self, card: Card | None) -> dict[str, float]:
        """How many times dearer each token was for being in a long prompt."""
        if not (card and card.above):
            return {}
        prices, terms = book.current(), Terms(self.provider, self.model, card.service_tier)
        short, long = (_rates(prices.card(terms, self.timestamp, size)) for size in (0, card.above + 1))
        return {item: long[item] / short[item] for item in TOKEN_ITEMS if short[item] and long[item]}


def _rates(card: Card | None) -> dict[str, float]:
    """In ticks. The rate of `OTHER` is only an index, which moves as the card's other rates do."""
    listed = {item: float(rate * TICKS_PER_USD) for item, rate in card.rates.items()} if card else {}
    rates = {item: listed.pop(item, 0) for item in TOKEN_ITEMS}
    return rates | {OTHER: sum(listed.values()) or 1}


def cells(rows: Rows, slices: Sequence[Slice]) -> list[Cell]:
    parameters: Parameters = {}
    in_driver = "".join(f"{holds(part, parameters)}, " for part in slices)
    sums = ", ".join(f"coalesce(sum({name}), 0)" for name in MEASURES)
    has_tokens = " OR ".join(f"{name} > 0" for name in ("uncached_input", "cache_read", "cache_write", "output"))
    statement = f"""SELECT is_now, is_base, coalesce(provider, ''), coalesce(model, ''), card, min(timestamp),
            coalesce(sum(cache_write_1h), 0), {in_driver} {sums}
        FROM $rows GROUP BY is_now, is_base, provider, model, card, {in_driver} unpriced_requests > 0, spend = 0,
            ({has_tokens}) IS TRUE, {f"timestamp // {DAY_US}" if rows.from_rollups else "card"}"""
    found = []
    for is_now, is_base, provider, model, card, timestamp, hour_writes, *rest in rows.query(
        statement, dimensions_of(slices), parameters
    ):
        flags, totals = tuple(rest[: len(slices)]), Totals._make(rest[len(slices) :])
        found.append(Cell(is_now, is_base, flags, provider, model, card, timestamp, hour_writes, totals))
    return sorted(found)  # so that floats are always added in the same order
