"""Each budget's spend and projection in a month."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.db.models import Min, QuerySet
from django.utils import timezone

from dashboard.models import Budget
from dashboard.periods import Period
from dashboard.queries.months import projection
from dashboard.queries.selection import spellings_among, tag_query
from dashboard.queries.totals import combined, days_in, grouped
from ingest.models import MonthlyRollup
from ingest.models.measures import Totals

_IN_DAILY_ROLLUPS = ("project", "model")


class BudgetStatus(NamedTuple):
    budget: Budget
    month: Period
    totals: Totals
    projected: int | None  # only for the current month
    label: tuple[str, str] | None = None  # a user's or tag's dimension and value, as its requests spell them

    @property
    def used(self) -> float:
        return self.totals.spend / self.budget.amount

    @property
    def overrun(self) -> int:
        return max(self.totals.spend - self.budget.amount, 0)

    @property
    def projected_overrun(self) -> int | None:
        return None if self.projected is None else max(self.projected - self.budget.amount, 0)

    @property
    def threshold_reached(self) -> int | None:
        """The highest one, if any."""
        reached = (n for n in self.budget.thresholds if self.totals.spend * 100 >= self.budget.amount * n)
        return max(reached, default=None)

    @property
    def filters(self) -> dict[str, str]:
        dimension, value = self.label or (self.budget.dimension, self.budget.value)
        if dimension.startswith("tag:"):
            return self.month.query | tag_query(dimension.removeprefix("tag:"), value)
        if dimension == "model":
            return self.month.query | {"same_model": value}
        return self.month.query | ({dimension: value} if value else {})


def budget_statuses(projects: tuple[int, ...], month: Period) -> list[BudgetStatus]:
    """The most used first. A budget does not reach back to the months before it was set."""
    budgets = Budget.objects.filter(project_id__in=projects, created_at__lt=month.end).select_related("project")
    by_day = [budget for budget in budgets if budget.dimension in _IN_DAILY_ROLLUPS]
    by_month = [budget for budget in budgets if budget.dimension not in _IN_DAILY_ROLLUPS]
    found: list[BudgetStatus] = []
    if by_day:
        found += _from_days(by_day, month)
    if by_month:
        found += _from_months(by_month, month)
    return sorted(found, key=lambda status: (-status.used, status.budget.pk))


def _from_days(budgets: list[Budget], month: Period) -> Iterator[BudgetStatus]:
    """Projected at the last week's pace, as the Overview's own figure is."""
    week, current = Period.ending(timezone.localdate(), 8), month == Period.this_month()
    period = Period(min(month.first, week.first), month.last) if current else month
    days: defaultdict[tuple[int, str], dict[date, Totals]] = defaultdict(dict)
    whole_projects = [budget.project_id for budget in budgets if budget.dimension == "project"]
    if whole_projects:
        for (project, day), totals in grouped(days_in(whole_projects, period), "project_id", "day").items():
            days[project, ""][day] = totals
    models = {(budget.project_id, budget.value) for budget in budgets if budget.dimension == "model"}
    if models:
        rows = days_in({project for project, _ in models}, period)
        in_use = set(rows.values_list("model", flat=True).distinct())
        wanted = defaultdict(list)
        for project, name in models:
            for model in spellings_among(in_use, name):
                wanted[project, model].append(name)
        rows = rows.filter(model__in={model for _, model in wanted})
        for (project, model, day), totals in grouped(rows, "project_id", "model", "day").items():
            for name in wanted.get((project, model), ()):
                days[project, name][day] = combined([days[project, name].get(day, Totals()), totals])
    for budget in budgets:
        own = days[budget.project_id, budget.value]
        spent = combined(totals for day, totals in own.items() if day >= month.first)
        recent = {day: totals.spend for day, totals in own.items() if week.first <= day <= week.last}
        projected = projection(spent.spend, sum(recent.values()), min(recent, default=week.first))
        yield BudgetStatus(budget, month, spent, projected if current else None)


def _from_months(budgets: list[Budget], month: Period) -> Iterator[BudgetStatus]:
    """Users and tags are summed by the month, so their pace runs from the project's first day in it."""
    projects, current = {budget.project_id for budget in budgets}, month == Period.this_month()
    rollups = MonthlyRollup.objects.filter(project_id__in=projects, month=month.first)
    labels = _as_recorded(budgets, rollups)
    wanted = rollups.filter(
        dimension__in={dimension for dimension, _ in labels.values()}, value__in={value for _, value in labels.values()}
    )
    sums = grouped(wanted, "project_id", "dimension", "value")
    starts = dict(days_in(projects, month).values_list("project_id").annotate(Min("day")))
    for budget in budgets:
        spent = sums.get((budget.project_id, *labels[budget]), Totals())
        projected = projection(spent.spend, spent.spend, starts.get(budget.project_id, month.first))
        yield BudgetStatus(budget, month, spent, projected if current else None, labels[budget])


def _as_recorded(budgets: list[Budget], rollups: QuerySet[MonthlyRollup]) -> dict[Budget, tuple[str, str]]:
    """Each budget's dimension and value. One that no request has is looked for in any letter case."""
    labels = {budget: (budget.dimension, budget.value) for budget in budgets}
    columns = ("project_id", "dimension", "value")
    exact = rollups.filter(dimension__in={b.dimension for b in budgets}, value__in={b.value for b in budgets})
    recorded = set(exact.values_list(*columns))
    unmatched = {
        (budget.project_id, budget.dimension.casefold(), budget.value.casefold()): budget
        for budget in budgets
        if (budget.project_id, *labels[budget]) not in recorded
    }
    if unmatched:
        folded = {dimension for _, dimension, _ in unmatched}
        names = rollups.values_list("dimension", flat=True).distinct()
        candidates = rollups.filter(dimension__in=[name for name in names if name.casefold() in folded])
        for project, dimension, value in candidates.order_by("spend").values_list(*columns):  # the largest stands
            if alike := unmatched.get((project, dimension.casefold(), value.casefold())):
                labels[alike] = (dimension, value)
    return labels
