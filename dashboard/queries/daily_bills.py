"""Compares bills that charge by the day with what was recorded, by the biller's day and model."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from dashboard import words
from dashboard.periods import Period
from dashboard.queries.billed_days import BilledDay, billed_days
from dashboard.queries.totals import combined, grouped
from ingest.models import Bill, HourlyRollup, Request
from ingest.models.measures import Totals, negated
from ingest.runtime.sql import snapshot
from pricing import book, causes, names
from pricing.money import close
from pricing.times import DAY_US, HOUR_US, moment

INCLUDED = "included"
CAUSES = words.CAUSES | {
    INCLUDED: _("Some calls are included in a plan, or free"),
    "under_maker": _("Billed, but recorded under the model's maker: do the events name their provider?"),
    "not_recorded": _("Billed, with no request recorded"),
    "not_billed": _("Recorded, and not on the bill"),
    causes.UNPRICED: _("Some requests have no price"),
    causes.OTHER: _("Unrecorded calls, a markup, or unexplained"),
}
_BELOW_COST = _("Calls missing from the bill, a discount, or unexplained")


@dataclass
class DayRow:
    """One model on one of a biller's days: what the bill charged, and what was recorded."""

    day: date
    start: int
    end: int
    model: str  # empty where the bill does not name models
    billed: int = 0
    rounding: int = 0  # how far the rounding of the bill's rows may have moved `billed`
    cost: int = 0
    list_saving: int = 0
    requests: int = 0
    unpriced_requests: int = 0
    recorded_models: list[str] = field(default_factory=list)  # as the requests spell it
    has_included: bool = False  # the bill lists calls that it did not charge for
    is_under_maker: bool = False  # the model's maker has such requests, as it does when events name no provider

    @property
    def is_compared(self) -> bool:
        """Not where the cost of the calls that were charged is unknown."""
        return self.cause not in (causes.UNPRICED, INCLUDED)

    @property
    def difference(self) -> int:
        return self.billed - self.cost

    @property
    def cause(self) -> str:
        if self.unpriced_requests:
            return causes.UNPRICED
        if self._billed_about(self.cost):
            return causes.AGREES
        if not self.requests:
            return "under_maker" if self.is_under_maker else "not_recorded"
        if self.has_included and self.billed < self.cost:
            return INCLUDED
        if not self.billed:
            return "not_billed"
        return causes.AS_UNCACHED if self._billed_about(self.cost + self.list_saving) else causes.OTHER

    def _billed_about(self, amount: int) -> bool:
        return close(self.billed, amount) or (self.requests > 0 and abs(self.billed - amount) <= self.rounding)

    @property
    def is_utc_day(self) -> bool:
        return self.start % DAY_US == 0 and self.end - self.start == DAY_US

    @property
    def logs_query(self) -> dict[str, str | list[str]]:
        """The Logs filters that, with the project and the provider, list its requests."""
        span = {"since": moment(self.start).isoformat(), "until": moment(self.end).isoformat()}
        return {**span, "model": self.recorded_models if self.model else []}

    @property
    def hours(self) -> str:
        return f"{moment(self.start):%m-%d %H:%M} – {moment(self.end):%m-%d %H:%M} UTC"

    @property
    def label(self) -> str:
        if self.cause == causes.OTHER and self.difference < 0:
            return str(_BELOW_COST)
        return str(CAUSES[self.cause])


class Comparison(NamedTuple):
    project: str
    provider: str
    rows: list[DayRow]

    @property
    def compared(self) -> list[DayRow]:
        """The rows that the sums cover."""
        return [row for row in self.rows if row.is_compared]

    @property
    def included(self) -> list[DayRow]:
        return [row for row in self.rows if row.cause == INCLUDED]

    @property
    def included_billed(self) -> int:
        return sum(row.billed for row in self.included)

    @property
    def unpriced_requests(self) -> int:
        return sum(row.unpriced_requests for row in self.rows)

    @property
    def unpriced_billed(self) -> int:
        return sum(row.billed for row in self.rows if row.unpriced_requests)

    @property
    def billed(self) -> int:
        return sum(row.billed for row in self.compared)

    @property
    def cost(self) -> int:
        return sum(row.cost for row in self.compared)

    @property
    def difference(self) -> int:
        return self.billed - self.cost

    @property
    def findings(self) -> list[tuple[str, int]]:
        """Each cause's label and its part of the difference, the largest first."""
        sums: Counter[str] = Counter()
        for row in self.compared:
            sums[row.label] += row.difference
        return sorted(sums.items(), key=lambda finding: -abs(finding[1]))


