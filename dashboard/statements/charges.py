"""A statement by project, provider and model at once, as FOCUS needs it."""

from collections.abc import Iterator
from typing import NamedTuple

from dashboard.periods import Period
from dashboard.statements import files, lines, usage
from dashboard.statements.postings import Statement, statement_of
from dashboard.statements.scope import Scope
from dashboard.statements.split import EXACT, MONEY
from ingest.columns import duck
from ingest.models.measures import Totals
from ingest.models.statements import STATED_MEASURES
from ingest.runtime.sql import snapshot
from pricing.items import BUCKETS


class Charge(NamedTuple):
    project: str  # empty for an invoice that belongs to no project
    project_id: int
    provider: str
    model: str
    is_unused_invoice: bool
    subscription: bool
    totals: Totals
    bucket_costs: dict[str, int]  # list cost in ticks; what else `totals.cost` holds is in no bucket
    usage: int  # cents
    invoice_share: int
    adjustment: int

    @property
    def amount(self) -> int:
        return self.usage + self.invoice_share + self.adjustment


class Charges(NamedTuple):
    closed: bool
    start: int
    end: int
    rows: list[Charge]


def charges(month: Period, scope: Scope) -> Charges:
    with snapshot():
        statement = statement_of(month.first, scope)
        add_bucket_costs(statement)
        found = list(_lines(statement))
    # An account's posting for the month itself comes last, and so stands for it.
    accounts = {(p.project_pk, p.provider, p.is_unused_invoice): p for p in statement.postings}
    rows = []
    for project, provider, line in found:
        is_unused = line.kind == lines.UNUSED_INVOICE
        posting, model = accounts[project, provider, is_unused], line.key or ""
        costs = dict(zip(BUCKETS, posting.bucket_costs.get(model, [0] * len(BUCKETS)), strict=True))
        names = posting.project_name, project, provider, model
        money = line.usage, line.invoice_share, line.adjustment
        rows.append(Charge(*names, is_unused, posting.subscription, line.totals, costs, *money))
    start, end = statement.calendar.start(month.first), statement.calendar.end(month.first)
    return Charges(bool(statement.closed), start, end, sorted(rows, key=lambda row: row[:5]))


def add_bucket_costs(statement: Statement) -> None:
    """It reads every request of an open month, so only an export and closing ask for it."""
    own = [draft.posting for draft in statement.drafts if draft.posting.totals.requests]
    costs = {pk: usage.bucket_costs(statement.calendar, statement.month, pk) for pk in {p.project_pk for p in own}}
    for posting in own:
        posting.bucket_costs = dict(costs[posting.project_pk][posting.provider])


def _lines(statement: Statement) -> Iterator[tuple[int, str, lines.Line]]:
    with duck.cursor() as cursor, files.scratch_folder() as folder:
        if rows := lines.project_lines(cursor, folder, statement, "model", STATED_MEASURES):
            columns = ", ".join((*MONEY, *EXACT, *STATED_MEASURES))
            for project, provider, *row in cursor.run(f"SELECT project, biller, value, {columns} FROM ({rows})"):
                yield project, provider, lines.line_of(row, STATED_MEASURES)
    unused = [posting for posting in statement.postings if posting.is_unused_invoice]
    for (project, provider), line in lines.summed_by(unused, lambda p: (p.project_pk, p.provider)).items():
        yield project, provider, line._replace(kind=lines.UNUSED_INVOICE)
