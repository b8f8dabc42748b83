"""The pages that show rates."""

from datetime import date
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from dashboard.access import chosen_ids
from dashboard.api.prices import Search
from dashboard.formatting import exact_dollars
from dashboard.pages.paging import page_of
from dashboard.pages.prices.forms import ModelChoice
from dashboard.price_access import visible_book
from dashboard.queries import prices
from dashboard.queries.missing_prices import missing_prices
from dashboard.words import Text
from dashboard.words.calls import TIERS
from pricing import lookup
from pricing.book import PriceBook
from pricing.card import Card
from pricing.items import ITEMS
from pricing.models import PriceRule
from pricing.notes import Assumption, Modifier
from pricing.tariff import in_force
from pricing.times import BEGINNING
from pricing.usage import Terms

MAIN = ("uncached_input", "cache_read", "cache_write", "cache_write_1h", "cache_write_12h", "output")
MOST_DOUBTFUL = 10  # models with unpriced requests or assumed rates, until all are asked for


class Rate(NamedTuple):
    text: str
    assumed: Assumption | None


class Row(NamedTuple):
    """A card, ready to show."""

    card: Card

    def rate(self, item: str) -> Rate | None:
        """None for a kind of write that the model is not known to have."""
        rate = self.card.rates.get(item)
        writes_cost_nothing_more = "cache_write" in self.card.assumed and rate == self.card.rates.get("uncached_input")
        unusual = item == "cache_write_12h" or (item.startswith("cache_write") and writes_cost_nothing_more)
        if rate is None or (unusual and item in self.card.assumed):
            return None
        return Rate(exact_dollars(round(rate * ITEMS[item].per, 10)), self.card.assumed.get(item))

    @property
    def main(self) -> list[Rate | None]:
        return [self.rate(item) for item in MAIN]

    @property
    def others(self) -> list[tuple[Text, int, Rate | None]]:
        stated = (item for item in self.card.rates if item not in MAIN and item not in self.card.assumed)
        return [(ITEMS[item].label, ITEMS[item].per, self.rate(item)) for item in stated]

    @property
    def lasting_notes(self) -> list[Modifier]:
        """Without what the other list says, which may change while these rates stand."""
        return [modifier for modifier in self.card.modifiers if modifier.code != "lists_differ"]

    @property
    def tier(self) -> str:
        return tier_name(self.card.service_tier, self.card.above)


def tier_name(tier: str, above: int) -> str:
    name = str(TIERS.get(tier, tier)).capitalize()
    return _("{tier}, input over {tokens}").format(tier=name, tokens=f"{above:,}") if above else name


def _row(card: Card | None) -> Row | None:
    return Row(card) if card else None


def prices_page(request: HttpRequest) -> HttpResponse:
    current, today, used = visible_book(request), lookup.today(), prices.volumes(chosen_ids(request))
    text = Search({"q": request.GET.get("q")}).checked()["q"]
    page = page_of(request, prices.search(current, used, text), 25)
    doubtful = [] if text else [(terms, volume) for terms, volume in used.items() if volume.unpriced or volume.assumed]
    doubtful.sort(key=lambda row: (-row[1].unpriced, -row[1].assumed))
    shown = doubtful if "all" in request.GET else doubtful[:MOST_DOUBTFUL]
    context = {
        "catalog": current.catalog.origin,
        "litellm": current.catalog.litellm.origin,
        "page": page,
        "rows": [(terms, used.get(terms), _row(lookup.standard(current, terms, today))) for terms in page],
        "doubtful": missing_prices(current, chosen_ids(request), dict(shown)),
        "more": len(doubtful) - len(shown),
    }
    return render(request, "prices/rates.html", context)


def model_page(request: HttpRequest) -> HttpResponse:
    current, today, terms = visible_book(request), lookup.today(), ModelChoice(request.GET).terms()
    if not terms.model:
        return redirect("prices")
    terms = Terms(terms.provider or current.maker_of(terms.model) or "", terms.model)
    tiers, listing = lookup.every_tier(current, terms, today), lookup.on_day(current, terms, today)[0].listing
    context = {
        "terms": terms,
        "has_unit_cost": current.exchange.unit_cost_rule(terms.provider, today) is not None,
        "tiers": [Row(card) for card in tiers],
        "notes": list(dict.fromkeys(str(modifier) for card in tiers for modifier in card.modifiers)),
        "peak": bool(tiers and tiers[0].source == "catalog" and listing and listing.has_peak_hours),
        "history": [
            (since, _row(card), _rule_on(current, terms, since or BEGINNING))
            for since, card in lookup.history(current, terms)
        ],
        "rule": _rule_on(current, terms, today),
    }
    return render(request, "prices/model.html", context)


def _rule_on(book: PriceBook, terms: Terms, day: date) -> PriceRule | None:
    """The operator's price that holds on that day."""
    return in_force(lookup.on_day(book, terms, day)[0].prices, day)
