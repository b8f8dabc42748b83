"""A statement's money as a page writes it: in whole cents, or the smallest unit of its currency, that add up."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from dashboard import currency
from dashboard.currency import Currency
from dashboard.periods import Period
from dashboard.statements import cents
from dashboard.statements.lines import Line
from dashboard.statements.postings import Statement
from dashboard.statements.split import EXACT, MONEY
from pricing.money import TICKS_PER_USD, multiplied


class Amounts(NamedTuple):
    usage: str
    invoice_share: str
    adjustment: str
    amount: str
    for_the_month: str  # without adjustments, so it is what an invoice says


def currency_of(statement: Statement) -> Currency:
    """The chosen currency. A closed statement keeps the rate that it was closed with."""
    last_day = Period.month(statement.month).last
    currency.use_rate_of(last_day)
    shown = currency.shown()
    code = shown.without_rate or shown.code
    if statement.closed and code in statement.closed.rates:
        return Currency(code, Decimal(statement.closed.rates[code]), day=last_day)
    return shown


class Writer:
    """Another currency is converted from the exact USD, so that ¥3 paid shows as ¥3.00, not as 42 cents' worth."""

    def __init__(self, total: Line, shown: Currency) -> None:
        self.shown = shown
        self.column_totals = [getattr(total, name) for name in MONEY]
        if shown.is_converted:
            exact = [self._converted(getattr(total, name)) for name in EXACT]
            self.column_totals = cents.apportion(cents.nearest(sum(exact), TICKS_PER_USD), exact, TICKS_PER_USD)
        self.total = self._written(self.column_totals)

    def amounts(self, lines: Sequence[Line]) -> list[Amounts]:
        """Give lines that add up to the total, in every column that will be shown."""
        if not self.shown.is_converted:
            return [self._written([line.usage, line.invoice_share, line.adjustment]) for line in lines]
        columns = [
            cents.apportion(total, [self._converted(getattr(line, name)) for line in lines], TICKS_PER_USD)
            for total, name in zip(self.column_totals, EXACT, strict=True)
        ]
        return [self._written(units) for units in zip(*columns, strict=True)]

    def _converted(self, ticks: int) -> int:
        return multiplied(ticks, self.shown.per_usd.scaleb(self.shown.decimals))

    def _written(self, units: Sequence[int]) -> Amounts:
        places = self.shown.decimals
        figures = (*units, sum(units), sum(units[:2]))
        return Amounts._make(self.shown.written(Decimal(figure).scaleb(-places), places) for figure in figures)
