"""Turns a bill's rows into charges in USD."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ingest.bills.files import amounts, columns, dates
from ingest.bills.files.table import BillError, Opener, Table
from ingest.calls.event import MAX_NAME
from pricing.money import MAX_REQUEST_USD, plain, to_ticks

MAX_BILL_USD = 100_000_000
MAX_PROBLEMS = 100
MARKS = {"point": ".", "comma": ","}
_TOTAL = re.compile(
    r"(?:(?:grand |sub-? ?)?tota(?:l[es]?|al)|sum(?:me)?|gesamt(?:summe)?|итого|[合总小][计計])(?:$|[\s:：(（])", re.I
).match
_REFUND = re.compile(r"refund(?:ed)?|退款|退还", re.I).fullmatch
_NEW_API_REFUND = "6"  # its logs number their types, and count in credits
_CONTROL = re.compile(r"[\x00-\x1f\x7f]").search
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.I).fullmatch


class Settings(NamedTuple):
    """What the user says of a file, where the file does not."""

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
    row: int  # a hash of all its cells


class BillReader:
    """Iterate over it for the charges, as often as needed. Raises `BillError` when the whole file is in doubt."""

    def __init__(self, opener: Opener, settings: Settings) -> None:
        if settings.rate is not None and not (settings.rate.is_finite() and 0 < settings.rate <= 10**6):
            raise BillError("The rate must be above 0, and at most 1,000,000.", "rate")
        picked = settings.id_column, settings.cost_column
        self.settings, self.table = settings, Table(opener, partial(columns.count_known, picked=picked))
        self.columns = columns.find(self.table.header, *picked)
        self.daily = self.columns.id is None
        self.distinct = not self.daily or columns.is_summed(self.table.header)  # no two true rows are alike
        self.problems: list[str] = []
        self.bad_rows = 0
        self.repeats: set[int] = set()  # the lines that are passed over, as copies of earlier ones
        self._unit = ""
        self._undated = ""
        self._column_unit = amounts.unit_of_column(self.table.header[self.columns.cost])
        named = self._column_unit or self.columns.unit is not None
        self._title_unit = "" if named else amounts.unit_in(self.table.title.replace("\ufffd", ""))
        self._mark, self._order = cache(self._find_mark), cache(self._find_order)

    def __iter__(self) -> Iterator[Charge]:
        self.problems, self.bad_rows = [], 0
        for number, cells in self.table:
            try:
                if isinstance(cells, ValueError):
                    raise cells
                if number not in self.repeats and (charge := self._charge(number, cells)):
                    yield charge
            except BillError as error:
                raise BillError(f"Line {number}: {error}", error.setting) from None
            except ValueError as error:
                self.bad_rows += 1
                if len(self.problems) < MAX_PROBLEMS:
                    self.problems.append(f"Line {number}: {error}.")

    def describe(self) -> str:
        """How the file was read, once it has been."""
        header, at, rate = self.table.header, self.columns, self.settings.rate
        cost = " plus ".join(repr(header[n]) for n in (at.cost, at.byok) if n is not None)
        keys = f"{'Days' if self.daily else 'Ids'} from {header[(at.time if self.daily else at.id) or 0]!r}"
        unit = "in USD" if rate is None else f"at {plain(rate)} USD for 1 {self._unit or 'unit'}"
        undated = f" Some times are left out, since {self._undated}." if self._undated else ""
        copies = f"{len(self.repeats):,}, the first on line {min(self.repeats, default=0)}"
        repeats = f" Rows left out as exact copies of earlier ones: {copies}." if self.repeats else ""
        return f"{keys} and costs from {cost}, {unit}.{undated}{repeats}"

    def _charge(self, number: int, cells: list[str]) -> Charge | None:
        if len(cells) > len(self.table.header):
            raise ValueError(f"it has {len(cells)} cells, and the header has {len(self.table.header)}")
        key, cost, byok, time, model, unit, kind = (
            cells[n] if n is not None and n < len(cells) else "" for n in self.columns
        )
        name = time if self.daily else key
        if _TOTAL(name or next(filter(None, cells))):
            return None
        if len(cells) == 1 and " " in cells[0] and not self._column_unit:  # a note, such as "All amounts in EUR"
            self._check_unit(amounts.unit_in(cells[0].replace("\ufffd", "")))
        if not name:
            raise ValueError(f"it has no {'date' if self.daily else 'id'}")
        if not (cost or byok or (self.daily and not model)):  # OpenAI leaves a quiet day blank
            raise ValueError("it has no cost")
        key, timestamp = _identifier(key), self._time(time)
        usd = sum((self._usd(text, unit) for text in (cost, byok) if text), Decimal())
        if abs(usd) > (limit := MAX_BILL_USD if self.daily else MAX_REQUEST_USD):
            raise ValueError(f"its cost is over {limit:,} USD")
        if _REFUND(kind) or (kind == _NEW_API_REFUND and self._unit == "credits"):
            usd = -abs(usd)
        return Charge(number, key, timestamp, " ".join(model.split())[:MAX_NAME], to_ticks(usd), hash(tuple(cells)))

    def _usd(self, text: str, currency: str) -> Decimal:
        amount, written = amounts.read_amount(text, self._mark)
        if amount:
            self._check_unit(_unit_of(currency[:20], self._column_unit, written, self._title_unit))
        return amount * self.settings.rate if self.settings.rate else amount

    def _check_unit(self, unit: str) -> None:
        if unit and unit != self._unit:
            if self._unit:
                raise BillError(f"the bill mixes {self._unit} and {unit}. Import each as a file of its own.")
            if unit != "USD" and self.settings.rate is None:
                raise BillError(f"the bill is in {unit}, not USD. Give a rate: the USD that one is worth.", "rate")
            self._unit = unit

    def _time(self, text: str) -> int | None:
        """A request is found by its id, so its row is kept whatever its time."""
        try:
            return dates.read_time(text, self._order) if text else None
        except ValueError as error:
            if not self.daily:
                self._undated = self._undated or str(error)
                return None
            if isinstance(error, dates.AmbiguousDate):
                raise BillError(f"{error}. Say which.", "dates") from None
            raise

    def _find_mark(self) -> str:
        if self.settings.decimal:
            return MARKS[self.settings.decimal]
        marks = self._proved(self.columns.cost, amounts.decimal_mark)
        if not marks and self.table.separator == ",":  # then 1.234 is plain CSV, while "1,234" could be either
            return "" if self._proved(self.columns.cost, lambda text: "," * ("," in text)) else "."
        return marks.pop() if len(marks) == 1 else ""

    def _find_order(self) -> str:
        orders = {self.settings.dates} - {""} or self._proved(self.columns.time or 0, dates.date_order)
        return orders.pop() if len(orders) == 1 else ""

    def _proved(self, column: int, proof: Callable[[str], str]) -> set[str]:
        """What the other cells of a column say of one that could be read in two ways."""
        rows = (cells for _, cells in self.table if isinstance(cells, list) and len(cells) > column)
        return {proof(cells[column]) for cells in rows} - {""}


@lru_cache(64)
def _unit_of(currency: str, *others: str) -> str:
    """Any other unit outranks USD, since many currencies are written with `$`."""
    units = [currency and (amounts.unit_in(currency) or currency.upper()), *others]
    return next((unit for unit in units if unit not in ("", "USD")), "USD" if any(units) else "")


def _identifier(text: str) -> str:
    if text.startswith('="') and text.endswith('"'):  # how an export keeps a spreadsheet from rounding an id
        text = text[2:-1]
    if _ROUNDED_ID(text):
        raise ValueError(f"a spreadsheet has rounded its id to {text[:30]}; import the file as it was downloaded")
    if len(text) > MAX_NAME or _CONTROL(text):
        raise ValueError(f"its id is longer than {MAX_NAME} characters, or holds a control character")
    return text
