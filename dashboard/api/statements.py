from collections.abc import Callable, Iterator
from itertools import chain, islice

from django.http import HttpResponse, StreamingHttpResponse
from msgspec import Struct
from rest_framework.request import Request

from dashboard import exports
from dashboard.api.base import ReadView, documented, reply
from dashboard.api.exports import CSV, ForExcel, download
from dashboard.api.months import MOST_GROUPS, REST_KEY, GroupPaging
from dashboard.api.shapes import instant
from dashboard.params import Grouping, month_in_path
from dashboard.statements import cents, lines, wording
from dashboard.statements.lines import Line
from dashboard.statements.postings import statement_of
from dashboard.statements.scope import Scope
from ingest.models import Posting
from ingest.runtime.sql import snapshot
from pricing.money import usd_text

_CSV_COLUMNS = (
    *("kind", "usage_usd", "invoice_share_usd", "adjustment_usd", "amount_usd_sum_of_the_three"),
    *("requests", "unpriced_included_in_requests", "computed_cost_usd_for_comparison"),
)


class StatementLine(Struct):
    """`kind` is `group`, `rest`, or `invoice` for an invoice with no usage. `amount` sums the three before it."""

    key: str | None
    kind: str
    usage: str
    invoice_share: str
    adjustment: str
    amount: str
    requests: int
    unpriced_requests: int

    @classmethod
    def of(cls, line: Line) -> "StatementLine":
        return cls(_key(line), line.kind, *_money(line), line.totals.requests, line.totals.unpriced_requests)


class AdjustmentReason(Struct):
    code: str
    text: str


class Adjustment(Struct):
    """`month` is the one that it corrects."""

    month: str
    project: str | None
    provider: str
    amount: str
    reasons: list[AdjustmentReason]

    @classmethod
    def of(cls, posting: Posting) -> "Adjustment":
        reasons = [AdjustmentReason(reason["code"], wording.reason(reason)) for reason in posting.reasons]
        month, project = f"{posting.origin:%Y-%m}", posting.project_name or None
        return cls(month, project, posting.provider, cents.text(posting.adjustment), reasons)


class Statement(Struct):
    """Money is in whole cents. The lines add up to `total`, with `rest` where they are paged."""

    month: str
    closed: bool
    closed_at: str | None
    since: str
    until: str
    usage: str
    invoice_share: str
    adjustment: str
    total: str
    lines: list[StatementLine]
    rest: StatementLine | None
    next: str | None
    adjustments: list[Adjustment]


class StatementView(ReadView):
    @documented("get_statement", Statement, Grouping, GroupPaging)
    def get(self, request: Request, month: str) -> HttpResponse:
        """What a month comes to, with invoices, and adjustments for earlier months. A closed one never changes."""
        period, group_by = month_in_path(month), Grouping(request.GET).checked()["group_by"]
        paging = GroupPaging(request.GET)
        limit, offset = paging.checked()["limit"], paging.count()
        with snapshot():
            statement = statement_of(period.first, Scope.of(request, period))
            page = lines.page(statement, group_by, limit or MOST_GROUPS, offset, lines.FEWEST_MEASURES)
        listed = [StatementLine.of(line) for line in page.lines]
        rest, following = StatementLine.of(page.rest) if page.rest else None, None
        if limit or offset:
            following = self.next_url(offset=offset + (limit or MOST_GROUPS)) if page.has_more else None
        elif rest:  # a program that does not page may add up the lines, and must get the total
            listed, rest = [*listed, rest], None
        usage, invoice_share, adjustment, total = _money(page.total)
        return reply(
            Statement(
                month=month,
                closed=bool(statement.closed),
                closed_at=instant(statement.closed.closed_at) if statement.closed else None,
                since=instant(statement.calendar.start(period.first)),
                until=instant(statement.calendar.end(period.first)),
                usage=usage,
                invoice_share=invoice_share,
                adjustment=adjustment,
                total=total,
                lines=listed,
                rest=rest,
                next=following,
                adjustments=list(map(Adjustment.of, statement.adjustments)),
            )
        )


class StatementCsvView(ReadView):
    @documented("export_statement_csv", str, Grouping, ForExcel, media=CSV)
    def get(self, request: Request, month: str) -> StreamingHttpResponse:
        """Every line of a statement, with no total row."""
        period, group_by = month_in_path(month), Grouping(request.GET).checked()["group_by"]
        guard, scope = ForExcel(request.GET).guard(), Scope.of(request, period)
        with snapshot():
            statement = statement_of(period.first, scope)
            every = lines.every_line(statement, group_by)
            first = list(islice(every, 1))
        state = "closed" if statement.closed else "open"
        rows = ([month, state, *row] for row in _csv_rows(chain(first, every), guard))
        chunks = exports.csv_chunks(("month", "state", guard(group_by), *_CSV_COLUMNS), rows, is_demo=scope.is_demo)
        return download(request, chunks, f"statement {month} by {group_by.replace(':', ' ')}", CSV)


def _csv_rows(every: Iterator[Line], guard: Callable[[str], str]) -> Iterator[exports.Row]:
    for line in every:
        key, totals, (usage, *money) = _key(line), line.totals, _money(line)
        yield [
            key and guard(key),
            line.kind,
            None if line.is_unpriced else usage,
            *money,
            totals.requests,
            totals.unpriced_requests,
            usd_text(totals.cost) if totals.cost or (totals.requests and not totals.unpriced_requests) else None,
        ]


def _key(line: Line) -> str | None:
    """Each is unlike the others, so that a program can look lines up by it."""
    if line.kind == lines.UNUSED_INVOICE:
        return f"(invoice: {line.key})"
    return REST_KEY if line.kind == lines.REST else line.key


def _money(line: Line) -> tuple[str, str, str, str]:
    return cents.text(line.usage), cents.text(line.invoice_share), cents.text(line.adjustment), cents.text(line.amount)
