"""Which of the operator's price rules a person may see."""

from django.http import HttpRequest
from rest_framework.request import Request

from dashboard.access import visible_ids
from dashboard.queries import prices
from pricing import book
from pricing.book import PriceBook


def visible_book(request: HttpRequest | Request) -> PriceBook:
    """Staff see every rule. Others see those that bear on their projects, since a negotiated price may be a secret."""
    current = book.current()
    if request.user.is_staff:
        return current
    used = prices.volumes(visible_ids(request))
    return PriceBook(current.catalog, {rule for terms in used for rule in current.rules_for(terms)})
