"""A budget's spend has reached a threshold. Of several passed at once, only the highest fires."""

from dashboard.alerts.watch import Ending, Finding, Findings, Watch
from dashboard.formatting import usd
from dashboard.models import Alert
from dashboard.periods import Period, midnight
from dashboard.queries.budgets import Standing, standings


def detect(watch: Watch) -> Findings:
    month = Period.month(watch.today)
    current = {_key(standing): standing for standing in standings((watch.project_id,), month)}
    for alert in watch.open.values():
        if alert.since != midnight(month.first):
            yield Ending(alert, Alert.Resolution.MONTH_ENDED)
        elif resolution := _resolution(alert.memory["threshold"], current.get(alert.memory["budget"])):
            yield Ending(alert, resolution)
    if passed := [standing for standing in current.values() if standing.passed]:
        told = [alert.memory for alert in watch.alerts().filter(since=midnight(month.first))]
        for standing in passed:
            found = _finding(standing)
            thresholds = [memory["threshold"] for memory in told if memory["budget"] == _key(standing)]
            if found.subject in watch.open or found.memory["threshold"] > max(thresholds, default=0):
                yield found


def _key(standing: Standing) -> str:
    """With a new amount it is a new budget, whose thresholds can fire again."""
    return f"{standing.budget.pk}:{standing.budget.amount}"


def _resolution(threshold: int, standing: Standing | None) -> Alert.Resolution | None:
    if not standing or threshold not in standing.budget.thresholds:
        return Alert.Resolution.BUDGET_CHANGED
    if standing.passed == threshold:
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
    return Finding(
        subject=f"{_key(standing)}:{month.first:%Y-%m}:{standing.passed}",
        title=f"{budget} has reached {standing.passed}% of its budget",
        change=change,
        costing=costing,
        cost=standing.overrun,
        evidence=standing.filters,
        since=midnight(month.first),
        memory={"budget": _key(standing), "threshold": standing.passed},
    )
