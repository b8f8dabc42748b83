"""Brings stored requests up to date with the unit costs and exchange rates, while ingest goes on."""

from collections.abc import Callable
from contextlib import suppress

from django.db.models import Q

from ingest.ledger import store
from ingest.ledger.costing import Costing
from ingest.ledger.credit import unit_cost_of
from ingest.ledger.lanes import Change
from ingest.ledger.locks import writing
from ingest.ledger.posting import post
from ingest.ledger.reports import unpack
from ingest.models import Project, ProjectDeleted, Request
from ingest.runtime import jobs
from pricing import book

PAGE = 500  # requests in one transaction


def apply_unit_costs(progress: Callable[[int, int], object] = jobs.progress) -> dict[str, int]:
    """Unlike a reprice, it keeps each request's rates. Each page is a transaction, so it is safe to stop and repeat."""
    prices = book.current()
    affected = Request.objects.filter(Q(provider__in=prices.exchange.providers) | ~Q(credit=""))
    checked, changed, total = 0, 0, affected.count()
    for project_id in list(Project.objects.values_list("pk", flat=True)):
        with suppress(ProjectDeleted):
            with writing(project_id):
                pass  # waits for a batch that is being recorded at the old unit cost
            for page in store.in_time_order(affected.filter(project_id=project_id), PAGE):
                stale = [e.id for e in page if unit_cost_of(e) != prices.unit_cost(e.provider, e.timestamp)]
                if stale:
                    _convert_again(project_id, stale)
                checked, changed = checked + len(page), changed + len(stale)
                progress(checked, max(total, checked))
    return {"requests_changed": changed}


def _convert_again(project_id: int, pks: list[int]) -> None:
    with writing(project_id) as project:
        costing = Costing(book.current())
        stored = store.entries(Request.objects.filter(pk__in=pks))
        changes: list[Change] = [(old, costing.entry(project_id, unpack(old), old)) for old in stored]
        post(project, changes, costing.cards)
