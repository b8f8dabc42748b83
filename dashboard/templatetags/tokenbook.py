"""Filters and tags that every template has."""

import shlex
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import urlencode

from django import template
from django.conf import settings
from django.template import RequestContext
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from msgspec import json

from dashboard import access, currency, formatting, navigation, words
from dashboard.periods import local
from dashboard.queries.selection import tag_query
from ingest.calls import flags
from ingest.ledger import credit
from ingest.models.bills import BillUnit
from ingest.models.measures import Totals
from pricing import exchange
from pricing.money import to_usd

register = template.Library()
_path = cache(reverse)  # reversing is the slow part of a long table
for function in (formatting.usd, formatting.exact_usd, formatting.number, formatting.percent, formatting.duration):
    register.filter(function)
register.filter(local)
register.filter(formatting.short)
register.filter(formatting.listed)
register.filter(formatting.as_billed)
register.filter(formatting.places_to_subtract)
for question in (access.visible_projects, access.all_projects, access.chosen_project_name, access.shows_demo):
    register.filter(question)
register.simple_tag(timezone.get_current_timezone_name, name="zone")
register.simple_tag(tag_query)
register.simple_tag(navigation.menu)
register.simple_tag(currency.shown, name="shown_currency")
register.simple_tag(currency.to_name, name="currency_to_name")
register.simple_tag(currency.lacking_rate, name="currency_lacking_rate")
register.filter(credit.in_credit)


@register.filter
def rate(usd: Decimal) -> str:
    return currency.shown().exact(usd)


@register.filter
def row_as_billed(ticks: int, unit: BillUnit) -> str:
    return formatting.as_billed(ticks, unit, 4)


@register.filter
def has_unit_cost(provider: str) -> bool:
    return provider in exchange.stored().providers


@register.filter
def face_value(ticks: int) -> str:
    return formatting.dollars(to_usd(ticks))


@register.filter
def exact_face_value(ticks: int) -> str:
    return formatting.exact_dollars(to_usd(ticks))


@register.filter
def signed_percent(rate: float) -> str:
    return f"{rate:+,.1%}".replace("-", "−")


@register.filter
def latency(milliseconds: int | None) -> str:
    if milliseconds is None:
        return _unknown(_("n/r"))
    return formatting.latency(milliseconds)


@register.filter
def magnitude(value: int) -> int:
    return abs(value)


@register.filter
def when(timestamp: int, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return local(timestamp).strftime(form)


@register.filter
def pretty_json(value: object) -> str:
    return json.format(json.encode(value), indent=2).decode()


def _unknown(why: str) -> str:
    return format_html('<span class="unknown">{}</span>', why)


@register.filter
def tokens(count: int | None) -> str:
    """A count, or "n/r" if it was not reported, which is not the same as zero."""
    return _unknown(_("n/r")) if count is None else f"{count:,}"


@register.filter
def cost_of(entry: Any) -> str:
    if entry.cost is None:
        return _unknown(_("no usage") if entry.flags & flags.NO_USAGE else _("unpriced"))
    return formatting.usd(entry.cost, 4)


@register.filter
def sum_of(totals: Any, field: str) -> str:
    """A sum of money, or why it is unknown: no request but a free one has a price, or none reports cache fields."""
    amount = getattr(totals, field)
    if not amount and totals.unpriced_requests and not totals.cost:
        return _unknown(_("unpriced"))
    if not amount and field in ("saved", "lost") and _has_no_cache_fields(totals):
        return _unknown(_("not reported"))
    return formatting.usd(amount)


def _has_no_cache_fields(totals: Totals) -> bool:
    return bool(totals.input) and not totals.reported_input


def _badge(word: words.Word) -> str:
    return format_html('<span class="badge {}">{}</span>', word.tone, word.label)


@cache
def _verdict_badge(verdict: str, language: str) -> str:
    """Cached for each language, since a table shows one in every row."""
    return _badge(words.VERDICTS[verdict])


@register.filter
def verdict_badge(verdict: str) -> str:
    return _verdict_badge(verdict, get_language()) if verdict in words.VERDICTS else ""


@register.filter
def flag_badges(bits: int) -> str:
    return format_html_join(" ", "{}", ((_badge(words.FLAGS[name]),) for name in flags.names(bits))) if bits else ""


@register.simple_tag(takes_context=True)
def link(context: RequestContext, name: str, *queries: Mapping[str, Any], **more: Any) -> str:
    """The URL of a page, in the chosen project, with these query values."""
    values = {"project": access.chosen_project_name(context.request)}
    for query in (*queries, more):
        values |= query or {}
    query_string = urlencode({key: value for key, value in values.items() if value not in (None, "")}, doseq=True)
    return f"{_path(name)}?{query_string}" if query_string else _path(name)


@register.simple_tag
def bar(parts: Mapping[str, int]) -> str:
    """A stacked bar of each part's share. Its keys are CSS classes."""
    whole, start, rects = sum(parts.values()), 0.0, []
    for name, size in parts.items():
        if size > 0:
            rects.append((name, f"{start:.3f}", f"{size * 100 / whole:.3f}"))
            start += size * 100 / whole
    drawn = format_html_join("", '<rect class="{}" x="{}%" width="{}%" height="100%"/>', rects)
    return format_html('<svg class="bar" aria-hidden="true">{}</svg>', drawn)


@register.filter
def starts_with(text: str, start: str) -> bool:
    return text.startswith(start)


@register.filter
def own_name(language: str) -> str:
    """A language's name as its own readers write it."""
    return dict(settings.LANGUAGES)[language]


@register.simple_tag
def command(arguments: str) -> str:
    """A whole command line, starting with what runs Tokenbook in this installation."""
    return f"{settings.COMMAND} {arguments}"


@register.simple_tag(takes_context=True)
def project_option(context: RequestContext) -> str:
    """For a command line: the project that is being shown, unless that is the demo or several."""
    name = "" if access.shows_demo(context.request) else access.chosen_project_name(context.request)
    return f"--project {shlex.quote(name or 'default')}"


@register.filter
def statement_figures(totals: Totals) -> list[str]:
    """In the order of parts/statement_head.html."""
    zero = None if _has_no_cache_fields(totals) else 0
    read, write = totals.cache_read or zero, totals.cache_write or zero
    counts = (totals.requests, totals.uncached_input, read, write, totals.input, totals.output, totals.total)
    return [*map(tokens, counts), formatting.percent(totals.hit_rate), sum_of(totals, "spend")]
