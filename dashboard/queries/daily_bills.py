"""Compares bills that charge by the day with what was recorded, by UTC day and model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.db.models import F, Sum
from django.utils.translation import gettext_lazy as _

from dashboard import words
from dashboard.periods import Period
from ingest.models import Bill, BillDay, HourlyRollup
from pricing import causes, names
from pricing.money import TICKS_PER_USD, close

_EPOCH = date(1970, 1, 1).toordinal()
_CENT = TICKS_PER_USD // 100
CAUSES = words.CAUSES | {
    "not_recorded": _("Billed, with no request recorded"),
    "not_billed": _("Recorded, and not on the bill"),
    causes.UNPRICED: _("Some requests have no price"),
    causes.OTHER: _("Unrecorded calls, a markup, or unexplained"),
}


@dataclass
class DayRow:
    """One model on one UTC day: what the bill charged, and what was recorded."""

    day: date
    model: str  # empty where the bill does not name models
    billed: int = 0
    items: int = 0  # how many of the bill's rows are summed here
    cost: int = 0
    saved: int = 0
    requests: int = 0
    unpriced_requests: int = 0

    @property
    def difference(self) -> int:
        return self.billed - self.cost

    @property
    def cause(self) -> str:
        if self.unpriced_requests:
            return causes.UNPRICED
        rounding = self.items * _CENT // 2 if self.billed % _CENT == 0 else 0  # some bills give whole cents
        if close(self.billed, self.cost) or (self.requests and abs(self.difference) <= rounding):
            return causes.AGREES
        if not self.requests:
            return "not_recorded"
        if not self.items:
            return "not_billed"
        return causes.AS_UNCACHED if close(self.billed, self.cost + self.saved) else causes.OTHER

    @property
    def label(self) -> str:
        return str(CAUSES[self.cause])


class Comparison(NamedTuple):
    project: str
    provider: str
    rows: list[DayRow]

    @property
    def priced(self) -> list[DayRow]:
        """The rows that the sums cover: the others' cost is not wholly known."""
        return [row for row in self.rows if not row.unpriced_requests]

    @property
    def unpriced_requests(self) -> int:
        return sum(row.unpriced_requests for row in self.rows)

    @property
    def unpriced_billed(self) -> int:
        return sum(row.billed for row in self.rows) - self.billed

    @property
    def billed(self) -> int:
        return sum(row.billed for row in self.priced)

    @property
    def cost(self) -> int:
        return sum(row.cost for row in self.priced)

    @property
    def difference(self) -> int:
        return self.billed - self.cost

    @property
    def findings(self) -> list[tuple[str, int]]:
        """Each cause's label and its part of the difference, the largest first."""
        sums: Counter[str] = Counter()
        for row in self.priced:
            sums[row.label] += row.difference
        return sorted(sums.items(), key=lambda finding: -abs(finding[1]))


def comparisons(projects: tuple[int, ...], month: Period) -> list[Comparison]:
    """A month's comparison for each project and provider. Of two bills that cover a day, the later counts."""
    lines = BillDay.objects.filter(bill__project_id__in=projects, bill__state=Bill.State.READY, day__range=month)
    fields = ("bill__project_id", "bill__project__name", "bill__provider", "bill_id", "day", "model", "amount")
    latest: dict[tuple[int, str, date], int] = {}
    charges = defaultdict(list)
    for project, name, provider, bill, day, model, amount in lines.order_by("-bill_id", "id").values_list(*fields):
        if latest.setdefault((project, provider, day), bill) == bill:
            charges[name, provider, project].append((day, model, amount))
    return [
        Comparison(name, provider, _compare(charges[name, provider, project], _recorded(project, provider, month)))
        for name, provider, project in sorted(charges)
    ]


def _recorded(project: int, provider: str, month: Period) -> Iterator[DayRow]:
    first, last = ((day.toordinal() - _EPOCH) * 24 for day in month)
    hours = HourlyRollup.objects.filter(project_id=project, provider=provider, hour__range=(first, last + 23))
    sums: list[Sum] = [Sum(name) for name in ("cost", "saved", "requests", "unpriced_requests")]
    for day, model, *figures in hours.annotate(day=F("hour") / 24).values_list("day", "model").annotate(*sums):
        yield DayRow(date.fromordinal(_EPOCH + day), model, 0, 0, *figures)


def _compare(charges: list[tuple[date, str, int]], recorded: Iterable[DayRow]) -> list[DayRow]:
    covered = {day for day, _, _ in charges}
    charged_days = {day for day, _, amount in charges if amount}
    days_without_models = charged_days - {day for day, item, _ in charges if item}  # each is compared as a whole
    rows: dict[tuple[date, tuple[str, ...]], DayRow] = {}

    def row_of(day: date, model: str) -> DayRow:
        model = "" if day in days_without_models else model
        return rows.setdefault((day, _model_key(model)), DayRow(day, model))

    for part in sorted((part for part in recorded if part.day in covered), key=lambda part: part.model):
        row = row_of(part.day, part.model)
        row.cost += part.cost
        row.saved += part.saved
        row.requests += part.requests
        row.unpriced_requests += part.unpriced_requests
    for day, item, amount in charges:
        if item or amount:
            row = row_of(day, item.rpartition("|")[2].partition(",")[0].strip())  # OpenAI's "batch | gpt-5, input"
            row.billed += amount
            row.items += 1
    return sorted(rows.values(), key=lambda row: (row.day, row.model))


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
