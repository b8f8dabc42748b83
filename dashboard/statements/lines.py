"""A statement's lines in any grouping. Every grouping adds up to the same cents."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from django.core.exceptions import BadRequest
from django.utils.translation import gettext as _

from dashboard.statements import files
from dashboard.statements.postings import Statement
from dashboard.statements.split import EXACT, MONEY, Split
from ingest.columns import duck
from ingest.models import Posting, StatementFile, measures
from ingest.models.measures import Totals
from ingest.models.statements import STATED_MEASURES

GROUP, UNUSED_INVOICE, REST = "group", "invoice", "rest"
FEWEST_MEASURES = ("requests", "unpriced_requests", "cost")  # that lines can be read with; each takes time
_AMOUNTS = (*MONEY, *EXACT)


class Line(NamedTuple):
    key: str | None  # `None` for the requests with no such value; for an unused invoice, its provider
    usage: int = 0  # cents
    invoice_share: int = 0
    adjustment: int = 0
    exact_usage: int = 0  # ticks
    exact_invoice_share: int = 0
    exact_adjustment: int = 0
    totals: Totals = Totals()
    kind: str = GROUP

    @property
    def amount(self) -> int:
        return self.usage + self.invoice_share + self.adjustment

    @property
    def is_unpriced(self) -> bool:
        """So its usage is unknown, and not zero. A failed call beside those requests, at $0, does not change that."""
        return self.totals.unpriced_requests > 0 and not (self.exact_usage or self.totals.cost)

    @classmethod
    def summing(cls, parts: Sequence["Line | Posting"], key: str | None = None, kind: str = GROUP) -> Self:
        amounts = {name: sum(getattr(part, name) for part in parts) for name in _AMOUNTS}
        totals = Totals._make(measures.add([Totals(), *(part.totals for part in parts)]))
        return cls(key, **amounts, totals=totals, kind=kind)

    def negated(self) -> Self:
        amounts: dict[str, Any] = {name: -getattr(self, name) for name in _AMOUNTS}
        return self._replace(**amounts, totals=Totals._make(measures.negated(self.totals)))


class Page(NamedTuple):
    total: Line
    lines: list[Line]
    rest: Line | None  # of the total, on other pages
    has_more: bool


def page(
    statement: Statement, dimension: str, limit: int, offset: int = 0, wanted: Sequence[str] = STATED_MEASURES
) -> Page:
    """The invoices with no usage are on the first page, beside its `limit` of groups."""
    found = list(_groups(statement, dimension, wanted, limit + 1, offset))
    lines = found[:limit] + ([] if offset else _unused_invoices(statement, dimension))
    has_more = len(found) > limit
    return paged(Line.summing(statement.postings), lines, has_rest=has_more or offset > 0, has_more=has_more)


def paged(total: Line, lines: list[Line], *, has_rest: bool, has_more: bool) -> Page:
    if not has_rest:
        return Page(total, lines, None, has_more)
    return Page(total, lines, Line.summing([total, Line.summing(lines).negated()], kind=REST), has_more)


def every_line(statement: Statement, dimension: str) -> Iterator[Line]:
    """In bounded memory. Only the first needs the statement's snapshot."""
    yield from _groups(statement, dimension, STATED_MEASURES)
    yield from _unused_invoices(statement, dimension)


def summed_by(postings: Iterable[Posting], key: Callable[[Posting], Hashable]) -> dict[Any, Line]:
    groups = defaultdict(list)
    for posting in postings:
        groups[key(posting)].append(posting)
    return {name: Line.summing(parts) for name, parts in groups.items()}


def _unused_invoices(statement: Statement, dimension: str) -> list[Line]:
    if dimension == "provider":  # each is in its provider's line
        return []
    unused = summed_by((p for p in statement.postings if p.is_unused_invoice), lambda posting: posting.provider)
    return [
        line._replace(key=provider, kind=UNUSED_INVOICE) for provider, line in sorted(unused.items()) if _is_shown(line)
    ]


