"""The models that requests have used, and those that a search finds on the price lists."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import F, Sum

from ingest.calls import flags
from ingest.models import DailyRollup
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
    days = DailyRollup.objects.filter(project_id__in=projects).exclude(model="")
    tokens = F("uncached_input") + F("cache_read") + F("cache_write") + F("output")
    rows = days.values_list("provider", "model", "flags", "pruned").annotate(n=Sum("requests"), tokens=Sum(tokens))
    found: dict[Terms, Volume] = defaultdict(Volume)
    for provider, model, bits, pruned, requests, size in rows:
        volume = found[Terms(provider, model)]
        volume.requests += requests
        volume.tokens += size
        if bits & flags.UNPRICED and not pruned:
            volume.unpriced += requests
        if bits & flags.ASSUMED_RATE and not pruned:
            volume.assumed += requests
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
