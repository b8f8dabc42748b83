from collections.abc import Callable, Iterator

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from rest_framework.request import Request

from dashboard import exports
from dashboard.access import chosen_ids
from dashboard.api.base import ReadView, documented
from dashboard.explore.export import GroupsCsv
from dashboard.explore.forms import GroupsForm
from dashboard.filters import Filters, selection_of
from dashboard.month_filters import MonthFilters
from dashboard.params import Checked, RequestOrder, one_of
from dashboard.queries import requests
from ingest.calls.entry import Entry

CSV, JSON_LINES = "text/csv", "application/x-ndjson"


class ForExcel(Checked):
    excel = one_of(
        {"true": "Yes", "false": "No"},
        "Puts an apostrophe before ids and names that Excel would turn into a rounded number or a date.",
    )

    def guard(self) -> Callable[[str], str]:
        return exports.as_excel_text if self.checked()["excel"] == "true" else exports.as_text


def _download(request: Request, chunks: Iterator[str], name: str, media: str) -> StreamingHttpResponse:
    stem = slugify(f"tokenbook {request.GET.get('project', '')[:50]} {name[:80]}")
    disposition = content_disposition_header(True, f"{stem}.{'csv' if media == CSV else 'jsonl'}")
    return StreamingHttpResponse(chunks, f"{media}; charset=utf-8", headers={"Content-Disposition": disposition})


def _entries(request: Request) -> Iterator[Entry]:
    return requests.every(selection_of(request), RequestOrder(request.GET).checked()["sort"])


class RequestsCsvView(ReadView):
    @documented("export_requests_csv", str, Filters, RequestOrder, ForExcel, media=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every request that the filters match, in the order of `sort`."""
        chunks = exports.requests_csv(_entries(request), self.project_names, ForExcel(request.GET).guard())
        return _download(request, chunks, f"requests {timezone.localdate()}", CSV)


class RequestsLinesView(ReadView):
    @documented("export_requests_jsonl", str, Filters, RequestOrder, media=JSON_LINES)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every request that the filters match, in the order of `sort`, as one JSON object a line."""
        chunks = exports.requests_jsonl(_entries(request), self.project_names)
        return _download(request, chunks, f"requests {timezone.localdate()}", JSON_LINES)


class ExploreCsvView(ReadView):
    @documented("export_explore_csv", str, GroupsForm, Filters, ForExcel, media=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """The matching requests by up to three dimensions, with a row for every group and no total row."""
        form, guard = GroupsForm(request.GET), ForExcel(request.GET).guard()
        group_by, measures = form.checked()["group_by"], form.checked()["measure"]
        file = GroupsCsv(selection_of(request), group_by, self.project_names, guard, measures=measures, **form.ranking)
        return _download(request, file.chunks(), f"by {' '.join(group_by).replace(':', ' ')}", CSV)


class MonthCsvView(ReadView):
    @documented("export_month_csv", str, MonthFilters, ForExcel, media=CSV)
    def get(self, request: Request, month: str) -> StreamingHttpResponse:
        """A month's statement, with a row for each group and no total row."""
        filters, guard = MonthFilters.of(request, month), ForExcel(request.GET).guard()
        selection, group_by = filters.selection(chosen_ids(request)), filters.group_by
        sort = None if group_by == "day" else "spend"
        file = GroupsCsv(selection, [group_by], self.project_names, guard, sort, constants={"month": month})
        return _download(request, file.chunks(), f"{month} by {group_by.replace(':', ' ')}", CSV)
