"""Changes to unit costs, exchange rates and the chosen currency. The Currency page and the commands share these."""

from datetime import date
from decimal import Decimal
from typing import Any

from babel.numbers import is_currency
from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from dashboard.pages.prices.forms import RuleForm
from ingest.calls.event import MAX_NAME
from ingest.models import Job
from ingest.runtime import jobs
from pricing import exchange, rules
from pricing.exchange import USD
from pricing.models import PriceRule
from pricing.money import plain

_NICKNAMES = {"RMB": "CNY", "$": USD, "€": "EUR", "£": "GBP", "元": "CNY"}


class CurrencyField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        widget = forms.TextInput({"list": "currencies", "autocapitalize": "characters", "autocomplete": "off"})
        super().__init__(label=_("Currency"), max_length=20, widget=widget, **options)

    def clean(self, value: Any) -> str:
        written = super().clean(value).upper()
        code = _NICKNAMES.get(written, written)
        if not is_currency(code):
            raise forms.ValidationError(_("Write a currency's three-letter code, such as CNY, EUR or JPY."))
        return code


def _amount_field(label: Any, help_text: Any = "", **options: Any) -> forms.DecimalField:
    limits: dict[str, Any] = {"min_value": Decimal("0.000001"), "max_value": 10**9, "decimal_places": 8}
    return forms.DecimalField(
        label=label, help_text=help_text, widget=forms.NumberInput({"step": "any"}), **limits, **options
    )


class ExchangeRateForm(RuleForm):
    provider = None  # type: ignore[assignment]
    currency = CurrencyField(help_text=_("Its code, such as CNY."))
    per_usd = _amount_field(_("1 USD is worth"), _("In that currency, such as 7.2."))
    field_order = ["currency", "per_usd"]

    def clean_currency(self) -> str:
        if self.cleaned_data["currency"] == USD:
            raise forms.ValidationError(_("USD needs no rate. Name the other currency."))
        return self.cleaned_data["currency"]

    def values_of(self, rule: PriceRule) -> dict[str, Any]:
        return {"currency": rule.currency, "per_usd": rule.factor}

    def rule(self) -> PriceRule:
        given = self.cleaned_data
        return _exchange_rate(given["currency"], given["per_usd"], given["since"])

    def rules(self) -> list[PriceRule]:
        return [self.rule()]


class UnitCostForm(RuleForm):
    provider = forms.CharField(
        label=_("Provider"),
        max_length=MAX_NAME,
        help_text=_("As it appears in Logs."),
        widget=forms.TextInput({"list": "providers"}),
    )
    paid = _amount_field(_("You pay"), _("Such as 100, for a top-up of ¥100."))
    currency = CurrencyField(help_text=_("That you pay in, such as CNY or USD."))
    credit = _amount_field(
        _("Dollars of credit that this buys"), _("As the provider's own site counts them, with any bonus.")
    )
    per_usd = _amount_field(
        _("1 USD is worth"),
        _("In that currency, such as 7.2. Leave it empty if it has a rate already."),
        required=False,
    )
    field_order = ["provider", "paid", "currency", "credit", "per_usd"]

    def clean(self) -> None:
        given = self.cleaned_data
        if not self.errors and given["currency"] == USD and given["per_usd"] not in (None, 1):
            self.add_error("per_usd", _("USD needs no rate. Leave this empty."))

    def values_of(self, rule: PriceRule) -> dict[str, Any]:
        return {"paid": rule.paid, "currency": rule.currency, "credit": rule.credit}

    def rule_fields(self) -> dict[str, Any]:
        given = self.cleaned_data
        amounts = {"paid": plain(given["paid"]), "credit": plain(given["credit"])}
        return {"kind": PriceRule.Kind.UNIT_COST, "currency": given["currency"], **amounts}

    def rules(self) -> list[PriceRule]:
        """The unit cost comes last, after the exchange rate that it may need."""
        given = self.cleaned_data
        if given["per_usd"] and given["currency"] != USD:
            return [_exchange_rate(given["currency"], given["per_usd"], given["since"]), self.rule()]
        return [self.rule()]


class DisplayForm(forms.Form):
    currency = CurrencyField()

    def clean_currency(self) -> str:
        code = self.cleaned_data["currency"]
        if code != USD and not exchange.stored().rate_rule(code, date.max):
            raise forms.ValidationError(_("{code} has no exchange rate yet. Add one first.").format(code=code))
        return code


def _exchange_rate(currency: str, per_usd: Decimal, since: date | None) -> PriceRule:
    return PriceRule(kind=PriceRule.Kind.EXCHANGE_RATE, currency=currency, factor=plain(per_usd), since=since)


@transaction.atomic
def save(
    new: list[PriceRule], author: str, user: User | None = None, instead_of: PriceRule | None = None
) -> Job | None:
    """Raises `ExchangeError`. Returns the job that makes stored spend follow, if any spend may change."""
    for rule in new:  # one at a time, so that the log of changes spells out each
        rules.save_rules([rule], author, instead_of=instead_of if rule is new[-1] else None)
    return _follow(new[-1], user) or (_follow(instead_of, user) if instead_of else None)


@transaction.atomic
def remove(rule: PriceRule, author: str, user: User | None = None) -> Job | None:
    rules.remove_rules([rule], author)
    return _follow(rule, user)


def _follow(rule: PriceRule, user: User | None) -> Job | None:
    paid_in_it = PriceRule.objects.filter(kind=PriceRule.Kind.UNIT_COST, currency=rule.currency)
    if rule.kind == PriceRule.Kind.UNIT_COST or paid_in_it.exists():
        return jobs.enqueue(Job.Kind.APPLY_UNIT_COSTS, user)
    return None
