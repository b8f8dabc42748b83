"""The log of price changes: what each entry stores, and how it reads."""

from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from msgspec import Struct, convert

from pricing import litellm
from pricing.items import ITEMS
from pricing.models import PriceChange, PriceRule
from pricing.money import plain, usd_text
from pricing.sheet import RateKey

MAX_NAMED = 5  # of the rules that one change sets or removes


class RuleSummary(Struct, omit_defaults=True):
    """What the log keeps of a rule, which may itself be removed later."""

    kind: str
    model: str = ""
    provider: str = ""
    since: str = ""
    target: str = ""
    percent: str = ""  # above list prices; negative for a discount
    rates: list[tuple[str, str]] = []  # each item with its standard rate, in USD as price lists quote it
    other_rates: int = 0  # how many more it has, for long contexts and service tiers
    currency: str = ""
    per_usd: str = ""
    paid: str = ""
    credit: str = ""

    @classmethod
    def of(cls, rule: PriceRule) -> "RuleSummary":
        summary = cls(rule.kind, rule.model, rule.provider, str(rule.since or ""), rule.target)
        if rule.kind == PriceRule.Kind.FACTOR:
            summary.percent = plain((Decimal(rule.factor) - 1) * 100)
        if rule.kind == PriceRule.Kind.EXCHANGE_RATE:
            summary.per_usd = rule.factor
        summary.currency, summary.paid, summary.credit = rule.currency, rule.paid, rule.credit
        rates = litellm.read_rates(rule.rates)
        for name, item in ITEMS.items():
            if RateKey(name) in rates:
                summary.rates.append((name, plain(rates[RateKey(name)] * item.per)))
        summary.other_rates = len(rates) - len(summary.rates)
        return summary

    def subject(self) -> str:
        """Such as "gpt-5 at azure from 2026-08-01"."""
        name = self.model or self.provider or self.currency
        if self.model and self.provider:
            name = _("{model} at {provider}").format(model=self.model, provider=self.provider)
        if self.since:
            return _("{name} from {day}").format(name=name, day=self.since)
        return name

    def effect(self) -> str:
        """Such as "12.5% below list prices"."""
        if self.kind == PriceRule.Kind.ALIAS:
            return _("priced as {model}").format(model=self.target)
        if self.kind == PriceRule.Kind.EXCHANGE_RATE:
            return f"1 USD = {self.per_usd} {self.currency}"
        if self.kind == PriceRule.Kind.UNIT_COST:
            wording = _("{paid} {currency} buys ${credit} of credit")
            return wording.format(paid=self.paid, currency=self.currency, credit=self.credit)
        if self.kind == PriceRule.Kind.FACTOR:
            if self.percent.startswith("-"):
                return _("{percent}% below list prices").format(percent=self.percent.removeprefix("-"))
            return _("{percent}% above list prices").format(percent=self.percent)
        parts = [_rate_text(name, usd) for name, usd in self.rates]
        if self.other_rates:
            parts.append(_("{count} more for long contexts or service tiers").format(count=self.other_rates))
        return pgettext("between names", ", ").join(parts)


class RepriceTotals(Struct):
    """The outcome of a reprice. Costs are in ticks."""

    checked: int
    requests: int = 0  # those that changed; the figures below are theirs
    cost_before: int = 0
    cost_after: int = 0
    unpriced_before: int = 0
    unpriced_after: int = 0

    @property
    def difference(self) -> int:
        return self.cost_after - self.cost_before

    def __str__(self) -> str:
        if not self.requests:
            return _("none of {checked:,} requests").format(checked=self.checked)
        return _(
            "{changed:,} of {checked:,} requests: cost from ${cost_before} to ${cost_after},"
            " unpriced from {unpriced_before:,} to {unpriced_after:,}"
        ).format(
            changed=self.requests,
            checked=self.checked,
            cost_before=usd_text(self.cost_before),
            cost_after=usd_text(self.cost_after),
            unpriced_before=self.unpriced_before,
            unpriced_after=self.unpriced_after,
        )


def summary(change: PriceChange) -> str:
    params = change.params
    match change.kind:
        case PriceChange.Kind.SET_RULES:
            return _("Set {rules}").format(rules=_rules_text(params))
        case PriceChange.Kind.REMOVED_RULES:
            return _("Removed {rules}").format(rules=_rules_text(params))
        case PriceChange.Kind.UPDATED_CATALOG if params.get("wrong"):
            return _(
                "Updated the catalog from {list}, with {models:,} models. Left out {wrong:,} as wrong, such as {names}"
            ).format(**params | {"names": ", ".join(params["names"])})
        case PriceChange.Kind.UPDATED_CATALOG if "list" in params:
            return _("Updated the catalog from {list}, with {models:,} models").format(**params)
        case PriceChange.Kind.UPDATED_CATALOG:
            return _("Updated the catalog, with {models:,} models").format(**params)
        case PriceChange.Kind.CHOSE_CURRENCY:
            return _("Chose to show money in {currency}").format(**params)
        case _ if params["month"]:
            return _("Repriced {month}").format(**params)
        case _:
            return _("Repriced all months")


def outcome(change: PriceChange) -> str:
    """Empty unless the change is a reprice."""
    if change.kind != PriceChange.Kind.REPRICED:
        return ""
    if change.outcome is None:
        return _("Not finished")
    return _("Changed {totals}").format(totals=convert(change.outcome, RepriceTotals))


def _rules_text(params: dict[str, Any]) -> str:
    if "rule" in params:
        rule = convert(params["rule"], RuleSummary)
        return _("the rule for {subject}: {effect}").format(subject=rule.subject(), effect=rule.effect())
    count, names = params["count"], ", ".join(params["names"])
    if count > MAX_NAMED:
        return _("{count:,} rules: {names} and others").format(count=count, names=names)
    return _("{count:,} rules: {names}").format(count=count, names=names)


def _rate_text(name: str, usd: str) -> str:
    item = ITEMS[name]
    label = item.label.lower().replace(",", "")
    if item.bucket:
        return f"{label} ${usd}"
    return _("{fee} ${usd} per {quantity:,}").format(fee=label, usd=usd, quantity=item.per)
