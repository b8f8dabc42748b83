"""Budgets and open alerts, for the pages that show them."""

from django import template
from django.http import HttpRequest

from dashboard.access import chosen_ids
from dashboard.alerts.messages import explain_path
from dashboard.models import Alert
from dashboard.periods import Period
from dashboard.queries.alerts import alerts
from dashboard.queries.budgets import BudgetStatus, Readable, readable_statuses

register = template.Library()
register.filter(explain_path)


@register.simple_tag
def month_budgets(request: HttpRequest, month: Period) -> Readable:
    return readable_statuses(chosen_ids(request), month)


@register.simple_tag
def open_alerts(request: HttpRequest) -> list[Alert]:
    """The costliest first."""
    return sorted(alerts(chosen_ids(request), "open"), key=lambda alert: -(alert.cost or 0))


@register.filter
def meter(status: BudgetStatus) -> dict[str, int]:
    """For `bar`: what is spent, what is still to come within the budget, and what will be left."""
    amount = status.budget.amount
    spent = min(status.totals.spend, amount)
    at_month_end = min(status.projected or status.totals.spend, amount)
    if status.overrun:
        tone = "over"
    elif status.projected_overrun:
        tone = "heading-over"
    else:
        tone = "within"
    return {tone: spent, f"{tone} ahead": at_month_end - spent, "left": amount - at_month_end}
