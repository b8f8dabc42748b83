"""The models that requests have used, and those that a search finds on the price lists."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dashboard.queries import rollups
from dashboard.queries.aggregate import every_group
from dashboard.queries.selection import Selection
from ingest.calls import flags
from ingest.runtime.sql import snapshot
from pricing import lookup
from pricing.book import PriceBook
from pricing.usage import Terms


@dataclass
class Volume:
    requests: int = 0
    tokens: int = 0
    unpriced: int = 0  # of the requests that a reprice can reach
    assumed: int = 0


def volumes(projects: tuple[int, ...]) -> dict[Terms, Volume]:
    """The busiest first."""
    everything, dimensions = Selection(projects), ("provider", "model", "flags")
    with snapshot():
        groups = list(every_group(everything, dimensions, figures=["tokens"], sort=None))
        pruned = {row.key: row.amounts[0] for row in rollups.pruned(everything, dimensions, ["requests"])[0]}
    found: dict[Terms, Volume] = defaultdict(Volume)
    for group in groups:
        provider, model, bits = group.key
        if not model:
            continue
        volume = found[Terms(provider or "", model)]
        volume.requests += group.figures["requests"]
        volume.tokens += group.figures["tokens"]
        kept = group.figures["requests"] - pruned.get(group.key, 0)
        if bits & flags.UNPRICED:
            volume.unpriced += kept
        if bits & flags.ASSUMED_RATE:
            volume.assumed += kept
    return dict(sorted(found.items(), key=lambda row: (-row[1].requests, row[0].provider, row[0].model)))


def search(book: PriceBook, used: dict[Terms, Volume], text: str) -> list[Terms]:
    """The models whose provider and name hold every word: those in use first. With no words, only those in use."""
    if not (words := text.lower().split()):
        return list(used)

    def fits(terms: Terms) -> bool:
        return all(word in f"{terms.provider}/{terms.model}".lower() for word in words)

    def closeness(terms: Terms) -> tuple[bool, bool, str, str]:
        return terms.model not in words, terms.provider != book.maker_of(terms.model), terms.provider, terms.model

    return [*filter(fits, used), *sorted(set(filter(fits, _listed(book))) - used.keys(), key=closeness)]


def _listed(book: PriceBook) -> Iterator[Terms]:
    yield from (Terms(rule.provider, rule.model) for rule in book.rules if rule.model)
    yield from lookup.listed(book.catalog)
