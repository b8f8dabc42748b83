"""Who billed a selection's requests. A message goes to one of them, and must show nothing of the others."""

from dataclasses import dataclass, field

from dashboard.queries.scan import scan
from dashboard.queries.selection import Selection
from ingest.calls.entry import Entry
from ingest.models import Bill
from pricing import causes


@dataclass
class Biller:
    """The sender of a request's imported bill, or else the request's provider."""

    name: str
    requests: int = 0
    differing: int = 0  # requests whose charge is not their cost
    bills: set[int] = field(default_factory=set)

    def among(self, selection: Selection) -> list[Selection]:
        """Its requests, in two parts: those on its bills, and its own that are on none."""
        return [selection.where("bill", *self.bills), selection.where("bill", 0).where("provider", self.name or None)]


def billers_of(selection: Selection) -> list[Biller]:
    """The one with the most to explain first."""
    groups = scan(
        selection,
        """SELECT coalesce(provider, ''), bill, count(*),
            count(*) FILTER (cause NOT IN ($agrees, $below_terms, $unpriced))
        FROM $requests GROUP BY ALL""",
        {"agrees": causes.AGREES, "below_terms": causes.BELOW_TERMS, "unpriced": causes.UNPRICED},
    )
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
