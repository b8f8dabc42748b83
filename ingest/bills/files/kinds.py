"""What a row's type says: that it is a charge, a refund, or neither."""

import re
from enum import Enum, auto
from functools import lru_cache
from sys import intern
from unicodedata import normalize

from ingest.bills.errors import BillError
from ingest.bills.files.settings import NONE
from ingest.bills.messages import Code


class Kind(Enum):
    UNKNOWN = auto()  # counted as a charge
    CHARGE = auto()
    REFUND = auto()
    NO_CHARGE = auto()  # usage that a plan covers, such as Cursor's `Included`
    PAYMENT = auto()  # money paid in


_REFUND_WORDS = """refund refunds refunded reversal chargeback rebate erstattung rückerstattung rückzahlung gutschrift
    storno remboursement avoir reembolso devolución estorno rimborso terugbetaling zwrot iade возврат
    återbetalning 退款 退还 退费 退費 冲正 退回 返还 已退款 退還 返金 환불""".split()  # noqa: SIM905
_REFUND = re.compile(rf"(?<!no )(?<!not )\b(?:{'|'.join(_REFUND_WORDS)})\b|(?<![未不可])退[款还费回]|返还")
_DEBIT = r"charged?|usage|consum\w*|d[eé]bito?|dr|gebühr|消[费費耗]|扣[费款]|支出"  # the opposite of a refund
_is_debit = re.compile(_DEBIT, re.I).fullmatch
_names_usage = re.compile(  # such a type says what was bought
    r"input|output|prompt|completion|cach|token|reason|chat|embed|image|audio|search|tool|batch|stream|sync|usage|demand"
    r"|request|call|message|text|inference|generation|read|write|surcharge|fee|tax|retry|输[入出]|缓存|绘图",
    re.I,
).search
_PATTERNS = {
    Kind.REFUND: rf"{_REFUND.pattern}|^cr(?:[eé]dito?(?: note| memo)?)?$",
    Kind.NO_CHARGE: r"^included\b|^free$|\bno charge\b|\bnot charged\b|^免费$",
    Kind.PAYMENT: r"^(?:top ?up|recharge|deposit|credits? purchase|aufladung|einzahlung|充值)$",
    Kind.CHARGE: rf"^(?:{_DEBIT}|调用|使用|输入|输出|对话|按量|按次)$",
}


@lru_cache(256)
def kind_of(text: str) -> Kind:
    words = " ".join(re.findall(r"[^\W_]+", normalize("NFKC", text[:100]).lower()))
    for kind, pattern in _PATTERNS.items():
        if re.search(pattern, words):
            return kind
    return Kind.UNKNOWN


class Refunds:
    """Finds the refunds among positive rows whose type is not a known refund's. It asks about any that may be one."""

    def __init__(self, refund_word: str, *, is_unicode: bool) -> None:
        self._answer, self._is_unicode = refund_word, is_unicode
        self._first_types: dict[str, str] = {}  # by request id
        self._unknown_type = ""
        self._has_debits = False

    def includes(self, request_id: str, type_cell: str, other_cells: tuple[str, ...]) -> bool:
        if self._answer:
            return self._answer != NONE and _holds(self._answer, (type_cell, *other_cells))
        if word := _refund_word_in(other_cells):  # outside the type, `refund` may as well name a feature
            raise _question(word)
        if type_cell:
            self._check_type(request_id, type_cell[:100])
        return False

    def _check_type(self, request_id: str, name: str) -> None:
        """No list has every word for a refund, so an unknown type is in doubt wherever a refund would stand."""
        if _is_unknown(name):
            if not self._is_unicode and not name.isascii():  # Big5 or Shift JIS passes for GBK, as other characters
                raise _question(name)
            self._unknown_type = name
        elif _is_debit(name):
            self._has_debits = True
        if self._has_debits and self._unknown_type:
            raise _question(self._unknown_type)
        first = self._first_types.setdefault(request_id, intern(name)) if request_id else name
        if first != name and (unknown := [each for each in (name, first) if _is_unknown(each)]):
            raise _question(*unknown)


@lru_cache(256)
def _is_unknown(type_cell: str) -> bool:
    return kind_of(type_cell) is Kind.UNKNOWN and not _names_usage(type_cell)


@lru_cache(256)
def _refund_word_in(cells: tuple[str, ...]) -> str:
    found = _REFUND.search(_spaced(" ".join(cells)))
    return found[0] if found else ""


def _holds(word: str, cells: tuple[str, ...]) -> bool:
    """A code such as `C` or `6` must fill its cell."""
    if word.isascii() and len(word) <= 3:
        return _spaced(word) in map(_spaced, cells)
    return _spaced(word) in _spaced(" ".join(cells))


def _spaced(text: str) -> str:
    return text.lower().replace("_", " ")


def _question(*words: str) -> BillError:
    return BillError(Code.MAY_BE_REFUND, setting="refund_word", choices=[*words, NONE], word=words[0])
