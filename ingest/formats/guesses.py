"""What a price has to assume because the usage does not say it. Each guess raises `assumed_rate`."""

from ingest.formats.buckets import LONG_LIFETIMES
from ingest.formats.reading import Reading
from pricing.card import Card

_OUTPUT_KINDS = ("output_image", "output_audio")


def guesses(reading: Reading, cards: list[Card]) -> list[str]:
    """Their codes. What is missing matters only where the model has a rate that depends on it."""
    found = []
    if reading.lifetime_unknown and _has_own_rate(cards, LONG_LIFETIMES, "cache_write"):
        found.append("write_lifetime")
    if reading.output_kind_unknown and _has_own_rate(cards, _OUTPUT_KINDS, "output"):
        found.append("output_kind")
    if reading.may_be_sum and cards and cards[0].above:
        found.append("one_long_call")
    return found


def _has_own_rate(cards: list[Card], items: tuple[str, ...], bucket: str) -> bool:
    for card in cards:
        rates = card.rates
        for item in items:
            if item in rates and rates[item] != rates.get(bucket):
                return True
    return False
