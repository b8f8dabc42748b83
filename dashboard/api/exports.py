from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from django.http import FileResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from rest_framework.request import Request

from dashboard import exports, focus, parquet
from dashboard.access import chosen_ids, shows_demo
from dashboard.api.base import ReadView, documented
from dashboard.explore.export import GroupsCsv
from dashboard.explore.forms import GroupsForm
from dashboard.filters import Filters, selection_of
from dashboard.month_filters import MonthFilters
from dashboard.params import Checked, RequestOrder, month_in_path, one_of
from dashboard.queries import months, requests
from dashboard.queries.names import tag_names
from dashboard.queries.selection import Selection
from dashboard.statements.charges import charges
from dashboard.statements.scope import Scope
from ingest.calls.entry import Entry

CSV, JSON_LINES, PARQUET = "text/csv", "application/x-ndjson", "application/vnd.apache.parquet"
_ENDINGS = {CSV: "csv", JSON_LINES: "jsonl", PARQUET: "parquet"}


class ForExcel(Checked):
    excel = one_of(
        {"true": "Yes", "false": "No"},
        "Puts an apostrophe before ids and names that Excel would turn into a rounded number or a date.",
    )

    @property
    def is_chosen(self) -> bool:
        return self.checked()["excel"] == "true"

    def guard(self) -> Callable[[str], str]:
        return exports.as_excel_text if self.is_chosen else exports.as_text


def _file_name(request: Request, name: str, media: str, is_demo: bool) -> str:
    demo = "demo" if is_demo else ""
    project = request.GET.get("project", "")[:50]
    stem = slugify(f"tokenbook {demo} {'' if project == demo else project} {name[:80]}")
    return f"{stem}.{_ENDINGS[media]}"


def download(request: Request, chunks: Iterator[str], name: str, media: str) -> StreamingHttpResponse:
    return _streamed(chunks, _file_name(request, name, media, shows_demo(request)), media)


def _streamed(chunks: Iterator[str], file_name: str, media: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, file_name)
    begun = chain([next(chunks)], chunks)  # so that a query that fails is answered with its cause, and not with 200
    return StreamingHttpResponse(begun, f"{media}; charset=utf-8", headers={"Content-Disposition": disposition})


class RequestsExportView(ReadView):
    @cached_property
    def selection(self) -> Selection:
        return selection_of(self.request)

    def entries(self) -> Iterator[Entry]:
        return requests.every(self.selection, RequestOrder(self.request.GET).checked()["sort"])

    def objects(self) -> Iterator[dict[str, Any]]:
        projects, is_demo = self.project_names, shows_demo(self.request)
        return (exports.request_fields(entry, projects, is_demo=is_demo) for entry in self.entries())


class RequestsCsvView(RequestsExportView):
    @documented("export_requests_csv", str, Filters, RequestOrder, ForExcel, media=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every request that the filters match, in the order of `sort`."""
        guard = ForExcel(request.GET).guard()
        chunks = exports.requests_csv(self.entries(), self.project_names, guard, is_demo=shows_demo(request))
        return download(request, chunks, f"requests {timezone.localdate()}", CSV)


class RequestsLinesView(RequestsExportView):
    @documented("export_requests_jsonl", str, Filters, RequestOrder, media=JSON_LINES)
    def get(self, request: Request) -> StreamingHttpResponse:
        """Every request that the filters match, in the order of `sort`, as one JSON object a line."""
        return download(request, exports.json_lines(self.objects()), f"requests {timezone.localdate()}", JSON_LINES)


class RequestsParquetView(RequestsExportView):
    @documented("export_requests_parquet", bytes, Filters, RequestOrder, media=PARQUET)
    def get(self, request: Request) -> FileResponse:
        """Every request that the filters match, in the order of `sort`, with a column for each tag."""
        tags = tag_names(self.selection, parquet.MOST_TAG_COLUMNS)
        file = parquet.requests_parquet(self.objects(), tags, is_demo=shows_demo(request))
        name = _file_name(request, f"requests {timezone.localdate()}", PARQUET, shows_demo(request))
        return FileResponse(file, as_attachment=True, filename=name, content_type=PARQUET)


class ExploreCsvView(ReadView):
    @documented("export_explore_csv", str, GroupsForm, Filters, ForExcel, media=CSV)
    def get(self, request: Request) -> StreamingHttpResponse:
        """The matching requests by up to three dimensions, with a row for every group and no total row."""
        form, guard = GroupsForm(request.GET), ForExcel(request.GET).guard()
        group_by, measures = form.checked()["group_by"], form.checked()["measure"]
        file = GroupsCsv(selection_of(request), group_by, self.project_names, guard, measures=measures, **form.ranking)
        return download(
            request, file.chunks(is_demo=shows_demo(request)), f"by {' '.join(group_by).replace(':', ' ')}", CSV
        )


class MonthCsvView(ReadView):
    @documented("export_month_csv", str, MonthFilters, ForExcel, media=CSV)
    def get(self, request: Request, month: str) -> StreamingHttpResponse:
        """A month's statement, with a row for each group and no total row."""
        filters, guard = MonthFilters.of(request, month), ForExcel(request.GET).guard()
        selection, group_by = filters.selection(chosen_ids(request)), filters.group_by
        sort = months.order_of(selection, group_by)
        file = GroupsCsv(selection, [group_by], self.project_names, guard, sort, constants={"month": month})
        return download(
            request, file.chunks(is_demo=shows_demo(request)), f"{month} by {group_by.replace(':', ' ')}", CSV
        )


class FocusView(ReadView):
    @documented("export_statement_focus", str, ForExcel, media=CSV)
    def get(self, request: Request, month: str) -> StreamingHttpResponse:
        """A month's statement in FOCUS 1.2. `BilledCost` adds up to the statement's total."""
        period, excel = month_in_path(month), ForExcel(request.GET)
        scope = Scope.of(request, period)
        # Other programs would take the mark for part of the first column's name.
        start = exports.BYTE_ORDER_MARK if excel.is_chosen else ""
        chunks = focus.focus_csv(charges(period, scope), excel.guard(), is_demo=scope.is_demo, start=start)
        return _streamed(chunks, _file_name(request, f"{month} focus", CSV, scope.is_demo), CSV)
