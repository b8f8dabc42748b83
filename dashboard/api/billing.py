from typing import Self

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.requests import Limit
from dashboard.api.shapes import instant
from dashboard.params import Checked, month_in_path
from dashboard.queries import billing, daily_bills
from ingest import models
from pricing.money import usd_text


class After(Checked):
    after = forms.IntegerField(required=False, min_value=0, max_value=10**15, help_text="From `next`.")

    def line(self) -> int:
        return self.checked()["after"] or 0


class Finding(Struct):
    cause: str
    percent: int | None
    requests: int
    billed: str
    cost: str
    difference: str

    @classmethod
    def of(cls, f: billing.Finding) -> Self:
        return cls(
            f.cause, f.percent, f.totals.requests, *map(usd_text, (f.totals.billed, f.totals.cost, f.difference))
        )


class Account(Struct):
    """The first figures are of the requests that have both a charge and a price."""

    provider: str
    requests: int
    billed: str
    cost: str
    difference: str
    causes: list[Finding]
    unpriced_requests: int
    unpriced_billed: str
    unbilled_requests: int

    @classmethod
    def of(cls, a: billing.Account) -> Self:
        both, findings = a.compared, list(map(Finding.of, a.findings))
        figures = usd_text(both.billed), usd_text(both.cost), usd_text(a.difference)
        rest = a.unpriced.requests, usd_text(a.unpriced.billed), a.unbilled.requests
        return cls(a.provider, both.requests, *figures, findings, *rest)


class DayRow(Struct):
    project: str
    provider: str
    day: str
    model: str | None
    requests: int
    unpriced_requests: int
    billed: str
    cost: str | None
    difference: str | None
    cause: str

    @classmethod
    def of(cls, c: daily_bills.Comparison, r: daily_bills.DayRow) -> Self:
        cost, difference = (None, None) if r.unpriced_requests else (usd_text(r.cost), usd_text(r.difference))
        what = c.project, c.provider, r.day.isoformat(), r.model or None
        return cls(*what, r.requests, r.unpriced_requests, usd_text(r.billed), cost, difference, r.cause)


class Reconciliation(Struct):
    providers: list[Account]
    days: list[DayRow]


class Bill(Struct):
    id: int
    project: str
    provider: str
    name: str
    daily: bool
    state: str
    imported_at: str
    rows: int
    bad_rows: int
    matched: int
    unmatched: int
    replaced: int
    amount: str
    unmatched_amount: str

    @classmethod
    def of(cls, b: models.Bill) -> Self:
        what = b.pk, b.project.name, b.provider, b.name, b.daily, b.state, instant(b.imported_at)
        counts = b.rows, b.bad_rows, b.matched, b.unmatched, b.replaced
        return cls(*what, *counts, usd_text(b.amount), usd_text(b.unmatched_amount))


class BillList(Struct):
    results: list[Bill]
    next: str | None


class Line(Struct):
    line: int
    request_id: str
    timestamp: str | None
    model: str | None
    amount: str

    @classmethod
    def of(cls, n: models.BillLine) -> Self:
        return cls(
            n.number, n.request_id, instant(n.timestamp) if n.timestamp else None, n.model or None, usd_text(n.amount)
        )


class LineList(Struct):
    results: list[Line]
    next: str | None


class ReconciliationView(ReadView):
    @documented("get_reconciliation", Reconciliation)
    def get(self, request: Request, month: str) -> HttpResponse:
        """Billed against computed: by provider and cause, and for daily bills by UTC day and model."""
        projects, period = chosen_ids(request), month_in_path(month)
        days = [DayRow.of(each, row) for each in daily_bills.comparisons(projects, period) for row in each.rows]
        return reply(Reconciliation(list(map(Account.of, billing.accounts(projects, period))), days))


class BillsView(ReadView):
    @documented("list_bills", BillList, Limit, After)
    def get(self, request: Request) -> HttpResponse:
        """Imported bills, newest first."""
        size, after = Limit(request.GET).size(), After(request.GET).line()
        found = list(billing.bills(chosen_ids(request)).filter(pk__lt=after or 2**62)[: size + 1])
        more = self.next_url(after=found[size - 1].pk) if len(found) > size else None
        return reply(BillList(list(map(Bill.of, found[:size])), more))


class UnmatchedView(ReadView):
    @documented("list_unmatched_rows", LineList, Limit, After)
    def get(self, request: Request, bill_id: int) -> HttpResponse:
        """The rows of a bill that match no request. They add nothing to spend."""
        bill = get_object_or_404(billing.bills(chosen_ids(request)), pk=bill_id)
        lines, after = billing.unmatched_lines(bill, After(request.GET).line(), Limit(request.GET).size())
        return reply(LineList(list(map(Line.of, lines)), self.next_url(after=after) if after else None))
