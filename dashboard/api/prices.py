from typing import Self

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.shapes import Price
from dashboard.params import Checked
from dashboard.price_access import visible_book
from dashboard.queries import prices
from ingest.calls.event import MAX_NAME
from pricing import lookup
from pricing.card import Card
from pricing.money import plain

PAGE_SIZE = 50


class Search(Checked):
    q = forms.CharField(required=False, max_length=MAX_NAME, help_text="Words of a provider's and a model's name.")
    page = forms.IntegerField(required=False, min_value=1, help_text="From `next`.")


class Rates(Struct):
    """Each rate is USD for one unit. `assumed` says how those that no list states were derived."""

    price: Price
    rates: dict[str, str]
    assumed: dict[str, str]

    @classmethod
    def of(cls, card: Card) -> Self:
        rates = {item: plain(rate) for item, rate in card.rates.items()}
        assumed = {item: str(assumption) for item, assumption in card.assumed.items()}
        return cls(Price.of(card), rates, assumed)


class ModelPrices(Struct):
    provider: str
    model: str
    requests: int
    unpriced_requests: int
    assumed_rate_requests: int
    tiers: list[Rates]


class PriceList(Struct):
    catalog: str
    results: list[ModelPrices]
    next: str | None


class PricesView(ReadView):
    @documented("list_prices", PriceList, Search)
    def get(self, request: Request) -> HttpResponse:
        """Today's rates for the models in use, or for any that `q` finds. An unpriced model has no `tiers`."""
        given, current, used = Search(request.GET).checked(), visible_book(request), prices.volumes(chosen_ids(request))
        page = Paginator(prices.search(current, used, given["q"]), PAGE_SIZE).get_page(given["page"])
        results = []
        for terms in page:
            volume = used.get(terms, prices.Volume())
            tiers = [Rates.of(card) for card in lookup.every_tier(current, terms, lookup.today())]
            results.append(
                ModelPrices(terms.provider, terms.model, volume.requests, volume.unpriced, volume.assumed, tiers)
            )
        following = self.next_url(page=page.next_page_number()) if page.has_next() else None
        return reply(PriceList(str(current.catalog.origin), results, following))
