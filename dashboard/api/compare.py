from typing import Self

from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.api.base import ReadView, documented, reply
from dashboard.api.shapes import money
from dashboard.compare_filters import CompareFilters, comparison_of
from dashboard.queries.compare import ranking


class ComparedProvider(Struct):
    """`too_few` names the figures that rest on too few requests. A figure that is unknown is null."""

    provider: str
    rank: int | None
    requests: int
    unpriced_requests: int
    tokens: int
    basis: str  # of the three amounts below: "billed" or "estimate"
    per_million: str | None
    would_cost: str | None
    would_cost_at_its_hit_rate: str | None
    hit_rate: float | None
    overcharge: str | None
    overcharge_rate: float | None
    errors: int
    error_rate: float
    latency_p50_ms: int | None
    latency_p95_ms: int | None
    too_few: list[str]

    @classmethod
    def of(cls, provider: ranking.Provider) -> Self:
        return cls(
            provider=provider.name,
            rank=provider.rank,
            requests=provider.requests,
            unpriced_requests=provider.unpriced_requests,
            tokens=provider.tokens.total,
            basis="billed" if provider.is_billed else "estimate",
            per_million=money(provider.per_million),
            would_cost=money(provider.would_cost),
            would_cost_at_its_hit_rate=money(provider.would_cost_at_its_hit_rate),
            hit_rate=provider.hit_rate,
            overcharge=money(provider.overcharge),
            overcharge_rate=provider.overcharge_rate,
            errors=provider.errors,
            error_rate=provider.error_rate,
            latency_p50_ms=provider.latency.median,
            latency_p95_ms=provider.latency.p95,
            too_few=provider.too_few,
        )


class ProviderComparison(Struct):
    model: str | None
    spellings: list[str]
    requests: int
    pruned_requests: int  # at most so many are left out
    paid: str | None
    providers: list[ComparedProvider]


class CompareView(ReadView):
    @documented("compare_providers", ProviderComparison, CompareFilters)
    def get(self, request: Request) -> HttpResponse:
        """The providers of one model, the cheapest first, with what all its matching requests would cost at each."""
        found = comparison_of(request)
        return reply(
            ProviderComparison(
                model=found.model.name or None,
                spellings=found.model.spellings,
                requests=found.requests,
                pruned_requests=found.pruned.requests if found.pruned else 0,
                paid=money(found.paid),
                providers=[ComparedProvider.of(provider) for provider in found.providers],
            )
        )
