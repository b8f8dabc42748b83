"""Changes to the operator's prices."""

from datetime import date
from decimal import Decimal

from django.db import transaction

from pricing import litellm, names
from pricing.items import ITEMS
from pricing.models import PriceChange, PriceRule
from pricing.money import plain
from pricing.sheet import Slot

_IDENTITY = ("kind", "provider", "model", "since")
_BATCH = 500


@transaction.atomic
def save_rules(rules: list[PriceRule], author: str, summary: str = "") -> None:
    """Adds rules, each in place of any for the same thing and date, and tells every running process."""
    for rule in rules:
        rule.author, rule.provider, rule.model = author, names.provider_id(rule.provider), rule.model.strip().lower()
    new = {tuple(getattr(rule, name) for name in _IDENTITY): rule for rule in rules}
    _delete([row[0] for row in PriceRule.objects.values_list("pk", *_IDENTITY) if row[1:] in new])
    PriceRule.objects.bulk_create(new.values(), _BATCH)
    PriceChange.objects.create(author=author, summary=summary or f"Set {_named(rules)}")


@transaction.atomic
def remove_rules(rules: list[PriceRule], author: str) -> None:
    if rules:
        _delete([rule.pk for rule in rules])
        PriceChange.objects.create(author=author, summary=f"Removed {_named(rules)}")


def load_prices(
    prices: dict[str, dict[Slot, Decimal]], author: str, provider: str = "", since: date | None = None
) -> None:
    seen: dict[str, dict[Slot, Decimal]] = {}
    for model, rates in prices.items():
        if seen.setdefault(model.strip().lower(), rates) != rates:
            raise litellm.PriceError(f"{model} is listed twice, in different letter case, with different rates")
    rules = [
        PriceRule(provider=provider, model=model, since=since, rates=litellm.write_rates(rates))
        for model, rates in seen.items()
    ]
    save_rules(rules, author)


def effect(rule: PriceRule) -> str:
    """What the rule says, in a few words."""
    if rule.kind == PriceRule.Kind.ALIAS:
        return f"priced as {rule.target}"
    if rule.kind == PriceRule.Kind.FACTOR:
        percent = (Decimal(rule.factor) - 1) * 100
        return f"{plain(abs(percent))}% {'below' if percent < 0 else 'above'} list prices"
    rates = litellm.read_rates(rule.rates)
    standard = [
        f"{item.label.lower().replace(',', '')} ${plain(rates[Slot(name)] * item.per)}"
        + ("" if item.bucket else f" per {item.per:,}")
        for name, item in ITEMS.items()
        if Slot(name) in rates
    ]
    others = len(rates) - len(standard)
    return ", ".join(standard + [f"{others} more for long contexts or service tiers"] * bool(others))


def _named(rules: list[PriceRule]) -> str:
    if len(rules) > 1:
        return f"{len(rules):,} rules: {', '.join(rule.model or rule.provider for rule in rules[:5])}" + (
            " and others" * (len(rules) > 5)
        )
    (rule,) = rules
    subject = " at ".join(filter(None, (rule.model, rule.provider)))
    return f"the rule for {subject}{f' from {rule.since}' if rule.since else ''}: {effect(rule)}"


def _delete(pks: list[int]) -> None:
    for start in range(0, len(pks), _BATCH):
        PriceRule.objects.filter(pk__in=pks[start : start + _BATCH]).delete()
