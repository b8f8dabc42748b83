"""A statement with filters. It is only the usage that they match now, since an invoice is not for part of a project."""

from typing import NamedTuple

from dashboard.month_filters import MonthFilters
from dashboard.queries import months
from dashboard.queries.aggregate import every_group
from dashboard.queries.rollups import Pruned
from dashboard.statements import cents, lines
from dashboard.statements.lines import Line, Page
from ingest.calls import flags
from ingest.models.measures import Totals
from pricing import exchange


class Extract(NamedTuple):
    page: Page
    pruned: Pruned | None
    assumed: int  # requests
    in_credit: list[str]  # providers


def extract(filters: MonthFilters, projects: tuple[int, ...], limit: int, offset: int) -> Extract:
    selection = filters.selection(projects)
    found = months.statement(selection, filters.month, filters.group_by, limit, offset)
    total = _line(None, cents.nearest(found.totals.spend), found.totals)
    rounded = cents.apportion(total.usage, [*(totals.spend for _, totals in found.groups), found.rest.spend])
    shown = [_line(key or None, usage, totals) for (key, totals), usage in zip(found.groups, rounded, strict=False)]
    page = lines.paged(total, shown, has_rest=bool(found.rest.requests), has_more=found.has_more)

    groups = every_group(selection, ("provider", "flags"), figures=(), sort=None)
    requests = {group.key: group.figures["requests"] for group in groups}
    assumed = sum(count for (_, bits), count in requests.items() if bits & flags.ASSUMED_RATE)
    rates = exchange.stored()
    in_credit = {provider for provider, _ in requests if rates.unit_cost_rule(provider, filters.month.last)}
    return Extract(page, found.pruned, assumed, sorted(in_credit))


def _line(key: str | None, usage: int, totals: Totals) -> Line:
    return Line(key, usage=usage, exact_usage=totals.spend, totals=totals)
