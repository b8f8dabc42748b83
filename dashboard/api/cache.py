from typing import Self

from django import forms
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.pruned import Pruned
from dashboard.api.shapes import Group, Totals, instant, money
from dashboard.filters import PeriodFilters
from dashboard.params import Checked
from dashboard.queries import cache, diagnosis, rollups
from dashboard.queries.cache_traces import Trace, traces
from dashboard.queries.leading_models import leading_models
from ingest.runtime.sql import snapshot
from pricing.money import usd_text


class ModelLimit(Checked):
    limit = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=1000,
        help_text="Models to diagnose: half that lost most, and half that spent most. By default, every one.",
    )


class WorstSession(Struct):
    session_id: str
    turns: int
    lost: str | None


class Diagnosis(Struct):
    """`verdict` is null where the requests have no session, or the problem is not with their verdict."""

    problem: str
    title: str
    fix: str
    example: str | None
    normal: bool
    verdict: str | None
    requests: int
    share: float
    lost: str | None
    up_to: bool
    sampled: bool
    began: str
    worst_sessions: list[WorstSession]

    @classmethod
    def of(cls, found: diagnosis.Diagnosis, trace: Trace) -> Self:
        return cls(
            problem=found.problem.name,
            title=str(found.problem.title),
            fix=found.fix,
            example=found.example or None,
            normal=found.problem.normal,
            verdict=found.verdict,
            requests=found.requests,
            share=found.share,
            lost=money(found.money),
            up_to=found.up_to,
            sampled=found.sampled,
            began=instant(trace.began),
            worst_sessions=[
                WorstSession(
                    session.session_id, session.turns, None if found.money is None else usd_text(session.money)
                )
                for session in trace.worst_sessions
            ],
        )


class ModelCache(Totals):
    provider: str
    model: str
    verdicts: list[Group]
    streamed: Totals | None
    not_streamed: Totals | None
    diagnoses: list[Diagnosis]
    one_hour_saving: str
    normal_drops: Diagnosis | None
    requests_without_session: int


class Caches(Struct):
    results: list[ModelCache]
    undiagnosed_models: int  # that `limit` left out
    pruned: Pruned | None


def _shape(model: cache.ModelCache, traced: dict[diagnosis.Diagnosis, Trace]) -> ModelCache:
    streaming = {streamed: Totals.of(totals) for streamed, totals in model.by_streaming.items()}
    return ModelCache.of(
        model.totals,
        model.provider,
        model.model,
        [Group.of(totals, verdict) for verdict, totals in model.verdicts.items()],
        streaming.get(True),
        streaming.get(False),
        [Diagnosis.of(found, traced[found]) for found in model.diagnoses],
        usd_text(model.totals.hour_saving),
        model.normal_drops and Diagnosis.of(model.normal_drops, traced[model.normal_drops]),
        model.without_session.requests,
    )


class CacheView(ReadView):
    @documented("get_cache", Caches, PeriodFilters, ModelLimit)
    def get(self, request: Request) -> HttpResponse:
        """Verdicts and diagnoses by provider and model. A negative `one_hour_saving` is a cost."""
        selection = PeriodFilters(request.GET).selection(chosen_ids(request))
        limit = ModelLimit(request.GET).checked()["limit"]
        with snapshot():
            leading = leading_models(selection, limit) if limit else None
            models = cache.by_model(leading.selection if leading else selection)
            traced = traces(selection, [found for model in models for found in model.with_normal_drops])
            left_out = None if rollups.can_filter(selection) else rollups.pruned_among(selection)
        results = [_shape(model, traced) for model in models]
        return reply(Caches(results, leading.left_out if leading else 0, Pruned.of(left_out)))
