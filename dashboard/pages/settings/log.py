"""The log of who changed money or access. Pricing cannot import ingest, so its entries have a table of their own."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet, Value
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from dashboard import change_wording, currency
from dashboard.access import chosen_ids, chosen_project_name, staff_only
from dashboard.pages.paging import page_of
from dashboard.params import Checked, one_of
from ingest.models import Change
from pricing import changes as price_wording
from pricing.models import PriceChange

TOPICS = {"": _("All"), "money": _("Money"), "prices": _("Prices"), "access": _("Access"), "data": _("Data")}
_PRICE_COMMANDS = (
    *("load_prices", "reprice", "update_prices"),
    *("set_currency", "set_exchange_rate", "set_multiplier", "set_unit_cost"),
)


class TopicChoice(Checked):
    topic = one_of(TOPICS, "")


class Row(NamedTuple):
    time: datetime
    author: str
    by_command: bool
    project: str
    sentence: str
    outcome: str = ""


@staff_only
def log_page(request: HttpRequest) -> HttpResponse:
    topic = TopicChoice(request.GET).checked()["topic"]
    changes, prices = Change.objects.all(), PriceChange.objects.all()
    if chosen_project_name(request):  # prices stay, since they bear on every project
        changes = changes.filter(project_id__in=chosen_ids(request))
    if topic:
        changes = changes.filter(kind__in=change_wording.BY_TOPIC.get(topic, ()))
    if topic not in ("", "prices"):
        prices = prices.none()
    page = page_of(request, _newest_first(changes, prices), 50)
    with currency.showing(currency.DOLLAR):  # a record must not change with the exchange rate
        context = {"topics": TOPICS, "topic": topic, "page": page, "rows": list(_rows(page))}
        return render(request, "settings/log.html", context)


def _newest_first(changes: QuerySet[Change], prices: QuerySet[PriceChange]) -> QuerySet[Any]:
    columns = ("created_at", "id", "is_price")
    of_changes = changes.annotate(is_price=Value(False)).values_list(*columns)
    of_prices = prices.annotate(is_price=Value(True)).values_list(*columns)
    return of_changes.union(of_prices, all=True).order_by("-created_at", "-id")


def _rows(page: Sequence[tuple[datetime, int, bool]]) -> Iterator[Row]:
    ids = [pk for _time, pk, _is_price in page]
    changes, prices = Change.objects.in_bulk(ids), PriceChange.objects.in_bulk(ids)
    for time, pk, is_price in page:
        if is_price:
            price = prices[pk]
            summary, outcome = price_wording.summary(price), price_wording.outcome(price)
            yield Row(time, price.author, price.author in _PRICE_COMMANDS, "", summary, outcome)
        else:
            change = changes[pk]
            yield Row(time, change.author, change.by_command, change.project_name, change_wording.sentence(change))
