"""Finds the table in a CSV file, whatever its separator and whatever stands above it."""

import csv
from collections.abc import Callable, Iterator
from io import TextIOWrapper
from itertools import islice
from typing import BinaryIO

MAX_LINE = 1024 * 1024
_SEPARATORS = ",;\t|"
_HEAD = 50  # rows among which the header is looked for
NOT_UTF8 = 'The file is not CSV in UTF-8. Save it from a spreadsheet as "CSV UTF-8".'
Opener = Callable[[], BinaryIO]


class BillError(Exception):
    """Nothing was imported. `setting` names what would settle it, and `header` has the columns to choose from."""

    def __init__(self, message: str, setting: str = "", header: list[str] | None = None) -> None:
        super().__init__(message)
        self.setting, self.header = setting, header or []


class Table:
    """Can be read many times over, a row at a time."""

    def __init__(self, opener: Opener, known: Callable[[list[str]], int]) -> None:
        """The header is the first row with the most names that are `known`, or else the first of the widest."""
        self._open = opener
        rows = [
            (separator, number, cells)
            for separator in _SEPARATORS
            for number, cells in islice(self._read(separator), _HEAD)
            if isinstance(cells, list)
        ]
        if not rows:
            raise BillError("The file is empty.")
        self.separator, self.start, self.header = max(rows, key=lambda r: (known(r[2]) or len(r[2]) / 10**6, -r[1]))
        above = (cells for separator, number, cells in rows if separator == self.separator and number < self.start)
        self.title = " ".join(cell for cells in above for cell in cells)

    def __iter__(self) -> Iterator[tuple[int, list[str] | ValueError]]:
        """Each row below the header, with its line number."""
        return (row for row in self._read(self.separator) if row[0] > self.start and row[1] != self.header)

    def _read(self, separator: str) -> Iterator[tuple[int, list[str] | ValueError]]:
        reader = csv.reader(self._lines(), delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            number = reader.line_num + 1
            try:
                cells = list(map(str.strip, next(reader)))
            except StopIteration:
                return
            except csv.Error:
                lost = f", so lines {number} to {reader.line_num} cannot be read" if reader.line_num > number else ""
                yield number, ValueError(f"a quotation mark is out of place, or a cell is too long{lost}")
                continue
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells

    def _lines(self) -> Iterator[str]:
        with TextIOWrapper(self._open(), "utf-8-sig", errors="replace", newline="") as text:
            while line := text.readline(MAX_LINE):
                if "\0" in line or len(line) == MAX_LINE:
                    raise BillError(NOT_UTF8)
                yield line
