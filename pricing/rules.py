"""Changes to the operator's prices."""

from datetime import date
from decimal import Decimal

from django.db import transaction

from pricing import litellm, names
from pricing.models import PriceChange, PriceRule
from pricing.sheet import Slot


@transaction.atomic
def save_rules(rules: list[PriceRule], author: str, summary: str) -> None:
    """Adds rules, and tells every running process."""
    for rule in rules:
        rule.author, rule.provider, rule.model = author, names.provider_id(rule.provider), rule.model.strip().lower()
    PriceRule.objects.bulk_create(rules)
    PriceChange.objects.create(author=author, summary=summary)


def load_prices(
    prices: dict[str, dict[Slot, Decimal]], author: str, provider: str = "", since: date | None = None
) -> None:
    rules = [
        PriceRule(provider=provider, model=model, since=since, rates=litellm.write_rates(rates))
        for model, rates in prices.items()
    ]
    save_rules(rules, author, f"Loaded prices for {next(iter(prices)) if len(rules) == 1 else f'{len(rules)} models'}")
