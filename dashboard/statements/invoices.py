"""Records, corrects and removes invoices, and tells which are in force."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from dashboard.formatting import listed
from dashboard.statements.bill_invoices import bill_invoices
from dashboard.statements.billed_months import billed_months
from dashboard.statements.usage import Sums
from ingest.models import Author, Change, Invoice, Posting, Project
from ingest.runtime.engines import engine
from ingest.runtime.locks import exclusive


class InvoiceError(ValueError):
    """Why nothing was recorded."""


class InForce(NamedTuple):
    """An invoice that was recorded, or the daily bills that stand for one."""

    provider: str
    projects: frozenset[int]  # none for all that no other invoice names
    amount: int
    from_bills: bool = False


def in_force(
    months: Sequence[date], usage: Mapping[date, Sums], charged: Mapping[date, Sequence[Posting]]
) -> dict[date, list[InForce]]:
    """The months' usage, and what closed statements charged for them, tell which projects daily bills are for."""
    found: dict[date, list[InForce]] = defaultdict(list)
    for invoice in Invoice.objects.filter(month__in=months):
        found[invoice.month].append(InForce(invoice.provider, invoice.project_ids, invoice.amount))
    bills = defaultdict(list)
    for billed in billed_months(months):
        if billed.is_whole and not covering(found[billed.month], billed.project, billed.provider):
            bills[billed.month, billed.provider].append(billed)
    for (month, provider), its_bills in bills.items():
        spend = {
            project: sums["spend"]
            for (project, biller), sums in usage[month].items()
            if biller == provider and not covering(found[month], project, provider)
        }
        paid = [posting for posting in charged[month] if posting.provider == provider]
        found[month] += [InForce(provider, *each, from_bills=True) for each in bill_invoices(its_bills, spend, paid)]
    return found


def covering(invoices: Sequence[InForce], project: int, provider: str) -> InForce | None:
    """The invoice that names the project, or else the one that names none."""
    general = None
    for invoice in invoices:
        if invoice.provider == provider and project in invoice.projects:
            return invoice
        if invoice.provider == provider and not invoice.projects:
            general = invoice
    return general


def record(invoice: Invoice, by: Author) -> Invoice | None:
    """Replaces the one with its id, or else the one for the same provider and projects, and returns what that was."""
    with _changing():
        others = Invoice.objects.filter(month=invoice.month)
        replaced = others.filter(pk=invoice.pk).first() if invoice.pk else None
        for other in others.filter(provider=invoice.provider).exclude(pk=invoice.pk):
            if other.project_ids == invoice.project_ids and not replaced:
                replaced = other
            elif other.project_ids == invoice.project_ids or other.project_ids & invoice.project_ids:
                raise _overlap(other)
        invoice.pk = replaced.pk if replaced else None
        invoice.save()
        if not replaced:
            Change.log(Change.Kind.RECORDED_INVOICE, by, **_facts(invoice))
        elif (replaced.provider, replaced.project_ids) != (invoice.provider, invoice.project_ids):
            Change.log(Change.Kind.REMOVED_INVOICE, by, **_facts(replaced))
            Change.log(Change.Kind.RECORDED_INVOICE, by, **_facts(invoice))
        elif replaced.amount != invoice.amount:
            Change.log(Change.Kind.CORRECTED_INVOICE, by, **_facts(invoice), amount_before=replaced.amount)
    return replaced


def remove(invoice: Invoice, by: Author) -> None:
    with _changing():
        if Invoice.objects.filter(pk=invoice.pk).delete()[0]:
            Change.log(Change.Kind.REMOVED_INVOICE, by, **_facts(invoice))


def project_names(invoice: Invoice) -> list[str]:
    """A deleted project keeps the name that it had when the invoice was recorded."""
    names = dict(Project.objects.filter(pk__in=invoice.project_ids).values_list("pk", "name"))
    return sorted(names.get(int(pk), name) for pk, name in invoice.projects.items())


@contextmanager
def _changing() -> Iterator[None]:
    with exclusive("invoices", wait=True), engine().write_queue(), transaction.atomic():
        yield


def _facts(invoice: Invoice) -> dict[str, object]:
    month, projects = f"{invoice.month:%Y-%m}", project_names(invoice)
    return {"month": month, "provider": invoice.provider, "amount": invoice.amount, "projects": projects}


def _overlap(other: Invoice) -> InvoiceError:
    wording = _(
        "Another invoice from {provider} for this month covers {projects}. A project can be on only one: correct or"
        " remove that invoice, or record the sum of both."
    )
    projects = listed(project_names(other)) or _("every project")
    return InvoiceError(wording.format(provider=other.provider, projects=projects))
