"""The rows of a statement's tables."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from dashboard.access import chosen_project_name, visible_projects
from dashboard.month_filters import MonthFilters
from dashboard.pages.statements.amounts import Amounts, Writer
from dashboard.periods import Period
from dashboard.statements import lines, wording
from dashboard.statements.lines import Line, Page
from dashboard.statements.postings import Statement
from ingest.models import Posting

MOST_ADJUSTMENTS = 200


class Row(NamedTuple):
    name: str
    href: str  # of its requests in Logs
    line: Line
    amounts: Amounts


class ProviderRow(NamedTuple):
    name: str
    basis: str
    amounts: Amounts


class AdjustmentRow(NamedTuple):
    month: Period | None  # `None` for the sum of those that are not listed
    project: str
    provider: str
    reasons: str
    amount: str


def line_rows(request: HttpRequest, filters: MonthFilters, page: Page, writer: Writer, subscribed: bool) -> list[Row]:
    shown = [*page.lines, page.rest] if page.rest else page.lines
    links = _Links(request, filters)
    return [
        Row(_name(line, filters.group_by), links.of(line), line, _explained(line, amounts, subscribed))
        for line, amounts in zip(shown, writer.amounts(shown), strict=True)
    ]


def provider_rows(statement: Statement, writer: Writer) -> list[ProviderRow]:
    postings = defaultdict(list)
    for posting in statement.postings:
        postings[posting.provider].append(posting)
    found = list(lines.every_line(statement, "provider"))
    rows = []
    for line, amounts in zip(found, writer.amounts(found), strict=True):
        own = postings[line.key or ""]
        subscribed = any(posting.subscription for posting in own)
        rows.append(ProviderRow(_name(line, "provider"), wording.basis(own), _explained(line, amounts, subscribed)))
    return rows


def adjustment_rows(statement: Statement, writer: Writer) -> list[AdjustmentRow]:
    listed: Sequence[Posting] = statement.adjustments[:MOST_ADJUSTMENTS]
    others = statement.adjustments[MOST_ADJUSTMENTS:]
    *amounts, rest = writer.amounts([*(Line.summing([posting]) for posting in listed), Line.summing(others)])
    rows = [
        AdjustmentRow(Period.month(p.origin), p.project_name, p.provider, wording.reasons(p), written.adjustment)
        for p, written in zip(listed, amounts, strict=True)
    ]
    return [*rows, AdjustmentRow(None, "", "", "", rest.adjustment)] if others else rows


class _Links:
    def __init__(self, request: HttpRequest, filters: MonthFilters) -> None:
        self.filters, self.path = filters, reverse("logs")
        self.chosen = {"project": [name]} if (name := chosen_project_name(request)) else {}
        self.projects = {project.name for project in visible_projects(request)}

    def of(self, line: Line) -> str:
        dimension = self.filters.group_by
        if line.kind != lines.GROUP or not line.totals.requests:
            return ""
        if dimension == "project" and line.key not in self.projects:  # it was renamed or deleted
            return ""
        key = date.fromisoformat(line.key) if dimension == "day" and line.key else line.key
        return f"{self.path}?{urlencode(self.chosen | self.filters.narrowed({dimension: key}), doseq=True)}"


def _name(line: Line, dimension: str) -> str:
    if line.kind == lines.UNUSED_INVOICE:
        return _aside(_("Invoice from {provider}, with no recorded usage").format(provider=line.key))
    if line.kind == lines.REST:
        return _aside(_("All other lines"))
    if line.key is None:
        return _aside(_("Adjustments") if dimension == "day" and line.adjustment else _("none"))
    return line.key


def _explained(line: Line, amounts: Amounts, subscribed: bool) -> Amounts:
    """Usage that has no price, or that a subscription covers, did not cost nothing."""
    if line.is_unpriced:
        usage = amount = _aside(_("unpriced"))
    elif subscribed and line.totals.cost and not line.exact_usage:
        usage, amount = _aside(_("subscription")), _aside(_("no fee recorded"))
    else:
        return amounts
    if line.invoice_share or line.exact_invoice_share:
        return amounts._replace(usage=usage)
    return amounts._replace(usage=usage, for_the_month=amount, amount=amounts.amount if line.adjustment else amount)


def _aside(text: str) -> str:
    return format_html('<span class="unknown">{}</span>', text)
