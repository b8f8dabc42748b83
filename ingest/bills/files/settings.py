"""The user's answers to what a file leaves in doubt."""

from decimal import Decimal
from typing import NamedTuple

MAX_RATE = 1_000_000
NONE = "none"  # answers that there is no such column or word
MARKS = {"point": ".", "comma": ","}
CHARGES, REFUNDS = NEGATIVES = ("charges", "refunds")


class Settings(NamedTuple):
    sheet: str = ""  # of a workbook, or a file in a ZIP
    id_column: str = ""  # or `none`, for a bill that charges by the day
    cost_column: str = ""
    rate: Decimal | None = None  # USD for one of the bill's units
    decimal: str = ""  # a key of MARKS
    dates: str = ""  # one of `dates.ORDERS`
    time_zone: str = ""  # of times that name none
    refund_word: str = ""  # or `none`
    negative: str = ""  # what negative amounts are: one of NEGATIVES
