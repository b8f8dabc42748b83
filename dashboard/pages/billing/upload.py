"""Importing a bill takes two steps: the page shows what it understood, and then the user agrees."""

from io import BytesIO
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.access import chosen_ids, editable_projects, require_editor
from dashboard.pages.billing.form import BillForm
from dashboard.queries import months
from ingest.bills.errors import BillError
from ingest.bills.files.reader import BillReader
from ingest.bills.files.text import Opener
from ingest.bills.importing import OUTCOMES, Outcome, earlier_import, store_bill
from ingest.bills.matching import requests_named
from ingest.bills.messages import sentence, split_notes
from ingest.bills.summary import Summary
from ingest.models import Bill, Job, Project
from ingest.runtime import jobs

SHOWN_ROWS = 5


def upload_page(request: HttpRequest) -> HttpResponse:
    """The file is parsed here and never kept, so the browser sends it for each step. Matching its rows is a job."""
    require_editor(request)
    projects, preview = editable_projects(request), None
    if request.method == "POST":
        form = BillForm(projects, request.POST, request.FILES)
    else:
        form = BillForm(projects, initial=request.GET.dict())
    if form.is_valid():
        file = form.cleaned_data["file"]
        try:
            reader = BillReader(_opener(file), form.settings)
            form.offer_columns(reader.table.header)
            if reader.daily:
                form.show("time_zone")
            summary = Summary(form.cleaned_data["provider"], reader)
            if request.POST.get("agreed") == _agreement(form.project, summary):
                return _import(request, form.project, file.name, summary)
            preview = _preview(form.project, summary)
        except BillError as error:
            form.show_refusal(error)
    context = {"form": form, "preview": preview, **months.names_in_use(chosen_ids(request))}
    return render(request, "billing/upload.html", context)


def _opener(file: UploadedFile) -> Opener:
    if isinstance(file, TemporaryUploadedFile):
        return lambda: Path(file.temporary_file_path()).open("rb")
    content = file.read()
    return lambda: BytesIO(content)


def _agreement(project: Project, summary: Summary) -> str:
    """Changes with the file and with any answer that moves a charge, so only what was shown is imported."""
    return f"{project.pk}:{summary.digest}"


def _preview(project: Project, summary: Summary) -> dict[str, Any]:
    earlier, outcome = earlier_import(project.pk, summary)
    notes, warnings = split_notes(summary.notes)
    ids = {charge.request_id for charge in summary.first_rows} - {""}
    recorded = {name for entry in requests_named(project.pk, ids) for name in entry.ids}
    periods = summary.days.periods
    return {
        "summary": summary,
        "agreement": _agreement(project, summary),
        "project": project,
        "notes": notes,
        "warnings": warnings,
        "problems": [sentence(problem) for problem in summary.reader.problems[:SHOWN_ROWS]],
        "rows": summary.first_rows[:SHOWN_ROWS],
        "ids": len(ids),
        "ids_found": len(ids & recorded),
        "first_day": periods[0].day if periods else None,
        "last_day": periods[-1].day if periods else None,
        "earlier": earlier,
        "changes_nothing": outcome is Outcome.UNCHANGED,
    }


def _import(request: HttpRequest, project: Project, name: str, summary: Summary) -> HttpResponse:
    def start_matching(bill: Bill) -> None:
        if bill.state == Bill.State.MATCHING:
            jobs.enqueue(Job.Kind.MATCH_BILL, request.user, bill_id=bill.pk)

    # The bill and its job appear together, so that no page finds the bill with no one at work on it.
    bill, outcome = store_bill(project.pk, name, summary, by=request.user, on_stored=start_matching)
    if outcome is Outcome.RESUMED:
        start_matching(bill)
    if outcome in OUTCOMES:
        messages.warning(request, OUTCOMES[outcome])
    response = redirect("bill", bill.pk)
    if "Prefer" in request.headers:  # a script that followed the redirect would use up the message
        response.status_code = 201
    return response
