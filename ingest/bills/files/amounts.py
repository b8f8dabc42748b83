"""Amounts as billers and spreadsheets write them, and the units that they are in."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

from ingest.bills.errors import BillError, RowError
from ingest.bills.messages import Code

_CODES = """usd eur gbp cny rmb jpy krw inr rub chf cad aud nzd hkd twd sgd brl mxn ars clp sek nok dkk pln czk huf ron
    try uah ils aed sar zar ngn thb vnd idr myr php pkr bdt egp""".split()  # noqa: SIM905
_SYNONYMS = {
    "USD": "$ us$ dollar dollars usdollars 美元",
    "EUR": "€ euro euros",
    "GBP": "£",
    "CNY": "rmb yuan 元 人民币 cn¥",
    "credits": "credit credits quota points 额度 积分 点数",
    "cents": "cent cents ¢",
    "micros": "micros",
    "unreadable": "\ufffd",
}
_UNITS = {code: code.upper() for code in _CODES}
_UNITS |= {synonym: unit for unit, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
_SIGNS = r"(?:us|[acrs]|ca|au|hk|nt|nz|mx)?\$|(?:cn)?¥|[¢£₠-⃀฿\ufffd]|美元|人民币|元|额度|积分|点数"
_UNIT = re.compile(rf"(?<![a-z])(?:{'|'.join(filter(str.isalpha, _UNITS))})(?![a-z])|{_SIGNS}")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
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


def _normalized(text: str) -> str:
    """In lower case, with camelCase split and full-width letters made plain: `costUSD` gives `cost usd`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return words.lower().replace("−", "-")


def unit_in(text: str) -> str:
    """The unit that a text names, such as `EUR` for `€2`. Any other outranks USD, so `cost_usd_cents` is in cents."""
    units = [_UNITS.get(name, name.upper()) for name in _UNIT.findall(_normalized(text))]
    return max(units, key=lambda unit: unit != "USD", default="")


def unit_of_column(name: str) -> str:
    """Also takes any word in brackets for a unit, so that `Cost (XOF)` is never read as USD."""
    if unit := unit_in(name):
        return unit
    bracketed = _BRACKETS.search(_normalized(name))
    return bracketed[1].strip() if bracketed else ""


def without_unit(name: str) -> str:
    """`Cost in EUR` and `cost (XOF)` both leave `cost`, and some spaces."""
    name = _BRACKETS.sub("", _normalized(name))
    name = _UNIT.sub("", name).replace("_", " ")
    return re.sub(r"\bin\b", "", name)


def _digits(text: str) -> str:
    """The number without its unit, and with any minus sign in front: `($1,200.50)` gives `-1,200.50`."""
    digits = _UNIT.sub("", _normalized(text)).strip().removeprefix("'")
    if digits == "-" and unit_in(text):  # zero, in a spreadsheet's accounting format
        return "0"
    if digits.endswith("-") or (digits.startswith("(") and digits.endswith(")")):  # as accountants write a credit
        digits = "-" + digits.strip("()-")
    return re.sub(r"^- +", "-", digits).strip()


def _possible_marks(digits: str) -> list[str]:
    return [mark for mark, fits in _FITS_MARK.items() if fits(digits)]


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
