"""A budget's spend has reached a threshold, or is heading over. Of several passed at once, only the highest fires."""

from collections.abc import Iterable

from dashboard.alerts.check import Check, Lapsed, Problem, Resolved, Results
from dashboard.alerts.details import BudgetWarning
from dashboard.alerts.survey import Survey, projects_of
from dashboard.models import Alert, Budget
from dashboard.periods import DAY, Period
from dashboard.queries.budgets import BudgetStatus, readable_statuses

HEADING_OVER = 0  # the threshold of an alert about the projection, so that any real threshold replaces it
PROJECTION_MARGIN = 0.1  # of the budget, since a projection is rough
MIN_PROJECTION_DAYS = 7  # of the month's traffic, before its pace is trusted
_LAPSING = (Alert.Resolution.RECOVERED, Alert.Resolution.BUDGET_CHANGED)


def projects_to_check(survey: Survey) -> Iterable[int]:
    return projects_of(Budget.objects.all())


def detect(check: Check) -> Results:
    month = Period.month(check.today)
    readable = readable_statuses((check.project_id,), month)
    statuses = {_key(status.budget): status for status in readable.statuses}
    unread = set(map(_key, readable.unread))  # their alerts stay as they are
    for alert in check.open_alerts.values():
        if alert.detector_state["budget"] in unread:
            continue
        resolution = _resolution(alert, month, statuses.get(alert.detector_state["budget"]))
        if resolution:
            yield Resolved(alert, resolution)

    accepted: dict[str, int] = {}  # each budget's highest threshold that staff have accepted as normal
    for alert in check.alerts().filter(since=month.start, resolution=Alert.Resolution.ACCEPTED):
        state = alert.detector_state
        if state.get("lapsed") or state["budget"] in unread:
            continue
        if _resolution(alert, month, statuses.get(state["budget"])) in _LAPSING:
            yield Lapsed(alert)
        else:
            accepted[state["budget"]] = max(state["threshold"], accepted.get(state["budget"], HEADING_OVER))

    for key, status in statuses.items():
        if status.threshold_reached or _is_heading_over(check, status):
            problem = _problem(status)
            if key not in accepted or problem.detector_state["threshold"] > accepted[key]:
                yield problem


def _is_heading_over(check: Check, status: BudgetStatus) -> bool:
    if (status.projected_overrun or 0) < status.budget.amount * PROJECTION_MARGIN:
        return False
    return check.days_since(status.month.first).filter(day__lte=check.today - DAY * MIN_PROJECTION_DAYS).exists()


def _key(budget: Budget) -> str:
    """Includes the amount, so that changing it ends the budget's alerts. A new exchange rate does not."""
    return f"{budget.pk}:{budget.own_amount or budget.amount}{budget.currency}"


def _resolution(alert: Alert, month: Period, status: BudgetStatus | None) -> Alert.Resolution | None:
    """Why the alert is over, if it is."""
    threshold = alert.detector_state["threshold"]
    if alert.since != month.start:
        return Alert.Resolution.MONTH_ENDED
    if not status or threshold not in (HEADING_OVER, *status.budget.thresholds):
        return Alert.Resolution.BUDGET_CHANGED
    reached = status.threshold_reached or HEADING_OVER
    if reached > threshold:
        return Alert.Resolution.REPLACED
    if reached < threshold or (threshold == HEADING_OVER and not status.projected_overrun):
        return Alert.Resolution.RECOVERED
    return None


def _problem(status: BudgetStatus) -> Problem:
    budget, month = status.budget, status.month
    threshold = status.threshold_reached or HEADING_OVER
    return Problem(
        subject=f"{_key(budget)}:{month.first:%Y-%m}:{threshold}",
        details=BudgetWarning(
            dimension=budget.dimension,
            name=budget.name,
            month=month.first,
            threshold=status.threshold_reached,
            amount=budget.amount,
            spent=status.totals.spend,
            unpriced_requests=status.totals.unpriced_requests,
            overrun=status.overrun,
            projected=status.projected,
            projected_overrun=status.projected_overrun,
        ),
        cost=status.overrun,
        evidence=status.filters,
        since=month.start,
        detector_state={"budget": _key(budget), "threshold": threshold},
    )
