"""Amounts as billers and spreadsheets write them, and the units that they are in."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

from ingest.bills.files.table import BillError

_CODES = """usd eur gbp cny rmb jpy krw inr rub chf cad aud nzd hkd twd sgd brl mxn ars clp sek nok dkk pln czk huf ron
    try uah ils aed sar zar ngn thb vnd idr myr php pkr bdt egp""".split()  # noqa: SIM905
_SAME = {
    "USD": "$ us$ dollar dollars usdollars 美元",
    "EUR": "€ euro euros",
    "GBP": "£",
    "CNY": "rmb yuan 元 人民币 cn¥",
    "credits": "credit credits quota points 额度 积分 点数",
    "cents": "cent cents ¢",
    "micros": "micros",
    "an unreadable unit": "\ufffd",
}
_UNITS = {code: code.upper() for code in _CODES} | {n: unit for unit, names in _SAME.items() for n in names.split()}
_SIGNS = r"(?:us|[acrs]|ca|au|hk|nt|nz|mx)?\$|(?:cn)?¥|[¢£₠-⃀฿\ufffd]|美元|人民币|元|额度|积分|点数"
_UNIT = re.compile(rf"(?<![a-z])(?:{'|'.join(filter(str.isalpha, _UNITS))})(?![a-z])|{_SIGNS}")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,40})?").fullmatch
_EITHER = re.compile(r"-?[1-9][0-9]{0,2}([.,])[0-9]{3}").fullmatch  # 1.234, or 1,234
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?[0-9])(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '’][0-9]{{2,3}})*[{group} '’][0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?(?:e[-+]?[0-9]{{1,4}})?"  # OpenAI writes zero as 0E-6176
    ).fullmatch
    for mark, group in (".,", ",.")
}


def _folded(text: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return words.lower().replace("−", "-")


def unit_in(text: str) -> str:
    """The unit that a text names. Any other outranks USD, as in `cost_usd_cents`."""
    units = [_UNITS.get(name, name.upper()) for name in _UNIT.findall(_folded(text))]
    return max(units, key=lambda unit: unit != "USD", default="")


def unit_of_column(name: str) -> str:
    """Whatever stands in brackets after a cost is taken for a unit, so that an unknown one is never read as USD."""
    return unit_in(name) or (found[1].strip() if (found := _BRACKETS.search(_folded(name))) else "")


def without_unit(name: str) -> str:
    return re.sub(r"\bin\b", "", _UNIT.sub("", _BRACKETS.sub("", _folded(name))).replace("_", " "))


def _digits(text: str) -> str:
    digits = _UNIT.sub("", _folded(text)).strip().removeprefix("'")
    if digits == "-" and unit_in(text):  # zero, in a spreadsheet's accounting format
        return "0"
    if digits.endswith("-") or (digits.startswith("(") and digits.endswith(")")):  # as accountants write a credit
        digits = "-" + digits.strip("()-")
    return re.sub(r"^- +", "-", digits).strip()


def decimal_mark(text: str) -> str:
    """The mark that an amount proves its file to use, if it proves one."""
    digits = _digits(text[:80])
    marks = [mark for mark, written in _WRITTEN.items() if written(digits)]
    return marks[0] if len(marks) == 1 else ""


def read_amount(text: str, mark_of_file: Callable[[], str]) -> tuple[Decimal, str]:
    """The number, and the unit that is written with it. Raises `ValueError` if it is no amount."""
    if _PLAIN(text) and not _EITHER(text):
        return Decimal(text), ""
    digits = _digits(text) if len(text) < 80 else ""
    mark = next((mark for mark, written in _WRITTEN.items() if written(digits)), "")
    if not mark:
        raise ValueError("the cost is not a number")
    if _EITHER(digits) and not (mark := mark_of_file()):
        raise BillError(f"{digits} may have decimals or thousands. Say which mark is the decimal one.", "decimal")
    return Decimal(re.sub(rf"[^-+0-9e{mark}]", "", digits).replace(",", ".")), unit_in(text)
