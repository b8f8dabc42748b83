"""Pulls a range of days, a month at a time."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from hashlib import blake2b
from itertools import groupby
from typing import NamedTuple

from ingest.bills.cost_apis.anthropic import Anthropic
from ingest.bills.cost_apis.base import Cost, CostApi
from ingest.bills.cost_apis.days import DAY, days_from
from ingest.bills.cost_apis.openai import OpenAI
from ingest.bills.cost_apis.openrouter import OpenRouter
from ingest.bills.cost_apis.storing import PulledBills, Stored
from ingest.bills.coverage import ORGANIZATION_COLUMN, account_key
from ingest.bills.files.reader import MAX_BILL_USD
from ingest.calls.event import MAX_NAME
from ingest.models import Project
from ingest.runtime.locks import exclusive
from pricing.money import to_ticks

APIS: dict[str, type[CostApi]] = {"anthropic": Anthropic, "openai": OpenAI, "openrouter": OpenRouter}


class PulledMonth(NamedTuple):
    days: list[date]
    missing: list[date]  # asked for, and not reported
    amount: int
    other_workspaces: list[str]  # that have costs, where only one was asked for
    stored: Stored | None  # None if no day was reported


def pulled_bills(project: Project, provider: str, api: CostApi, organization: str) -> PulledBills:
    """Named workspaces add up, as do named organizations. With no name, a pull stands for the whole provider."""
    name = api.workspace or organization
    column = api.workspace_column if api.workspace else ORGANIZATION_COLUMN
    key_mark = blake2b(api.key.encode(), digest_size=3).hexdigest()
    return PulledBills(project, provider, api.name, name, account_key(column, name) if name else "", key_mark)


def default_since(bills: PulledBills, last: date) -> date:
    """Last month is read again, since providers revise it. After a longer pause it goes on where it stopped."""
    last_month = (last.replace(day=1) - DAY).replace(day=1)
    return min(last_month, (bills.last_day() or last_month).replace(day=1))


def pull(api: CostApi, bills: PulledBills, first: date, last: date) -> Iterator[PulledMonth]:
    """The oldest month first. Each is stored once all its pages are read, so a failure leaves no day half known."""
    # Runs take turns, or the slower one could store its older answer over the newer.
    with exclusive(f"costs-{bills.project.pk}", wait=True):
        for _, days in groupby(days_from(first, last), key=lambda day: day.month):
            yield _pull_month(api, bills, list(days))


def _pull_month(api: CostApi, bills: PulledBills, asked: list[date]) -> PulledMonth:
    answer = api.report(asked[0], asked[-1])
    report = {day: answer[day] for day in asked if day in answer}
    costs = [cost for of_day in report.values() for cost in of_day]
    if sum(abs(cost.usd) for cost in costs) > MAX_BILL_USD:
        raise api.unreadable(f"one month comes to over {MAX_BILL_USD:,} USD")
    days = {day: _by_model(of_day, api.workspace) for day, of_day in report.items()}
    others = {cost.workspace for cost in costs if cost.usd} - {api.workspace} if api.workspace else set()
    return PulledMonth(
        days=list(days),
        missing=[day for day in asked if day not in days],
        amount=sum(sum(models.values()) for models in days.values()),
        other_workspaces=sorted(map(api.remote.quoted, others)),
        stored=bills.store(days, by="pull_costs") if days else None,
    )


def _by_model(costs: list[Cost], workspace: str) -> dict[str, int]:
    """Summed exactly, and only then rounded to ticks."""
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    for cost in costs:
        if workspace in ("", cost.workspace):
            sums["".join(filter(str.isprintable, cost.model[:MAX_NAME]))] += cost.usd
    return {model: ticks for model, usd in sums.items() if (ticks := to_ticks(usd))}
