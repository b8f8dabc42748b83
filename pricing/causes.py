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
# Only a relay's own log can show these six.
BELOW_TERMS = "below_terms"
ABOVE_LIST = "above_list"
OTHER_MULTIPLIER = "other_multiplier"
HIGHER_COUNTS = "higher_counts"
FAILED_CALL = "failed_call"
CHARGED_TWICE = "charged_twice"
OTHER = "other"  # a markup if many requests share its ratio, and otherwise unexplained
UNPRICED = "unpriced"
NO_COMPLAINT = (AGREES, BELOW_TERMS, UNPRICED)  # the causes that raise no flag
_ROUNDING_TICKS = 10_000  # billers round to a millionth of a dollar


def cause(book: PriceBook, terms: Terms, timestamp: int, usages: list[Usage], cost: Cost | None, billed: int) -> str:
    """The way of pricing the call that comes closest to what was billed, if one comes within 1%."""
    if cost is None:
        return UNPRICED
    if close(billed, cost.total):
        return AGREES
    if close(billed, cost.total + cost.saved):
        return AS_UNCACHED
    near = [
        (name, other.total)
        for name, other in _alternatives(book, terms, timestamp, usages)
        if other and close(billed, other.total)
    ]
    if not near:
        return OTHER
    # A markup can come within 1% of an alternative by chance, so the nearest whole-percent markup competes with them.
    if cost.total and near[0][0] != AS_UNCACHED:
        near.append((OTHER, cost.total * (100 + markup(billed, cost.total)) // 100))
    closest, _ = min(near, key=lambda way: abs(billed - way[1]) // _ROUNDING_TICKS)
    return closest


def markup(billed: int, cost: int) -> int:
    """In whole percent."""
    return (billed * 200 + cost) // (cost * 2) - 100


def _alternatives(
    book: PriceBook, terms: Terms, timestamp: int, usages: list[Usage]
) -> Iterator[tuple[str, Cost | None]]:
    if any(usage.cache_write for usage in usages):
        yield AS_UNCACHED, price(book, terms, timestamp, [_reads_as_input(usage) for usage in usages])
        for lifetime in ("cache_write", "cache_write_1h", "cache_write_12h"):
            yield OTHER_LIFETIME, price(book, terms, timestamp, [_written_for(usage, lifetime) for usage in usages])
    for size in (0, 10**9):
        yield OTHER_TIER, price(book, terms, timestamp, usages, size)
    for tier in SERVICE_TIERS:
        yield OTHER_TIER, price(book, structs.replace(terms, service_tier=tier), timestamp, usages)


def _reads_as_input(usage: Usage) -> Usage:
    return structs.replace(usage, uncached_input=(usage.uncached_input or 0) + (usage.cache_read or 0), cache_read=0)


def _written_for(usage: Usage, lifetime: str) -> Usage:
    parts = {item: count for item, count in usage.parts.items() if not item.startswith("cache_write")}
    if lifetime != "cache_write":
        parts[lifetime] = usage.cache_write or 0
    return structs.replace(usage, parts=parts)
