"""The Currency page: what each provider's dollar costs, the exchange rates, and the currency that pages show."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple, cast

from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from dashboard import currency, real_money
from dashboard.access import chosen_ids, staff_only
from dashboard.pages.paging import page_of
from dashboard.pages.prices.rules import rule_is_gone
from dashboard.price_access import visible_book
from dashboard.queries import prices
from ingest.models import Job
from pricing import exchange, lookup, rules
from pricing.changes import RuleSummary
from pricing.exchange import USD, Exchange, ExchangeError
from pricing.models import PriceRule
from pricing.times import microseconds, utc_midnight

_USUAL_CURRENCIES = ("CNY", "EUR", "GBP", "HKD", "INR", "JPY", "KRW", "SGD", "TWD", USD)


class UnitCostRow(NamedTuple):
    rule: PriceRule
    effect: str
    usd_today: Decimal | None  # None unless the rule is in force
    has_requests: bool


def currency_page(request: HttpRequest) -> HttpResponse:
    current, today = exchange.stored(), lookup.today()
    unit_costs = [rule for rule in visible_book(request).rules if rule.kind == PriceRule.Kind.UNIT_COST]
    unit_costs.sort(key=_newest_first)
    rates = sorted(PriceRule.objects.filter(kind=PriceRule.Kind.EXCHANGE_RATE), key=_newest_first)
    in_use = _providers_in_use(request)
    page = page_of(request, rates, 50)
    context = {
        "unit_costs": [_unit_cost_row(rule, current, today, in_use) for rule in unit_costs],
        "page": page,
        "rates": [(rate, rate == current.rate_rule(rate.currency, today)) for rate in page],
        "chosen": currency.chosen_code(),
        "choices": sorted({USD, currency.chosen_code(), *(rate.currency for rate in rates)}),
        "job": Job.objects.filter(kind=Job.Kind.APPLY_UNIT_COSTS).order_by("pk").last(),
    }
    return render(request, "prices/currency.html", context)


def _newest_first(rule: PriceRule) -> tuple[str, int]:
    return rule.provider or rule.currency, -(rule.since or date.min).toordinal()


def _providers_in_use(request: HttpRequest) -> list[str]:
    return sorted({terms.provider for terms in prices.volumes(chosen_ids(request))})


def _unit_cost_row(rule: PriceRule, current: Exchange, today: date, in_use: list[str]) -> UnitCostRow:
    is_in_force = current.unit_cost_rule(rule.provider, today) == rule
    usd = current.unit_cost(rule.provider, microseconds(utc_midnight(today))) if is_in_force else None
    return UnitCostRow(rule, RuleSummary.of(rule).effect(), usd, not exchange.providers_of(rule).isdisjoint(in_use))


@staff_only
def add_unit_cost(request: HttpRequest) -> HttpResponse:
    about = _(
        "A relay's dollar is often not a dollar. Say what you pay for its credit, and its spend becomes what you really"
        " paid, for stored requests too."
    )
    form = real_money.UnitCostForm(request.POST or None, initial=request.GET.dict())
    return _save(request, form, _("Add a unit cost"), about)


@staff_only
def add_exchange_rate(request: HttpRequest) -> HttpResponse:
    about = _("A rate holds until the next one. Tokenbook fetches none, so use the one that your accounts use.")
    form = real_money.ExchangeRateForm(request.POST or None, initial=request.GET.dict())
    return _save(request, form, _("Add an exchange rate"), about)


@staff_only
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    if not (rule := PriceRule.objects.filter(pk=pk, kind__in=exchange.KINDS).first()):
        return rule_is_gone(request, "currency")
    about = _(
        "This corrects it for every day that it covers, and stored spend follows."
        " For a change from some day on, add another."
    )
    if rule.kind == PriceRule.Kind.UNIT_COST:
        return _save(request, real_money.UnitCostForm(request.POST or None, edited=rule), _("Edit a unit cost"), about)
    return _save(
        request, real_money.ExchangeRateForm(request.POST or None, edited=rule), _("Edit an exchange rate"), about
    )


def _save(
    request: HttpRequest, form: real_money.UnitCostForm | real_money.ExchangeRateForm, title: str, about: str
) -> HttpResponse:
    if form.is_valid():
        try:
            real_money.save(form.rules(), request.user.username, cast(User, request.user), form.edited)
        except ExchangeError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("Saved."))
            return redirect("currency")
    lists = {"providers": _providers_in_use(request), "currencies": _USUAL_CURRENCIES}
    return render(request, "prices/money_rule.html", {"form": form, "title": title, "about": about, "lists": lists})


@staff_only
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(PriceRule, pk=pk, kind__in=exchange.KINDS)
    try:
        real_money.remove(rule, request.user.username, cast(User, request.user))
    except ExchangeError as error:
        messages.error(request, _("Nothing was removed. {reason}").format(reason=error))
    else:
        messages.success(request, _("Removed."))
    return redirect("currency")


@staff_only
@require_POST
def choose(request: HttpRequest) -> HttpResponse:
    form = real_money.DisplayForm(request.POST)
    if form.is_valid():
        rules.choose_currency(form.cleaned_data["currency"], request.user.username)
        messages.success(request, _("Money is now shown in {currency}.").format(**form.cleaned_data))
    else:
        messages.error(request, str(form.errors["currency"][0]))
    return redirect("currency")
