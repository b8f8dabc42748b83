"""The forms for the operator's rules."""

from datetime import date
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.params import Checked
from dashboard.words import Text
from ingest.calls.event import MAX_NAME
from pricing import book, lookup, rules
from pricing.models import PriceRule
from pricing.money import plain
from pricing.names import provider_id
from pricing.usage import Terms


def name_field(label: Text, help_text: Text, *, required: bool = True) -> forms.CharField:
    return forms.CharField(max_length=MAX_NAME, required=required, help_text=help_text, label=label)


class ModelChoice(Checked):
    model = name_field(
        _("Model"), _("As requests name it. A price also covers the model's dated snapshots."), required=False
    )
    provider = name_field(_("Provider"), _("Who bills the calls. Leave it empty for every provider."), required=False)

    def terms(self) -> Terms:
        given = self.checked()
        return Terms(provider_id(given["provider"]), given["model"])


class RuleForm(forms.Form):
    provider = name_field(_("Provider"), _("Who bills the calls. Leave it empty for every provider."), required=False)
    since = forms.DateField(
        label=_("Starts on"),
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text=_("From midnight UTC on this day. Leave it empty for all dates."),
    )

    def __init__(self, *args: Any, edited: PriceRule | None = None, **options: Any) -> None:
        """With `edited`, the form starts as that rule, and stands for the rule that replaces it."""
        super().__init__(*args, **options)
        self.edited, self.label_suffix = edited, ""
        if edited:
            self.initial = {"provider": edited.provider, "since": edited.since, **self.values_of(edited)}

    def values_of(self, rule: PriceRule) -> dict[str, Any]:
        """The reverse of `rule_fields`."""
        return {}

    def is_valid(self) -> bool:
        if super().is_valid() and self.edited and rules.has_twin(self.rule(), other_than=self.edited):
            self.add_error("since", _("Another rule for the same thing starts then. Edit or remove that one."))
        return super().is_valid()

    def clean_provider(self) -> str:
        return provider_id(self.cleaned_data["provider"])

    def clean_since(self) -> date | None:
        if (day := self.cleaned_data["since"]) and not 2000 <= day.year < 2100:
            raise forms.ValidationError(_("Choose a day in this century."))
        return day

    def rule(self) -> PriceRule:
        return PriceRule(provider=self.cleaned_data["provider"], since=self.cleaned_data["since"], **self.rule_fields())

    def rule_fields(self) -> dict[str, Any]:
        raise NotImplementedError


class AliasForm(RuleForm):
    model = name_field(_("Model"), _("The name in your requests, such as a deployment's or a relay's own."))
    target = name_field(_("Price it as"), _("A model that has a price."))
    field_order = ["model", "target"]

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        terms, day = Terms(given["provider"], given["target"]), max(given["since"] or date.min, lookup.today())
        if given["model"].lower() == given["target"].lower():
            self.add_error("target", _("Name another model."))
        elif (tariff := lookup.on_day(book.current(), terms, day)[0]).alias:
            self.add_error(
                "target", _("That is an alias itself. Name {model} instead.").format(model=tariff.terms.model)
            )
        elif not lookup.standard(book.current(), terms, day):
            self.add_error("target", _("That model has no price either. Search Prices for its exact name."))

    def rule_fields(self) -> dict[str, Any]:
        given = self.cleaned_data
        return {"kind": PriceRule.Kind.ALIAS, "model": given["model"], "target": given["target"].lower()}

    def values_of(self, rule: PriceRule) -> dict[str, Any]:
        return {"model": rule.model, "target": rule.target}


class FactorForm(RuleForm):
    provider = name_field(_("Provider"), _("As it appears in Logs."))
    direction = forms.ChoiceField(
        label=_("Discount or markup"), required=False, choices=[("discount", _("Discount")), ("markup", _("Markup"))]
    )
    percent = forms.DecimalField(
        label=_("Percent"),
        required=False,
        min_value=0,
        max_value=10_000,
        decimal_places=6,
        help_text=_("Of the list price. 0 ends an earlier one."),
    )
    multiplier = forms.DecimalField(
        label=_("Or a multiplier"),
        required=False,
        min_value=0,
        max_value=101,
        decimal_places=8,
        help_text=_("As a relay states it, in place of the percentage: 0.3 is a discount of 70%."),
    )
    field_order = ["provider", "direction", "percent", "multiplier"]

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        if (given["percent"] is None) == (given["multiplier"] is None):
            self.add_error("percent", _("Give either a percentage or a multiplier."))
        elif given["multiplier"] is None and not given["direction"]:
            self.add_error("direction", _("Say whether it is a discount or a markup."))
        elif self._factor() < 0:
            self.add_error("percent", _("A discount is at most 100%."))

    def rule_fields(self) -> dict[str, Any]:
        return {"kind": PriceRule.Kind.FACTOR, "factor": plain(self._factor())}

    def values_of(self, rule: PriceRule) -> dict[str, Any]:
        percent = (Decimal(rule.factor) - 1) * 100
        return {"direction": "markup" if percent > 0 else "discount", "percent": plain(abs(percent))}

    def _factor(self) -> Decimal:
        given = self.cleaned_data
        if given["multiplier"] is not None:
            return given["multiplier"]
        return 1 + given["percent"] / (100 if given["direction"] == "markup" else -100)
