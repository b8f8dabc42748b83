"""Sums in a provider's own dollars, for a message to its support."""

from django.db.models import QuerySet

from dashboard.queries.totals import total
from ingest.ledger.credit import figures_in_credit
from ingest.models import Request
from ingest.models.measures import Totals


def totals_in_credit(requests: QuerySet[Request]) -> Totals:
    """`cost`, `billed` and `list_saving` are as the provider would state them. The other money stays in USD."""
    totals = total(requests.filter(credit=""))
    cost, billed, list_saving = totals.cost, totals.billed, totals.list_saving
    for text in requests.exclude(credit="").values_list("credit", flat=True).iterator():
        figures = figures_in_credit(text)
        cost += figures.cost or 0
        billed += figures.billed_cost or 0
        list_saving += figures.list_saving
    return total(requests)._replace(cost=cost, billed=billed, list_saving=list_saving)
