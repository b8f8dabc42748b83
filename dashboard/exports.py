"""Requests and months as files. A column that overlaps another says so in its name."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from msgspec import json

from dashboard.api.shapes import Tokens, instant, money
from dashboard.periods import local
from dashboard.queries.months import Statement
from ingest.cache.verdicts import known_loss
from ingest.calls import flags
from ingest.calls.entry import Entry
from ingest.ledger.measures import Totals
from pricing.money import usd_text

Row = Sequence[Any]
FAILED = "INCOMPLETE: the export failed here, and rows are missing.\r\n"
_CHUNK = 1000
_TOKENS = (
    "uncached_input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "sum_of_the_four_buckets",
)
_MONEY = (
    "spend_usd",
    "billed_usd_included_in_spend",
    "computed_cost_usd_for_comparison",
    "saved_usd_not_in_cost",
    "lost_usd_included_in_cost",
)
_NAMES = ("project", "request_id", "upstream_request_id", "provider", "model", "session_id", "thread", "user")
REQUEST_COLUMNS = (
    *("time_utc", "day", *_NAMES, "tags", "status", *_TOKENS),
    *("one_hour_tokens_included_in_cache_write", "reasoning_tokens_included_in_output"),
    *(*_MONEY, "cache_verdict", "flags", "latency_ms"),
)
_SENDERS_TEXT = slice(2, 3 + len(_NAMES))

# Where semicolons separate cells, a spreadsheet starts a new one inside the text.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]{0,250}[-=+@＝＋－＠])""")
_CONVERTED = re.compile(r"(?![1-9][0-9]{0,10}\Z)\s*[0-9.][-0-9.,:/ eE+%]*\Z")  # long digits, 007, 12e45, 3-4


@lru_cache(4096)
def as_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running it."""
    return _FORMULA.sub("'", text)


def as_excel_text(text: str) -> str:
    """Also keeps Excel from turning it into a rounded number or a date."""
    return f"'{text}" if _CONVERTED.match(text) else as_text(text)


def requests_csv(entries: Iterable[Entry], projects: dict[int, str], guard: Callable[[str], str]) -> Iterator[str]:
    def guarded(entry: Entry) -> Row:
        row = _request_row(entry, projects)
        row[_SENDERS_TEXT] = [text and guard(text) for text in row[_SENDERS_TEXT]]
        return row

    return _csv(REQUEST_COLUMNS, map(guarded, entries))


def requests_jsonl(entries: Iterable[Entry], projects: dict[int, str]) -> Iterator[str]:
    def line(entry: Entry) -> dict[str, Any]:
        fields = dict(zip(REQUEST_COLUMNS, _request_row(entry, projects), strict=True))
        fields["tags"], fields["flags"] = entry.tag_values, flags.names(entry.flags)
        return fields

    encode = json.Encoder().encode_lines
    return _in_chunks(map(line, entries), lambda lines: encode(lines).decode())


def month_csv(statement: Statement, guard: Callable[[str], str]) -> Iterator[str]:
    """A row for each group, and none for their total, which a SUM would count again."""
    month, by_day = f"{statement.month.first:%Y-%m}", statement.group_by == "day"
    columns = (as_text(statement.group_by), "month", "requests", "unpriced_included_in_requests", *_TOKENS, *_MONEY)
    rows = (
        (key if by_day else key and guard(key), month, *_figures(totals), totals.hit_rate)
        for key, totals in statement.groups
    )
    return _csv((*columns, "hit_rate_not_additive"), rows)


def _request_row(e: Entry, projects: dict[int, str]) -> list[Any]:
    """`None` is unknown, or absent."""
    priced = e.cost is not None
    return [
        *(instant(e.timestamp), local(e.timestamp).date(), projects[e.project_id]),
        *(e.request_id, e.upstream_request_id or None, e.provider, e.model or None),
        *(e.session_id or None, e.thread or None, e.user or None, e.tags, e.status),
        *(e.uncached_input, e.cache_read, e.cache_write, e.output, Tokens.of(e).total, e.cache_write_1h, e.reasoning),
        usd_text(e.spend) if priced or e.billed_cost is not None else None,
        *(money(e.billed_cost), money(e.cost), usd_text(e.saved) if priced else None),
        money(known_loss(e)),
        *(e.verdict or None, " ".join(flags.names(e.flags)) if e.flags else None, e.latency_ms),
    ]


def _figures(t: Totals) -> Row:
    def known(ticks: int) -> str | None:
        return usd_text(ticks) if ticks or t.unpriced_requests < t.requests else None

    counts = (t.requests, t.unpriced_requests, t.uncached_input, t.cache_read, t.cache_write, t.output, t.total)
    return (*counts, known(t.spend), usd_text(t.billed), known(t.cost), known(t.saved), known(t.lost))


def _csv(columns: Row, rows: Iterator[Row]) -> Iterator[str]:
    def written(some: list[Row]) -> str:
        csv.writer(text := io.StringIO()).writerows(some)
        return text.getvalue()

    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    return _in_chunks(rows, written, start="\ufeff" + written([columns]))


def _in_chunks(rows: Iterator[Any], write: Callable[[list[Any]], str], start: str = "") -> Iterator[str]:
    """A failure breaks the connection. Its last line says so too, since some proxies hide the break."""
    yield start
    try:
        while some := list(islice(rows, _CHUNK)):
            yield write(some)
    except Exception:
        yield FAILED
        raise
