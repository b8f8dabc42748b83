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
_REFUND = re.compile(rf"(?<!no )(?<!not )\b(?:{'|'.join(_REFUND_WORDS)})\b|(?<![未不可])退[款还费回]|返还")
_PATTERNS = {
    Kind.REFUND: rf"{_REFUND.pattern}|^cr[eé]dito?(?: note| memo)?$",
    Kind.NO_CHARGE: r"^included\b|^free$|\bno charge\b|\bnot charged\b|^免费$",
    Kind.PAYMENT: r"^(?:top ?up|recharge|deposit|credits? purchase|aufladung|einzahlung|充值)$",
    Kind.CHARGE: r"^(?:charged?|usage|consum\w*|d[eé]bito?|gebühr"
    r"|消费|消耗|扣费|扣款|调用|使用|支出|输入|输出|对话|按量|按次)$",
}


@lru_cache(256)
def kind_of(text: str) -> Kind:
    words = " ".join(re.findall(r"[^\W_]+", text[:100].lower()))
    for kind, pattern in _PATTERNS.items():
        if re.search(pattern, words):
            return kind
    return Kind.UNKNOWN


@lru_cache(256)
def is_marked_as_refund(type_cell: str, other_cells: tuple[str, ...], refund_word: str, *, is_unicode: bool) -> bool:
    """For a positive row whose type is no refund's. It asks about any word that may mean one.

    Outside the type, `refund` may as well name a feature. And Big5 or Shift JIS passes for GBK, as other characters.
    """
    if refund_word == NONE:
        return False
    text = " ".join((type_cell, *other_cells)).lower().replace("_", " ")
    if refund_word:
        return refund_word.lower().replace("_", " ") in text
    if found := _REFUND.search(text):
        doubtful = found[0]
    elif not is_unicode and not type_cell.isascii() and kind_of(type_cell) is Kind.UNKNOWN:
        doubtful = type_cell[:100]
    else:
        return False
    raise BillError(Code.MAY_BE_REFUND, setting="refund_word", choices=[doubtful, NONE], word=doubtful)
