from io import BytesIO
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.access import chosen_ids, visible_projects
from dashboard.queries import months
from ingest.bills.errors import BillError
from ingest.bills.files.dates import DAY_FIRST, MONTH_FIRST
from ingest.bills.files.reader import BillReader, Settings
from ingest.bills.files.table import Opener
from ingest.bills.importing import apply_bill, store_bill
from ingest.calls.event import MAX_NAME
from ingest.models import Bill, Project
from ingest.runtime import jobs
from pricing.names import provider_id

MAX_UPLOAD_MB = 500
_UNSAID = {"": "As the file shows"}
_ASKED_WHEN_NEEDED = ("decimal", "dates")


class BillForm(forms.Form):
    file = forms.FileField(label="Bill", help_text=f"CSV, up to {MAX_UPLOAD_MB} MB.")
    project = forms.ChoiceField()
    provider = forms.CharField(
        max_length=MAX_NAME,
        help_text="Who sent the bill, as Logs names them.",
        widget=forms.TextInput({"list": "providers"}),
    )
    rate = forms.DecimalField(
        required=False,
        max_digits=30,
        help_text="Only for a bill in another currency or in credits: the USD that one is worth.",
    )
    id_column = forms.CharField(required=False, help_text="Leave it empty if it has a usual name.")
    cost_column = forms.CharField(required=False, help_text="Leave it empty if it has a usual name.")
    decimal = forms.ChoiceField(
        label="Decimal mark", required=False, choices=_UNSAID | {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"}
    )
    dates = forms.ChoiceField(required=False, choices=_UNSAID | {DAY_FIRST: "Day first", MONTH_FIRST: "Month first"})

    def __init__(self, projects: list[Project], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.projects = {project.name: project for project in projects}
        self.fields["project"] = forms.ChoiceField(choices=[(name, name) for name in self.projects])
        for name in _ASKED_WHEN_NEEDED:
            if not self.data.get(name):
                self.fields[name].widget = forms.HiddenInput()

    def clean_file(self) -> UploadedFile:
        if self.cleaned_data["file"].size > MAX_UPLOAD_MB * 2**20:
            raise forms.ValidationError(f"It is over {MAX_UPLOAD_MB} MB. Import it with `import_bill`.")
        return self.cleaned_data["file"]

    def store(self) -> tuple[Bill, bool] | None:
        """Or else asks for what the file left in doubt."""
        given = self.cleaned_data
        try:
            reader = BillReader(_opener(given["file"]), Settings(*(given[name] for name in Settings._fields)))
            project, provider = self.projects[given["project"]], provider_id(given["provider"])
            return store_bill(project.pk, provider, given["file"].name, reader)
        except BillError as error:
            self.add_error(error.setting or "file", f"{error} Nothing was imported.")
            if error.setting in _ASKED_WHEN_NEEDED:
                self.fields[error.setting].widget = self.base_fields[error.setting].widget
            for name in ("id_column", "cost_column") if error.header else ():
                columns = [(column, column) for column in error.header[:200] if column]
                self.fields[name].widget = forms.Select(choices=[*_UNSAID.items(), *columns])
                self.fields[name].help_text = ""
            return None


def _opener(file: UploadedFile) -> Opener:
    if isinstance(file, TemporaryUploadedFile):
        return lambda: Path(file.temporary_file_path()).open("rb")
    content = file.read()
    return lambda: BytesIO(content)


def upload_page(request: HttpRequest) -> HttpResponse:
    """The file is parsed here and never kept. Matching its rows is the long part, and is a job."""
    projects = visible_projects(request)
    if request.method != "POST":
        form = BillForm(projects, initial=request.GET.dict())
    elif (form := BillForm(projects, request.POST, request.FILES)).is_valid() and (stored := form.store()):
        bill, new = stored
        if bill.state == Bill.State.MATCHING:
            jobs.start(apply_bill, "Match a bill", request.user, bill_id=bill.pk)
        if not new:
            messages.warning(request, "This bill was imported before, so nothing changed.")
        response = redirect("bill", bill.pk)
        if "Prefer" in request.headers:  # a script that followed the redirect would use up the message
            response.status_code = 201
        return response
    return render(request, "billing/upload.html", {"form": form, **months.names_in_use(chosen_ids(request))})
