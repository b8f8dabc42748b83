"""What daily bills charged for a month. Where they cover all of it, they stand for its invoice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Count, Max

from dashboard.periods import Period
from dashboard.queries.billed_days import billed_days, whole_month_total
from ingest.bills.coverage import ORGANIZATION_COLUMN
from ingest.models import Bill
from pricing.models import PriceChange

_VERSION = ("pk", "imported_at", "amount")  # a pulled bill is revised in place


class BilledMonth(NamedTuple):
    month: date
    project: int
    provider: str
    amount: int
    is_whole: bool
    days: dict[date, int]  # those with a charge
    accounts: frozenset[str]  # the workspaces, keys or organizations that the bills name
    is_of_organization: bool  # pulled, with no workspace chosen
    read_at: int


def billed_months(months: Sequence[date]) -> Iterator[BilledMonth]:
    bills = defaultdict(list)
    ready = Bill.objects.filter(daily=True, state=Bill.State.READY, project__deleted=False, project__generated=False)
    for project, provider, *bill in ready.order_by("pk").values_list("project_id", "provider", *_VERSION):
        bills[project, provider].append(tuple(bill))
    prices = tuple(PriceChange.objects.aggregate(Count("pk"), Max("created_at")).values()) if bills else ()
    for (project, provider), imports in sorted(bills.items()):
        version = tuple(imports)
        for month in months:
            if found := _billed_month(month, project, provider, version, prices):
                yield found


@lru_cache(4096)
def _billed_month(month: date, project: int, provider: str, bills: object, prices: object) -> BilledMonth | None:
    """Kept until a bill or a unit cost changes, since an open month asks for every closed month before it."""
    period = Period.month(month)
    days = billed_days(project, provider, period)
    if not days:
        return None
    charges = [charge for day in days for charge in day.charges]
    in_force = Bill.objects.in_bulk({charge.bill_id for charge in charges})
    pulled = [charge.account for charge in charges if in_force[charge.bill_id].is_pulled]
    return BilledMonth(
        month,
        project,
        provider,
        amount=sum(charge.amount for charge in charges),
        is_whole=whole_month_total(project, provider, period) is not None,
        days={day.day: amount for day in days if (amount := sum(charge.amount for charge in day.charges))},
        accounts=frozenset(charge.account for charge in charges if charge.account),
        is_of_organization=any(account.partition(":")[0] in ("", ORGANIZATION_COLUMN) for account in pulled),
        read_at=max(bill.imported_at for bill in in_force.values()),
    )
