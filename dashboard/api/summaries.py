"""The Overview and Cache pages, as JSON."""

from datetime import date
from typing import Self

from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.months import MonthView as MonthView
from dashboard.api.shapes import Group, Totals, instant, money
from dashboard.params import PeriodForm
from dashboard.queries import cache, diagnosis, overview
from pricing.money import usd_text


class Concern(Struct):
    kind: str
    title: str
    provider: str
    model: str
    requests: int
    money: str | None
    filters: dict[str, str]
    up_to: bool


class Spend(Struct):
    day: date
    model: str
    spend: str


class Overview(Struct):
    since: date
    until: date
    totals: Totals
    previous: Totals
    days: list[Group]
    spend_by_model: list[Spend]
    month_to_date: str
    month_projected: str
    needs_attention: list[Concern]


class OverviewView(ReadView):
    @documented("get_overview", Overview, PeriodForm)
    def get(self, request: Request) -> HttpResponse:
        """A period against the one before, this month's projection, and what needs attention."""
        found = overview.overview(chosen_ids(request), PeriodForm(request.GET).period())
        return reply(
            Overview(
                since=found.period.first,
                until=found.period.last,
                totals=Totals.of(found.totals),
                previous=Totals.of(found.previous),
                days=[Group.of(totals, day.isoformat()) for day, totals in sorted(found.days.items())],
                spend_by_model=[Spend(*key, usd_text(ticks)) for key, ticks in sorted(found.spend.items())],
                month_to_date=usd_text(found.month_to_date),
                month_projected=usd_text(found.projected),
                needs_attention=[Concern(*c[:5], money(c.money), c.filters, c.up_to) for c in found.concerns],
            )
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
    def of(cls, found: diagnosis.Diagnosis) -> Self:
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
            began=instant(found.began),
            worst_sessions=[
                WorstSession(
                    session.session_id, session.turns, None if found.money is None else usd_text(session.money)
                )
                for session in found.worst_sessions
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


def _shape(model: cache.ModelCache) -> ModelCache:
    streaming = {streamed: Totals.of(totals) for streamed, totals in model.by_streaming.items()}
    return ModelCache.of(
        model.totals,
        model.provider,
        model.model,
        [Group.of(totals, verdict) for verdict, totals in model.verdicts.items()],
        streaming.get(True),
        streaming.get(False),
        [Diagnosis.of(found) for found in model.diagnoses],
        usd_text(model.totals.hour_saving),
        model.normal_drops and Diagnosis.of(model.normal_drops),
        model.without_session.requests,
    )


class CacheView(ReadView):
    @documented("get_cache", Caches, PeriodForm)
    def get(self, request: Request) -> HttpResponse:
        """Verdicts and diagnoses by provider and model. A negative `one_hour_saving` is a cost."""
        models = cache.by_model(chosen_ids(request), PeriodForm(request.GET).period())
        return reply(Caches([_shape(model) for model in models]))
