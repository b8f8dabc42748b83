"""A budget's spend has reached a threshold, or is heading over. Of several passed at once, only the highest fires."""

from dashboard.alerts.watch import Ending, Finding, Findings, Watch
from dashboard.formatting import usd
from dashboard.models import Alert
from dashboard.periods import DAY, Period
from dashboard.queries.budgets import Standing, standings

HEADING_OVER = 0  # in place of a threshold, so that any real one replaces it
MARGIN = 0.1  # of the budget, since a projection is rough
PACE_DAYS = 7  # of the month's traffic, before its pace is trusted


def detect(watch: Watch) -> Findings:
    month = Period.month(watch.today)
    current = {_key(standing): standing for standing in standings((watch.project_id,), month)}
    for alert in watch.open.values():
        if alert.since != month.start:
            yield Ending(alert, Alert.Resolution.MONTH_ENDED)
        elif resolution := _resolution(alert.memory["threshold"], current.get(alert.memory["budget"])):
            yield Ending(alert, resolution)
    if due := [standing for standing in current.values() if standing.passed or _is_heading_over(watch, standing)]:
        told = [alert.memory for alert in watch.alerts().filter(since=month.start)]
        for standing in due:
            found = _finding(standing)
            thresholds = [memory["threshold"] for memory in told if memory["budget"] == _key(standing)]
            if found.subject in watch.open or found.memory["threshold"] > max(thresholds, default=-1):
                yield found


def _is_heading_over(watch: Watch, standing: Standing) -> bool:
    if (standing.projected_overrun or 0) < standing.budget.amount * MARGIN:
        return False
    return watch.days(standing.month.first).filter(day__lte=watch.today - DAY * PACE_DAYS).exists()


def _key(standing: Standing) -> str:
    """With a new amount it is a new budget, whose thresholds can fire again."""
    return f"{standing.budget.pk}:{standing.budget.amount}"


def _resolution(threshold: int, standing: Standing | None) -> Alert.Resolution | None:
    if not standing or threshold not in (HEADING_OVER, *standing.budget.thresholds):
        return Alert.Resolution.BUDGET_CHANGED
    if standing.passed == threshold or (
        threshold == HEADING_OVER and not standing.passed and standing.projected_overrun
    ):
        return None
    return Alert.Resolution.REPLACED if (standing.passed or 0) > threshold else Alert.Resolution.RECOVERED


def _finding(standing: Standing) -> Finding:
    budget, totals, month = standing.budget, standing.totals, standing.month
    change = f"Spend in {month} is {usd(totals.spend)} of {usd(budget.amount)}."
    if totals.unpriced_requests:
        change += f" Requests that could not be priced: {totals.unpriced_requests:,}."
    costing = f"It is {usd(standing.overrun)} over. " if standing.overrun else ""
    costing += f"At this pace the month ends at {usd(standing.projected)}, "
    costing += f"{usd(standing.projected_overrun)} over budget." if standing.projected_overrun else "within budget."
    threshold = standing.passed or HEADING_OVER
    return Finding(
        subject=f"{_key(standing)}:{month.first:%Y-%m}:{threshold}",
        title=f"{budget} has reached {threshold}% of its budget" if threshold else f"{budget} is heading over budget",
        change=change,
        costing=costing,
        cost=standing.overrun,
        evidence=standing.filters,
        since=month.start,
        memory={"budget": _key(standing), "threshold": threshold},
    )
