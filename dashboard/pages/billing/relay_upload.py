"""The upload of a relay's log."""

from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import format_lazy
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from dashboard.access import chosen_ids, editable_projects, require_editor
from dashboard.periods import Period, local
from dashboard.queries import months
from ingest.calls.event import MAX_NAME
from ingest.calls.relay_row import MAX_CLOCK_AHEAD, MAX_QUOTA_PER_DOLLAR, QUOTA_PER_DOLLAR
from ingest.intake import inbox
from ingest.intake.accept import Intake
from ingest.models import Project
from ingest.sources.labels import Given
from ingest.sources.relays.files import read_upload
from ingest.sources.relays.log import RelayLog
from pricing.names import provider_id

MAX_UPLOAD_MB = 10
_SHOWN_PROBLEMS = 5
_BATCH_SIZE = 2000


class _SeveralFiles(forms.ClearableFileInput):
    allow_multiple_selected = True


class _FilesField(forms.FileField):
    widget = _SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [clean_one(file, initial) for file in data or [None]]


class LogForm(forms.Form):
    log = _FilesField(
        label=_("Log"), help_text=format_lazy(_("One or more files, up to {limit} MB in all."), limit=MAX_UPLOAD_MB)
    )
    project = forms.ChoiceField(
        label=_("Project"), help_text=_("The one that has your own records of these calls, if any.")
    )
    provider = forms.RegexField(
        r"^[^\x00-\x1f\x7f]+\Z",
        label=_("Relay"),
        max_length=MAX_NAME,
        strip=True,
        help_text=_("Your name for it, such as its host. To correct a name, import the log again."),
        widget=forms.TextInput({"list": "providers"}),
    )
    quota_per_dollar = forms.IntegerField(
        label=_("Quota per dollar"),
        required=False,
        min_value=1,
        max_value=MAX_QUOTA_PER_DOLLAR,
        help_text=format_lazy(_("Only for a site that has changed it from {usual:,}."), usual=QUOTA_PER_DOLLAR),
    )
    clock_ahead = forms.IntegerField(
        label=_("Seconds that its clock is ahead"),
        required=False,
        min_value=-MAX_CLOCK_AHEAD,
        max_value=MAX_CLOCK_AHEAD,
        help_text=_("Only if an audit has told you so."),
    )

    def __init__(self, projects: list[Project], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.projects = {project.name: project for project in projects}
        self.fields["project"].choices = [(name, name) for name in self.projects]  # type: ignore[attr-defined]

    def clean_log(self) -> list[UploadedFile]:
        files: list[UploadedFile] = self.cleaned_data["log"]
        if sum(file.size or 0 for file in files) > MAX_UPLOAD_MB * 2**20:
            too_large = _("That is over %(limit)s MB. Import it with import_usage.")
            raise forms.ValidationError(too_large, params={"limit": MAX_UPLOAD_MB})
        return files


def upload_page(request: HttpRequest) -> HttpResponse:
    require_editor(request)
    projects = editable_projects(request)
    if request.method == "POST":
        form = LogForm(projects, request.POST, request.FILES)
    else:
        form = LogForm(projects, initial=request.GET.dict())
    if form.is_valid():
        given = form.cleaned_data
        project, provider = form.projects[given["project"]], provider_id(given["provider"])
        intake = Intake(project.pk, _BATCH_SIZE)
        log = RelayLog(intake, Given(provider=provider), given["quota_per_dollar"] or 0, given["clock_ahead"] or 0)
        try:
            problems = _import(log, given["log"])
        except inbox.Full:
            problems, log.latest = [gettext("Too many events are waiting for a worker. Try again later.")], 0
        if log.latest:
            _tell_outcome(request, log, problems)
            query = Period.month(local(log.latest).date()).query | {"project": project.name, "provider": provider}
            return redirect(f"{reverse('relay-audit')}?{urlencode(query)}")
        for problem in problems[:_SHOWN_PROBLEMS] or [" ".join([gettext("The log holds no call."), *log.notes()])]:
            form.add_error("log", problem)
    return render(request, "billing/relay_upload.html", {"form": form, **months.names_in_use(chosen_ids(request))})


def _import(log: RelayLog, files: list[UploadedFile]) -> list[str]:
    """Returns what could not be read. The files are not kept."""
    problems = []
    for file in files:
        with NamedTemporaryFile() as copy:
            copyfileobj(file, copy)
            copy.flush()
            for line, problem in read_upload(log, Path(copy.name)):
                problems.append(f"{file.name}:{line}: {problem}" if line else f"{file.name}: {problem}")
    log.intake.flush()
    return problems


def _tell_outcome(request: HttpRequest, log: RelayLog, problems: list[str]) -> None:
    lines = [gettext("Rows read: {count}.").format(count=f"{log.rows:,}"), *log.notes()]
    if settings.REDIS_URL:
        lines.append(gettext("A worker is recording them, so reload this page in a moment."))
    messages.success(request, " ".join(lines))
    if problems:
        count = gettext("Rows or files that could not be read: {count}.").format(count=f"{len(problems):,}")
        messages.warning(request, f"{count} {'; '.join(problems[:_SHOWN_PROBLEMS])}")
