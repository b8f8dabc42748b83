"""The price book: the catalog with the operator's rules laid over it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from django.db import connection
from msgspec import json, structs

from pricing import names, updates
from pricing.card import Card
from pricing.catalog import Catalog
from pricing.listing import Listing
from pricing.models import PriceChange, PriceRule, RateCard
from pricing.tariff import Tariff, in_force
from pricing.times import day_starts, moment
from pricing.usage import Terms

_CACHE_SIZE = 4096  # names come from senders, so every cache of them is bounded


class PriceBook:
    def __init__(self, catalog: Catalog, rules: Iterable[PriceRule] = ()) -> None:
        self.catalog = catalog
        self._rules: dict[tuple[str, str], list[PriceRule]] = defaultdict(list)
        rules = list(rules)
        for rule in rules:
            self._rules[rule.kind, rule.model].append(rule)
        self.rule_dates = {rule.since for rule in rules if rule.since}
        self._alias_changes = day_starts([rule.since for rule in rules if rule.kind == PriceRule.Kind.ALIAS])
        self._tariff = lru_cache(_CACHE_SIZE)(self._make_tariff)
        self.listing = lru_cache(_CACHE_SIZE)(catalog.find)
        self.maker_of = lru_cache(_CACHE_SIZE)(catalog.maker_of)

    def card(self, terms: Terms, timestamp: int, size: int) -> Card | None:
        return self.tariff(terms, timestamp).card(timestamp, size)

    def tariff(self, terms: Terms, timestamp: int) -> Tariff:
        passed = bisect_right(self._alias_changes, timestamp)
        return self._tariff(terms, self._alias_changes[passed - 1] if passed else 0)

    def _make_tariff(self, terms: Terms, timestamp: int) -> Tariff:
        listing, alias = self.listing(terms.provider, terms.model), ""
        if rule := in_force(self._matching(PriceRule.Kind.ALIAS, terms, listing), moment(timestamp).date()):
            alias, terms = terms.model, structs.replace(terms, model=rule.target)
            listing = self.listing(terms.provider, terms.model)
        factors = [rule for rule in self._rules.get((PriceRule.Kind.FACTOR, ""), ()) if rule.provider == terms.provider]
        return Tariff(terms, listing, self._matching(PriceRule.Kind.PRICE, terms, listing), factors, alias)

    def _matching(self, kind: str, terms: Terms, listing: Listing | None) -> list[PriceRule]:
        """The rules under the closest spelling of the model's name that has any."""
        billers = [terms.provider, *names.PROVIDER_SPELLINGS.get(terms.provider, "").split()]
        for name in names.spellings(terms.model):
            for key in (*(f"{biller}/{name}" for biller in billers), name):
                rules = [rule for rule in self._rules.get((kind, key), ()) if rule.provider in ("", terms.provider)]
                if not rules:
                    continue
                # A snapshot or region that the catalog prices apart is not the plain model.
                plainer = self.listing(terms.provider, name)
                if not (listing and plainer and plainer.entry is not listing.entry):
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
