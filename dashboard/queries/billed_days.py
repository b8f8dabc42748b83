"""Which rows of daily bills are in force, and the stretches of time that they cover."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from dashboard.periods import Period
from ingest.bills.coverage import ready_days, replacements
from ingest.models import Bill, BillDay
from pricing import exchange
from pricing.money import multiplied
from pricing.times import DAY_US, HOUR_US


@dataclass
class BilledDay:
    """One of a biller's days. It is longer where a row charges for longer, such as a month."""

    day: date
    start: int
    end: int
    charges: list[BillDay]


def billed_days(project_id: int, provider: str, month: Period) -> list[BilledDay]:
    """In order of time, and never overlapping, so that no request is compared twice."""
    of_month = list(ready_days(project_id, provider).filter(day__range=month).order_by("start", "id"))
    if not of_month:
        return []
    _convert_to_usd(of_month, provider)
    coverages = replacements(project_id, provider, of_month)
    days: list[BilledDay] = []
    for row in of_month:
        if any(coverage.replaces(row) for coverage in coverages):
            continue
        if not days or (row.day != days[-1].day and row.start >= days[-1].end):
            days.append(BilledDay(row.day, row.start, row.end, []))
        days[-1].end = max(days[-1].end, row.end)
        days[-1].charges.append(row)
    return days


def whole_month_total(project_id: int, provider: str, month: Period) -> int | None:
    """What daily bills charge for a month, in ticks. `None` unless they cover every day, read after it ended."""
    days = billed_days(project_id, provider, month)
    charges = [charge for day in days for charge in day.charges]
    bills = Bill.objects.in_bulk({charge.bill_id for charge in charges})
    if not _spans_month(days, month) or any(bills[each.bill_id].imported_at < each.end for each in charges):
        return None
    # A pull gives its workspace a row for every day, so a day that has none is unknown. A file leaves such days out.
    pulled = {each.account for each in charges if each.account and bills[each.bill_id].is_pulled}
    for day in days:
        is_all_pulled = all(each.account and bills[each.bill_id].is_pulled for each in day.charges)
        if is_all_pulled and pulled - {each.account for each in day.charges}:
            return None
    return sum(charge.amount for charge in charges)


def _spans_month(days: list[BilledDay], month: Period) -> bool:
    if not days or days[0].day != month.first or any(one.end < after.start for one, after in pairwise(days)):
        return False
    return days[-1].end - days[0].start >= len(month.days) * DAY_US - HOUR_US  # less an hour if summer time began


def _convert_to_usd(rows: list[BillDay], provider: str) -> None:
    """A bill is stored in its provider's own dollars, and the requests that it is compared with in USD."""
    rates = exchange.stored()
    bills = Bill.objects.in_bulk({row.bill_id for row in rows})
    in_credit = {pk for pk, bill in bills.items() if not bill.unit.is_foreign_money}
    for row in rows:
        if row.bill_id in in_credit:
            unit_cost = rates.unit_cost(provider, (row.start + row.end) // 2)
            row.amount, row.rounding = multiplied(row.amount, unit_cost), multiplied(row.rounding, unit_cost)
