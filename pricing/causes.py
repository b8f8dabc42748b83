"""Why a biller's charge differs from the computed cost."""

from collections.abc import Iterator

from msgspec import structs

from pricing.book import PriceBook
from pricing.cost import Cost, price
from pricing.money import close
from pricing.usage import SERVICE_TIERS, Terms, Usage

AGREES = "agrees"
AS_UNCACHED = "as_uncached"
OTHER_LIFETIME = "other_lifetime"
OTHER_TIER = "other_tier"
OTHER = "other"  # a markup if many requests share its ratio, and otherwise unexplained
UNPRICED = "unpriced"


def cause(book: PriceBook, terms: Terms, timestamp: int, usages: list[Usage], cost: Cost | None, billed: int) -> str:
    """The first way of pricing the call that comes within 1% of what was billed."""
    if cost is None:
        return UNPRICED
    if close(billed, cost.total):
        return AGREES
    reads_as_input = [
        structs.replace(usage, uncached_input=(usage.uncached_input or 0) + (usage.cache_read or 0), cache_read=0)
        for usage in usages
    ]

    def alternatives() -> Iterator[tuple[str, Cost | None]]:
        yield AS_UNCACHED, price(book, terms, timestamp, reads_as_input)
        for lifetime in ("cache_write", "cache_write_1h", "cache_write_12h"):
            yield OTHER_LIFETIME, price(book, terms, timestamp, [_written_for(usage, lifetime) for usage in usages])
        for size in (0, 10**9):
            yield OTHER_TIER, price(book, terms, timestamp, usages, size)
        for tier in SERVICE_TIERS:
            yield OTHER_TIER, price(book, structs.replace(terms, service_tier=tier), timestamp, usages)

    if close(billed, cost.total + cost.saved):
        return AS_UNCACHED
    return next((name for name, other in alternatives() if other and close(billed, other.total)), OTHER)


def _written_for(usage: Usage, lifetime: str) -> Usage:
    parts = {item: count for item, count in usage.parts.items() if not item.startswith("cache_write")}
    if lifetime != "cache_write":
        parts[lifetime] = usage.cache_write or 0
    return structs.replace(usage, parts=parts)
