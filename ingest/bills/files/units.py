"""Where a bill names its currency: in a header, an amount, a title, or any other cell."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from ingest.bills.errors import BillError
from ingest.bills.messages import Code

_CODES = """usd eur gbp cny cnh rmb jpy krw inr chf nzd hkd twd sgd brl mxn clp dkk pln czk huf uah aed zar ngn thb vnd
    idr myr pkr bdt egp""".split()  # noqa: SIM905
# These are also words or names, so outside an amount or a header they count only in capitals.
_WORD_CODES = "rub cad aud ars sek nok ron try ils sar php".split()  # noqa: SIM905
# These count only in capitals, and in a cell of their own.
_RARE_CODES = """AFN AMD AOA AZN BAM BGN BHD BOB BWP BYN COP CRC DOP DZD ETB GEL GHS GTQ HNL IQD IRR ISK JMD JOD KES KGS
    KHR KWD KZT LAK LBP LKR MAD MDL MKD MMK MNT MOP MUR MZN NAD NPR OMR PEN PYG QAR RSD RWF TND TTD TZS UGX UYU UZS VES
    XAF XOF ZMW BTC ETH USDT USDC""".split()  # noqa: SIM905
_SYNONYMS = {
    "USD": "$ us$ dollar dollars usdollars 美元",
    "EUR": "€ euro euros 欧元",
    "GBP": "£ 英镑",
    "JPY": "円 yen 日元",
    "HKD": "港元 港币",
    "CNY": "rmb yuan 元 人民币 cn¥ ԫ",  # the last is 元 saved in GBK, whose two bytes are also valid UTF-8
    "KRW": "원",
    "PLN": "zł",
    "CZK": "kč",
    "RUB": "руб руб.",
    "kr": "kr kr.",
    "credits": "credit credits quota points 额度 积分 点数",
    "cents": "cent cents ¢",
    "micros": "micros",
    "unreadable": "\ufffd ¤",  # what is left of a sign that was decoded wrongly
}
_UNITS = {code: code.upper() for code in _CODES + _WORD_CODES}
_UNITS |= {synonym: unit for unit, synonyms in _SYNONYMS.items() for synonym in synonyms.split()}
_SIGNS = r"(?:us|[acrs]|ca|au|hk|nt|nz|mx)?\$|(?:cn)?¥|[¢£¤₠-⃀฿\ufffd]"
UNIT = re.compile(
    rf"(?<![a-z])(?:{'|'.join(filter(str.isalpha, _UNITS))})(?![a-z])|{_SIGNS}|美元|人民币|元|円|额度|积分|点数"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_is_scale = re.compile(r"000|thousand|million|\b(?:k|m|per)\b|/|[千万]").search
_CAPITALS = "|".join(code.upper() for code in _CODES + _WORD_CODES if code != "usd")
_MENTION = re.compile(rf"\b(?:{_CAPITALS})\b(?!-)|[£¥￥₠-⃀฿]|人民币|(?<=[0-9])[元円]")


def _spellings() -> dict[str, str]:
    """Each way to write a unit in a cell of its own."""
    units = {name: unit for name, unit in _UNITS.items() if name not in (*_WORD_CODES, "credit", "quota", "\ufffd")}
    spelled = {spell(name): unit for name, unit in units.items() for spell in (str.lower, str.upper, str.title)}
    del spelled["KR"]  # a country
    return spelled | {code.upper(): code.upper() for code in _WORD_CODES + _RARE_CODES}


_WHOLE_CELLS = _spellings()
_PLAIN_CODES = frozenset(code.upper() for code in _CODES)


def normalized(text: str) -> str:
    """In lower case, with camelCase split and full-width letters made plain: `costUSD` gives `cost usd`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return words.lower().replace("−", "-")


def unit_in(text: str) -> str:
    """The unit that a text names, such as `EUR` for `€2`. Any other outranks USD, so `cost_usd_cents` is in cents."""
    return _strongest(*(_UNITS.get(name, name.upper()) for name in UNIT.findall(normalized(text))))


