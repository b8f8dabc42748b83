"""Each budget's spend and projection in a month."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from django.db.models import Min

from dashboard.budget_amounts import at_rates_of
from dashboard.models import Budget
from dashboard.periods import Period
from dashboard.queries.aggregate import totals_by
from dashboard.queries.forecast import at_pace, forecast, history
from dashboard.queries.future import so_far
from dashboard.queries.names import tag_names_in_files
from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection, spellings_among, tag_query
from dashboard.queries.totals import combined, days_in
from ingest.columns.stores import Unavailable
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


class Readable(NamedTuple):
    statuses: list[BudgetStatus]
    unread: list[Budget]  # for users and tags, while ClickHouse is away


def budget_statuses(projects: tuple[int, ...], month: Period) -> list[BudgetStatus]:
    """The most used first."""
    return _statuses(_budgets_in(projects, month), month)


def readable_statuses(projects: tuple[int, ...], month: Period) -> Readable:
    budgets = _budgets_in(projects, month)
    try:
        return Readable(_statuses(budgets, month), unread=[])
    except Unavailable:
        unread = [budget for budget in budgets if budget.dimension not in _IN_DAILY_ROLLUPS]
        return Readable(_statuses([budget for budget in budgets if budget not in unread], month), unread)


def _budgets_in(projects: tuple[int, ...], month: Period) -> list[Budget]:
    """A budget does not reach back to the months before it was set."""
    stored = Budget.objects.filter(project_id__in=projects, created_at__lt=month.end).select_related("project")
    return at_rates_of(month, stored)


def _statuses(budgets: list[Budget], month: Period) -> list[BudgetStatus]:
    by_day = [budget for budget in budgets if budget.dimension in _IN_DAILY_ROLLUPS]
    by_month = [budget for budget in budgets if budget.dimension not in _IN_DAILY_ROLLUPS]
    found: list[BudgetStatus] = []
    if by_day:
        found += _from_days(by_day, month)
    if by_month:
        found += _from_months(by_month, month)
    return sorted(found, key=lambda status: (-status.used, status.budget.pk))


def _from_days(budgets: list[Budget], month: Period) -> Iterator[BudgetStatus]:
    """Projected by the same forecast as Months and the Overview."""
    current = month == Period.this_month()
    period = history() if current else month
    selection = so_far(Selection.of({budget.project_id for budget in budgets}, period))
    days: defaultdict[tuple[int, str], dict[date, Totals]] = defaultdict(dict)
    whole_projects = [budget.project_id for budget in budgets if budget.dimension == "project"]
    if whole_projects:
        for (project, day), totals in totals_by(selection.where("project", *whole_projects), "project", "day").items():
            days[project, ""][day] = totals
    models = {(budget.project_id, budget.value) for budget in budgets if budget.dimension == "model"}
    if models:
        in_use = set(days_in(selection.projects, period).values_list("model", flat=True).distinct())
        wanted = defaultdict(list)
        for project, name in models:
            for model in spellings_among(in_use, name):
                wanted[project, model].append(name)
        of_models = selection.where("model", *{model for _, model in wanted})
        for (project, model, day), totals in totals_by(of_models, "project", "model", "day").items():
            for name in wanted.get((project, model), ()):
                days[project, name][day] = combined([days[project, name].get(day, Totals()), totals])
    for budget in budgets:
        own = days[budget.project_id, budget.value]
        spent = combined(totals for day, totals in own.items() if day >= month.first)
        projected = forecast({day: totals.spend for day, totals in own.items()}).expected if current else None
        yield BudgetStatus(budget, month, spent, projected)


def _from_months(budgets: list[Budget], month: Period) -> Iterator[BudgetStatus]:
    """Pruning keeps users and tags only by the month, so their pace runs from the project's first day in it."""
    selection = so_far(Selection.of({budget.project_id for budget in budgets}, month))
    labels = {budget: (budget.dimension, budget.value) for budget in budgets}
    sums = _sums_of(selection, labels.values())
    if unmatched := [budget for budget in budgets if (budget.project_id, *labels[budget]) not in sums]:
        respelled = _in_any_case(selection, unmatched)
        labels |= respelled
        sums |= _sums_of(selection, respelled.values())
    starts = dict(days_in(selection.projects, month).values_list("project_id").annotate(Min("day")))
    for budget in budgets:
        spent = sums.get((budget.project_id, *labels[budget]), Totals())
        projected = at_pace(spent.spend, spent.spend, starts.get(budget.project_id, month.first))
        yield BudgetStatus(budget, month, spent, projected if month == Period.this_month() else None, labels[budget])


def _sums_of(selection: Selection, labels: Iterable[tuple[str, str]]) -> dict[tuple[int, str, str], Totals]:
    """By project, dimension and value."""
    values = defaultdict(set)
    for dimension, value in labels:
        values[dimension].add(value)
    return {
        (project, dimension, value): totals
        for dimension, wanted in values.items()
        for (project, value), totals in totals_by(selection.where(dimension, *wanted), "project", dimension).items()
    }


def _in_any_case(selection: Selection, budgets: list[Budget]) -> dict[Budget, tuple[str, str]]:
    """The dimension and value, as requests spell them, of those budgets that some request matches in another case."""
    wanted = {(budget.project_id, budget.dimension.lower(), budget.value.lower()): budget for budget in budgets}
    dimensions = {dimension for _, dimension, _ in wanted}
    tags = [] if dimensions == {"user"} else tag_names_in_files(selection)
    in_use = ["user", *(f"tag:{name}" for name in tags)]
    statement = """SELECT sum(spend), project_id, key0 FROM $requests
        WHERE lower(key0) IN (SELECT lower(unnest($values))) GROUP BY ALL"""
    values = {"values": [budget.value for budget in budgets]}
    spellings = [
        (spend, project, dimension, value)
        for dimension in in_use
        if dimension.lower() in dimensions
        for spend, project, value in scan(selection, statement, values, [dimension])
    ]
    found = {}
    for _, project, dimension, value in sorted(spellings):  # the largest stands
        if budget := wanted.get((project, dimension.lower(), value.lower())):
            found[budget] = (dimension, value)
    return found
