"""Sums in a provider's own dollars, for a message to its support."""

from dataclasses import replace
from itertools import islice

from dashboard.queries.aggregate import totals_by, totals_of
from dashboard.queries.scan import stream
from dashboard.queries.selection import Selection
from ingest.ledger.credit import figures_in_credit
from ingest.models import Request
from ingest.models.measures import Totals
from ingest.runtime.sql import snapshot
from pricing import exchange

_PAGE = 900


def totals_in_credit(selection: Selection) -> Totals:
    """`cost`, `billed` and `list_saving` are as the provider would state them. The other money stays in USD.

    Where there is credit, pruned requests are left out, since only their USD is known.
    """
    with snapshot():
        with_unit_cost = exchange.stored().providers
        if not with_unit_cost or with_unit_cost.isdisjoint(totals_by(selection, "provider")):
            return totals_of(selection)
        # Every request passes a minimum on its id, and no rollup can apply one.
        still_stored = replace(selection, at_least={"id": 0, **selection.at_least})
        totals = totals_of(still_stored)
        cost, billed, list_saving = totals.cost, totals.billed, totals.list_saving
        ids = (pk for (pk,) in stream(selection.where("provider", *with_unit_cost), "SELECT id FROM $requests"))
        while page := list(islice(ids, _PAGE)):
            rows = Request.objects.filter(pk__in=page).exclude(credit="")
            for credit, cost_usd, billed_usd, saving_usd in rows.values_list(
                "credit", "cost", "billed_cost", "list_saving"
            ):
                own = figures_in_credit(credit)
                cost += (own.cost or 0) - (cost_usd or 0)
                billed += (own.charge or 0) - (billed_usd or 0)
                list_saving += own.list_saving - saving_usd
    return totals._replace(cost=cost, billed=billed, list_saving=list_saving)
