"""Who billed a selection's requests. A message goes to one of them, and must show nothing of the others."""

from dataclasses import dataclass, field

from django.db.models import Count, Q, QuerySet

from ingest.calls.entry import Entry
from ingest.models import Bill, Request
from pricing import causes


@dataclass
class Biller:
    """The sender of a request's imported bill, or else the request's provider."""

    name: str
    requests: int = 0
    differing: int = 0  # requests whose charge is not their cost
    bills: set[int] = field(default_factory=set)

    def among(self, rows: QuerySet[Request]) -> QuerySet[Request]:
        return rows.filter(Q(bill__in=self.bills) | Q(bill=0, provider=self.name))


def billers_of(rows: QuerySet[Request]) -> list[Biller]:
    """The one with the most to explain first."""
    differs = ~Q(cause__in=("", causes.AGREES, causes.UNPRICED))
    groups = list(rows.order_by().values_list("provider", "bill").annotate(Count("pk"), odd=Count("pk", differs)))
    senders = _senders({bill for _, bill, _, _ in groups})
    found: dict[str, Biller] = {}
    for provider, bill, requests, differing in groups:
        name = senders.get(bill, provider)
        biller = found.setdefault(name, Biller(name))
        biller.requests += requests
        biller.differing += differing
        if bill:
            biller.bills.add(bill)
    return sorted(found.values(), key=lambda biller: (-biller.differing, -biller.requests, biller.name))


def biller_of(entry: Entry) -> str:
    return _senders({entry.bill}).get(entry.bill, entry.provider)


def _senders(bills: set[int]) -> dict[int, str]:
    return dict(Bill.objects.filter(pk__in=bills - {0}).values_list("pk", "provider"))
