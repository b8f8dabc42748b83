"""How figures are written for people, the same everywhere."""

from decimal import Decimal

from django.utils.translation import gettext as _

from dashboard import currency
from ingest.models.bills import BillUnit
from pricing.money import to_usd

NOTHING = "–"


def dollars(amount: Decimal, places: int = 2) -> str:
    """Never converted. For a price list or a biller's own figure."""
    return currency.DOLLAR.rounded(amount, places)


def exact_dollars(amount: Decimal, places: int = 2) -> str:
    """Never converted. Every digit, and at least `places` decimals."""
    return currency.DOLLAR.exact(amount, places)


def usd(ticks: int | None, places: int = 2) -> str:
    """An amount of USD, in the currency that is being shown."""
    return NOTHING if ticks is None else currency.shown().text(ticks, places)


def exact_usd(ticks: int | None, places: int = 2) -> str:
    return NOTHING if ticks is None else currency.shown().exact(to_usd(ticks), places)


def as_billed(ticks: int, unit: BillUnit, places: int = 2) -> str:
    """A bill's figure in the bill's own currency, whichever is being shown."""
    if unit == BillUnit():
        return dollars(to_usd(ticks), places)
    amount = dollars(unit.amount(ticks), places).replace("$", "")
    return f"{amount}\N{NO-BREAK SPACE}{unit.name or _('units')}"


def number(count: int | None) -> str:
    return NOTHING if count is None else f"{count:,}"


def percent(rate: float | None) -> str:
    """Only exactly 0 and 1 are shown as 0.0% and 100.0%: 0.9999 is 99.9%."""
    if rate is None:
        return NOTHING
    if 0 < rate < 1:
        rate = min(max(rate, 0.001), 0.999)
    return f"{rate:,.1%}"


def short(name: str | None) -> str:
    """Cuts a long name to fit a table. It keeps both ends, since ids may differ at either."""
    if name and len(name) > 64:
        return f"{name[:40]}…{name[-23:]}"
    return name or ""


def duration(microseconds: int | None) -> str:
    if microseconds is None:
        return NOTHING
    seconds = microseconds // 10**6
    if seconds < 10:
        return f"{microseconds / 10**6:.1f} s"
    days, hours, minutes = seconds // 86_400, seconds // 3600 % 24, seconds // 60 % 60
    if days:
        return _two_units(days, "d", hours, "h")
    if hours:
        return _two_units(hours, "h", minutes, "min")
    if minutes:
        return _two_units(minutes, "min", seconds % 60, "s")
    return f"{seconds} s"


def _two_units(large: int, large_unit: str, small: int, small_unit: str) -> str:
    return f"{large} {large_unit} {small} {small_unit}" if small else f"{large} {large_unit}"
