"""Turns a bill's rows into charges in USD."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from typing import NamedTuple

from ingest.bills.coverage import account_key
from ingest.bills.errors import BillError, RowError
from ingest.bills.files import amounts, columns, headers
from ingest.bills.files.kinds import Kind, Refunds, kind_of
from ingest.bills.files.periods import Period
from ingest.bills.files.settings import CHARGES, MARKS, MAX_RATE, Settings
from ingest.bills.files.table import cell_at, find_table
from ingest.bills.files.text import Opener
from ingest.bills.files.timing import Timing
from ingest.bills.files.units import Currency
from ingest.bills.messages import Code, Message, message
from ingest.calls.event import MAX_NAME
from pricing.money import MAX_REQUEST_USD, plain, to_ticks
from pricing.times import microseconds

MAX_BILL_USD = 100_000_000
MAX_PROBLEMS = 100
_is_total = re.compile(
    r"(?:(?:grand |sub-? ?)?tota(?:l[es]?|al)|sum(?:me)?|gesamt(?:summe)?|итого|[合总小][计計]|all models)"
    r"(?:$|[\s:：(（])",
    re.I,
).match
_NEW_API_REFUND = "6"  # its logs number their types, and count in credits
_has_control_character = re.compile(r"[\x00-\x1f\x7f]").search
_foreign_word = re.compile(r"(?<!\w)(?:(?![\0-\x7f])\w)++(?!\w)").search  # with no ASCII letter
_is_rounded = re.compile(r"\d([.,]\d+)?E\+\d+", re.I).fullmatch


class Charge(NamedTuple):
    number: int  # its line in the file
    request_id: str
    timestamp: int | None
    model: str
    amount: int
    kind: Kind
    row_hash: int  # of all its cells
    period: Period | None = None  # on a daily bill
    account: str = ""  # on a daily bill: which workspace or key, such as `workspace:` and a hash


class BillReader:
    """Iterate over it for the charges, as often as needed.

    A bad row is skipped and noted in `problems`. `BillError` is raised when the whole file is in doubt.
    """

    def __init__(self, opener: Opener, settings: Settings) -> None:
        if settings.rate is not None and not (settings.rate.is_finite() and 0 < settings.rate <= MAX_RATE):
            raise BillError(Code.BAD_RATE, setting="rate", limit=MAX_RATE)
        picked = settings.id_column, settings.cost_column
        self.settings = settings
        self.table = find_table(opener, partial(headers.count_known, picked=picked), settings.sheet)
        self.columns = columns.find(self.table, *picked)
        self.daily = self.columns.id is None
        self._timing = Timing(self.table, self.columns, settings)
        header, title = self.table.header, f"{self.table.title} {self.table.sheet.formats} {self.table.remarks}"
        self._currency = Currency(header[self.columns.cost], self._other_cells(header), title, settings.rate)
        self._decimal_mark = cache(self._find_decimal_mark)
        self._decimals = 0  # the most that any amount is written with
        self._start_over()

    def _start_over(self) -> None:
        self.problems: list[Message] = []
        self.bad_rows = 0
        self.stated_totals: list[int] = []  # what the file's own total rows say
        self._kinds: Counter[Kind] = Counter()
        self._refunds = Refunds(self.settings.refund_word, is_unicode=self.table.sheet.is_unicode)

    def __iter__(self) -> Iterator[Charge]:
        self._start_over()
        for number, cells in self.table:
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

    @property
    def rounding(self) -> int:
        """How far rounding may have moved one row: half a cent, if no amount has more decimals. Ask after reading."""
        if self.columns.tokens is not None:
            return 0
        fewest = 0 if self._currency.unit in ("JPY", "KRW", "cents", "credits", "micros") else 2
        step = Decimal(1).scaleb(-max(self._decimals, fewest))
        return to_ticks(step * (self.settings.rate or 1) / 2)

    def notes(self) -> list[Message]:
        """How the file was read: its columns, its unit, and what was not a plain charge. Ask after reading."""
        notes = [self._key_note(), self._cost_note(), self._unit_note()]
        if self.table.sheet.name:
            notes.insert(0, message(Code.SHEET, sheet=self.table.sheet.name))
        if self._timing.note:
            notes.append(self._timing.note)
        counted = {Kind.REFUND: Code.REFUNDS, Kind.NO_CHARGE: Code.NO_CHARGE_ROWS, Kind.PAYMENT: Code.PAYMENTS}
        return notes + [message(code, count=self._kinds[kind]) for kind, code in counted.items() if self._kinds[kind]]

    def _key_note(self) -> Message:
        if self.columns.id is None:
            return message(Code.DAY_COLUMN, column=self.table.header[self.columns.time or 0])
        return message(Code.ID_COLUMN, column=self.table.header[self.columns.id])

    def _cost_note(self) -> Message:
        header, column = self.table.header, self.table.header[self.columns.cost]
        if self.columns.tokens is not None:
            return message(Code.COST_PRODUCT, column=column, other_column=header[self.columns.tokens])
        if self.columns.byok is not None:
            return message(Code.COST_COLUMNS, column=column, other_column=header[self.columns.byok])
        return message(Code.COST_COLUMN, column=column)

    def _unit_note(self) -> Message:
        unit, rate = self._currency.unit, self.settings.rate
        if rate is None:
            return message(Code.IN_USD if unit else Code.TAKEN_AS_USD)
        if not unit:
            return message(Code.CONVERTED_UNNAMED, rate=plain(rate))
        return message(Code.CONVERTED, rate=plain(rate), unit=unit)

    def _charge(self, number: int, cells: list[str]) -> Charge | None:
        """Reads one row. A note, a total row or a top-up gives None."""
        key = cell_at(cells, self.columns.time if self.daily else self.columns.id)
        model = " ".join(cell_at(cells, self.columns.model).split())[:MAX_NAME]
        if _is_total(key or next(cell for cell in cells if cell)) or (self.daily and _is_total(model)):
            self._read_total(cells)
            return None
        kind = self._kind(cells)
        if kind is Kind.UNKNOWN and self._read_note(key, cells):
            return None
        extra = " ".join(cells[len(self.table.header) :])  # a currency may have a column with no header
        if extra and (amounts.has_digit(extra) or not self._currency.check_note(extra)):
            raise RowError(Code.TOO_MANY_CELLS, cells=len(cells), columns=len(self.table.header))
        if kind is Kind.PAYMENT:
            self._kinds[kind] += 1
            return None
        if not key:
            raise RowError(Code.NO_DATE if self.daily else Code.NO_ID)

        request_id = "" if self.daily else _request_id(key)
        other_cells = self._other_cells(cells)
        amount = 0 if kind is Kind.NO_CHARGE else self._ticks(cells, other_cells)
        if kind is Kind.REFUND or (amount > 0 and self._is_refund(request_id, cells, other_cells)):
            kind, amount = Kind.REFUND, -abs(amount)
        time, period = self._timing.of_day(cells) if self.daily else (self._timing.of_request(cells), None)
        timestamp = microseconds(time) if time else None
        account = self._account(cells) if self.daily else ""
        self._kinds[kind] += 1
        return Charge(number, request_id, timestamp, model, amount, kind, hash(tuple(cells)), period, account)

    def _other_cells(self, cells: list[str]) -> tuple[str, ...]:
        """Less the plain numbers. What is left is much the same from row to row, so it is searched only once."""
        width = len(cells)
        return tuple([cells[at] for at in self.columns.others if at < width and cells[at].strip("0123456789.-")])

    def _kind(self, cells: list[str]) -> Kind:
        cost = cell_at(cells, self.columns.cost)
        if cost[:1].isalpha() and kind_of(cost) is Kind.NO_CHARGE:
            return Kind.NO_CHARGE
        return kind_of(cell_at(cells, self.columns.kind))

    def _is_refund(self, request_id: str, cells: list[str], other_cells: tuple[str, ...]) -> bool:
        type_cell = cell_at(cells, self.columns.kind)
        if type_cell == _NEW_API_REFUND and self._currency.unit == "credits":
            return True
        return self._refunds.includes(request_id, type_cell, other_cells)

    def _read_note(self, key: str, cells: list[str]) -> bool:
        """Whether the row is only a note: "All amounts in EUR", a row of units below the header, or a rule."""
        cost = cell_at(cells, self.columns.cost)
        if len(cells) > 1 and (amounts.has_digit(cost) or amounts.is_amount(cost)):
            return False
        text = " ".join(cells)
        if amounts.has_digit(text):  # it may be a charge that has lost its cost, and so is reported
            if len(cells) - cells.count("") <= 2:
                self._currency.check_note(text)
            return False
        return self._currency.check_note(text) or not any(map(str.isalpha, key))

    def _ticks(self, cells: list[str], other_cells: tuple[str, ...]) -> int:
        texts = cell_at(cells, self.columns.cost), cell_at(cells, self.columns.byok)
        if not any(texts):
            is_quiet_day = self.daily and not cell_at(cells, self.columns.model)  # OpenAI leaves its cost blank
            if is_quiet_day or cell_at(cells, self.columns.kind).lower() == "request_count":  # as does DeepSeek
                return 0
            raise RowError(Code.NO_COST)
        total = Decimal()
        for text in filter(None, texts):
            amount, written_unit = amounts.read_amount(text, self._decimal_mark)
            if amount:
                currency = cell_at(cells, self.columns.currency)
                self._currency.check_amount(written_unit, currency, other_cells, cells)
                self._decimals = max(self._decimals, -int(amount.as_tuple().exponent))
            total += amount
        if total and not (self._currency.unit or self.settings.rate):
            self._check_may_be_usd(other_cells)
        if self.columns.tokens is not None:
            total *= amounts.read_count(cell_at(cells, self.columns.tokens))
        return self._in_ticks(total, MAX_BILL_USD if self.daily else MAX_REQUEST_USD)

    def _check_may_be_usd(self, other_cells: tuple[str, ...]) -> None:
        """For an amount with no currency. 円 in Shift JIS passes for GBK, as another character."""
        if self.columns.tokens is not None:
            raise BillError(Code.UNNAMED_CURRENCY, setting="rate")
        if not self.table.sheet.is_unicode and (word := _foreign_word(" ".join((self.table.title, *other_cells)))):
            raise BillError(Code.MAY_BE_CURRENCY, setting="rate", word=word[0][:30])

    def _in_ticks(self, amount: Decimal, limit: int) -> int:
        usd = amount * (self.settings.rate or 1)
        if abs(usd) > limit:
            raise RowError(Code.COST_TOO_LARGE, limit=limit)
        return to_ticks(-usd if self.settings.negative == CHARGES else usd)

    def _read_total(self, cells: list[str]) -> None:
        self._currency.check_note(" ".join(cells))
        if self.columns.tokens is None and self.columns.byok is None:
            with suppress(RowError, BillError):  # it is no charge, so nothing is lost if it cannot be read
                amount, _ = amounts.read_amount(cell_at(cells, self.columns.cost), self._decimal_mark)
                self.stated_totals.append(self._in_ticks(amount, MAX_BILL_USD))

    def _account(self, cells: list[str]) -> str:
        for position in self.columns.accounts:
            if name := cell_at(cells, position):
                return account_key(self.table.header[position], name)
        return ""

    def _find_decimal_mark(self) -> str:
        """The user's choice, or the one mark that the cost column's other amounts use. Empty if it is in doubt."""
        if self.settings.decimal:
            return MARKS[self.settings.decimal]
        marks = {amounts.decimal_mark(text) for text in self.table.column(self.columns.cost)} - {""}
        if not marks and self.table.separator == ",":  # then 1.234 is plain CSV, while "1,234" could be either
            has_commas = any("," in text for text in self.table.column(self.columns.cost))
            return "" if has_commas else "."
        return marks.pop() if len(marks) == 1 else ""


def _request_id(text: str) -> str:
    if text.startswith('="') and text.endswith('"'):  # how an export keeps a spreadsheet from rounding an id
        text = text[2:-1]
    if _is_rounded(text):
        raise RowError(Code.ROUNDED_ID, id=text[:30])
    if len(text) > MAX_NAME or _has_control_character(text):
        raise RowError(Code.BAD_ID, limit=MAX_NAME)
    return text
