from io import BytesIO
from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from dashboard.access import chosen_ids, visible_projects
from dashboard.queries import months
from ingest.bills.errors import BillError
from ingest.bills.files.dates import DAY_FIRST, MONTH_FIRST
from ingest.bills.files.reader import BillReader, Settings
from ingest.bills.files.table import Opener
from ingest.bills.importing import store_bill
from ingest.calls.event import MAX_NAME
from ingest.models import Bill, Job, Project
from ingest.runtime import jobs
from pricing.names import provider_id

MAX_UPLOAD_MB = 500
_NO_CHOICE = {"": _("As the file shows")}
_ASKED_WHEN_NEEDED = ("decimal", "dates")


class BillForm(forms.Form):
    file = forms.FileField(label=_("Bill"), help_text=format_lazy(_("CSV, up to {limit} MB."), limit=MAX_UPLOAD_MB))
    project = forms.ChoiceField()
    provider = forms.CharField(
        label=_("Provider"),
        max_length=MAX_NAME,
        help_text=_("Who sent the bill, as Logs names them."),
        widget=forms.TextInput({"list": "providers"}),
    )
    rate = forms.DecimalField(
        label=_("Rate"),
        required=False,
        max_digits=30,
        help_text=_("Only for a bill in another currency or in credits: the USD that one is worth."),
    )
    id_column = forms.CharField(
        label=_("Id column"), required=False, help_text=_("Leave it empty if it has a usual name.")
    )
    cost_column = forms.CharField(
        label=_("Cost column"), required=False, help_text=_("Leave it empty if it has a usual name.")
    )
    decimal = forms.ChoiceField(
        label=_("Decimal mark"),
        required=False,
        choices=_NO_CHOICE | {"point": _("Point: 1,234.5"), "comma": _("Comma: 1.234,5")},
    )
    dates = forms.ChoiceField(
        label=_("Dates"),
        required=False,
        choices=_NO_CHOICE | {DAY_FIRST: _("Day first"), MONTH_FIRST: _("Month first")},
    )

    def __init__(self, projects: list[Project], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.projects = {project.name: project for project in projects}
        self.fields["project"] = forms.ChoiceField(label=_("Project"), choices=[(name, name) for name in self.projects])
        for name in _ASKED_WHEN_NEEDED:
            if not self.data.get(name):
                self.fields[name].widget = forms.HiddenInput()

    def clean_file(self) -> UploadedFile:
        if self.cleaned_data["file"].size > MAX_UPLOAD_MB * 2**20:
            too_large = _("It is over %(limit)s MB. Import it with `import_bill`.")
            raise forms.ValidationError(too_large, params={"limit": MAX_UPLOAD_MB})
        return self.cleaned_data["file"]

    def store(self) -> tuple[Bill, bool] | None:
        """Returns the bill and whether it is new. If the file is refused, returns None, and the form shows why."""
        given = self.cleaned_data
        settings = Settings(**{name: given[name] for name in Settings._fields})
        project, provider = self.projects[given["project"]], provider_id(given["provider"])
        try:
            return store_bill(project.pk, provider, given["file"].name, BillReader(_opener(given["file"]), settings))
        except BillError as error:
            self._show_refusal(error)
            return None

    def _show_refusal(self, error: BillError) -> None:
        """Puts the error beside the field that would settle it, and offers the file's columns to choose from."""
        self.add_error(error.setting or "file", _("{reason} Nothing was imported.").format(reason=error))
        if error.setting in _ASKED_WHEN_NEEDED:
            self.fields[error.setting].widget = self.base_fields[error.setting].widget
        if error.header:
            columns = [(column, column) for column in error.header[:200] if column]
            for name in ("id_column", "cost_column"):
                self.fields[name].widget = forms.Select(choices=[*_NO_CHOICE.items(), *columns])
                self.fields[name].help_text = ""


def _opener(file: UploadedFile) -> Opener:
    if isinstance(file, TemporaryUploadedFile):
        return lambda: Path(file.temporary_file_path()).open("rb")
    content = file.read()
    return lambda: BytesIO(content)


def upload_page(request: HttpRequest) -> HttpResponse:
    """The file is parsed here and never kept. Matching its rows is the long part, and is a job."""
    projects = visible_projects(request)
    if request.method == "POST":
        form = BillForm(projects, request.POST, request.FILES)
    else:
        form = BillForm(projects, initial=request.GET.dict())
    stored = form.store() if form.is_valid() else None
    if not stored:
        return render(request, "billing/upload.html", {"form": form, **months.names_in_use(chosen_ids(request))})

    bill, new = stored
    if bill.state == Bill.State.MATCHING:
        jobs.enqueue(Job.Kind.MATCH_BILL, request.user, bill_id=bill.pk)
    if not new:
        messages.warning(request, _("This bill was imported before, so nothing changed."))
    response = redirect("bill", bill.pk)
    if "Prefer" in request.headers:  # a script that followed the redirect would use up the message
        response.status_code = 201
    return response
