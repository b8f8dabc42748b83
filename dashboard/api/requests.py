from django import forms
from django.http import Http404, HttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard.access import chosen_ids
from dashboard.api import shapes
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.prompts import prompts_of
from dashboard.filters import Filters, selection_of
from dashboard.params import Checked, RequestPaging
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
    previous: str | None


def entry_named(request: Request, request_id: str) -> Entry:
    if entry := newest_named(chosen_ids(request), request_id):
        return entry
    raise Http404("There is no such request.")


class RequestsView(ReadView):
    @documented("list_requests", RequestList, Filters, RequestPaging, Limit)
    def get(self, request: Request) -> HttpResponse:
        """Requests, newest first unless `sort` says otherwise."""
        selection, names, given = selection_of(request), self.project_names, RequestPaging(request.GET).checked()
        page = requests.page(selection, Limit(request.GET).size(), given["sort"], given["before"], given["after"])
        prompts = prompts_of(page.entries)
        results = [shapes.Request.of(entry, names[entry.project_id], prompts.get(entry.id)) for entry in page.entries]
        following = self.next_url(before=page.next, after=None) if page.next else None
        preceding = self.next_url(after=page.previous, before=None) if page.previous else None
        return reply(RequestList(results, following, preceding))


class RequestView(ReadView):
    @documented("get_request", shapes.Request)
    def get(self, request: Request, request_id: str) -> HttpResponse:
        """The newest request with this id."""
        entry = entry_named(request, request_id)
        prompt = prompts_of([entry]).get(entry.id)
        return reply(shapes.Request.of(entry, self.project_names[entry.project_id], prompt))