def _groups(
    statement: Statement, dimension: str, wanted: Sequence[str], limit: int | None = None, offset: int = 0
) -> Iterator[Line]:
    """The largest amount first, and days in order."""
    if dimension in ("project", "provider"):
        yield from islice(_of_postings(statement, dimension), offset, None if limit is None else offset + limit)
        return
    _check_is_kept(statement, dimension)
    names = (*_AMOUNTS, *wanted)
    with duck.cursor() as cursor:
        with files.scratch_folder() as folder:
            rows = project_lines(cursor, folder, statement, dimension, wanted)
            if not rows:
                return
            if dimension == "model" or len({posting.project_pk for posting in statement.postings}) > 1:
                sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in names)
                rows = f"SELECT value, {sums} FROM ({rows}) GROUP BY value"
            order = "value" if dimension == "day" else f"{' + '.join(MONEY)} DESC, exact_usage DESC, cost DESC, value"
            window = "" if limit is None else f"LIMIT {limit:d} OFFSET {offset:d}"
            ranked = f"SELECT value, {', '.join(names)} FROM ({rows}) ORDER BY {order} {window}"
            cursor.run(f"CREATE TEMP TABLE answer AS {ranked}")
        yield from (line_of(row, wanted) for row in cursor.rows_of("answer"))


def line_of(row: Sequence[Any], wanted: Sequence[str]) -> Line:
    """From a row of its value, `MONEY`, `EXACT` and the `wanted` measures."""
    width = 1 + len(_AMOUNTS)
    return Line(*row[:width], Totals(**dict(zip(wanted, row[width:], strict=True))))  # type: ignore[call-arg]


def project_lines(
    cursor: duck.Cursor, folder: Path, statement: Statement, dimension: str, wanted: Sequence[str]
) -> str:
    """DuckDB's statement for each project's own lines, as `Split.lines` gives them. It is empty if there are none."""
    names = (*_AMOUNTS, *wanted)
    stored = summed_by((p for p in statement.stored if not p.is_unused_invoice), lambda posting: posting.project_pk)
    kept = StatementFile.objects.filter(
        month=statement.month, dimension=dimension, kind=StatementFile.Kind.LINES, project_pk__in=stored
    )
    parts = [files.read(kept, folder)]
    with_file = set(kept.values_list("project_pk", flat=True))
    unsplit = {pk: line for pk, line in stored.items() if pk not in with_file and _is_shown(line)}
    if unsplit:
        rows = [
            [pk, *(getattr(line if name in _AMOUNTS else line.totals, name) for name in names)]
            for pk, line in unsplit.items()
        ]
        listed = ", ".join(f"({duck.numbers(row)})" for row in rows)
        parts.append(
            f"SELECT '' AS biller, NULL::VARCHAR AS value, * FROM (VALUES {listed}) t(project, {', '.join(names)})"
        )
    split = Split(cursor, folder, statement, dimension, wanted)
    if split.drafts:
        parts.append(split.lines())
    columns = ", ".join(("project", "biller", "value", *names))
    return " UNION ALL ".join(f"SELECT {columns} FROM ({part})" for part in parts if part)


def _of_postings(statement: Statement, dimension: str) -> list[Line]:
    if dimension == "project":  # a deleted project's name may be in use again, and then they share a line
        used = [posting for posting in statement.postings if not posting.is_unused_invoice]
        groups = summed_by(used, lambda posting: posting.project_name)
    else:
        groups = summed_by(statement.postings, lambda posting: posting.provider)
    lines = [line._replace(key=key or None) for key, line in groups.items() if _is_shown(line)]
    return sorted(lines, key=lambda line: (-line.amount, -line.exact_usage, -line.totals.cost, line.key or ""))


def _is_shown(line: Line) -> bool:
    return bool(line.totals.requests or line.usage or line.invoice_share or line.adjustment)


def _check_is_kept(statement: Statement, dimension: str) -> None:
    kept = statement.closed.kept_tags if statement.closed else None
    if kept and dimension.startswith("tag:") and dimension.removeprefix("tag:") not in kept:
        wording = _("This month was closed with its {count} commonest tags, and that is not among them.")
        raise BadRequest(f"group_by: {wording.format(count=len(kept))}")
