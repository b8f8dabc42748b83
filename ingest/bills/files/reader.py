"""Turns a bill's rows into charges in USD."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ingest.bills.errors import BillError, RowError
from ingest.bills.files import amounts, columns, dates
from ingest.bills.files.table import Opener, Table
from ingest.bills.messages import Code, Message, message
from ingest.calls.event import MAX_NAME
from pricing.money import MAX_REQUEST_USD, plain, to_ticks

MAX_BILL_USD = 100_000_000
MAX_PROBLEMS = 100
MAX_RATE = 1_000_000
MARKS = {"point": ".", "comma": ","}
_is_total = re.compile(
    r"(?:(?:grand |sub-? ?)?tota(?:l[es]?|al)|sum(?:me)?|gesamt(?:summe)?|итого|[合总小][计計])(?:$|[\s:：(（])", re.I
).match
_is_refund = re.compile(r"refund(?:ed)?|退款|退还", re.I).fullmatch
_NEW_API_REFUND = "6"  # its logs number their types, and count in credits
_has_control_character = re.compile(r"[\x00-\x1f\x7f]").search
_is_rounded = re.compile(r"\d([.,]\d+)?E\+\d+", re.I).fullmatch


class Settings(NamedTuple):
    """The user's answers to what a file leaves in doubt."""

    id_column: str = ""
    cost_column: str = ""
    rate: Decimal | None = None  # USD for one of the bill's units
    decimal: str = ""  # a key of MARKS
    dates: str = ""  # one of `dates.ORDERS`


class Charge(NamedTuple):
    number: int  # its line in the file
    request_id: str
    timestamp: int | None
    model: str
    amount: int
    row_hash: int  # of all its cells


