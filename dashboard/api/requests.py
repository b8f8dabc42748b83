from django import forms
from django.http import Http404, HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api import shapes
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.prompts import prompts_of
from dashboard.filters import Filters
from dashboard.params import Checked
from dashboard.queries import requests
from dashboard.queries.ids import newest_named
from ingest.calls.entry import Entry


class Limit(Checked):
    limit = forms.IntegerField(required=False, min_value=1, max_value=1000, help_text="Up to 1,000; 100 by default.")

    def size(self) -> int:
        return self.checked()["limit"] or 100


class RequestList(Struct):
    results: list[shapes.Request]
    next: str | None


def entry_named(request: Request, request_id: str) -> Entry:
    if entry := newest_named(chosen_ids(request), request_id):
        return entry
    raise Http404("There is no such request.")


class RequestsView(ReadView):
    @documented("list_requests", RequestList, Filters, Limit)
    def get(self, request: Request) -> HttpResponse:
        """Requests, newest first."""
        filters, names = Filters(request.GET), self.project_names
        selection = filters.selection(chosen_ids(request))
        entries, cursor, _ = requests.page(selection, Limit(request.GET).size(), before=filters.cleaned_data["before"])
        prompts = prompts_of(entries)
        results = [shapes.Request.of(entry, names[entry.project_id], prompts.get(entry.id)) for entry in entries]
        return reply(RequestList(results, self.next_url(before=cursor) if cursor else None))


class RequestView(ReadView):
    @documented("get_request", shapes.Request)
    def get(self, request: Request, request_id: str) -> HttpResponse:
        """The newest request with this id."""
        entry = entry_named(request, request_id)
        prompt = prompts_of([entry]).get(entry.id)
        return reply(shapes.Request.of(entry, self.project_names[entry.project_id], prompt))
