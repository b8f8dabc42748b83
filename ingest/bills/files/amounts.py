"""Amounts as billers and spreadsheets write them."""

import re
from collections.abc import Callable
from decimal import Decimal

from ingest.bills.errors import BillError, RowError
from ingest.bills.files.units import UNIT, normalized, unit_in
from ingest.bills.messages import Code

has_digit = re.compile(r"[0-9]").search
_is_count = re.compile(r"([0-9]{1,15}|[0-9]{1,3}(?:[,. '’][0-9]{3}){1,4})(?:[.,]0{1,2})?").fullmatch
_is_plain = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,40})?").fullmatch
_is_ambiguous = re.compile(r"-?[1-9][0-9]{0,2}([.,])[0-9]{3}").fullmatch  # 1.234, or 1,234
# For each decimal mark, whether a number can be read with it.
_FITS_MARK = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?[0-9])(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{2,3}})*[{group} '’][0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?(?:e[-+]?[0-9]{{1,4}})?"  # OpenAI writes zero as 0E-6176
    ).fullmatch
    for mark, group in ((".", ","), (",", "."))
}


def _digits(text: str) -> str:
    """The number without its unit, and with any minus sign in front: `($1,200.50)` gives `-1,200.50`."""
    digits = UNIT.sub("", normalized(text)).strip().removeprefix("'")
    if digits == "-" and unit_in(text):  # zero, in a spreadsheet's accounting format
        return "0"
    if digits.endswith("-") or (digits.startswith("(") and digits.endswith(")")):  # as accountants write a credit
        digits = "-" + digits.strip("()-")
    return re.sub(r"^- +", "-", digits).strip()


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, fits in _FITS_MARK.items() if fits(digits)]


def is_amount(text: str) -> bool:
    return len(text) < 80 and bool(_possible_marks(_digits(text)))


def decimal_mark(text: str) -> str:
    """The decimal mark that an amount must be using: a comma for `0,5`. Empty for `1,234`, which fits both."""
    marks = _possible_marks(_digits(text[:80]))
    return marks[0] if len(marks) == 1 else ""


def read_amount(text: str, mark_of_file: Callable[[], str]) -> tuple[Decimal, str]:
    """The number and the unit written with it: `1.234,50 €` gives 1234.50 and `EUR`.

    `mark_of_file` is asked only about an amount that could be read in two ways.
    """
    if _is_plain(text) and not _is_ambiguous(text):
        return Decimal(text), ""
    digits = _digits(text) if len(text) < 80 else ""
    marks = _possible_marks(digits)
    if not marks:
        raise RowError(Code.BAD_COST)
    mark = mark_of_file() if _is_ambiguous(digits) else marks[0]
    if not mark:
        raise BillError(Code.AMBIGUOUS_AMOUNT, setting="decimal", amount=digits)
    ungrouped = re.sub(rf"[^-+0-9e{mark}]", "", digits)
    return Decimal(ungrouped.replace(",", ".")), unit_in(text)


def read_count(text: str) -> Decimal:
    """A whole number, so `1,234` and `1.234` are both in the thousands."""
    if count := _is_count(normalized(text[:80])):
        return Decimal(re.sub(r"\D", "", count[1]))
    number, _ = read_amount(text, lambda: ".")  # such as 2E+06
    return number
