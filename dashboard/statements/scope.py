"""Whose part of a statement someone is looking at."""

from typing import NamedTuple, Self

from django.http import HttpRequest
from rest_framework.request import Request

from dashboard.access import chosen_ids, chosen_project_name, chosen_projects
from dashboard.periods import Period
from ingest.models import ClosedMonth, Invoice


class Scope(NamedTuple):
    projects: tuple[int, ...] = ()
    whole: bool = False  # also deleted projects, and invoices that belong to no project
    is_demo: bool = False  # which is never invoiced or closed

    @classmethod
    def of(cls, request: HttpRequest | Request, month: Period) -> Self:
        chosen = chosen_ids(request)
        real = tuple(project.pk for project in chosen_projects(request) if not project.generated)
        whole = request.user.is_staff and not chosen_project_name(request)
        # "All projects" holds the demo until there is real usage, but an invoice is real money too.
        if real != chosen and not ((real or whole) and _has_records(month)):
            return cls(tuple(pk for pk in chosen if pk not in real), is_demo=True)
        return cls(real, whole)

    def includes(self, project: int) -> bool:
        return self.whole or project in self.projects


WHOLE = Scope(whole=True)


def _has_records(month: Period) -> bool:
    return Invoice.objects.filter(month=month.first).exists() or ClosedMonth.objects.filter(pk=month.first).exists()
