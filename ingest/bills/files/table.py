"""Finds the table in a CSV file, whatever its separator and whatever stands above it."""

import csv
from collections.abc import Callable, Iterator
from io import TextIOWrapper
from itertools import islice
from typing import BinaryIO

from ingest.bills.errors import BillError, RowError
from ingest.bills.messages import Code

MAX_LINE = 1024 * 1024
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 50
Opener = Callable[[], BinaryIO]


class Table:
    """A file's header, the text above it, and its rows. The rows are read afresh each time, never held in memory."""

    def __init__(self, opener: Opener, count_known: Callable[[list[str]], int]) -> None:
        """Tries each separator. The header is the first row with the most known column names, or else the widest."""
        self._open = opener
        rows = [
            (separator, number, cells)
            for separator in _SEPARATORS
            for number, cells in islice(self._read(separator), _HEADER_SEARCH_ROWS)
            if isinstance(cells, list)
        ]
        if not rows:
            raise BillError(Code.EMPTY_FILE)

        def rank(row: tuple[str, int, list[str]]) -> tuple[int, int, int]:
            _, number, cells = row
            known = count_known(cells)
            width = 0 if known else len(cells)
            return known, width, -number

        self.separator, self.start, self.header = max(rows, key=rank)
        above = (cells for separator, number, cells in rows if separator == self.separator and number < self.start)
        self.title = " ".join(cell for cells in above for cell in cells)

    def __iter__(self) -> Iterator[tuple[int, list[str] | RowError]]:
        """Each row below the header, with its line number. Repeats of the header are skipped."""
        for number, cells in self._read(self.separator):
            if number > self.start and cells != self.header:
                yield number, cells

    def _read(self, separator: str) -> Iterator[tuple[int, list[str] | RowError]]:
        reader = csv.reader(self._lines(), delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            number = reader.line_num + 1
            try:
                cells = list(map(str.strip, next(reader)))
            except StopIteration:
                return
            except csv.Error:
                if reader.line_num > number:
                    yield number, RowError(Code.BAD_QUOTING_TO, last_line=reader.line_num)
                else:
                    yield number, RowError(Code.BAD_QUOTING)
                continue
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield number, cells

    def _lines(self) -> Iterator[str]:
        with TextIOWrapper(self._open(), "utf-8-sig", errors="replace", newline="") as text:
            while line := text.readline(MAX_LINE):
                if "\0" in line or len(line) == MAX_LINE:
                    raise BillError(Code.NOT_UTF8)
                yield line
