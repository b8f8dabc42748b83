"""The price book: the catalog with the operator's rules laid over it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from django.db import connection
from msgspec import json, structs

from pricing import names, regions, updates
from pricing.card import Card
from pricing.catalog import Catalog
from pricing.exchange import Exchange, providers_of
from pricing.models import PriceChange, PriceRule, RateCard
from pricing.tariff import Tariff, in_force
from pricing.times import day_starts, moment
from pricing.usage import Terms

_CACHE_SIZE = 16_384  # names come from senders, so every cache of them is bounded


class PriceBook:
    def __init__(self, catalog: Catalog, rules: Iterable[PriceRule] = ()) -> None:
        self.catalog = catalog
        self._rules: dict[tuple[str, str], list[PriceRule]] = defaultdict(list)
        self.rules = rules = list(rules)
        for rule in rules:
            self._rules[rule.kind, rule.model].append(rule)
        self.exchange = Exchange(rules)
        self.unit_cost = self.exchange.unit_cost
        self.rule_dates = {rule.since for rule in rules if rule.since}
        self._alias_changes = day_starts([rule.since for rule in rules if rule.kind == PriceRule.Kind.ALIAS])
        self._tariff = lru_cache(_CACHE_SIZE)(self._make_tariff)
        self._listing = lru_cache(_CACHE_SIZE)(catalog.find)
        self.maker_of = lru_cache(_CACHE_SIZE)(catalog.maker_of)

    def card(self, terms: Terms, timestamp: int, size: int) -> Card | None:
        return self.tariff(terms, timestamp).card(timestamp, size)

    def tariff(self, terms: Terms, timestamp: int) -> Tariff:
        passed = bisect_right(self._alias_changes, timestamp)
        return self._tariff(terms, self._alias_changes[passed - 1] if passed else 0)

    def priced_as(self, provider: str, model: str, timestamp: int) -> str:
        """The model that the operator's alias names, or else the model itself."""
        alias = in_force(self._matching(PriceRule.Kind.ALIAS, Terms(provider, model)), moment(timestamp).date())
        return alias.target if alias else model

    def rules_for(self, terms: Terms) -> set[PriceRule]:
        """Every rule that bears on this model at this provider, on any date."""
        found = set(self._matching(PriceRule.Kind.ALIAS, terms))
        found.update(self.exchange.rules_for(terms.provider))
        for timestamp in (0, *self._alias_changes):
            tariff = self.tariff(terms, timestamp)
            found.update(tariff.prices, tariff.factors)
        return found

    def _make_tariff(self, terms: Terms, timestamp: int) -> Tariff:
        terms, alias = structs.replace(terms, region=regions.region_of(terms)), ""
        if rule := in_force(self._matching(PriceRule.Kind.ALIAS, terms), moment(timestamp).date()):
            alias, terms = terms.model, structs.replace(terms, model=rule.target)
            terms = structs.replace(terms, region=regions.region_of(terms))
        listing = self._listing(terms.provider, terms.model, terms.region)
        factors = [
            rule for rule in self._rules.get((PriceRule.Kind.FACTOR, ""), ()) if terms.provider in providers_of(rule)
        ]
        return Tariff(terms, listing, self._matching(PriceRule.Kind.PRICE, terms), factors, alias)

    def _matching(self, kind: str, terms: Terms) -> list[PriceRule]:
        """The rules under the closest spelling of the model's name that has any."""
        billers = [terms.provider, *names.PROVIDER_SPELLINGS.get(terms.provider, "").split()]
        for name in names.spellings(terms.model):
            for key in (*(f"{biller}/{name}" for biller in billers), name):
                listed = self._rules.get((kind, key), ())
                rules = [rule for rule in listed if not rule.provider or terms.provider in providers_of(rule)]
                if rules and not self.catalog.priced_apart(terms.provider, terms.model, name):
                    return rules
        return []


def current() -> PriceBook:
    """The book as it stands in the database now, at the cost of one small query."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*), max(created_at) FROM {PriceChange._meta.db_table}")
        return _book(cursor.fetchone())


@lru_cache(1)
def _book(version: tuple[object, ...]) -> PriceBook:
    return PriceBook(updates.latest(), PriceRule.objects.all())


@lru_cache(_CACHE_SIZE)
def stored_card(card_id: int) -> Card:
    return json.decode(RateCard.objects.get(pk=card_id).text, type=Card)
