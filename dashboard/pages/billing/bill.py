"""One bill: what became of its rows, and undoing its import."""

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.access import require_editor, stay_in_demo, visible_ids
from dashboard.api.billing import After
from dashboard.pages.paging import page_of
from dashboard.params import MonthChoice
from dashboard.queries import bill_rows, billing
from ingest.bills.importing import is_worked_on
from ingest.bills.messages import sentence, split_notes
from ingest.models import Bill, BillLine, Change, Job
from ingest.runtime import jobs

_PAGE_SIZE = 50
_STATES = (BillLine.UNMATCHED, BillLine.MATCHED, BillLine.REPLACED)


class RowChoice(After):
    rows = forms.ChoiceField(required=False, choices=[(state, state) for state in _STATES])


def bill_page(request: HttpRequest, pk: int) -> HttpResponse:
    bill = _bill(request, pk)
    is_busy = bill.state != Bill.State.READY and is_worked_on(bill)
    if bill.state != Bill.State.READY and not is_busy:
        bill = _bill(request, pk)  # its work may have ended since it was read, which is not stopping early
    stay_in_demo(request, bill.project)
    notes, warnings = split_notes(bill.notes)
    month = bill_rows.month_of(bill)
    context = {
        "bill": bill,
        "notes": notes,
        "warnings": warnings,
        "problems": [sentence(problem) for problem in bill.problems],
        "month": month,
        "back": _billing_url(request, bill),
        "done": bill.matched + bill.unmatched + bill.replaced,
        "is_busy": is_busy,
    }
    if bill.daily:
        context["page"] = page_of(request, bill_rows.days(bill), 62)
    else:
        choice = RowChoice(request.GET)
        state = choice.checked()["rows"] or next((each for each in _STATES if getattr(bill, each)), BillLine.MATCHED)
        lines, after = bill_rows.lines(bill, state, choice.line(), _PAGE_SIZE)
        context |= {"state": state, "rows": bill_rows.with_requests(bill, lines), "after": after}
    return render(request, "billing/bill.html", context)


def _bill(request: HttpRequest, pk: int) -> Bill:
    return get_object_or_404(billing.bills(visible_ids(request)), pk=pk)


def _billing_url(request: HttpRequest, bill: Bill) -> str:
    """Billing as the user left it, or else for the bill's own project and month."""
    if month := MonthChoice(request.GET).checked()["month"]:
        project = request.GET.get("project", "")
    else:
        month, project = bill_rows.month_of(bill), bill.project.name
    query = ({"project": project} if project else {}) | (month.query if month else {})
    return f"{reverse('billing')}?{urlencode(query)}"


@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    bill = _bill(request, pk)
    require_editor(request, bill.project)
    jobs.enqueue(Job.Kind.MATCH_BILL, request.user, bill_id=bill.pk)
    return redirect("bill", pk)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    bill = _bill(request, pk)
    require_editor(request, bill.project)
    back = _billing_url(request, bill)  # while its rows still say which month it is for
    with transaction.atomic():
        if Bill.objects.filter(pk=pk).exclude(state=Bill.State.REMOVING).update(state=Bill.State.REMOVING):
            about = {"name": bill.name, "provider": bill.provider, "amount": bill.amount}
            Change.log(Change.Kind.REMOVED_BILL, request.user, bill.project, **about)
        jobs.enqueue(Job.Kind.REMOVE_BILL, request.user, bill_id=bill.pk)
    messages.success(request, _("{name} is being removed.").format(name=bill.name))
    return redirect(back)
