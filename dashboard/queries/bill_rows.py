"""The rows of one bill, and the requests that they pay for."""

from collections import Counter, defaultdict
from datetime import date
from statistics import median_low
from typing import NamedTuple

from django.db.models import Max

from dashboard import words
from dashboard.periods import Period, local
from dashboard.words.causes import cause_of_charge
from ingest.bills.coverage import replacements
from ingest.bills.matching import requests_named
from ingest.calls.entry import Entry
from ingest.models import Bill, BillLine


class Row(NamedTuple):
    line: BillLine
    requests: list[Entry]  # several for retries; none if it matches none, or they were pruned

    @property
    def cause(self) -> words.Text:
        """Empty unless the row pays for exactly one request."""
        if len(self.requests) != 1 or not (request := self.requests[0]).cause:
            return ""
        return cause_of_charge(request.cause, request.billed_cost or 0, request.cost or 0)


class Day(NamedTuple):
    day: date
    amount: int
    replaced: int | None  # the part that later bills count in place of; None if there is no such row


def lines(bill: Bill, state: str, after: int, limit: int) -> tuple[list[BillLine], int | None]:
    """A page of the rows in one state, in the file's order, and the `after` of the next page, if any."""
    found = list(
        BillLine.objects.filter(bill_id=bill.pk, state=state, number__gt=after).order_by("number")[: limit + 1]
    )
    return found[:limit], found[limit - 1].number if len(found) > limit else None


def with_requests(bill: Bill, page: list[BillLine]) -> list[Row]:
    """A replaced row's request is on a later bill."""
    by_id = defaultdict(list)
    for entry in requests_named(
        bill.project_id, {line.request_id for line in page if line.state != BillLine.UNMATCHED}
    ):
        for name in entry.ids:
            by_id[name, BillLine.MATCHED if entry.bill == bill.pk else BillLine.REPLACED].append(entry)
    return [Row(line, by_id[line.request_id, line.state]) for line in page]


def days(bill: Bill) -> list[Day]:
    rows = list(bill.days.all())
    later = replacements(bill.project_id, bill.provider, rows)
    amounts: Counter[date] = Counter()
    replaced: Counter[date] = Counter()
    for row in rows:
        amounts[row.day] += row.amount
        if any(coverage.replaces(row) for coverage in later):
            replaced[row.day] += row.amount
    return [Day(day, amount, replaced.get(day)) for day, amount in sorted(amounts.items())]


def month_of(bill: Bill) -> Period | None:
    """That of a daily bill's last day, or else of a typical request that the first rows match."""
    if bill.daily:
        last = bill.days.aggregate(last=Max("day"))["last"]
        return Period.month(last) if last else None
    ids = BillLine.objects.filter(bill_id=bill.pk).order_by("number").values_list("request_id", flat=True)[:100]
    times = [entry.timestamp for entry in requests_named(bill.project_id, set(ids)) if entry.bill == bill.pk]
    return Period.month(local(median_low(times)).date()) if times else None
