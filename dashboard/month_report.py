"""The rows of the Months page, each with its share, its change and its links."""

from dataclasses import replace
from typing import Any, NamedTuple

from dashboard.filters import Query
from dashboard.month_filters import MonthFilters
from dashboard.month_wording import ShownChange, shown_change, signed
from dashboard.periods import Period
from dashboard.queries import months, trend
from dashboard.queries.aggregate import aggregate
from dashboard.queries.forecast import forecast_of
from dashboard.queries.future import so_far
from ingest.models.measures import Totals

GROUPS_A_PAGE = 50
_MEASURES_OF_A_ROW = (
    *("requests", "unpriced_requests", "uncached_input", "cache_read", "cache_write", "output"),
    *("spend", "reported_input", "exempt_input", "warm_turns"),
)


class GroupRow(NamedTuple):
    name: str | None
    totals: Totals
    query: Query
    share: float | None
    change: ShownChange | None
    is_covered: bool  # by a subscription, so that it has no spend


class MonthRow(NamedTuple):
    month: Period
    totals: Totals | None
    bar: dict[str, int]
    change: ShownChange | None


class Report:
    """What the page shows of one month, and of the months around it."""

    def __init__(self, filters: MonthFilters, projects: tuple[int, ...], active: Period | None, offset: int) -> None:
        self.filters, self.active, self.offset = filters, active, offset
        self.any_time = filters.of_any_time(projects)
        self.subscriptions = months.subscriptions_among(self.any_time)
        # Under a subscription there is little or no spend to follow.
        self.at_list_prices = bool(projects) and len(self.subscriptions) == len(projects)
        self.figure = "cost" if self.at_list_prices else "spend"

        month = filters.month
        self.is_in_progress = month == Period.this_month()
        self.period = self.any_time.during(*filters.bounds())
        self.selection = filters.selection(projects)
        if self.is_in_progress:
            self.selection = so_far(self.selection)
            filters.end = self.selection.until or month.end
        self.statement = months.statement(
            self.selection, month, filters.group_by, GROUPS_A_PAGE, offset, _MEASURES_OF_A_ROW
        )
        self.amount = trend.amount_of(self.statement.totals, self.figure)
        has_forecast = self.is_in_progress and active and self.amount is not None
        self.forecast = forecast_of(self.any_time, self.figure) if has_forecast else None
        self.trend = self._trend()
        self.change = self._change()
        self.group_changes = self._group_changes()

    def months(self) -> list[MonthRow]:
        amounts = [trend.amount_of(row.totals, self.figure) or 0 for row in self.trend]
        to_come = self.forecast.expected - self.forecast.spent if self.forecast else 0
        ahead = [to_come if row.month == self.filters.month else 0 for row in self.trend]
        longest = max(map(sum, zip(amounts, ahead, strict=True)), default=0)
        return [
            MonthRow(
                row.month,
                row.totals,
                {"spent": amount, "ahead": more, "left": longest - amount - more},
                shown_change(row.change, self.filters.query),
            )
            for row, amount, more in zip(self.trend, amounts, ahead, strict=True)
        ]

    def groups(self) -> list[GroupRow]:
        group_by, covered, rows = self.filters.group_by, self._covered_keys(), []
        for key, (name, totals) in zip(self.statement.keys, self.statement.groups, strict=True):
            query = self.filters.narrowed({group_by: key if group_by == "day" else name})
            change = shown_change(self.group_changes.get(key), query)
            rows.append(GroupRow(name, totals, query, self._share(totals), change, key in covered))
        return rows

    def rest(self) -> GroupRow | None:
        """With what the groups that have gone since used to cost, so that the changes add up too."""
        totals, change = self.statement.rest, None
        if self.change and self.filters.group_by != "day" and len(self.group_changes) == len(self.statement.keys):
            left_over = self.change.size - sum(group.size for group in self.group_changes.values())
            change = ShownChange(signed(left_over), "", {}) if left_over else None
        return GroupRow(None, totals, {}, self._share(totals), change, False) if totals.requests or change else None

    def total(self) -> GroupRow:
        totals, query = self.statement.totals, self.filters.narrowed({})
        is_covered = self.at_list_prices and not totals.spend and bool(totals.cost)
        return GroupRow(None, totals, query, self._share(totals), shown_change(self.change, query), is_covered)

    def _trend(self) -> list[trend.TrendMonth]:
        """The latest twelve months, or else twelve that hold the chosen one."""
        this_month = Period.this_month()
        if not self.active or self.active.first > this_month.last:
            return []
        chosen, last = self.filters.month, min(self.active.last_month, this_month)
        if chosen > last:
            last = min(chosen, this_month)
        elif last > trend.twelfth_month_from(chosen.first):
            last = max(chosen, min(last, trend.twelfth_month_from(self.active.first)))
        return trend.twelve_months(self.any_time, last, self.active.first, self.figure)

    def _change(self) -> trend.Change | None:
        pruned = self.statement.pruned
        if self.amount is None or not self.statement.totals.requests or (pruned and not pruned.in_totals):
            return None
        for row in self.trend:
            if (row.month.start, row.month.end) == (self.period.since, self.period.until):
                return row.change
        return trend.change_of(self.period, self.amount, self.figure)

    def _group_changes(self) -> dict[Any, trend.Change]:
        groups = zip(self.statement.keys, self.statement.groups, strict=True)
        amounts = {key: trend.amount_of(totals, self.figure) for key, (_name, totals) in groups}
        if not amounts or self.statement.pruned:
            return {}
        if self.filters.group_by == "day":
            return trend.changes_by_day(replace(self.period, until=self.selection.until), amounts, self.figure)
        return trend.changes_by_group(self.change, self.filters.group_by, amounts, self.figure) if self.change else {}

    def _share(self, totals: Totals) -> float | None:
        amount = trend.amount_of(totals, self.figure)
        return amount / self.amount if self.amount and amount is not None else None

    def _covered_keys(self) -> set[Any]:
        groups = zip(self.statement.keys, self.statement.groups, strict=True)
        free = [(key,) for key, (_name, totals) in groups if totals.cost and not totals.spend]
        if not (free and self.subscriptions):
            return set()
        subscribed = self.selection.where("project", *self.subscriptions)
        found = aggregate(subscribed, [self.filters.group_by], figures=(), keys=free)
        return {group.key[0] for group in found.groups if group.figures["requests"]}
