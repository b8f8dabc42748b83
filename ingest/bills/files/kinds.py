"""What a row's type says: that it is a charge, a refund, or neither."""

import re
from enum import Enum, auto
from functools import lru_cache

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
    storno remboursement avoir reembolso devolución estorno rimborso terugbetaling возврат
    退款 退还 退费 退回 返还 已退款 退還 返金 환불""".split()  # noqa: SIM905
_PATTERNS = {
    Kind.REFUND: rf"(?<!non )(?<!not )(?<!no )\b(?:{'|'.join(_REFUND_WORDS)})\b"
    r"|(?<![未不可])退[款还费回]|返还|^cr[eé]dito?(?: note| memo)?$",
    Kind.NO_CHARGE: r"^included\b|^free$|\bno charge\b|\bnot charged\b|^免费$",
    Kind.PAYMENT: r"^(?:top ?up|recharge|deposit|credits? purchase|aufladung|einzahlung|充值)$",
    Kind.CHARGE: r"^(?:charged?|usage|consum\w*|d[eé]bito?|gebühr"
    r"|消费|消耗|扣费|扣款|调用|使用|支出|输入|输出|对话|按量|按次)$",
}
_REFUND_CELLS = {spell(word) for word in _REFUND_WORDS for spell in (str.lower, str.upper, str.title)}


@lru_cache(256)
def kind_of(text: str) -> Kind:
    words = " ".join(re.findall(r"[^\W_]+", text[:100].lower()))
    for kind, pattern in _PATTERNS.items():
        if re.search(pattern, words):
            return kind
    return Kind.UNKNOWN


def read_kind(type_cell: str, other_cells: list[str], refund_word: str, *, is_unicode: bool) -> Kind:
    """Asks about a word that may mean a refund, unless the user has given `refund_word`."""
    kind = kind_of(type_cell)
    if refund_word == NONE or kind is Kind.REFUND:
        return kind
    if refund_word:
        cells = (cell.casefold() for cell in (type_cell, *other_cells))
        return Kind.REFUND if refund_word.casefold() in cells else kind

    doubtful = sorted(_REFUND_CELLS.intersection(other_cells))  # it may as well be the name of a feature
    if kind is Kind.UNKNOWN and not is_unicode and not type_cell.isascii():
        doubtful.append(type_cell[:100])  # Big5 and Shift JIS pass for GBK, and give other characters
    if doubtful:
        raise BillError(Code.MAY_BE_REFUND, setting="refund_word", choices=[doubtful[0], NONE], word=doubtful[0])
    return kind
