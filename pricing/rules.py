"""Changes to the operator's prices."""

from datetime import date
from decimal import Decimal

from django.db import transaction
from msgspec import to_builtins

from pricing import exchange, litellm, names
from pricing.changes import MAX_NAMED, RuleSummary
from pricing.models import DisplayCurrency, PriceChange, PriceRule
from pricing.sheet import RateKey

_BATCH = 500


@transaction.atomic
def save_rules(rules: list[PriceRule], author: str, *, instead_of: PriceRule | None = None) -> None:
    """Adds rules, each in place of any for the same thing and date, and tells every running process.

    `instead_of` is the rule that was edited. It goes too, even if the edit changed its model, provider or date.
    """
    for rule in rules:
        rule.author = author
        _normalize(rule)
    new = {_identity(rule): rule for rule in rules}
    _wait_for_other_changes()
    if instead_of and _identity(instead_of) not in new:
        _delete([instead_of.pk])
        _log(PriceChange.Kind.REMOVED_RULES, [instead_of], author)
    _delete([rule.pk for rule in PriceRule.objects.defer("rates") if _identity(rule) in new])
    PriceRule.objects.bulk_create(new.values(), _BATCH)
    exchange.stored().check()
    _log(PriceChange.Kind.SET_RULES, rules, author)


def has_twin(rule: PriceRule, other_than: PriceRule) -> bool:
    """Whether saving it would replace a further rule."""
    _normalize(rule)
    others = PriceRule.objects.filter(kind=rule.kind, since=rule.since).exclude(pk=other_than.pk).defer("rates")
    return _identity(rule) in map(_identity, others)


@transaction.atomic
def remove_rules(rules: list[PriceRule], author: str) -> None:
    if rules:
        _wait_for_other_changes()
        _delete([rule.pk for rule in rules])
        exchange.stored().check()
        _log(PriceChange.Kind.REMOVED_RULES, rules, author)


@transaction.atomic
def choose_currency(code: str, author: str) -> None:
    DisplayCurrency.objects.update_or_create(pk=1, defaults={"code": code})
    PriceChange.objects.create(author=author, kind=PriceChange.Kind.CHOSE_CURRENCY, params={"currency": code})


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


def _normalize(rule: PriceRule) -> None:
    rule.provider = names.provider_id(rule.provider)
    rule.model = rule.model.strip().lower()


def _identity(rule: PriceRule) -> tuple[object, ...]:
    """A provider has one unit cost from a date, whatever currency it is paid in."""
    currency = rule.currency if rule.kind == PriceRule.Kind.EXCHANGE_RATE else ""
    return rule.kind, rule.provider, rule.model, currency, rule.since


def _wait_for_other_changes() -> None:
    """Or else one person could remove an exchange rate while another adds a unit cost that needs it."""
    list(PriceRule.objects.filter(kind=PriceRule.Kind.EXCHANGE_RATE).order_by("pk").select_for_update())


def _log(kind: PriceChange.Kind, rules: list[PriceRule], author: str) -> None:
    if len(rules) == 1:
        params = {"rule": to_builtins(RuleSummary.of(rules[0]))}
    else:
        params = {"count": len(rules), "names": [rule.model or rule.provider for rule in rules[:MAX_NAMED]]}
    PriceChange.objects.create(author=author, kind=kind, params=params)


def _delete(pks: list[int]) -> None:
    for start in range(0, len(pks), _BATCH):
        PriceRule.objects.filter(pk__in=pks[start : start + _BATCH]).delete()
