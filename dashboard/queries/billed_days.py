"""Which rows of daily bills are in force, and the stretches of time that they cover."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from django.db.models import Max, Min

from dashboard.periods import Period
from ingest.models import Bill, BillDay
from pricing import exchange
from pricing.money import multiplied


@dataclass
class BilledDay:
    """One of a biller's days. It is longer where a row charges for longer, such as a month."""

    day: date
    start: int
    end: int
    charges: list[BillDay]


class _Coverage(NamedTuple):
    """The time and the accounts that one bill speaks for."""

    bill_id: int
    start: int
    end: int
    accounts: dict[str, set[str]]  # by the column that names them

    def replaces(self, row: BillDay) -> bool:
        """A later bill replaces what it overlaps, unless it is for other workspaces or keys."""
        if self.bill_id <= row.bill_id or self.end <= row.start or row.end <= self.start:
            return False
        comparable = self.accounts.get(_column_of(row.account)) if row.account else None
        return not comparable or row.account in comparable


def _column_of(account: str) -> str:
    return account.partition(":")[0]


def billed_days(project_id: int, provider: str, month: Period) -> list[BilledDay]:
    """In order of time, and never overlapping, so that no request is compared twice."""
    rows = BillDay.objects.filter(bill__project_id=project_id, bill__provider=provider, bill__state=Bill.State.READY)
    of_month = list(rows.filter(day__range=month).order_by("start", "id"))
    if not of_month:
        return []
    _convert_to_usd(of_month, provider)
    nearby = rows.filter(start__lt=max(row.end for row in of_month), end__gt=of_month[0].start)
    coverages = [_coverage(bill_id) for bill_id in nearby.values_list("bill_id", flat=True).distinct()]
    days: list[BilledDay] = []
    for row in of_month:
        if any(coverage.replaces(row) for coverage in coverages):
            continue
        if not days or (row.day != days[-1].day and row.start >= days[-1].end):
            days.append(BilledDay(row.day, row.start, row.end, []))
        days[-1].end = max(days[-1].end, row.end)
        days[-1].charges.append(row)
    return days


def _convert_to_usd(rows: list[BillDay], provider: str) -> None:
    """A bill is stored in its provider's own dollars, and the requests that it is compared with in USD."""
    rates = exchange.stored()
    bills = Bill.objects.in_bulk({row.bill_id for row in rows})
    in_credit = {pk for pk, bill in bills.items() if not bill.unit.is_foreign_money}
    for row in rows:
        if row.bill_id in in_credit:
            unit_cost = rates.unit_cost(provider, (row.start + row.end) // 2)
            row.amount, row.rounding = multiplied(row.amount, unit_cost), multiplied(row.rounding, unit_cost)


def _coverage(bill_id: int) -> _Coverage:
    rows = BillDay.objects.filter(bill_id=bill_id)
    accounts = defaultdict(set)
    for account in rows.values_list("account", flat=True).distinct():
        accounts[_column_of(account)].add(account)
    start, end = rows.aggregate(Min("start"), Max("end")).values()
    return _Coverage(bill_id, start or 0, end or 0, accounts)
