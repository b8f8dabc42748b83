"""The sheets of an .xlsx workbook, with each cell written as a CSV file would hold it."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ingest.bills.errors import BillError
from ingest.bills.files.text import Row
from ingest.bills.messages import Code

# A workbook is read into memory, with room for every cell up to the last row and column that it uses.
MAX_UNPACKED_MB = 200
MAX_CELLS = 10_000_000
_ADDRESS = re.compile(rb"""\sr=["']([A-Z]{1,3})([0-9]{1,9})["']""")
_STYLES = "xl/styles.xml"
_SIGN_AND_LOCALE = re.compile(r"\[\$([^-\]]*)-?([^\]]*)\]")  # [$€-407] is € in German
_DOLLARS = {"C09": "AUD", "1009": "CAD", "C0C": "CAD", "1409": "NZD", "80A": "MXN", "1004": "SGD", "4809": "SGD"}


class WorkbookSheet:
    separators = "\t"  # it has none, so one try is enough
    is_unicode = True

    def __init__(self, sheet: CalamineSheet, formats: str) -> None:
        self._sheet, self.name = sheet, sheet.name
        self.formats = formats  # a cell that shows €100 holds 100, and the € is here

    def rows(self, separator: str) -> Iterator[Row]:
        for number, values in enumerate(self._sheet.iter_rows(), 1):
            yield number, [_as_text(value) for value in values]


def sheets(file: IO[bytes], archive: ZipFile) -> list[WorkbookSheet]:
    """The visible sheets that hold anything."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
        raise BillError(Code.WORKBOOK_TOO_LARGE, megabytes=MAX_UNPACKED_MB, cells=MAX_CELLS)
    if sum(_area(archive.read(name)) for name in archive.namelist() if name.endswith(".xml")) > MAX_CELLS:
        raise BillError(Code.WORKBOOK_TOO_LARGE, megabytes=MAX_UNPACKED_MB, cells=MAX_CELLS)
    try:
        formats = _number_formats(archive)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            found = [
                book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except (CalamineError, ElementTree.ParseError):
        raise BillError(Code.NOT_A_TABLE) from None
    return [WorkbookSheet(sheet, formats) for sheet in found if sheet.height]


def _area(xml: bytes) -> int:
    """The last row times the last column, of the cells that a sheet's XML names."""
    letters, height = set(), 0
    for address in _ADDRESS.finditer(xml):
        letters.add(address[1])
        height = max(height, int(address[2]))
    width = 0
    for letter in max(letters, key=lambda column: (len(column), column), default=b""):
        width = width * 26 + letter - ord("A") + 1
    return width * height


def _number_formats(archive: ZipFile) -> str:
    """The custom formats that cells use, such as `#,##0.00 "€"`."""
    if _STYLES not in archive.namelist():
        return ""
    styles = ElementTree.fromstring(archive.read(_STYLES))
    used = {style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf")}
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = " ".join(each.get("formatCode", "") for each in formats if each.get("numFmtId") in used)
    return _SIGN_AND_LOCALE.sub(_currency_of, codes).replace("\\", "")


def _currency_of(found: re.Match[str]) -> str:
    sign, locale = found.groups()
    return f" {_DOLLARS.get(locale.upper(), sign) if sign == '$' else sign} "


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    text = f"{value:.15G}"  # all that a spreadsheet keeps, so a longer id shows as rounded
    if abs(value) < 1000 and Decimal(text).as_tuple().exponent == -3:
        return f"{text}E0"  # as text, 1.234 could have decimals or thousands
    return text
