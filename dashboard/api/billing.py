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
from dashboard.queries import bill_rows, billing, daily_bills
from ingest import models
from pricing.money import plain, usd_text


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
    def of(cls, finding: billing.Finding) -> Self:
        return cls(
            cause=finding.cause,
            percent=finding.percent,
            requests=finding.totals.requests,
            billed=usd_text(finding.totals.billed),
            cost=usd_text(finding.totals.cost),
            difference=usd_text(finding.difference),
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
    def of(cls, account: billing.Account) -> Self:
        compared = account.compared
        return cls(
            provider=account.provider,
            requests=compared.requests,
            billed=usd_text(compared.billed),
            cost=usd_text(compared.cost),
            difference=usd_text(account.difference),
            causes=[Finding.of(finding) for finding in account.findings],
            unpriced_requests=account.unpriced.requests,
            unpriced_billed=usd_text(account.unpriced.billed),
            unbilled_requests=account.unbilled.requests,
        )


class DayRow(Struct):
    project: str
    provider: str
    day: str
    start: str
    end: str
    model: str | None
    requests: int
    unpriced_requests: int
    billed: str
    cost: str | None
    difference: str | None
    cause: str

    @classmethod
    def of(cls, comparison: daily_bills.Comparison, row: daily_bills.DayRow) -> Self:
        return cls(
            project=comparison.project,
            provider=comparison.provider,
            day=row.day.isoformat(),
            start=instant(row.start),
            end=instant(row.end),
            model=row.model or None,
            requests=row.requests,
            unpriced_requests=row.unpriced_requests,
            billed=usd_text(row.billed),
            cost=None if row.unpriced_requests else usd_text(row.cost),
            difference=usd_text(row.difference) if row.is_compared else None,
            cause=row.cause,
        )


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
    repeated: int
    matched: int
    unmatched: int
    replaced: int
    amount: str
    unmatched_amount: str
    own_unit: str | None  # of the file, such as EUR or credits
    own_amount: str

    @classmethod
    def of(cls, bill: models.Bill) -> Self:
        return cls(
            id=bill.pk,
            project=bill.project.name,
            provider=bill.provider,
            name=bill.name,
            daily=bill.daily,
            state=bill.state,
            imported_at=instant(bill.imported_at),
            rows=bill.rows,
            bad_rows=bill.bad_rows,
            repeated=bill.repeated,
            matched=bill.matched,
            unmatched=bill.unmatched,
            replaced=bill.replaced,
            amount=usd_text(bill.amount),
            unmatched_amount=usd_text(bill.unmatched_amount),
            own_unit=bill.unit.name or None,
            own_amount=plain(bill.unit.amount(bill.amount)),
        )


class BillList(Struct):
    results: list[Bill]
    next: str | None


class UnmatchedRow(Struct):
    line: int
    request_id: str
    timestamp: str | None
    model: str | None
    amount: str

    @classmethod
    def of(cls, line: models.BillLine) -> Self:
        return cls(
            line=line.number,
            request_id=line.request_id,
            timestamp=instant(line.timestamp) if line.timestamp else None,
            model=line.model or None,
            amount=usd_text(line.amount),
        )


class UnmatchedRowList(Struct):
    results: list[UnmatchedRow]
    next: str | None


class ReconciliationView(ReadView):
    @documented("get_reconciliation", Reconciliation)
    def get(self, request: Request, month: str) -> HttpResponse:
        """Billed against computed: by provider and cause, and for daily bills by day and model."""
        projects, period = chosen_ids(request), month_in_path(month)
        days = [DayRow.of(each, row) for each in daily_bills.comparisons(projects, period) for row in each.rows]
        return reply(Reconciliation(list(map(Account.of, billing.accounts(projects, period))), days))


class BillsView(ReadView):
    @documented("list_bills", BillList, Limit, After)
    def get(self, request: Request) -> HttpResponse:
        """Imported bills, newest first."""
        size, after = Limit(request.GET).size(), After(request.GET).line()
        bills = billing.bills(chosen_ids(request))
        if after:
            bills = bills.filter(pk__lt=after)
        found = list(bills[: size + 1])
        more = self.next_url(after=found[size - 1].pk) if len(found) > size else None
        return reply(BillList(list(map(Bill.of, found[:size])), more))


class UnmatchedView(ReadView):
    @documented("list_unmatched_rows", UnmatchedRowList, Limit, After)
    def get(self, request: Request, bill_id: int) -> HttpResponse:
        """The rows of a bill that match no request. They add nothing to spend."""
        bill = get_object_or_404(billing.bills(chosen_ids(request)), pk=bill_id)
        lines, after = bill_rows.lines(
            bill, models.BillLine.UNMATCHED, After(request.GET).line(), Limit(request.GET).size()
        )
        return reply(UnmatchedRowList(list(map(UnmatchedRow.of, lines)), self.next_url(after=after) if after else None))
