"""The pages that list and change the operator's rules."""

from datetime import date
from typing import Any

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from dashboard.access import staff_only
from dashboard.api.prices import Search
from dashboard.pages.paging import page_of
from dashboard.pages.prices.forms import AliasForm, FactorForm, ModelChoice, RuleForm
from dashboard.pages.prices.price_form import PriceForm
from dashboard.price_access import visible_book
from pricing import book, changes, exchange, litellm, lookup, rules
from pricing.models import PriceRule
from pricing.sheet import Rates
from pricing.tariff import in_force
from pricing.usage import Terms

_ABOUT_ALIAS = _("Prices one model's requests at another's rates, and follows those rates when they change.")
_ABOUT_FACTOR = _(
    "Moves every catalog rate that this provider bills, fees included. Your own prices stay as you gave them."
)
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
    messages.success(request, _("Removed. Stored requests keep their cost until you reprice."))
    return redirect("price-rules")


@staff_only
def add_price(request: HttpRequest) -> HttpResponse:
    choice = ModelChoice(request.GET)
    if not (terms := choice.terms()).model:
        return render(request, "prices/choose.html", {"form": choice})
    current, today = book.current(), lookup.today()
    card = lookup.standard(current, terms, today)
    # A first price reaches every request, a missing rate those under today's rates, and a new price none yet.
    initial = {"provider": terms.provider, "since": card and (card.since if "assumed" in request.GET else today)}
    return _price_page(request, terms, today, lookup.stated(current, terms, today), initial=initial)


@staff_only
def add_alias(request: HttpRequest) -> HttpResponse:
    form = AliasForm(request.POST or None, initial=request.GET.dict())
    return _save(request, form, "prices/rule.html", title=_("Add an alias"), about=_ABOUT_ALIAS)


@staff_only
def add_factor(request: HttpRequest) -> HttpResponse:
    form = FactorForm(request.POST or None, initial=request.GET.dict())
    return _save(request, form, "prices/rule.html", title=_("Add a discount or markup"), about=_ABOUT_FACTOR)


@staff_only
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    if not (rule := _PRICE_RULES.filter(pk=pk).first()):
        return rule_is_gone(request, "price-rules")
    if rule.kind == PriceRule.Kind.PRICE:
        day = max(rule.since or date.min, lookup.today())
        return _price_page(request, Terms(rule.provider, rule.model), day, litellm.read_rates(rule.rates), edited=rule)
    if rule.kind == PriceRule.Kind.ALIAS:
        alias = AliasForm(request.POST or None, edited=rule)
        return _save(request, alias, "prices/rule.html", title=_("Edit an alias"), about=_ABOUT_ALIAS)
    factor = FactorForm(request.POST or None, edited=rule)
    return _save(request, factor, "prices/rule.html", title=_("Edit a discount or markup"), about=_ABOUT_FACTOR)


def rule_is_gone(request: HttpRequest, list_name: str) -> HttpResponse:
    """Saving gives a rule a new id, so a stale form cannot undo a change that its user never saw."""
    messages.warning(request, _("That rule has been changed or removed meanwhile, so nothing was saved."))
    return redirect(list_name)


def _price_page(request: HttpRequest, terms: Terms, day: date, rates: Rates, **options: Any) -> HttpResponse:
    current = book.current()
    tariff, when = lookup.on_day(current, terms, day)
    listing = tariff.listing
    form = PriceForm(request.POST or None, terms.model, rates, listing.sheet(when).rates if listing else {}, **options)
    context = {
        "terms": terms,
        "card": lookup.standard(current, terms, day),
        "rule": in_force(tariff.prices, day),
        "uneven": bool(listing and (listing.has_peak_hours or listing.region_factors())),
    }
    return _save(request, form, "prices/price.html", **context)


def _save(request: HttpRequest, form: RuleForm, template: str, **context: Any) -> HttpResponse:
    if not form.is_valid():
        return render(request, template, {"form": form, **context})
    rule = form.rule()
    rules.save_rules([rule], request.user.username, instead_of=form.edited)
    if rule.since:
        saved = _(
            "Saved. It starts on {day}, so earlier requests keep their price unless you edit that date."
            " Stored requests keep their cost until you reprice."
        )
    else:
        saved = _("Saved, for all dates. Stored requests keep their cost until you reprice.")
    messages.success(request, saved.format(day=rule.since))
    if _outranked(rule, context["terms"].provider if "terms" in context else ""):
        messages.warning(request, _("Another rule outranks it today: an alias, a later date, or one for the provider."))
    return redirect("price-rules")


def _outranked(rule: PriceRule, provider: str) -> bool:
    day = max(rule.since or date.min, lookup.today())
    tariff, _ = lookup.on_day(book.current(), Terms(rule.provider or provider, rule.model), day)
    if rule.kind == PriceRule.Kind.ALIAS:
        return tariff.terms.model != rule.target
    return in_force(tariff.prices if rule.kind == PriceRule.Kind.PRICE else tariff.factors, day) != rule
