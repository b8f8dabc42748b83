from django.contrib import messages
from django.db import transaction
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard.access import require_editor, stay_in_demo, visible_ids
from dashboard.api.billing import After
from dashboard.periods import Period
from dashboard.queries import billing
from ingest.bills.messages import sentence, split_notes
from ingest.models import Bill, Change, Job
from ingest.runtime import jobs


def bill_page(request: HttpRequest, pk: int) -> HttpResponse:
    has_job = _has_job(pk)  # asked first, or a job that ends meanwhile would make its bill look abandoned
    bill = get_object_or_404(billing.bills(visible_ids(request)), pk=pk)
    stay_in_demo(request, bill.project)
    lines, after = billing.unmatched_lines(bill, After(request.GET).line(), 50)
    last_day = bill.days.aggregate(last=Max("day"))["last"] if bill.daily else billing.day_of_a_match(bill)
    notes, warnings = split_notes(bill.notes)
    context = {
        "bill": bill,
        "notes": notes,
        "warnings": warnings,
        "problems": [sentence(problem) for problem in bill.problems],
        "lines": lines,
        "after": after,
        "month": last_day and Period.month(last_day),
        "done": bill.matched + bill.unmatched + bill.replaced,
        "matching_now": bill.state == Bill.State.MATCHING and has_job,
    }
    return render(request, "billing/bill.html", context)


def _has_job(bill_id: int) -> bool:
    unfinished = Job.objects.filter(state__in=[Job.State.WAITING, Job.State.RUNNING])
    return unfinished.filter(arguments__bill_id=bill_id).exists()


@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    bill = get_object_or_404(billing.bills(visible_ids(request)), pk=pk)
    require_editor(request, bill.project)
    jobs.enqueue(Job.Kind.MATCH_BILL, request.user, bill_id=bill.pk)
    return redirect("bill", pk)


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    bill = get_object_or_404(billing.bills(visible_ids(request)), pk=pk)
    require_editor(request, bill.project)
    with transaction.atomic():
        if Bill.objects.filter(pk=pk).exclude(state=Bill.State.REMOVING).update(state=Bill.State.REMOVING):
            about = {"name": bill.name, "provider": bill.provider, "amount": bill.amount}
            Change.log(Change.Kind.REMOVED_BILL, request.user, bill.project, **about)
        jobs.enqueue(Job.Kind.REMOVE_BILL, request.user, bill_id=bill.pk)
    messages.success(request, _("The bill is being removed. Its requests get their earlier figures back."))
    return redirect("billing")
