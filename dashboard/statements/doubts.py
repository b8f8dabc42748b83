"""What is still doubtful about an open month, for whoever is about to close it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Sum
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from dashboard.formatting import dollars, listed, number, percent
from dashboard.periods import Period
from dashboard.statements.billed_months import billed_months
from dashboard.statements.invoices import covering
from dashboard.statements.lines import summed_by
from dashboard.statements.postings import Statement, invoices_in_force
from ingest.ledger.statement_months import month_before
from ingest.models import Batch, DailyRollup, FailedEvent, Job
from pricing.money import to_usd

LARGE_DIFFERENCE = 0.1  # of recorded spend, past which an invoice may be mistyped or for other projects
_JOBS_THAT_MOVE_MONEY = (
    *(Job.Kind.MATCH_BILL, Job.Kind.REMOVE_BILL, Job.Kind.REPRICE),
    *(Job.Kind.SETTLE_SPEND, Job.Kind.APPLY_UNIT_COSTS, Job.Kind.RETRY_FAILED_EVENTS),
)


class Doubt(NamedTuple):
    sentence: str
    path: str = ""  # of the page that shows or mends it


def doubts(statement: Statement) -> list[Doubt]:
    """Of the whole statement, so only for staff."""
    of_money = [*_of_invoices(statement), *_of_shared_bills(statement), *_of_prices(statement)]
    return [*of_money, *_of_pending_work(), *_of_order(statement)]


def _of_invoices(statement: Statement) -> Iterator[Doubt]:
    own = [posting for posting in statement.postings if posting.origin == statement.month]
    uninvoiced = defaultdict(list)
    for posting in own:
        if posting.totals.requests and not posting.invoice:
            uninvoiced[posting.provider, posting.subscription].append(posting)
        elif posting.totals.requests and posting.subscription and posting.invoice and not posting.invoice["spread_by"]:
            uninvoiced[posting.provider, True].append(posting)
    for (provider, subscription), postings in sorted(uninvoiced.items()):
        if subscription:
            wording = _("The subscription at {provider} has no fee recorded for {projects}.")
        else:
            wording = _("There is no invoice from {provider} for {projects}.")
        projects = listed(posting.project_name for posting in postings)
        yield Doubt(wording.format(provider=provider, projects=projects), _invoice_form(statement, provider))

    invoiced = {(posting.project_pk, posting.provider) for posting in own if posting.invoice}
    for billed in billed_months([statement.month]):
        if not billed.is_whole and (billed.project, billed.provider) not in invoiced:
            wording = _("Daily bills from {provider} come to {amount}, but do not cover the whole month.")
            path = reverse("billing", query=Period.month(statement.month).query)
            yield Doubt(wording.format(provider=billed.provider, amount=dollars(to_usd(billed.amount))), path)

    for provider in sorted(
        {posting.provider for posting in own if posting.is_unused_invoice and posting.invoice_share}
    ):
        wording = _("An invoice from {provider} has no recorded usage. Is the name the same as in Logs?")
        yield Doubt(wording.format(provider=provider))
    by_spend = [posting for posting in own if posting.invoice and posting.invoice["spread_by"] == "spend"]
    for provider, line in sorted(summed_by(by_spend, lambda posting: posting.provider).items()):
        if line.usage > 0 and abs(line.invoice_share) > max(line.usage * LARGE_DIFFERENCE, 1):
            wording = _("The invoice from {provider} differs from recorded spend by {percent}.")
            yield Doubt(wording.format(provider=provider, percent=percent(abs(line.invoice_share) / line.usage)))


def _of_shared_bills(statement: Statement) -> Iterator[Doubt]:
    """Which projects daily bills are for is inferred, so it is told wherever it could be otherwise."""
    used = [posting for posting in statement.postings if posting.origin == statement.month and posting.exact_usage > 0]
    in_force = invoices_in_force(statement)
    for invoice in (invoice for invoice in in_force if invoice.from_bills):
        at_provider = [posting for posting in used if posting.provider == invoice.provider]
        spend = {posting.project_name: posting.exact_usage for posting in at_provider}
        covered = [p.project_name for p in at_provider if covering(in_force, p.project_pk, p.provider) == invoice]
        excess = invoice.amount - sum(spend[name] for name in covered)
        facts = {"provider": invoice.provider, "amount": dollars(to_usd(invoice.amount))}
        path = _invoice_form(statement, invoice.provider)
        if len(invoice.projects) != 1 and covered:
            wording = _(
                "Daily bills of {amount} from {provider} seem to be shared, so they count once, for {projects}."
                " If that is wrong, record the invoices."
            )
            yield Doubt(wording.format(**facts, projects=listed(covered)), path)
        if others := [name for name in spend if name not in covered and spend[name] < 2 * excess]:
            wording = _(
                "Daily bills of {amount} from {provider} may also hold the usage of {projects}, which would then"
                " count twice. If they do, record one invoice for all."
            )
            yield Doubt(wording.format(**facts, projects=listed(others)), path)


def _invoice_form(statement: Statement, provider: str) -> str:
    return reverse("close-month", args=[f"{statement.month:%Y-%m}"], query={"provider": provider}, fragment="invoice")


def _of_prices(statement: Statement) -> Iterator[Doubt]:
    own = [posting for posting in statement.postings if posting.origin == statement.month]
    month = Period.month(statement.month).query
    if count := sum(posting.totals.unpriced_requests for posting in own):
        wording = ngettext("{count} request has no price.", "{count} requests have no price.", count)
        yield Doubt(wording.format(count=number(count)), reverse("logs", query=month | {"flag": "cost_unknown"}))
    if count := sum(posting.sums.get("assumed_requests", 0) for posting in own if not posting.invoice):
        wording = ngettext("{count} request uses an assumed rate.", "{count} requests use an assumed rate.", count)
        yield Doubt(wording.format(count=number(count)), reverse("logs", query=month | {"flag": "assumed_rate"}))


def _of_pending_work() -> Iterator[Doubt]:
    """These may be of any month, which is not known until they are done."""
    real = {"project__generated": False, "project__deleted": False}
    if count := Batch.objects.filter(**real).aggregate(events=Sum("events"))["events"]:
        wording = ngettext(
            "{count} event is waiting to be recorded.", "{count} events are waiting to be recorded.", count
        )
        yield Doubt(wording.format(count=number(count)), reverse("settings-system"))
    if count := FailedEvent.objects.filter(**real).count():
        wording = ngettext("{count} event could not be recorded.", "{count} events could not be recorded.", count)
        yield Doubt(wording.format(count=number(count)), reverse("settings-system"))
    if Job.objects.filter(kind__in=_JOBS_THAT_MOVE_MONEY, finished_at=None).exists():
        yield Doubt(
            _("A job that changes spend, such as a reprice or a bill's import, has not finished."),
            reverse("settings-system"),
        )


def _of_order(statement: Statement) -> Iterator[Doubt]:
    before = Period.month(month_before(statement.month))
    closed = statement.calendar.closed
    if before.first in closed or not any(month < before.first for month in closed):
        return
    if DailyRollup.objects.filter(day__range=before, project__generated=False).exists():
        path = reverse("close-month", args=[before.query["month"]])
        yield Doubt(_("{month} is still open.").format(month=before), path)
