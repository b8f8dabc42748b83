from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented
from dashboard.api.requests import RequestView, entry_named
from dashboard.filters import Filters
from dashboard.queries.ids import newest_named
from dashboard.snippets.evidence import Evidence, of_request
from dashboard.snippets.selection import BillerChoice, SelectionSnippet
from dashboard.snippets.style import Style, snippet_for
from ingest.api.schema import ERROR, schema_of


def in_any_format(shape: type) -> Any:
    return extend_schema(
        responses={
            (200, "text/markdown"): str,
            (200, "text/plain"): str,
            (200, "application/json"): schema_of(shape),
            **dict.fromkeys((400, 401, 403, 404), ERROR),
        }
    )


class RequestSnippetView(RequestView):
    @in_any_format(Evidence)
    @documented("get_request_snippet", str, Style)
    def get(self, request: Request, request_id: str) -> HttpResponse:
        """The billing support snippet of the newest request with this id."""
        if _ends_the_id(request, whole := f"{request_id}/snippet"):
            return super().get(request, whole)
        return snippet_for(request, of_request(entry_named(request, request_id))).download()


def _ends_the_id(request: Request, whole: str) -> bool:
    """Whether `/snippet` is part of an id. Only the path as it was sent can tell, where the server passes that on."""
    meta: dict[str, Any] = request.META
    if sent := meta.get("RAW_URI") or meta.get("REQUEST_URI"):
        return sent.partition("?")[0].lower().endswith("%2fsnippet")
    projects = chosen_ids(request)
    return not newest_named(projects, whole.removesuffix("/snippet")) and bool(newest_named(projects, whole))


class SnippetView(ReadView):
    @in_any_format(Evidence)
    @documented("get_snippet", str, Filters, Style, BillerChoice)
    def get(self, request: Request) -> HttpResponse:
        """A support snippet for one biller's part of a selection. It lists the newest 50, and totals them all."""
        return SelectionSnippet.asked_by(request).download(request)
