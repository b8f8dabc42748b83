"""A model's rates as people look them up: today, in every tier, and over time."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from genai_prices.types import ModelInfo
from msgspec import structs

from pricing import litellm
from pricing.book import PriceBook
from pricing.card import Card
from pricing.catalog import Catalog
from pricing.genai_names import clauses
from pricing.sheet import RateKey, Sheet
from pricing.tariff import Tariff, in_force
from pricing.times import BEGINNING, microseconds, utc_midnight
from pricing.usage import SERVICE_TIERS, STANDARD, Terms


class RatePeriod(NamedTuple):
    """The rates from one day until the next change."""

    since: date | None
    card: Card | None


def today() -> date:
    """Rates change at midnight UTC."""
    return datetime.now(UTC).date()


@lru_cache(1)
def listed(catalog: Catalog) -> list[Terms]:
    dated = [Terms(owner.id, _name(entry)) for owner in catalog.providers.values() for entry in owner.models]
    known = {(terms.provider, terms.model.lower()) for terms in dated}
    return dated + [Terms(*pair) for pair in dict.fromkeys(catalog.litellm.models()) if pair not in known]


def _name(entry: ModelInfo) -> str:
    """As a request would write it, which is not always the catalog's id."""
    names = (entry.id, *(text for clause in clauses(entry.match) for text in vars(clause).values()))
    return next(filter(entry.match.is_match, names), entry.id)


def on_day(book: PriceBook, terms: Terms, day: date) -> tuple[Tariff, datetime]:
    """The tariff of that day, and a time at which it is off peak."""
    tariff = book.tariff(terms, microseconds(utc_midnight(day)))
    hours = (utc_midnight(day) + timedelta(hours=hour) for hour in range(24))
    off_peak = (when for when in hours if not (tariff.listing and tariff.listing.is_peak(when)))
    return tariff, next(off_peak, utc_midnight(day))


def standard(book: PriceBook, terms: Terms, day: date) -> Card | None:
    tariff, when = on_day(book, terms, day)
    return tariff.card(microseconds(when), 0)


def stated(book: PriceBook, terms: Terms, day: date) -> dict[RateKey, Decimal]:
    """The rates that the list in force gives, with none derived."""
    tariff, when = on_day(book, terms, day)
    if rule := in_force(tariff.prices, day):
        return litellm.read_rates(rule.rates)
    card = standard(book, terms, day)
    if card and not any(card.rates.values()):
        return {RateKey(item): rate for item, rate in card.rates.items() if item not in card.assumed}
    sheet = tariff.listing.sheet(when, tariff.terms.region) if tariff.listing else Sheet()
    if factor := in_force(tariff.factors, day):
        sheet.multiply(Decimal(factor.factor), fees=True)
    return sheet.stated


def every_tier(book: PriceBook, terms: Terms, day: date) -> list[Card]:
    """A card for each long-context band of each service tier that the model is sold in."""
    tariff, when = on_day(book, terms, day)
    listed = tariff.listing.sheet(when).stated if tariff.listing else {}
    sold = {STANDARD} | {key.tier for key in (*stated(book, terms, day), *listed)}
    tiers = (structs.replace(terms, service_tier=tier) for tier in SERVICE_TIERS if tier in sold)
    return [card for tier in tiers for card in on_day(book, tier, day)[0].cards(when)]


def history(book: PriceBook, terms: Terms) -> list[RatePeriod]:
    """Each change of the standard rates or their source, newest first."""
    days = {BEGINNING, *book.rule_dates}
    listings = {on_day(book, terms, day)[0].listing for day in days}
    days.update(day for listing in listings if listing for day in listing.dates)
    periods: list[RatePeriod] = []
    for day in sorted(days):
        card = standard(book, terms, day)
        if not periods or _rates_and_source(card) != _rates_and_source(periods[-1].card):
            periods.append(RatePeriod(day if periods else None, card))
    return periods[::-1]


def _rates_and_source(card: Card | None) -> object:
    return card and (card.rates, card.origin, card.model)
