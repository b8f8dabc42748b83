from collections.abc import Callable, Iterator

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from rest_framework.request import Request

from dashboard import exports
from dashboard.api.base import ReadView, documented
from dashboard.filters import Filters, selection_of
from dashboard.params import Checked, Grouping, one_of, statement_of
from dashboard.queries import requests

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


class RequestsCsvView(ReadView):
    @documented("export_requests_csv", str, Filters, ForExcel, media=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every request that the filters match, newest first."""
        chunks = exports.requests_csv(
            requests.every(selection_of(request)), self.project_names, ForExcel(request.GET).guard()
        )
        return _download(request, chunks, f"requests {timezone.localdate()}", CSV)


class RequestsLinesView(ReadView):
    @documented("export_requests_jsonl", str, Filters, media=JSON_LINES)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every request that the filters match, newest first, as one JSON object a line."""
        chunks = exports.requests_jsonl(requests.every(selection_of(request)), self.project_names)
        return _download(request, chunks, f"requests {timezone.localdate()}", JSON_LINES)


class MonthCsvView(ReadView):
    @documented("export_month_csv", str, Grouping, ForExcel, media=CSV)
    def get(self, request: Request, month: str) -> StreamingHttpResponse:
        """A month's statement, with a row for each group and no total row."""
        statement = statement_of(request, month)
        chunks = exports.month_csv(statement, ForExcel(request.GET).guard())
        return _download(request, chunks, f"{month} by {statement.group_by.replace(':', ' ')}", CSV)
