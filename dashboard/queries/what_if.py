"""What a selection's requests would have cost on another model, provider or tier, with the same token counts."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from msgspec import structs

from dashboard.queries import alike, rollups
from dashboard.queries.alike import Kind, Priced, Sample
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from ingest.calls.relay_row import RelayRow, Software
from ingest.ledger.relay_terms import RelayCall
from ingest.runtime.sql import snapshot
from ingest.times import now
from pricing import book, names
from pricing.book import PriceBook, stored_card
from pricing.card import Card
from pricing.cost import Cost, price
from pricing.money import multiplied
from pricing.usage import Terms, Usage

MOST_MODELS = 50


class Target(NamedTuple):
    """Where a field is empty, each request keeps its own."""

    model: str = ""
    provider: str = ""
    tier: str = ""


@dataclass
class Line:
    """Some requests, as they were and as they would be. Money is in ticks of USD."""

    requests: int = 0
    cost: int = 0  # as it was computed
    spend: int = 0
    uncosted_requests: int = 0  # whose present cost is unknown
    priced_requests: int = 0  # by the target. One that failed before it used a token needs no price.
    priced_cost: int = 0
    unpriced_requests: int = 0  # the target has no price for them, or they have no usage
    no_usage_requests: int = 0
    assumed_requests: int = 0  # priced at a rate that no list states
    partial_requests: int = 0  # priced without a fee that the target has no rate for
    compared_requests: int = 0  # priced both ways
    compared_cost: int = 0
    compared_would_cost: int = 0
    is_listed: bool = True  # whether the target has a price today, which matters only if no request needs one

    @property
    def no_rate_requests(self) -> int:
        return self.unpriced_requests - self.no_usage_requests

    @property
    def would_cost(self) -> int | None:
        is_known = self.priced_requests or (self.is_listed and not self.unpriced_requests)
        return self.priced_cost if is_known else None

    @property
    def difference(self) -> int | None:
        """Over the requests that are priced both ways."""
        return self.compared_would_cost - self.compared_cost if self.compared_requests else None

    def add(self, kind: Kind) -> None:
        self.requests += kind.requests
        self.cost += kind.cost or 0
        self.spend += kind.spend
        if kind.cost is None:
            self.uncosted_requests += kind.requests

    def add_price(self, priced: Priced, total: int) -> None:
        kind = priced.kind
        self.priced_requests += kind.requests
        self.priced_cost += total
        if priced.cost.assumed:
            self.assumed_requests += kind.requests
        if priced.cost.partial:
            self.partial_requests += kind.requests
        if kind.cost is not None:
            self.compared_requests += kind.requests
            self.compared_cost += kind.cost
            self.compared_would_cost += total


@dataclass
class Estimate:
    target: Target
    pruned: Pruned | None  # these are in no line
    whole: Line
    by_model: dict[tuple[str, str], Line] = field(default_factory=lambda: defaultdict(Line))  # their own, with provider
    by_card: dict[int, Card] = field(default_factory=dict)

    @property
    def cards(self) -> list[Card]:
        """The target's rate cards that were used, less those that differ only in their notes."""
        ordered = sorted(self.by_card.values(), key=lambda card: (card.model, card.since or "", card.above, card.id))
        by_rates = {(card.provider, card.model, card.since, *card.rates.items()): card for card in ordered}
        return list(by_rates.values())

    def dearest_models(self) -> list[tuple[tuple[str, str], Line]]:
        ranked = sorted(self.by_model.items(), key=lambda item: (-item[1].cost, -item[1].requests, item[0]))
        return ranked[:MOST_MODELS]

    def lines_of(self, kind: Kind) -> tuple[Line, Line]:
        return self.whole, self.by_model[kind.sample.provider, kind.sample.model]


def what_if(selection: Selection, target: Target) -> Estimate:
    """It equals the sum of every request priced by itself, on its own date."""
    prices = book.current()
    with snapshot():
        estimate = Estimate(target, rollups.pruned_among(selection), Line(is_listed=_is_listed(prices, target)))
        estimator = _Estimator(prices, estimate)
        moved = {moved_to(prices, terms, target) for terms in alike.terms_in(selection)}
        sorter = alike.Sorter(selection, prices, moved)
        for kind in sorter.kinds():
            estimator.add(kind)
        for priced, total in zip(estimator.to_round, sorter.rounded_totals(estimator.to_round), strict=True):
            estimator.add_price(priced, total)
    return estimate


def moved_to(prices: PriceBook, terms: Terms, target: Target) -> Terms:
    """A call made straight to a model's maker goes to the new model's maker. Any other stays with its provider."""
    provider = names.provider_id(target.provider) or terms.provider
    if target.model and not target.provider and names.biller(provider) == prices.maker_of(terms.model):
        provider = prices.maker_of(target.model) or provider
    region = terms.region if provider == terms.provider else ""
    return Terms(provider, target.model or terms.model, target.tier or terms.service_tier, region)


def _is_listed(prices: PriceBook, target: Target) -> bool:
    provider = names.provider_id(target.provider) or prices.maker_of(target.model) or ""
    return not target.model or prices.card(Terms(provider, target.model), now(), 0) is not None


class _Estimator:
    def __init__(self, prices: PriceBook, estimate: Estimate) -> None:
        self.prices, self.estimate = prices, estimate
        self.to_round: list[Priced] = []

    def add(self, kind: Kind) -> None:
        sample, charged, lines = kind.sample, kind.sample.charged, self.estimate.lines_of(kind)
        for line in lines:
            line.add(kind)
        if sample.failed and not any(usage.input or usage.output for usage in charged):
            return
        terms = moved_to(self.prices, sample.terms, self.estimate.target)
        cost = self._price(sample, terms, charged) if charged else None
        if cost is None:
            for line in lines:
                line.unpriced_requests += kind.requests
                line.no_usage_requests += 0 if charged else kind.requests
            return
        priced = Priced(kind, cost, self.prices.unit_cost(terms.provider, sample.timestamp))
        if kind.requests == 1:
            self.add_price(priced, multiplied(cost.total, priced.unit_cost))
        elif priced.needs_rounding:
            self.to_round.append(priced)
        else:
            self.add_price(priced, alike.unrounded_total(priced))

    def add_price(self, priced: Priced, total: int) -> None:
        self.estimate.by_card[priced.card.id] = priced.card
        for line in self.estimate.lines_of(priced.kind):
            line.add_price(priced, total)

    def _price(self, sample: Sample, terms: Terms, charged: list[Usage]) -> Cost | None:
        """A sub-call on another model, such as an advisor's, stays on it."""
        charged = [structs.replace(usage, model="") if usage.model == sample.model else usage for usage in charged]
        if terms.provider == sample.provider and (row := _relay_row(sample.card)):
            return RelayCall(self.prices, terms, sample.timestamp, charged, row).price()
        return price(self.prices, terms, sample.timestamp, charged)


@lru_cache(4096)
def _relay_row(card_id: int) -> RelayRow | None:
    """If a relay's log gave the request a multiplier, a row that gives the same one."""
    card = stored_card(card_id) if card_id else None
    if not (card and any(modifier.code == "relay_multiplier" for modifier in card.modifiers)):
        return None
    return RelayRow(
        software=Software.NEW_API, logged_at=0, model="", tokens=Usage(), amount=Decimal(0), multiplier=card.factor
    )
