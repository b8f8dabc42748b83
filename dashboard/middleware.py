"""Answers for a request that needs the column copy while it cannot be had."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from duckdb import OutOfMemoryException

from dashboard.pages.errors import explain
from ingest.columns.pieces import Rebuilding, waiting_at_most
from ingest.columns.stores import Unavailable
from ingest.columns.writing import Unwritable

# A person would rather see progress than wait, and a program would rather wait than fail.
PAGE_PATIENCE_SECONDS = 3
API_PATIENCE_SECONDS = 45


class ColumnCopyMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with waiting_at_most(API_PATIENCE_SECONDS if request.path.startswith("/api/") else PAGE_PATIENCE_SECONDS):
            return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Rebuilding):
            wording = _(
                "Tokenbook is rebuilding its quick copy of the requests, and is {percent}% done. Nothing is lost, "
                "and new events are still recorded. Try again in a moment."
            )
            detail = format_lazy(wording, percent=error.percent_done)
            response = explain(request, 503, _("These figures are being made ready"), detail)
            if request.method == "GET":
                response["Refresh"] = "2"
        elif isinstance(error, Unwritable):
            response = explain(request, 503, _("These figures cannot be shown"), str(error))
        elif isinstance(error, Unavailable):
            wording = _(
                "These figures need ClickHouse, which is unavailable ({reason}). Nothing is lost, and new events are "
                "still recorded. Totals by day and model are still shown on the Overview and in Months."
            )
            detail = format_lazy(wording, reason=error.reason)
            response = explain(request, 503, _("These figures cannot be shown"), detail)
        elif isinstance(error, OutOfMemoryException):
            detail = _("Choose a shorter period or fewer dimensions, or raise TOKENBOOK_QUERY_MEMORY_MB.")
            response = explain(request, 503, _("This question needs more memory"), detail)
        else:
            return None
        response["Retry-After"] = "5"
        return response
