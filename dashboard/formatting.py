"""How figures are written for people, the same everywhere."""

from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from dashboard import currency
from ingest.models.bills import BillUnit
from pricing.money import to_usd

NOTHING = "–"
_DIME = Decimal("0.1")
_TICK_PLACES = 10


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


def places_to_subtract(billed: int, cost: int) -> int:
    """The fewest decimals that show the difference, and with which the three figures agree as they are written."""
    amounts = [to_usd(ticks) for ticks in (billed, cost, billed - cost)]
    fewest = 2 if abs(amounts[2]) >= _DIME or billed == cost else 2 - amounts[2].adjusted()
    for places in range(fewest, _TICK_PLACES):
        first, second, difference = (currency.shown().rounded_amount(amount, places) for amount in amounts)
        if first - second == difference:
            return places
    return _TICK_PLACES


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


def listed(names: Iterable[object]) -> str:
    return pgettext("between names", ", ").join(map(str, names))


def sentences(first: object, *others: object) -> str:
    """One after another. Chinese puts no space between them."""
    return reduce(lambda text, other: _("{sentence} {next}").format(sentence=text, next=other), others, str(first))


def latency(milliseconds: int) -> str:
    if milliseconds < 1000:
        return _("{milliseconds} ms").format(milliseconds=milliseconds)
    return _("{seconds} s").format(seconds=f"{milliseconds / 1000:,.1f}")


def duration(microseconds: int | None) -> str:
    """In its two largest units."""
    if microseconds is None:
        return NOTHING
    if microseconds < 10 * 10**6:
        return _("{seconds} s").format(seconds=f"{microseconds / 10**6:.1f}")
    minutes, seconds = divmod(microseconds // 10**6, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        wording = _("{days} d {hours} h") if hours else _("{days} d")
    elif hours:
        wording = _("{hours} h {minutes} min") if minutes else _("{hours} h")
    elif minutes:
        wording = _("{minutes} min {seconds} s") if seconds else _("{minutes} min")
    else:
        wording = _("{seconds} s")
    return wording.format(days=days, hours=hours, minutes=minutes, seconds=seconds)