def unit_in_prose(text: str) -> str:
    """In a title or a note, `try` is a word, and a character that was lost is more likely a letter than a sign."""
    words = (word for word in re.split(r"(\W+)", text.replace("\ufffd", "")) if word.isupper() or not _is_word(word))
    rare = (word for word in re.findall(r"\w+", text) if word in _RARE_CODES)
    return _strongest(unit_in("".join(words)), *rare)


def _is_word(text: str) -> bool:
    return text.lower() in _WORD_CODES


def without_unit(name: str) -> str:
    """`Cost in EUR` and `cost (XOF)` both leave `cost`, and some spaces."""
    name = _BRACKETS.sub("", normalized(name))
    name = UNIT.sub("", name).replace("_", " ")
    return re.sub(r"\bin\b", "", name)


def unit_of_column(name: str) -> str:
    """Also takes any word in brackets for a unit, so that neither `Cost (XOF)` nor `Cost ($000)` is read as USD."""
    found = _BRACKETS.search(normalized(name))
    bracketed = found[1].strip() if found else ""
    return bracketed if _is_scale(bracketed) else unit_in(name) or bracketed


def _strongest(*units: str) -> str:
    """Any other outranks USD: `$2` in a `cad` row is CAD."""
    for unit in units:
        if unit and unit != "USD":
            return unit
    return "USD" if "USD" in units else ""


@lru_cache(64)
def _unit_of_currency_cell(text: str) -> str:
    return unit_in(text) or text.upper()


def _mentioned(cells: tuple[str, ...]) -> str:
    found = _MENTION.search(" ".join(cells))
    return unit_in(found[0]) if found else ""


class Currency:
    """Learns a bill's one unit from its rows, and refuses any but USD unless there is a rate."""

    def __init__(self, cost_header: str, other_headers: tuple[str, ...], title: str, rate: Decimal | None) -> None:
        self.unit = ""  # of the amounts so far
        self._rate = rate
        self._of_column = unit_of_column(cost_header)
        self._of_title = "" if self._of_column else unit_in_prose(title)
        self._of_other_headers = _mentioned(tuple(name.upper().replace("_", " ") for name in other_headers))
        self._unit_of_row = lru_cache(256)(self._find_unit)  # most rows say the same

    def check_amount(self, written: str, currency_cell: str, other_cells: tuple[str, ...], row: list[str]) -> None:
        """`written` is the unit beside the number. One in passing, as in `Tax (EUR)`, counts if no other is named.

        Of the rest of the `row`, only a plain code counts: a user may be called Yuan, and an app PHP.
        """
        self._settle(self._unit_of_row(written, currency_cell, other_cells, _PLAIN_CODES.intersection(row)))

    def _find_unit(self, written: str, currency_cell: str, other_cells: tuple[str, ...], codes: frozenset[str]) -> str:
        named = [_unit_of_currency_cell(currency_cell[:20]), self._of_column, written]
        if not currency_cell:
            cells = (_WHOLE_CELLS.keys() & other_cells) | codes
            named += [self._of_title, *(_WHOLE_CELLS[cell] for cell in sorted(cells))]
        return _strongest(*named) or self._of_other_headers or _mentioned(other_cells)

    def check_note(self, text: str) -> bool:
        """For a total row, or a line such as "All amounts in EUR". Returns whether it names a unit."""
        unit = unit_in_prose(text)
        if not self._of_column and unit != "USD":
            self._settle(unit)
        return bool(unit)

    def _settle(self, unit: str) -> None:
        if not unit or unit == self.unit:
            return
        if self.unit:
            if self._rate == 1:  # the user says that every amount is in USD, whatever the cells beside it name
                return
            raise BillError(Code.MIXED_UNITS, unit=self.unit, other_unit=unit)
        if unit != "USD" and self._rate is None:
            raise BillError(Code.NEEDS_RATE, setting="rate", unit=unit)
        self.unit = unit
