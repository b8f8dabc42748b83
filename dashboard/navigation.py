"""The pages, in sections by what people come to do."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from dashboard.words.word import Text


class Page(NamedTuple):
    url_name: str
    label: Text
    also: tuple[str, ...] = ()  # paths that belong to it, besides those under its own; * is any text
    for_staff: bool = False
    shows_usage: bool = True  # so it must say when that is the demo's


class Section(NamedTuple):
    label: Text
    pages: list[Page]  # the section's own link opens the first


SECTIONS = [
    Section(
        pgettext_lazy("section", "Spend"),
        [
            Page("overview", _("Overview"), also=("/demo", "/explain")),
            Page("explore", _("Explore")),
            Page("months", _("Months")),
        ],
    ),
    Section(
        pgettext_lazy("section", "Requests"),
        [Page("logs", _("Logs"), also=("/requests",)), Page("sessions", _("Sessions"))],
    ),
    Section(
        pgettext_lazy("section", "Savings"),
        [Page("cache", _("Cache")), Page("what-if", _("What if")), Page("compare", _("Compare"))],
    ),
    Section(
        pgettext_lazy("section", "Billing"),
        [Page("billing", _("Reconciliation")), Page("statements", _("Statements"), also=("/months/*/statement",))],
    ),
    Section(
        pgettext_lazy("section", "Alerts"),
        [
            Page("alerts", _("Alerts")),
            Page("budgets", _("Budgets")),
            Page("destinations", _("Destinations"), for_staff=True, shows_usage=False),
        ],
    ),
    Section(
        pgettext_lazy("section", "Settings"),
        [
            Page("settings", _("Projects"), shows_usage=False),
            Page("connect", _("Connect"), shows_usage=False),
            Page("prices", _("Prices")),
            Page("settings-users", _("Users"), for_staff=True, shows_usage=False),
            Page("settings-log", _("Changes"), for_staff=True, shows_usage=False),
            Page("settings-system", _("System"), for_staff=True, shows_usage=False),
            Page("settings-password", _("Your password"), shows_usage=False),
        ],
    ),
]


class Menu(NamedTuple):
    sections: list[Section]
    section: Section | None  # that the request is in
    page: Page | None


def menu(request: HttpRequest) -> Menu:
    """The pages that the user may open, and the one whose path is the closest above the request's."""
    sections = [
        Section(section.label, [page for page in section.pages if request.user.is_staff or not page.for_staff])
        for section in SECTIONS
    ]
    above = {
        path: Menu(sections, section, page)
        for section in sections
        for page in section.pages
        for path in (reverse(page.url_name), *page.also)
        if fnmatchcase(f"{request.path}/", f"{path}/*")
    }
    return above[max(above, key=len)] if above else Menu(sections, None, None)
