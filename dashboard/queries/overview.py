"""A period at a glance."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from django.utils import timezone

from dashboard.periods import Period
from dashboard.queries import cache, months
from dashboard.queries.selection import Selection
from dashboard.queries.totals import combined, days_in, grouped, regrouped, total
from ingest.calls import flags
from ingest.ledger.measures import Totals

MAX_CONCERNS = 8


class Concern(NamedTuple):
    """Something that needs attention, with the Logs filters that show it."""

    kind: str  # unpriced, cache or billing
    title: str
    provider: str
    model: str
    requests: int
    money: int | None  # what it is costing, where that is known
    filters: dict[str, str]


@dataclass
class Overview:
    period: Period
    totals: Totals
    previous: Totals
    days: dict[date, Totals]
    spend: dict[tuple[date, str], int]  # by day and model
    month_to_date: int
    projected: int
    concerns: list[Concern]


def overview(projects: tuple[int, ...], period: Period) -> Overview:
    cells = grouped(days_in(projects, period), "day", "model")
    days, spend = regrouped(cells, lambda key: key[0]), {key: totals.spend for key, totals in cells.items()}
    previous = total(days_in(projects, period.previous))
    return Overview(
        period, combined(days.values()), previous, days, spend, *_outlook(projects), _concerns(projects, period)
    )


def _outlook(projects: tuple[int, ...]) -> tuple[int, int]:
    """This month so far, and at its end at the pace of the last week."""
    month, week = Period.this_month(), Period.ending(timezone.localdate(), 8)
    days = grouped(days_in(projects, Period(min(month.first, week.first), month.last)), "day")
    spent = sum(totals.spend for day, totals in days.items() if day >= month.first)
    recent = {day: totals.spend for day, totals in days.items() if week.first <= day <= week.last}
    return spent, months.projection(spent, sum(recent.values()), min(recent, default=week.first))


def _concerns(projects: tuple[int, ...], period: Period) -> list[Concern]:
    """Unknown costs come first, since they may be the largest, and then the rest by money."""
    chosen = Selection(projects, period.start, period.end)

    def flagged(bit: int) -> list[tuple[tuple[str, str], Totals]]:
        return list(grouped(replace(chosen, flags=bit).days(), "provider", "model").items())

    unknown = [
        Concern("unpriced", title, *key, totals.requests, None, {"flag": flag})
        for flag, title in (("unpriced", "No price for this model"), ("no_usage", "Requests arrive with no usage"))
        for key, totals in flagged(flags.BITS[flag])
    ]
    costly = [
        Concern(
            "billing",
            f"Billed {'more' if gap > 0 else 'less'} than computed",
            *key,
            totals.requests,
            abs(gap),
            {"flag": "billed_differs"},
        )
        for key, totals in flagged(flags.BILLED_DIFFERS)
        if (gap := totals.billed - totals.cost)
    ]
    costly += [
        Concern(
            "cache",
            problem.title,
            model.provider,
            model.model,
            turns.requests,
            turns.lost or None,
            {"verdict": problem.verdict},
        )
        for model in cache.by_model(projects, period)
        for problem, turns, _ in model.diagnoses
    ]
    unknown.sort(key=lambda concern: -concern.requests)
    costly.sort(key=lambda concern: (-(concern.money or 0), -concern.requests))
    return [*unknown[:3], *costly, *unknown[3:]][:MAX_CONCERNS]