def comparisons(projects: tuple[int, ...], month: Period) -> list[Comparison]:
    """A month's comparison for each project and provider that has a daily bill."""
    bills = Bill.objects.filter(project_id__in=projects, daily=True)
    found = []
    with snapshot():
        for name, provider, project in sorted(bills.values_list("project__name", "provider", "project_id").distinct()):
            if days := billed_days(project, provider, month):
                recorded = _recorded(project, provider, days)
                rows = [row for day in days for row in _compare(day, recorded[day.start])]
                _look_under_makers(project, provider, days, rows)
                found.append(Comparison(name, provider, rows))
    return found


def _look_under_makers(project: int, provider: str, days: list[BilledDay], rows: list[DayRow]) -> None:
    """A daily bill has no ids, so it cannot claim the requests that named no provider. It can point to them."""
    unrecorded = [row for row in rows if row.model and not row.requests]
    makers = set(map(book.current().maker_of, {row.model for row in unrecorded})) - {provider}
    recorded = {
        (start, _model_key(model))
        for maker in filter(None, makers)
        for start, by_model in _recorded(project, maker, days).items()
        for model, parts in by_model.items()
        if combined(parts).requests
    }
    for row in unrecorded:
        row.is_under_maker = (row.start, _model_key(row.model)) in recorded


def _recorded(project: int, provider: str, days: list[BilledDay]) -> dict[int, dict[str, list[Totals]]]:
    """By each day's start, and by model: the parts that add up to what was recorded on it."""
    parts: dict[int, dict[str, list[Totals]]] = {day.start: defaultdict(list) for day in days}
    first_hours = [day.start // HOUR_US for day in days]
    hours = first_hours[0], days[-1].end // HOUR_US
    rollups = HourlyRollup.objects.filter(project_id=project, provider=provider, hour__range=hours)
    for (hour, model), totals in grouped(rollups, "hour", "model").items():
        day = days[bisect_right(first_hours, hour) - 1]
        if hour < day.end // HOUR_US:
            parts[day.start][model].append(totals)
    for day in days:  # a day in India starts at half past a UTC hour
        for model, totals in _earlier_in_the_hour(project, provider, day.start):
            parts[day.start][model].append(Totals._make(negated(totals)))
        for model, totals in _earlier_in_the_hour(project, provider, day.end):
            parts[day.start][model].append(totals)
    return parts


def _earlier_in_the_hour(project: int, provider: str, time: int) -> Iterator[tuple[str, Totals]]:
    if past_the_hour := time % HOUR_US:
        requests = Request.objects.filter(project_id=project, provider=provider)
        yield from grouped(requests.filter(timestamp__gte=time - past_the_hour, timestamp__lt=time), "model").items()


def _compare(day: BilledDay, recorded: dict[str, list[Totals]]) -> list[DayRow]:
    names_models = any(charge.model for charge in day.charges)
    as_a_whole = not names_models and any(charge.amount for charge in day.charges)
    rows: dict[tuple[str, ...], DayRow] = {}

    def row_of(model: str) -> DayRow:
        model = "" if as_a_whole else model
        return rows.setdefault(_model_key(model), DayRow(day.day, day.start, day.end, model))

    for model in sorted(recorded):
        totals = combined(recorded[model])
        if totals.requests:
            row = row_of(model)
            row.recorded_models.append(model)
            row.cost += totals.cost
            row.list_saving += totals.list_saving
            row.requests += totals.requests
            row.unpriced_requests += totals.unpriced_requests
    for charge in day.charges:
        if charge.model or charge.amount:
            row = row_of(charge.model.rpartition("|")[2].partition(",")[0].strip())  # OpenAI's "batch | gpt-5, input"
            row.billed += charge.amount
            row.rounding += charge.rounding
            row.has_included |= charge.has_included
    return sorted(rows.values(), key=lambda row: row.model)


@lru_cache(4096)
def _model_key(name: str) -> tuple[str, ...]:
    """Equal for "Claude Haiku 3.5" and "claude-3-5-haiku-20241022": the words in any order, and then the version."""
    name = name.lower()
    if " " in name or "[" in name:  # a display name, which may end in a remark such as "(batch)" or "audio"
        name = re.sub(r"\(.*\)|\[.*\]|\b(?:audio|text|image|usage)$", "", name)
    parts = re.findall(r"[^\W_]+", names.core("-".join(name.split())))
    letters = sorted(part for part in parts if not part.isdigit())
    version = [part for part in parts if part.isdigit()]
    return (*letters, *version)
