"""What a provider really charged for each kind of token, so that other traffic can be priced there.

A price list cannot say: a relay's multiplier is in its log, and an overcharge only in its bill.
"""

from fractions import Fraction
from typing import NamedTuple, Self

from dashboard.queries.compare.samples import Part, Tokens, tokens_of
from pricing import causes
from pricing.book import stored_card
from pricing.money import TICKS_PER_USD

_READ, _UNCACHED = Tokens._fields.index("cache_read"), Tokens._fields.index("uncached_input")


class RealRates(NamedTuple):
    ticks: tuple[Fraction, ...]  # for one of each item of `Tokens`

    @classmethod
    def of(cls, parts: list[Part]) -> Self | None:
        """The mean of the parts' rates, scaled so that their own tokens come to exactly what they cost.

        The scale takes in markups, fees, refunds and charges for failed calls. `None` if no part has a price.
        """
        priced = [part for part in parts if part.card]
        weights = [part.tokens.total + part.requests for part in priced]
        if not priced:
            return None
        by_item = zip(*map(_rates_of, priced), strict=True)
        mean = cls(tuple(_weighted_mean(rates, weights) for rates in by_item))
        paid = sum(part.money for part in parts if part.card or not part.tokens.total)
        listed = mean.price(tokens_of(priced))
        if not listed:
            return None if paid else mean
        return cls(tuple(rate * max(paid, 0) / listed for rate in mean.ticks))

    def price(self, tokens: Tokens) -> Fraction:
        return sum((rate * quantity for rate, quantity in zip(self.ticks, tokens, strict=True)), Fraction(0))


def _weighted_mean(rates: tuple[Fraction, ...], weights: list[int]) -> Fraction:
    return sum((rate * weight for rate, weight in zip(rates, weights, strict=True)), Fraction(0)) / sum(weights)


def _rates_of(part: Part) -> list[Fraction]:
    card = stored_card(part.card)
    rates = [Fraction(card.rates.get(item, 0)) * TICKS_PER_USD for item in Tokens._fields]
    if part.cause == causes.AS_UNCACHED:
        rates[_READ] = rates[_UNCACHED]
    return rates


def cached_like(traffic: Tokens, sample: Tokens) -> Tokens:
    """The same input and output, with the input split between the buckets as the sample's is."""
    if not sample.input:
        return traffic
    buckets = ("uncached_input", "cache_read", "cache_write", "cache_write_1h")
    return traffic._replace(**{name: getattr(sample, name) * traffic.input // sample.input for name in buckets})
