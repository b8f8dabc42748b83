"""Requests as files, and what every CSV shares. A column that overlaps another says so in its name."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from msgspec import json

from dashboard.api.shapes import Tokens, instant, money
from dashboard.periods import local
from ingest.cache.verdicts import known_loss
from ingest.calls import flags
from ingest.calls.entry import Entry
from pricing.money import usd_text

Row = Sequence[Any]
FAILED = "INCOMPLETE: the export failed here, and rows are missing.\r\n"
# The demo's files have one more column. It comes last, so that every other keeps its place.
DEMO_COLUMN, DEMO_NOTICE = "demo", "Demo data, not real spend"
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read a file as UTF-8
_ROWS_PER_CHUNK = 1000
TOKEN_COLUMNS = (
    "uncached_input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "sum_of_the_four_buckets",
)
PART_COLUMNS = ("one_hour_tokens_included_in_cache_write", "reasoning_tokens_included_in_output")
MONEY_COLUMNS = (
    "spend_usd",
    "billed_usd_included_in_spend",
    "computed_cost_usd_for_comparison",
    "saved_usd_not_in_cost",
    "lost_usd_included_in_cost",
)
_NAMES = ("project", "request_id", "upstream_request_id", "provider", "model", "session_id", "thread", "user")
REQUEST_COLUMNS = (
    *("time_utc", "day", *_NAMES, "tags", "status", *TOKEN_COLUMNS),
    *(*PART_COLUMNS, *MONEY_COLUMNS, "cache_verdict", "flags", "latency_ms"),
)
_USER_TEXT_COLUMNS = slice(2, 3 + len(_NAMES))

# Where semicolons separate cells, a spreadsheet starts a new one inside the text.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]{0,250}[-=+@＝＋－＠])""")
_CONVERTED = re.compile(r"(?![1-9][0-9]{0,10}\Z)\s*[0-9.][-0-9.,:/ eE+%]*\Z")  # long digits, 007, 12e45, 3-4


@lru_cache(4096)
def as_text(text: str) -> str:
    """Keeps a spreadsheet from running text as a formula: `=1+1` becomes `'=1+1`."""
    return _FORMULA.sub("'", text)


def as_excel_text(text: str) -> str:
    """Also keeps Excel from turning it into a rounded number or a date."""
    return f"'{text}" if _CONVERTED.match(text) else as_text(text)


def requests_csv(
    entries: Iterable[Entry], projects: dict[int, str], guard: Callable[[str], str], *, is_demo: bool
) -> Iterator[str]:
    def guarded(entry: Entry) -> Row:
        row = _request_row(entry, projects)
        row[_USER_TEXT_COLUMNS] = [text and guard(text) for text in row[_USER_TEXT_COLUMNS]]
        return row

    return csv_chunks(REQUEST_COLUMNS, map(guarded, entries), is_demo=is_demo)


def json_lines(objects: Iterator[dict[str, Any]]) -> Iterator[str]:
    encode = json.Encoder().encode_lines
    return _in_chunks(objects, lambda some: encode(some).decode())


def request_fields(entry: Entry, projects: dict[int, str], *, is_demo: bool) -> dict[str, Any]:
    """For formats that have types, in which the tags are a map and the flags a list."""
    fields = dict(zip(REQUEST_COLUMNS, _request_row(entry, projects), strict=True))
    fields["tags"], fields["flags"] = entry.tag_values, flags.names(entry.flags)
    if is_demo:
        fields[DEMO_COLUMN] = DEMO_NOTICE
    return fields


def _request_row(entry: Entry, projects: dict[int, str]) -> list[Any]:
    """In the order of `REQUEST_COLUMNS`. `None` is unknown, or absent."""
    is_priced = entry.cost is not None
    has_spend = is_priced or entry.billed_cost is not None
    reports_cache = entry.cache_read is not None or not entry.input
    is_saving_known = is_priced and (entry.saved or reports_cache)
    is_loss_known = entry.lost or (entry.verdict and reports_cache)
    return [
        instant(entry.timestamp),
        local(entry.timestamp).date(),
        projects[entry.project_id],
        entry.request_id,
        entry.upstream_request_id or None,
        entry.provider,
        entry.model or None,
        entry.session_id or None,
        entry.thread or None,
        entry.user or None,
        entry.tags,
        entry.status,
        entry.uncached_input,
        entry.cache_read,
        entry.cache_write,
        entry.output,
        Tokens.of(entry).total,
        entry.cache_write_1h,
        entry.reasoning,
        usd_text(entry.spend) if has_spend else None,
        money(entry.billed_cost),
        money(entry.cost),
        usd_text(entry.saved) if is_saving_known else None,
        money(known_loss(entry)) if is_loss_known else None,
        entry.verdict or None,
        " ".join(flags.names(entry.flags)) if entry.flags else None,
        entry.latency_ms,
    ]


def csv_chunks(
    columns: Row, rows: Iterator[Row], *, is_demo: bool = False, start: str = BYTE_ORDER_MARK
) -> Iterator[str]:
    def written(some: list[Row]) -> str:
        text = io.StringIO()
        csv.writer(text).writerows(some)
        return text.getvalue()

    if is_demo:
        columns, rows = [*columns, DEMO_COLUMN], ([*row, DEMO_NOTICE] for row in rows)
    return _in_chunks(rows, written, start + written([columns]))


def _in_chunks(rows: Iterator[Any], write: Callable[[list[Any]], str], start: str = "") -> Iterator[str]:
    """A failure breaks the connection. Its last line says so too, since some proxies hide the break."""
    rows = chain(list(islice(rows, 1)), rows)  # the query runs here, while its failure can still be answered
    yield start
    try:
        while some := list(islice(rows, _ROWS_PER_CHUNK)):
            yield write(some)
    except Exception:
        yield FAILED
        raise
