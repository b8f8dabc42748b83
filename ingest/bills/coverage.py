"""Which of two daily bills counts where they overlap."""

from collections import defaultdict
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Self

from django.db.models import Max, Min, QuerySet

from ingest.bills.files import headers
from ingest.models import Bill, BillDay

ORGANIZATION_COLUMN = "account"  # of a pull that names its organization


class Coverage(NamedTuple):
    """The time and the accounts that one bill speaks for."""

    bill_id: int
    start: int
    end: int
    accounts: dict[str, set[str]]  # by the column that names them

    @classmethod
    def of(cls, bill_id: int) -> Self:
        rows = BillDay.objects.filter(bill_id=bill_id)
        accounts = defaultdict(set)
        for account in rows.values_list("account", flat=True).distinct():
            accounts[_column_of(account)].add(account)
        start, end = rows.aggregate(Min("start"), Max("end")).values()
        return cls(bill_id, start or 0, end or 0, accounts)

    def replaces(self, row: BillDay) -> bool:
        """A later bill replaces what it overlaps, unless it is for other workspaces or keys."""
        if self.bill_id <= row.bill_id or self.end <= row.start or row.end <= self.start:
            return False
        comparable = self.accounts.get(_column_of(row.account)) if row.account else None
        return not comparable or row.account in comparable


def replacements(project_id: int, provider: str, rows: list[BillDay]) -> list[Coverage]:
    """The bills that replace any of these rows."""
    if not rows:
        return []
    start, end = min(row.start for row in rows), max(row.end for row in rows)
    nearby = ready_days(project_id, provider).filter(start__lt=end, end__gt=start)
    coverages = map(Coverage.of, nearby.values_list("bill_id", flat=True).distinct())
    return [coverage for coverage in coverages if any(map(coverage.replaces, rows))]


def ready_days(project_id: int, provider: str) -> QuerySet[BillDay]:
    return BillDay.objects.filter(bill__project_id=project_id, bill__provider=provider, bill__state=Bill.State.READY)


@lru_cache(1024)
def account_key(column: str, name: str) -> str:
    """Hashed, since it only has to tell one workspace or key from another."""
    return f"{headers.bare(column)}:{blake2b(name.casefold().encode(), digest_size=8).hexdigest()}"


def _column_of(account: str) -> str:
    return account.partition(":")[0]
