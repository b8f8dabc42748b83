"""For staff: a month's invoices, what is still doubtful, and closing or reopening it. Its money is in USD."""

from operator import itemgetter
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard import currency
from dashboard.access import staff_only
from dashboard.formatting import listed
from dashboard.pages.statements.amounts import Writer
from dashboard.params import Checked, month_in_path
from dashboard.periods import Period
from dashboard.statements import cents, closing, invoices
from dashboard.statements.billed_months import billed_months
from dashboard.statements.doubts import doubts
from dashboard.statements.forms import InvoiceForm
from dashboard.statements.lines import Line
from dashboard.statements.postings import Statement, invoices_in_force, statement_of
from dashboard.statements.scope import WHOLE
from ingest.models import Invoice, Project
from ingest.runtime.sql import snapshot
from pricing.exchange import USD


class Editing(Checked):
    edit = forms.IntegerField(required=False, min_value=1, max_value=10**9)


class SeenTotal(Checked):
    total = forms.IntegerField(required=False)  # in cents, as the page showed it


@staff_only
def closing_page(request: HttpRequest, month: str) -> HttpResponse:
    period = month_in_path(month)
    if request.method == "POST":
        return _close(request, period)
    editing = _invoice(period, Editing(request.GET).checked()["edit"])
    initial = _fields_of(editing) if editing else {name: request.GET.get(name) for name in ("provider", "amount")}
    return _page(request, period, InvoiceForm(None, period, initial=initial), editing)


def _close(request: HttpRequest, month: Period) -> HttpResponse:
    try:
        closing.close(month, request.user, SeenTotal(request.POST).checked()["total"])
    except closing.ClosingError as error:
        messages.error(request, str(error))
        return _back(month)
    messages.success(request, _("{month} is closed.").format(month=month))
    return redirect("statement", month.query["month"])


@staff_only
@require_POST
def reopen(request: HttpRequest, month: str) -> HttpResponse:
    period = month_in_path(month)
    try:
        closing.reopen(period, request.user)
        messages.success(request, _("{month} is open again.").format(month=period))
    except closing.ClosingError as error:
        messages.error(request, str(error))
    return _back(period)


@staff_only
@require_POST
def save_invoice(request: HttpRequest, month: str, pk: int | None = None) -> HttpResponse:
    period = month_in_path(month)
    form, editing = InvoiceForm(request.POST, period), _invoice(period, pk)
    if not form.is_valid():
        return _page(request, period, form, editing, status=400)
    invoice = form.invoice()
    if editing:  # the form cannot show a deleted project, which must stay on the invoice
        live = set(Project.objects.values_list("pk", flat=True))
        invoice.pk = editing.pk
        invoice.projects |= {key: name for key, name in editing.projects.items() if int(key) not in live}
    try:
        replaced = invoices.record(invoice, request.user)
    except invoices.InvoiceError as error:
        form.add_error(None, str(error))
        return _page(request, period, form, editing, status=400)
    wording = (
        _("The invoice from {provider} is corrected.") if replaced else _("The invoice from {provider} is recorded.")
    )
    messages.success(request, wording.format(provider=invoice.provider))
    return _back(period)


@staff_only
@require_POST
def remove_invoice(request: HttpRequest, month: str, pk: int) -> HttpResponse:
    period = month_in_path(month)
    invoice = get_object_or_404(Invoice, month=period.first, pk=pk)
    invoices.remove(invoice, request.user)
    messages.success(request, _("The invoice from {provider} is removed.").format(provider=invoice.provider))
    return _back(period)


def _page(
    request: HttpRequest, month: Period, form: InvoiceForm, editing: Invoice | None, status: int = 200
) -> HttpResponse:
    with currency.showing(currency.DOLLAR), snapshot():
        statement = statement_of(month.first, WHOLE)
        recorded = Invoice.objects.filter(month=month.first).order_by("provider", "pk")
        context = {
            "month": month,
            "statement": statement,
            "total": Writer(Line.summing(statement.postings), currency.DOLLAR).total,
            "has_ended": closing.has_ended(statement),
            "doubts": [] if statement.closed else doubts(statement),
            "next_open": Period.month(statement.calendar.first_open_after(month.first)),
            "invoices": [(invoice, listed(invoices.project_names(invoice))) for invoice in recorded],
            "bills": _bills(statement),
            "providers": sorted({posting.provider for posting in statement.postings}),
            "form": form,
            "editing": editing,
        }
        return render(request, "statements/closing.html", context, status=status)


def _bills(statement: Statement) -> list[dict[str, Any]]:
    """The daily bills that cover the month, and whether each stands for an invoice or has given way to one."""
    in_force, projects = invoices_in_force(statement), Project.objects.in_bulk()
    rows, counted = [], set()
    for billed in sorted(billed_months([statement.month]), key=lambda billed: -billed.read_at):
        if billed.is_whole and (invoice := invoices.covering(in_force, billed.project, billed.provider)):
            rows.append(
                {
                    "provider": billed.provider,
                    "project": projects[billed.project],
                    "amount": cents.nearest(billed.amount) * cents.CENT,
                    "as_text": cents.text(cents.nearest(billed.amount)),
                    "counts": invoice.from_bills and invoice not in counted,
                    "is_copy": invoice.from_bills and invoice in counted,
                    "is_for_all": not invoice.projects,
                }
            )
            counted.add(invoice)
    return sorted(rows, key=itemgetter("provider"))


def _invoice(month: Period, pk: int | None) -> Invoice | None:
    return None if pk is None else get_object_or_404(Invoice, month=month.first, pk=pk)


def _fields_of(invoice: Invoice) -> dict[str, Any]:
    return {
        "provider": invoice.provider,
        "amount": invoice.own_amount or cents.text(cents.nearest(invoice.amount)),
        "currency": invoice.currency or USD,
        "projects": list(invoice.project_ids),
    }


def _back(month: Period) -> HttpResponse:
    return redirect("close-month", month.query["month"])
