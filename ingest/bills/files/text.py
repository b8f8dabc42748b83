"""A CSV file's rows, in the encodings that spreadsheets save."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from io import TextIOWrapper
from itertools import islice
from typing import IO

import charset_normalizer

from ingest.bills.errors import BillError, RowError
from ingest.bills.messages import Code

MAX_LINE = 1024 * 1024
_OTHER_ENCODINGS = ["utf_16", "gb18030", "cp1252"]
_ASCII_CONTEXT = b"request_id,cost,type"  # a sign with no text around it looks like noise in any encoding
Opener = Callable[[], AbstractContextManager[IO[bytes]]]
Row = tuple[int, list[str] | RowError]  # its line, and its cells or why it has none


class TextSheet:
    """The rows are read afresh each time, never held in memory."""

    separators = ",;\t|"
    formats = ""

    def __init__(self, opener: Opener, name: str = "") -> None:
        self._open, self.name = opener, name
        self.encoding = self._find_encoding()
        self.is_unicode = self.encoding.startswith("utf")

    def rows(self, separator: str) -> Iterator[Row]:
        reader = csv.reader(self._lines(self.encoding), delimiter=separator, skipinitialspace=True, strict=True)
        while True:
            number = reader.line_num + 1
            try:
                yield number, next(reader)
            except StopIteration:
                return
            except csv.Error:
                if reader.line_num > number:
                    yield number, RowError(Code.BAD_QUOTING_TO, last_line=reader.line_num)
                else:
                    yield number, RowError(Code.BAD_QUOTING)

    def _find_encoding(self) -> str:
        """Judges by the cells that tell encodings apart. In a long bill, that may be the one that says 退款.

        Given whole lines, or UTF-8, the library can lose a lone 円 or €, and the bill then passes for USD.
        """
        with self._open() as file:
            sample = file.read(1024)
        if b"\0" not in sample:  # UTF-16 has no cells until it is decoded
            cells = self._cells_beyond_ascii()
            if not cells or sum(map(_is_utf_8, cells)) > len(cells) / 2:
                return "utf_8"
            sample = b"\n".join([_ASCII_CONTEXT, *cells, b""])
        best = charset_normalizer.from_bytes(sample, cp_isolation=_OTHER_ENCODINGS, threshold=1).best()
        if best is None:
            raise BillError(Code.NOT_A_TABLE)
        return best.encoding

    def _cells_beyond_ascii(self) -> list[bytes]:
        lines = islice((line for line in self._lines("latin-1") if not line.isascii()), 200)
        cells = dict.fromkeys(cell for line in lines for cell in re.split(r'[,;\t"\r\n]', line) if not cell.isascii())
        return [cell.encode("latin-1") for cell in cells]

    def _lines(self, encoding: str) -> Iterator[str]:
        with self._open() as file, TextIOWrapper(file, encoding, newline="") as text:
            try:
                while line := text.readline(MAX_LINE):
                    if "\0" in line or len(line) == MAX_LINE:
                        raise BillError(Code.NOT_A_TABLE)
                    yield line.removeprefix("\ufeff")
            except UnicodeError:
                raise BillError(Code.NOT_A_TABLE) from None


def _is_utf_8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
