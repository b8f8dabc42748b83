"""Reads an invoice, from the page or from the command."""

import re
from decimal import Decimal
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from dashboard.periods import Period
from dashboard.real_money import CurrencyField
from ingest.calls.event import MAX_NAME
from ingest.models import Invoice, Project
from pricing import exchange
from pricing.exchange import USD
from pricing.money import to_ticks
from pricing.names import provider_id

MAX_INVOICE_USD = 100_000_000
# A comma must stand before three digits, since "12,50" could mean 12.50.
_AMOUNT = re.compile(r"-?([1-9][0-9]{0,2}(,[0-9]{3})+|[0-9]+)(\.[0-9]{1,2}0*)?")


class InvoiceForm(forms.Form):
    provider = forms.CharField(
        label=_("Provider"),
        max_length=MAX_NAME,
        help_text=_("As it appears in Logs."),
        widget=forms.TextInput({"list": "providers", "autocomplete": "off"}),
    )
    amount = forms.CharField(
        label=_("Amount"),
        max_length=30,
        help_text=_("The month's total, or a subscription's fee. A credit is negative."),
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    currency = CurrencyField(initial=USD)
    projects = forms.ModelMultipleChoiceField(
        Project.objects.filter(generated=False),
        label=_("Projects"),
        required=False,
        widget=forms.CheckboxSelectMultiple({"class": "choices"}),
        help_text=_("Tick none for every project that no other invoice names."),
    )

    def __init__(self, data: Any, month: Period, **options: Any) -> None:
        super().__init__(data, **options)
        self.month = month

    def clean_provider(self) -> str:
        if not self.cleaned_data["provider"].isprintable():
            raise forms.ValidationError(_("A provider's name has only printable characters."))
        return provider_id(self.cleaned_data["provider"])

    def clean_amount(self) -> Decimal:
        written = re.sub(r"^(-?)\$\s*", r"\1", self.cleaned_data["amount"].replace("−", "-"))
        if not _AMOUNT.fullmatch(written):
            raise forms.ValidationError(_("Write a number with a point and up to two decimals, such as 2944.83."))
        return Decimal(written.replace(",", ""))

    def clean(self) -> None:
        if self.errors:
            return
        currency, per_usd = self.cleaned_data["currency"], Decimal(1)
        if currency != USD:
            rate = exchange.stored().rate_rule(currency, min(self.month.last, timezone.localdate()))
            if not rate:
                wording = _("{code} has no exchange rate for {month}. Add one first.")
                self.add_error("currency", wording.format(code=currency, month=self.month))
                return
            per_usd = Decimal(rate.factor)
        self.cleaned_data["usd"] = self.cleaned_data["amount"] / per_usd
        if abs(self.cleaned_data["usd"]) > MAX_INVOICE_USD:
            self.add_error("amount", _("An invoice can be for up to 100 million USD."))

    def invoice(self) -> Invoice:
        given = self.cleaned_data
        invoice = Invoice(
            month=self.month.first,
            provider=given["provider"],
            projects={str(project.pk): project.name for project in given["projects"]},
            amount=to_ticks(given["usd"]),
        )
        if given["currency"] != USD:
            invoice.currency, invoice.own_amount = given["currency"], f"{given['amount']:f}"
        return invoice