class BillReader:
    """Iterate over it for the charges, as often as needed.

    A bad row is skipped and noted in `problems`. `BillError` is raised when the whole file is in doubt.
    """

    def __init__(self, opener: Opener, settings: Settings) -> None:
        if settings.rate is not None and not (settings.rate.is_finite() and 0 < settings.rate <= MAX_RATE):
            raise BillError(Code.BAD_RATE, setting="rate", limit=MAX_RATE)
        picked = settings.id_column, settings.cost_column
        self.settings = settings
        self.table = Table(opener, partial(columns.count_known, picked=picked))
        self.columns = columns.find(self.table.header, *picked)
        self.daily = self.columns.id is None
        self.equal_rows_are_copies = not self.daily or columns.is_grouped(self.table.header)
        self.problems: list[Message] = []
        self.bad_rows = 0
        self.duplicate_lines: set[int] = set()  # these are skipped; the importer finds them
        self._unit = ""  # of the amounts so far
        self._time_note: Message | None = None  # why a row's time was first left out
        self._column_unit = amounts.unit_of_column(self.table.header[self.columns.cost])
        self._title_unit = ""
        if not self._column_unit and self.columns.unit is None:
            self._title_unit = _unit_in_prose(self.table.title)
        self._decimal_mark = cache(self._find_decimal_mark)
        self._date_order = cache(self._find_date_order)

    def __iter__(self) -> Iterator[Charge]:
        self.problems, self.bad_rows = [], 0
        for number, cells in self.table:
            if number in self.duplicate_lines:
                continue
            try:
                if isinstance(cells, RowError):
                    raise cells
                if charge := self._charge(number, cells):
                    yield charge
            except BillError as error:
                error.message["line"] = number
                raise
            except RowError as error:
                self.bad_rows += 1
                if len(self.problems) < MAX_PROBLEMS:
                    self.problems.append(error.message | {"line": number})

    def notes(self) -> list[Message]:
        """How the file was read: its columns, its unit, and what was left out. Ask after reading it through."""
        notes = [self._key_note(), self._cost_note(), self._unit_note()]
        if self._time_note:
            notes.append(self._time_note)
        if self.duplicate_lines:
            count, first_line = len(self.duplicate_lines), min(self.duplicate_lines)
            notes.append(message(Code.DUPLICATE_ROWS, count=count, first_line=first_line))
        return notes

    def _key_note(self) -> Message:
        if self.columns.id is None:
            return message(Code.DAY_COLUMN, column=self.table.header[self.columns.time or 0])
        return message(Code.ID_COLUMN, column=self.table.header[self.columns.id])

    def _cost_note(self) -> Message:
        column = self.table.header[self.columns.cost]
        if self.columns.byok is None:
            return message(Code.COST_COLUMN, column=column)
        return message(Code.COST_COLUMNS, column=column, other_column=self.table.header[self.columns.byok])

    def _unit_note(self) -> Message:
        if self.settings.rate is None:
            return message(Code.IN_USD)
        if not self._unit:
            return message(Code.CONVERTED_UNNAMED, rate=plain(self.settings.rate))
        return message(Code.CONVERTED, rate=plain(self.settings.rate), unit=self._unit)

    def _charge(self, number: int, cells: list[str]) -> Charge | None:
        """Reads one row. A total row gives None."""
        if len(cells) > len(self.table.header):
            raise RowError(Code.TOO_MANY_CELLS, cells=len(cells), columns=len(self.table.header))
        request_id, cost, byok, time, model, currency, kind = (_cell(cells, position) for position in self.columns)
        key = time if self.daily else request_id
        if _is_total(key or next(cell for cell in cells if cell)):
            return None
        is_note = len(cells) == 1 and " " in cells[0]  # such as "All amounts in EUR"
        if is_note and not self._column_unit:
            self._check_unit(_unit_in_prose(cells[0]))
        if not key:
            raise RowError(Code.NO_DATE if self.daily else Code.NO_ID)
        is_quiet_day = self.daily and not model  # OpenAI leaves its cost blank
        if not (cost or byok or is_quiet_day):
            raise RowError(Code.NO_COST)

        request_id, timestamp = _request_id(request_id), self._timestamp(time)
        usd = sum((self._usd(text, currency) for text in (cost, byok) if text), Decimal())
        limit = MAX_BILL_USD if self.daily else MAX_REQUEST_USD
        if abs(usd) > limit:
            raise RowError(Code.COST_TOO_LARGE, limit=limit)
        if _is_refund(kind) or (kind == _NEW_API_REFUND and self._unit == "credits"):
            usd = -abs(usd)
        model = " ".join(model.split())[:MAX_NAME]
        return Charge(number, request_id, timestamp, model, to_ticks(usd), hash(tuple(cells)))

    def _usd(self, text: str, currency: str) -> Decimal:
        amount, written_unit = amounts.read_amount(text, self._decimal_mark)
        if amount:
            self._check_unit(_unit_of(currency[:20], self._column_unit, written_unit, self._title_unit))
        return amount * self.settings.rate if self.settings.rate else amount

    def _check_unit(self, unit: str) -> None:
        """A bill has one unit, and any but USD needs a rate."""
        if not unit or unit == self._unit:
            return
        if self._unit:
            raise BillError(Code.MIXED_UNITS, unit=self._unit, other_unit=unit)
        if unit != "USD" and self.settings.rate is None:
            raise BillError(Code.NEEDS_RATE, setting="rate", unit=unit)
        self._unit = unit

    def _timestamp(self, text: str) -> int | None:
        """A daily bill's row needs its date. A row with an id is matched by that, so it is kept without a time."""
        if not text:
            return None
        try:
            return dates.read_time(text, self._date_order)
        except dates.AmbiguousDate as error:
            if self.daily:
                raise BillError(Code.AMBIGUOUS_DATE, setting="dates", date=error.written) from None
            note = message(Code.AMBIGUOUS_TIMES, date=error.written)
        except RowError:
            if self.daily:
                raise
            note = message(Code.UNREADABLE_TIMES)
        self._time_note = self._time_note or note
        return None

    def _find_decimal_mark(self) -> str:
        """The user's choice, or the one mark that the cost column's other amounts use. Empty if it is in doubt."""
        if self.settings.decimal:
            return MARKS[self.settings.decimal]
        marks = {amounts.decimal_mark(text) for text in self._column(self.columns.cost)} - {""}
        if not marks and self.table.separator == ",":  # then 1.234 is plain CSV, while "1,234" could be either
            has_commas = any("," in text for text in self._column(self.columns.cost))
            return "" if has_commas else "."
        return marks.pop() if len(marks) == 1 else ""

    def _find_date_order(self) -> str:
        """The user's choice, or the one order that the other dates are in. Empty if it is in doubt."""
        if self.settings.dates:
            return self.settings.dates
        orders = {dates.date_order(text) for text in self._column(self.columns.time or 0)} - {""}
        return orders.pop() if len(orders) == 1 else ""

    def _column(self, position: int) -> Iterator[str]:
        return (_cell(cells, position) for _, cells in self.table if isinstance(cells, list))


def _cell(cells: list[str], position: int | None) -> str:
    if position is None or position >= len(cells):
        return ""
    return cells[position]


def _unit_in_prose(text: str) -> str:
    """In a title or a note, a character that could not be decoded is more likely a letter than a currency sign."""
    return amounts.unit_in(text.replace("\ufffd", ""))


@lru_cache(64)
def _unit_of(currency: str, *named_elsewhere: str) -> str:
    """An amount's unit, from its currency cell or elsewhere. Any other outranks USD: `$2` in a `cad` row is CAD."""
    units = [amounts.unit_in(currency) or currency.upper(), *named_elsewhere]
    for unit in units:
        if unit and unit != "USD":
            return unit
    return "USD" if "USD" in units else ""


def _request_id(text: str) -> str:
    if text.startswith('="') and text.endswith('"'):  # how an export keeps a spreadsheet from rounding an id
        text = text[2:-1]
    if _is_rounded(text):
        raise RowError(Code.ROUNDED_ID, id=text[:30])
    if len(text) > MAX_NAME or _has_control_character(text):
        raise RowError(Code.BAD_ID, limit=MAX_NAME)
    return text
