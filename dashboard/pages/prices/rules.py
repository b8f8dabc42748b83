"""The pages that list and change the operator's rules."""

from datetime import date
from typing import Any

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dashboard.access import staff_only
from dashboard.api.prices import Search
from dashboard.pages.paging import page_of
from dashboard.pages.prices.forms import AliasForm, FactorForm, ModelChoice, RuleForm
from dashboard.pages.prices.price_form import PriceForm
from dashboard.price_access import visible_book
from pricing import book, changes, exchange, lookup, rules
from pricing.models import PriceRule
from pricing.tariff import in_force
from pricing.usage import Terms

_NEXT = "Stored requests keep their cost until you reprice."
_PRICE_RULES = PriceRule.objects.exclude(kind__in=exchange.KINDS)  # those are on the Currency page


def _matching(request: HttpRequest) -> QuerySet[PriceRule]:
    text = Search({"q": request.GET.get("q")}).checked()["q"]
    found = _PRICE_RULES.filter(Q(model__icontains=text) | Q(provider__icontains=text)).order_by("-pk")
    if request.user.is_staff:
        return found
    return found.filter(pk__in=[rule.pk for rule in visible_book(request).rules])


def rules_page(request: HttpRequest) -> HttpResponse:
    page = page_of(request, _matching(request), 50)
    rows = [(rule, changes.RuleSummary.of(rule).effect()) for rule in page]
    return render(request, "prices/rules.html", {"page": page, "rows": rows})


@staff_only
@require_POST
def remove(request: HttpRequest, pk: int, *, older_too: bool = False) -> HttpResponse:
    """With `older_too`, every rule that the search showed, and none added since."""
    rule = get_object_or_404(_PRICE_RULES, pk=pk)
    rules.remove_rules(list(_matching(request).filter(pk__lte=pk)) if older_too else [rule], request.user.username)
    messages.success(request, f"Removed. {_NEXT}")
    return redirect("price-rules")


@staff_only
def add_price(request: HttpRequest) -> HttpResponse:
    choice = ModelChoice(request.GET)
    if not (terms := choice.terms()).model:
        return render(request, "prices/choose.html", {"form": choice})
    current, today = book.current(), lookup.today()
    rates, card = lookup.stated(current, terms, today), lookup.standard(current, terms, today)
    # A first price reaches every request, a missing rate those under today's rates, and a new price none yet.
    initial = {"provider": terms.provider, "since": card and (card.since if "assumed" in request.GET else today)}
    tariff, when = lookup.on_day(current, terms, today)
    listing = tariff.listing
    form = PriceForm(request.POST or None, terms.model, rates, listing.sheet(when).rates if listing else {}, initial)
    uneven = bool(listing and (listing.has_peak_hours or listing.region_factors()))
    return _edit(request, form, "prices/price.html", terms=terms, card=card, uneven=uneven)


@staff_only
def add_alias(request: HttpRequest) -> HttpResponse:
    about = "Prices one model's requests at another's rates, and follows those rates when they change."
    form = AliasForm(request.POST or None, initial=request.GET.dict())
    return _edit(request, form, "prices/rule.html", title="Add an alias", about=about)


@staff_only
def add_factor(request: HttpRequest) -> HttpResponse:
    about = "Moves every catalog rate that this provider bills, fees included. Your own prices stay as you gave them."
    form = FactorForm(request.POST or None, initial=request.GET.dict())
    return _edit(request, form, "prices/rule.html", title="Add a discount or markup", about=about)


def _edit(request: HttpRequest, form: RuleForm, template: str, **context: Any) -> HttpResponse:
    if not form.is_valid():
        return render(request, template, {"form": form, **context})
    rules.save_rules([rule := form.rule()], request.user.username)
    messages.success(request, f"Saved. {_NEXT}")
    if _outranked(rule, context["terms"].provider if "terms" in context else ""):
        messages.warning(request, "Another rule outranks it today: an alias, a later date, or one for the provider.")
    return redirect("price-rules")


def _outranked(rule: PriceRule, provider: str) -> bool:
    day = max(rule.since or date.min, lookup.today())
    tariff, _ = lookup.on_day(book.current(), Terms(rule.provider or provider, rule.model), day)
    if rule.kind == PriceRule.Kind.ALIAS:
        return tariff.terms.model != rule.target
    return in_force(tariff.prices if rule.kind == PriceRule.Kind.PRICE else tariff.factors, day) != rule
