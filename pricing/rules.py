"""Changes to the operator's prices."""

from datetime import date
from decimal import Decimal

from django.db import transaction
from msgspec import to_builtins

from pricing import litellm, names
from pricing.changes import MAX_NAMED, RuleSummary
from pricing.models import PriceChange, PriceRule
from pricing.sheet import RateKey

_IDENTITY = ("kind", "provider", "model", "since")
_BATCH = 500


@transaction.atomic
def save_rules(rules: list[PriceRule], author: str) -> None:
    """Adds rules, each in place of any for the same thing and date, and tells every running process."""
    for rule in rules:
        rule.author = author
        rule.provider = names.provider_id(rule.provider)
        rule.model = rule.model.strip().lower()
    new = {tuple(getattr(rule, name) for name in _IDENTITY): rule for rule in rules}
    _delete([row[0] for row in PriceRule.objects.values_list("pk", *_IDENTITY) if row[1:] in new])
    PriceRule.objects.bulk_create(new.values(), _BATCH)
    _log(PriceChange.Kind.SET_RULES, rules, author)


@transaction.atomic
def remove_rules(rules: list[PriceRule], author: str) -> None:
    if rules:
        _delete([rule.pk for rule in rules])
        _log(PriceChange.Kind.REMOVED_RULES, rules, author)


def load_prices(
    prices: dict[str, dict[RateKey, Decimal]], author: str, provider: str = "", since: date | None = None
) -> None:
    seen: dict[str, dict[RateKey, Decimal]] = {}
    for model, rates in prices.items():
        if seen.setdefault(model.strip().lower(), rates) != rates:
            raise litellm.PriceError(f"{model} is listed twice, in different letter case, with different rates")
    rules = [
        PriceRule(provider=provider, model=model, since=since, rates=litellm.write_rates(rates))
        for model, rates in seen.items()
    ]
    save_rules(rules, author)


def _log(kind: PriceChange.Kind, rules: list[PriceRule], author: str) -> None:
    if len(rules) == 1:
        params = {"rule": to_builtins(RuleSummary.of(rules[0]))}
    else:
        params = {"count": len(rules), "names": [rule.model or rule.provider for rule in rules[:MAX_NAMED]]}
    PriceChange.objects.create(author=author, kind=kind, params=params)


def _delete(pks: list[int]) -> None:
    for start in range(0, len(pks), _BATCH):
        PriceRule.objects.filter(pk__in=pks[start : start + _BATCH]).delete()
