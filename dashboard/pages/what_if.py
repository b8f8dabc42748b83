from decimal import Decimal
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import what_if_wording as wording
from dashboard import words
from dashboard.access import chosen_ids
from dashboard.filters import Filters
from dashboard.pages.emptiness import why_empty
from dashboard.queries.what_if import what_if
from dashboard.what_if_filters import TargetForm
from pricing import book, lookup
from pricing.card import Card
from pricing.items import MILLION

_RATES = ("uncached_input", "cache_read", "cache_write", "output")
_MOST_CARDS = 12


def what_if_page(request: HttpRequest) -> HttpResponse:
    filters, form = Filters(request.GET), TargetForm(request.GET)
    context: dict[str, Any] = {"filters": filters, "form": form, "other_parameters": form.fields}
    if not (filters.is_valid() and form.is_valid()):
        return render(request, "what_if.html", context, status=400)
    target = form.target()
    context |= {"target": target, "query": filters.narrowed({}), **_suggestions()}
    if any(target):
        estimate = what_if(filters.selection(chosen_ids(request)), target)
        models = [
            (provider, model, line, filters.narrowed({"provider": provider, "model": model}))
            for (provider, model), line in estimate.dearest_models()
        ]
        cards = [
            (card, words.TIERS.get(card.service_tier, card.service_tier), _rates(card))
            for card in estimate.cards[:_MOST_CARDS]
        ]
        context |= {
            "estimate": estimate,
            "whole": estimate.whole,
            "sentence": wording.sentence(estimate),
            "assumptions": wording.assumptions(estimate),
            "models": models,
            "more_models": len(estimate.by_model) - len(models),
            "cards": cards,
            "more_cards": len(estimate.cards) - len(cards),
        }
        if not estimate.whole.requests:
            context |= {"pruned": estimate.pruned, "empty": why_empty(request, filters, pruned=estimate.pruned)}
    return render(request, "what_if.html", context)


def _rates(card: Card) -> list[tuple[str, Decimal | None]]:
    return [(item, card.rates[item] * MILLION if item in card.rates else None) for item in _RATES]


def _suggestions() -> dict[str, list[str]]:
    """The operator's own prices, and every provider's list."""
    prices = book.current()
    listed = lookup.listed(prices.catalog)
    models = {rule.model for rule in prices.rules} | {terms.model for terms in listed if "/" not in terms.model}
    providers = {rule.provider for rule in prices.rules} | {terms.provider for terms in listed}
    return {"known_models": sorted(models - {""}), "known_providers": sorted(providers - {""})}
