"""Finds the table in a file, whatever its format and whatever stands above it."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from ingest.bills.errors import BillError
from ingest.bills.files import workbook
from ingest.bills.files.text import Opener, Row, TextSheet
from ingest.bills.messages import Code

MAX_UNZIPPED_MB = 500
MAX_ZIPPED_FILES = 50
_HEADER_SEARCH_ROWS = 50
Sheet = TextSheet | workbook.WorkbookSheet
CountKnown = Callable[[list[str]], int]


class Table:
    """A sheet's header, the text above it, and its rows."""

    def __init__(self, sheet: Sheet, count_known: CountKnown) -> None:
        """Tries each separator. The header is the first row with the most known column names, or else the widest."""
        self.sheet = sheet
        rows = [
            (separator, number, cells)
            for separator in sheet.separators
            for number, cells in islice(self._read(separator), _HEADER_SEARCH_ROWS)
            if isinstance(cells, list)
        ]

        def rank(row: tuple[str, int, list[str]]) -> tuple[int, int, int]:
            _, number, cells = row
            known = count_known(cells)
            width = 0 if known else len(cells)
            return known, width, -number

        self.separator, self.start, self.header = max(rows, key=rank, default=(",", 0, []))
        above = (cells for separator, number, cells in rows if separator == self.separator and number < self.start)
        self.title = " ".join(cell for cells in above for cell in cells)
        self.remarks = ""  # what a workbook says beside this table, which may be the currency

    def __iter__(self) -> Iterator[Row]:
        """Each row below the header. Repeats of the header are skipped."""
        for number, cells in self._read(self.separator):
            if number > self.start and cells != self.header:
                yield number, cells

    def column(self, position: int) -> Iterator[str]:
        return (cell_at(cells, position) for _, cells in self if isinstance(cells, list))

    def _read(self, separator: str) -> Iterator[Row]:
        for number, cells in self.sheet.rows(separator):
            if isinstance(cells, list):
                cells = list(map(str.strip, cells))
                while cells and not cells[-1]:
                    cells.pop()
            if cells:
                yield number, cells


def cell_at(cells: list[str], position: int | None) -> str:
    if position is None or position >= len(cells):
        return ""
    return cells[position]


def find_table(opener: Opener, count_known: CountKnown, sheet_name: str) -> Table:
    """The table of the sheet that the user named, or else of the only one that looks like a bill."""
    tables = [Table(sheet, count_known) for sheet in _sheets(opener)]
    tables = [table for table in tables if table.header]
    if not tables:
        raise BillError(Code.EMPTY_FILE)
    if sheet_name:
        chosen = [table for table in tables if table.sheet.name == sheet_name]
    else:
        chosen = [table for table in tables if count_known(table.header) > 1 and not _has_cost_file(table, tables)]
        chosen = chosen or tables
    if len(chosen) != 1:
        names = [table.sheet.name for table in chosen or tables if table.sheet.name]
        code = Code.NO_SUCH_SHEET if sheet_name else Code.SEVERAL_SHEETS
        raise BillError(code, setting="sheet", choices=names, sheet=sheet_name)
    (bill,) = chosen
    if isinstance(bill.sheet, workbook.WorkbookSheet):
        covers = (table for table in tables if table is not bill and count_known(table.header) <= 1)
        bill.remarks = " ".join([bill.sheet.name, *map(_first_text, covers)])
    return bill


def _first_text(table: Table) -> str:
    rows = (cells for _, cells in islice(table, _HEADER_SEARCH_ROWS) if isinstance(cells, list))
    return " ".join([table.title, *table.header, *map(" ".join, rows)])


def _has_cost_file(table: Table, tables: list[Table]) -> bool:
    """DeepSeek's download holds the same charges twice: in `amount-*.csv`, and with their currency in `cost-*.csv`."""
    twin = table.sheet.name.replace("amount", "cost")
    return any(other.sheet.name == twin for other in tables if other is not table)


def _sheets(opener: Opener) -> list[Sheet]:
    with opener() as file:
        if file.read(4) != b"PK\3\4":
            return [TextSheet(opener)]
        with _unzipped(file) as archive:
            if "xl/workbook.xml" in archive.namelist():
                return [*workbook.sheets(file, archive)]
            members = [member for member in archive.infolist() if _is_csv(member.filename)]
    if not members:
        raise BillError(Code.NOT_A_TABLE)
    if len(members) > MAX_ZIPPED_FILES or sum(member.file_size for member in members) > MAX_UNZIPPED_MB * 2**20:
        raise BillError(Code.ZIP_TOO_LARGE, files=MAX_ZIPPED_FILES, megabytes=MAX_UNZIPPED_MB)
    return [TextSheet(partial(_open_member, opener, member.filename), member.filename) for member in members]


def _is_csv(name: str) -> bool:
    path = PurePosixPath(name)
    return path.suffix.lower() in (".csv", ".tsv") and not path.name.startswith(".")  # macOS adds ._cost.csv


@contextmanager
def _open_member(opener: Opener, name: str) -> Iterator[IO[bytes]]:
    with opener() as file, _unzipped(file) as archive, archive.open(name) as member:
        yield member


@contextmanager
def _unzipped(file: IO[bytes]) -> Iterator[ZipFile]:
    try:
        with ZipFile(file) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError):  # the last is for a password
        raise BillError(Code.NOT_A_TABLE) from None
