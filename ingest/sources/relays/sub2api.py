"""A row of sub2api's log, from its API or from the CSV file that its usage page exports."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import cache, partial
from typing import Any

from django.utils.translation import gettext as _
from msgspec import Struct

from ingest.bills.errors import BillError, RowError
from ingest.bills.files import amounts, dates
from ingest.bills.files.table import Table, cell_at, find_table
from ingest.bills.files.text import Opener
from ingest.bills.messages import sentence
from ingest.calls.event import EventError
from ingest.calls.relay_row import RelayRow, RowKind, Software
from ingest.sources.labels import fitted
from ingest.sources.relays.rows import Call, Count, Special, name_hash, read_fields
from pricing.times import microseconds
from pricing.usage import Usage

# The API's name for each column of the export that is read.
_COUNTS = {
    "inputtokens": "input_tokens",
    "outputtokens": "output_tokens",
    "cachereadtokens": "cache_read_tokens",
    "cachecreationtokens": "cache_creation_tokens",
    "durationms": "duration_ms",
}
_AMOUNTS = {"ratemultiplier": "rate_multiplier", "billedcost": "actual_cost", "originalcost": "total_cost"}
_TEXTS = {"time": "created_at", "model": "model", "apikeyname": "key", "type": "type", "billingmode": "billing_mode"}
_COLUMNS = _COUNTS | _AMOUNTS | _TEXTS
_TELLTALE = {"billedcost", "inputtokens", "outputtokens", "cachereadtokens", "cachecreationtokens"}
_BY_THE_CALL = re.compile(r"request|image|video|按次", re.I).search
_is_total = re.compile(r"(grand |sub)?totals?\b|sum(me)?\b|合计|总计", re.I).match
_SUBSCRIPTION = 1
_NO_ZONE = timezone(timedelta(seconds=1))  # marks a time that names none


class ApiKey(Struct):
    name: str = ""


class Row(Struct, kw_only=True):
    created_at: datetime
    model: str
    actual_cost: Decimal
    total_cost: Decimal | None = None
    rate_multiplier: Decimal | None = None
    input_tokens: Count = 0  # uncached, whatever the protocol
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_creation_tokens: Count = 0
    cache_creation_5m_tokens: Count = 0
    cache_creation_1h_tokens: Count = 0
    duration_ms: Count | None = None
    request_id: str = ""
    api_key: ApiKey | None = None
    stream: bool = False
    service_tier: str = ""
    billing_mode: str = ""
    billing_type: int = 0


def read(fields: dict[str, Any]) -> Call:
    """Raises `EventError`."""
    given = read_fields(fields, Row)
    offset = given.created_at.utcoffset()
    if offset is None or not 2000 <= given.created_at.year < 2100:
        raise EventError(_("{field}: the time cannot be read").format(field="created_at"))
    tokens = Usage(given.input_tokens, given.cache_read_tokens, given.cache_creation_tokens, given.output_tokens)
    if given.cache_creation_5m_tokens or given.cache_creation_1h_tokens:
        tokens.parts = {"cache_write_1h": min(given.cache_creation_1h_tokens, given.cache_creation_tokens)}
    row = RelayRow(
        software=Software.SUB2API,
        request_id=fitted(given.request_id.removeprefix("client:")),  # the rest is the response header's value
        logged_at=microseconds(given.created_at),
        utc_offset_minutes=offset // timedelta(minutes=1),
        model=fitted(given.model),
        key=name_hash(given.api_key.name if given.api_key else ""),
        tokens=tokens,
        amount=given.actual_cost,
        multiplier=_multiplier(given),
        original_cost=given.total_cost,
    )
    specials = [Special.SUBSCRIPTION] if given.billing_type == _SUBSCRIPTION else []
    if given.actual_cost < 0:
        row.kind, row.tokens = RowKind.REFUND, Usage()
        specials.append(Special.REFUND)
    elif _BY_THE_CALL(given.billing_mode) and given.total_cost is not None:
        row.price_per_call = abs(given.total_cost)
        specials.append(Special.PER_CALL)
    return Call(row, given.duration_ms, given.stream, specials, service_tier=given.service_tier)


def _multiplier(given: Row) -> Decimal | None:
    if given.rate_multiplier is not None:
        if given.rate_multiplier < 0:
            raise EventError(_("{field}: the number is out of range").format(field="rate_multiplier"))
        return given.rate_multiplier
    return abs(round(given.actual_cost / given.total_cost, 4)) if given.total_cost else None


def find_export(opener: Opener) -> Table | None:
    """The file's table, if it is sub2api's."""
    try:
        table = find_table(opener, lambda cells: sum(_column_name(cell) in _COLUMNS for cell in cells), "")
    except BillError:
        return None
    return table if _TELLTALE.issubset(map(_column_name, table.header)) else None


def _column_name(header: str) -> str:
    return re.sub(r"[^a-z]", "", re.sub(r"\((?!ms).*?\)", "", header[:100].lower()))


class Export:
    """Gives each row of the CSV file the fields that the API would."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.positions = {_column_name(header): position for position, header in enumerate(table.header)}
        self.zone = dates.zone_in(f"{cell_at(table.header, self.positions.get('time'))} {table.title}") or _NO_ZONE
        self._decimal_mark = cache(partial(self._first_sign, amounts.decimal_mark, "billedcost"))
        self._date_order = cache(partial(self._first_sign, dates.date_order, "time"))

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any] | EventError]]:
        for number, cells in self.table:
            if isinstance(cells, RowError):
                yield number, EventError(sentence(cells.message))
            elif len(cells) > len(self.table.header):
                yield number, EventError(_("it has more cells than the header"))
            elif not _is_total(next(cell for cell in cells if cell)):
                try:
                    yield number, self._fields(cells)
                except EventError as error:
                    yield number, error

    def _fields(self, cells: list[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for column, name in _COLUMNS.items():
            position = self.positions.get(column)
            if text := cell_at(cells, position):
                try:
                    fields[name] = self._value(column, text)
                except (RowError, BillError, dates.AmbiguousDate):
                    problem = _("{column}: it cannot be read, or has two readings")
                    raise EventError(problem.format(column=cell_at(self.table.header, position))) from None
        if not all(_COLUMNS[column] in fields for column in ("time", "model", *_TELLTALE)):
            raise EventError(_("it needs a Time, a Model, a Billed Cost and all four counts of tokens"))
        streamed = fields.pop("type", "").lower() in ("stream", "ws", "live")
        return fields | {"api_key": {"name": fields.pop("key", "")}, "stream": streamed}

    def _value(self, column: str, text: str) -> object:
        if column in _COUNTS:
            count = amounts.read_count(text)
            return int(count) if count.copy_abs() < 10**15 and count == int(count) else str(count)
        if column in _AMOUNTS:
            return amounts.read_amount(text, self._decimal_mark)[0]
        if column != "time":
            return text.removeprefix("'")  # which keeps a spreadsheet from taking a cell for a formula
        time = dates.read_time(text, self._date_order, self.zone)
        if time.tzinfo is _NO_ZONE:
            raise EventError(_("Time: it names no time zone. Add one to the header, as in Time (UTC+8)"))
        return time

    def _first_sign(self, sign_in: Callable[[str], str], column: str) -> str:
        """What the first cell that settles it says of how the whole file writes its numbers or dates."""
        cells = self.table.column(self.positions[column])
        return next(filter(None, map(sign_in, cells)), "")
