"""The forms for the operator's rules."""

from datetime import date
from decimal import Decimal
from typing import Any

from django import forms

from dashboard.params import Checked
from ingest.calls.event import MAX_NAME
from pricing import book, lookup
from pricing.models import PriceRule
from pricing.money import plain
from pricing.names import provider_id
from pricing.usage import Terms


def _name(help_text: str = "", *, required: bool = True, label: str | None = None) -> forms.CharField:
    return forms.CharField(max_length=MAX_NAME, required=required, help_text=help_text, label=label)


class ModelChoice(Checked):
    model = _name("As requests name it. A price also covers the model's dated snapshots.", required=False)
    provider = _name("Who bills the calls. Leave it empty for every provider.", required=False)

    def terms(self) -> Terms:
        given = self.checked()
        return Terms(provider_id(given["provider"]), given["model"])


class RuleForm(forms.Form):
    provider = _name("Who bills the calls. Leave it empty for every provider.", required=False)
    since = forms.DateField(
        label="From",
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="From midnight UTC on this day. Leave it empty for all dates.",
    )

    def clean_provider(self) -> str:
        return provider_id(self.cleaned_data["provider"])

    def clean_since(self) -> date | None:
        if (day := self.cleaned_data["since"]) and not 2000 <= day.year < 2100:
            raise forms.ValidationError("Choose a day in this century.")
        return day

    def rule(self) -> PriceRule:
        return PriceRule(provider=self.cleaned_data["provider"], since=self.cleaned_data["since"], **self.rule_fields())

    def rule_fields(self) -> dict[str, Any]:
        raise NotImplementedError


class AliasForm(RuleForm):
    model = _name("The name in your requests, such as a deployment's or a relay's own.")
    target = _name("A model that has a price.", label="Price it as")
    field_order = ["model", "target"]

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        terms, day = Terms(given["provider"], given["target"]), max(given["since"] or date.min, lookup.today())
        if given["model"].lower() == given["target"].lower():
            self.add_error("target", "Name another model.")
        elif (tariff := lookup.on_day(book.current(), terms, day)[0]).alias:
            self.add_error("target", f"That is an alias itself. Name {tariff.terms.model} instead.")
        elif not lookup.standard(book.current(), terms, day):
            self.add_error("target", "That model has no price either. Search Prices for its exact name.")

    def rule_fields(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {"kind": PriceRule.Kind.ALIAS, "model": given["model"], "target": given["target"].lower()}


class FactorForm(RuleForm):
    provider = _name("As it appears in Logs.")
    direction = forms.ChoiceField(label="Kind", choices=[("discount", "Discount"), ("markup", "Markup")])
    percent = forms.DecimalField(
        min_value=0, max_value=10_000, decimal_places=6, help_text="Of the list price. 0 ends an earlier one."
    )
    field_order = ["provider", "direction", "percent"]

    def clean(self) -> None:
        if not self.errors and self._factor() < 0:
            self.add_error("percent", "A discount is at most 100%.")

    def rule_fields(self) -> dict[str, Any]:
        return {"kind": PriceRule.Kind.FACTOR, "factor": plain(self._factor())}

    def _factor(self) -> Decimal:
        given = self.cleaned_data
        return 1 + given["percent"] / (100 if given["direction"] == "markup" else -100)
