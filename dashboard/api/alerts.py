from django import forms
from django.conf import settings
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.alerts import messages
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.requests import Limit
from dashboard.api.shapes import money
from dashboard.params import Checked, MonthField
from dashboard.periods import Period
from dashboard.queries.alerts import alerts
from dashboard.queries.budgets import BudgetStatus, budget_statuses
from pricing.money import usd_text


class AlertQuery(Checked):
    state = forms.ChoiceField(
        required=False,
        choices={"open": "Open", "resolved": "Resolved"},
        help_text="Both by default.",
        error_messages={"invalid_choice": "Choose open or resolved."},
    )
    before = forms.IntegerField(required=False, min_value=1, max_value=10**18, help_text="From `next`.")


class BudgetQuery(Checked):
    month = MonthField(required=False, help_text="YYYY-MM; the current month by default.")


class AlertList(Struct):
    results: list[messages.Alert]
    next: str | None


class Budget(Struct):
    id: int
    project: str
    dimension: str
    value: str | None
    amount: str
    thresholds: list[int]
    spend: str
    unpriced_requests: int
    used: float
    projected: str | None
    projected_overrun: str | None


class BudgetList(Struct):
    month: str
    results: list[Budget]


def _shape(status: BudgetStatus) -> Budget:
    budget, totals = status.budget, status.totals
    return Budget(
        id=budget.pk,
        project=budget.project.name,
        dimension=budget.dimension,
        value=budget.value or None,
        amount=usd_text(budget.amount),
        thresholds=budget.thresholds,
        spend=usd_text(totals.spend),
        unpriced_requests=totals.unpriced_requests,
        used=status.used,
        projected=money(status.projected),
        projected_overrun=money(status.projected_overrun),
    )


class AlertsView(ReadView):
    @documented("list_alerts", AlertList, AlertQuery, Limit)
    def get(self, request: Request) -> HttpResponse:
        """Alerts, the newest first."""
        query, size = AlertQuery(request.GET).checked(), Limit(request.GET).size()
        rows = list(alerts(chosen_ids(request), query["state"]).filter(pk__lt=query["before"] or 10**18)[: size + 1])
        origin = settings.BASE_URL or request.build_absolute_uri("/").rstrip("/")
        following = self.next_url(before=rows[size - 1].pk) if len(rows) > size else None
        return reply(AlertList([messages.shape(row, origin) for row in rows[:size]], following))


class BudgetsView(ReadView):
    @documented("list_budgets", BudgetList, BudgetQuery)
    def get(self, request: Request) -> HttpResponse:
        """Each budget's spend and projection in a month, the most used first."""
        month = BudgetQuery(request.GET).checked()["month"] or Period.this_month()
        return reply(BudgetList(f"{month.first:%Y-%m}", list(map(_shape, budget_statuses(chosen_ids(request), month)))))
