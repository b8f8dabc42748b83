"""What tokens that were not read from the cache cost. Amounts are ticks, and 0 for a model with no price."""

from typing import Protocol

from pricing.card import Card


class Input(Protocol):
    uncached_input: int | None
    cache_write: int | None
    cache_write_1h: int | None
    cache_write_12h: int


def writes(call: Input) -> list[tuple[str, int]]:
    """Each lifetime's item and tokens, in their order in a prompt: the longest-lived first."""
    hour = call.cache_write_1h or 0
    short = (call.cache_write or 0) - hour - call.cache_write_12h
    return [("cache_write_12h", call.cache_write_12h), ("cache_write_1h", hour), ("cache_write", short)]


def above_reading(call: Input, tokens: int, card: Card) -> int:
    """What the call paid for this many tokens, as writes first and then as plain input, above reading them."""
    return _paid_above("cache_read", [*writes(call), ("uncached_input", call.uncached_input or 0)], tokens, card)


def write_premium(call: Input, tokens: int, card: Card) -> int:
    """What the call paid to write this many tokens, above sending them as plain input."""
    return _paid_above("uncached_input", writes(call), tokens, card)


def _paid_above(fair_item: str, paid_as: list[tuple[str, int]], tokens: int, card: Card) -> int:
    if tokens <= 0 or fair_item not in card.rates:
        return 0
    paid = counted = 0
    for item, available in paid_as:
        count = min(available, tokens - counted)
        if count and item in card.rates:
            paid += card.amount(item, count)
            counted += count
    return max(paid - card.amount(fair_item, counted), 0)


def hour_premium(tokens: int, card: Card) -> int | None:
    """How much more it costs to write this many tokens for an hour, or `None` if the model has no such rate."""
    if "cache_write_1h" not in card.rates or "cache_write_1h" in card.assumed:
        return None
    return card.amount("cache_write_1h", tokens) - card.amount("cache_write", tokens)
