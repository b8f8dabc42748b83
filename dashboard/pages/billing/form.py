"""The upload's form. It starts with four fields, and shows another only when the file raises its question."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from ingest.bills.errors import BillError
from ingest.bills.files.columns import MAX_COLUMNS
from ingest.bills.files.dates import DAY_FIRST, MONTH_FIRST
from ingest.bills.files.settings import CHARGES, NONE, REFUNDS, Settings
from ingest.calls.event import MAX_NAME
from ingest.models import Project
from pricing.names import provider_id

MAX_UPLOAD_MB = 500
_NO_CHOICE = {"": _("As the file shows")}
_ASKED_WHEN_NEEDED = [name for name in Settings._fields if name != "rate"]


class BillForm(forms.Form):
    file = forms.FileField(
        label=_("Bill"), help_text=format_lazy(_("CSV, .xlsx or ZIP, up to {limit} MB."), limit=MAX_UPLOAD_MB)
    )
    provider = forms.CharField(
        label=_("Provider"),
        max_length=MAX_NAME,
        help_text=_("Who sent the bill, as Logs names them."),
        widget=forms.TextInput({"list": "providers"}),
    )
    rate = forms.DecimalField(
        label=pgettext_lazy("of a bill's unit", "Rate"),
        required=False,
        max_digits=30,
        help_text=_("Only for a bill in another currency or in credits: the USD that one is worth."),
    )
    sheet = forms.CharField(label=_("Sheet or file"), required=False, strip=False)
    id_column = forms.CharField(label=_("Id column"), required=False)
    cost_column = forms.CharField(label=_("Cost column"), required=False)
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
    time_zone = forms.CharField(
        label=_("Time zone"), required=False, help_text=_("Of times that name none, such as Asia/Shanghai or UTC+8.")
    )
    refund_word = forms.CharField(label=_("Refunds are marked by"), required=False)
    negative = forms.ChoiceField(
        label=_("Negative amounts are"),
        required=False,
        choices=_NO_CHOICE | {CHARGES: _("Charges"), REFUNDS: _("Refunds")},
    )
    field_order = ["file", "project"]

    def __init__(self, projects: list[Project], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._projects = {project.name: project for project in projects}
        self.fields["project"] = forms.ChoiceField(label=_("Project"), choices=[(n, n) for n in self._projects])
        self.order_fields(self.field_order)
        for name in _ASKED_WHEN_NEEDED:
            if not self.data.get(name):
                self.fields[name].widget = forms.HiddenInput()

    def clean_file(self) -> UploadedFile:
        if self.cleaned_data["file"].size > MAX_UPLOAD_MB * 2**20:
            too_large = _("It is over %(limit)s MB. Import it with the import_bill command.")
            raise forms.ValidationError(too_large, params={"limit": MAX_UPLOAD_MB})
        return self.cleaned_data["file"]

    def clean_provider(self) -> str:
        return provider_id(self.cleaned_data["provider"])

    @property
    def project(self) -> Project:
        return self._projects[self.cleaned_data["project"]]

    @property
    def settings(self) -> Settings:
        return Settings(**{name: self.cleaned_data[name] for name in Settings._fields})

    def offer_columns(self, header: list[str]) -> None:
        columns = {column: column for column in header[:MAX_COLUMNS] if column}
        self._offer("id_column", columns | {NONE: _("None: the bill charges by the day")})
        self._offer("cost_column", columns)

    def show(self, name: str) -> None:
        self.fields[name].widget = self.base_fields[name].widget

    def show_refusal(self, error: BillError) -> None:
        """Puts the error beside the field that would settle it, and offers what there is to choose from."""
        self.add_error(error.setting or "file", _("{reason} Nothing was imported.").format(reason=error))
        if error.setting in ("id_column", "cost_column"):
            self.offer_columns(list(error.choices))
        elif error.choices:
            labels = {NONE: _("Nothing: these rows are charges")} if error.setting == "refund_word" else {}
            self._offer(error.setting, {choice: choice for choice in error.choices} | labels)
        elif error.setting:
            self.show(error.setting)

    def _offer(self, name: str, choices: dict[str, Any]) -> None:
        self.fields[name].widget = forms.Select(choices=list((_NO_CHOICE | choices).items()))
