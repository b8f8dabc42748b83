"""Each provider's figures for one model, and their order."""

from dataclasses import dataclass
from functools import cached_property

from dashboard.queries import rollups
from dashboard.queries.compare.models import Model, model_named, models_in
from dashboard.queries.compare.real_rates import RealRates, cached_like
from dashboard.queries.compare.samples import Part, Sample, Tokens, samples, tokens_of
from dashboard.queries.rollups import Pruned
from dashboard.queries.selection import Selection
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot
from pricing import causes
from pricing.items import MILLION

ENOUGH_REQUESTS = 30
ENOUGH_FOR_RARE = 100  # for an error rate or a 95th percentile, which a single call would otherwise decide
SORTS = ("per_million", "would_cost", "would_cost_at_its_hit_rate")


class Provider:
    """One provider's figures. Money is in ticks, and a figure that is unknown is `None`."""

    def __init__(self, sample: Sample, traffic: Tokens) -> None:
        self.name, self.errors, self.latency = sample.provider, sample.errors, sample.latency
        self._parts, self._traffic = sample.parts, traffic
        self.requests = _requests(sample.parts)
        self.tokens = tokens_of(sample.parts)
        self.rank: int | None = None

        counted = [part for part in sample.parts if part.is_counted]
        billed = [part for part in counted if part.cause]
        self.unpriced_requests = self.requests - _requests(counted)
        # A charge is better evidence than an estimate, which may lack the discount that the charge has.
        has_estimates = any(part.money for part in counted if not part.cause)
        self.is_billed = bool(billed) and (_requests(billed) >= ENOUGH_REQUESTS or not has_estimates)
        self._basis = billed if self.is_billed else counted
        self.priced_requests = sum(part.requests for part in self._basis if part.card or part.tokens.total)
        self._compared = [part for part in billed if part.cause != causes.UNPRICED]
        self._warm_turns = sum(part.warm_turns for part in sample.parts)

    @property
    def paid(self) -> int:
        return sum(part.money for part in self._parts)

    @cached_property
    def per_million(self) -> int | None:
        """Over every kind of token, so a cache that works makes it lower."""
        tokens = tokens_of(self._basis).total
        return sum(part.money for part in self._basis) * MILLION // tokens if tokens else None

    @cached_property
    def would_cost(self) -> int | None:
        """All the traffic, with the cache hits that it had."""
        return self._price(self._traffic)

    @cached_property
    def would_cost_at_its_hit_rate(self) -> int | None:
        return self._price(cached_like(self._traffic, self.tokens))

    @property
    def hit_rate(self) -> float | None:
        return Totals(
            cache_read=self.tokens.cache_read,
            reported_input=sum(part.reported_input for part in self._parts),
            exempt_input=sum(part.exempt_input for part in self._parts),
            warm_turns=self._warm_turns,
        ).hit_rate

    @property
    def overcharge(self) -> int | None:
        """As in the audit, a relay's charges below its terms do not cancel those above."""
        disputed = (part for part in self._compared if part.cause != causes.BELOW_TERMS)
        return sum(part.money - part.cost for part in disputed) if self._compared else None

    @property
    def overcharge_rate(self) -> float | None:
        cost = sum(part.cost for part in self._compared)
        return self.overcharge / cost if cost > 0 and self.overcharge is not None else None

    @property
    def is_never_overcharged(self) -> bool:
        return bool(self._compared) and all(part.cause in causes.NO_COMPLAINT for part in self._compared)

    @property
    def error_rate(self) -> float:
        return self.errors / self.requests

    @cached_property
    def too_few(self) -> list[str]:
        """The figures that are known, and rest on too few requests to go by."""
        bases = {
            "price": (self.per_million, self.priced_requests, ENOUGH_REQUESTS),
            "hit_rate": (self.hit_rate, self._warm_turns, ENOUGH_REQUESTS),
            "overcharge": (self.overcharge, _requests(self._compared), ENOUGH_REQUESTS),
            "error_rate": (self.error_rate, self.requests, ENOUGH_FOR_RARE),
            "latency_p50": (self.latency.median, self.latency.requests, ENOUGH_REQUESTS),
            "latency_p95": (self.latency.p95, self.latency.requests, ENOUGH_FOR_RARE),
        }
        return [name for name, (value, requests, enough) in bases.items() if value is not None and requests < enough]

    @cached_property
    def _rates(self) -> RealRates | None:
        return RealRates.of(self._basis)

    def _price(self, tokens: Tokens) -> int | None:
        return round(self._rates.price(tokens)) if self._rates else None


def _requests(parts: list[Part]) -> int:
    return sum(part.requests for part in parts)


@dataclass
class Comparison:
    model: Model
    models: list[Model]  # all that are in use
    providers: list[Provider]  # the cheapest first, and then those with no rank
    pruned: Pruned | None  # requests that are left out

    @property
    def requests(self) -> int:
        return sum(provider.requests for provider in self.providers)

    @property
    def tokens(self) -> int:
        return sum(provider.tokens.total for provider in self.providers)

    @property
    def paid(self) -> int | None:
        """`None` if no request has a price or a charge."""
        return sum(provider.paid for provider in self.providers) if self.unpriced_requests < self.requests else None

    @property
    def unpriced_requests(self) -> int:
        return sum(provider.unpriced_requests for provider in self.providers)


def compare(selection: Selection, name: str, sort: str = SORTS[0]) -> Comparison:
    """`name` is any spelling of the model, or empty for the one that has the most providers."""
    with snapshot():
        models = models_in(selection)
        model = model_named(models, name)
        found = samples(selection, model, models) if model.requests else []
        pruned = rollups.pruned_among(selection.where("model", *model.spellings) if model.requests else selection)
    traffic = tokens_of([part for sample in found for part in sample.parts])
    return Comparison(model, models, _ranked([Provider(sample, traffic) for sample in found], sort), pruned)


def _ranked(providers: list[Provider], sort: str) -> list[Provider]:
    """A provider with no figure or too small a sample gets no rank, and equal figures share one."""

    def can_rank(provider: Provider) -> bool:
        return getattr(provider, sort) is not None and "price" not in provider.too_few

    def order(provider: Provider) -> tuple[bool, bool, int, str]:
        figure = getattr(provider, sort)
        return not can_rank(provider), figure is None, figure or 0, provider.name

    rank_of: dict[int, int] = {}
    providers = sorted(providers, key=order)
    for position, provider in enumerate(filter(can_rank, providers), 1):
        provider.rank = rank_of.setdefault(getattr(provider, sort), position)
    return providers
