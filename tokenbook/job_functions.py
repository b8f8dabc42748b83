"""The function that runs each kind of job. Queued jobs hold arguments by name, so renaming one needs a migration."""

from collections.abc import Callable

from ingest.bills.importing import apply_bill, remove_bill
from ingest.intake import failed_events
from ingest.ledger.deletion import finish_deletions
from ingest.ledger.reprice import reprice
from ingest.ledger.subscription import settle_spend
from ingest.ledger.unit_costs import apply_unit_costs
from ingest.models import Job
from ingest.sources import catalog, demo

BY_KIND: dict[str, Callable[..., object]] = {
    Job.Kind.MATCH_BILL: apply_bill,
    Job.Kind.REMOVE_BILL: remove_bill,
    Job.Kind.REPRICE: reprice,
    Job.Kind.UPDATE_CATALOG: catalog.update,
    Job.Kind.SETTLE_SPEND: settle_spend,
    Job.Kind.APPLY_UNIT_COSTS: apply_unit_costs,
    Job.Kind.RETRY_FAILED_EVENTS: failed_events.retry,
    Job.Kind.FILL_DEMO: demo.fill,
    Job.Kind.DELETE_PROJECTS: finish_deletions,
}
