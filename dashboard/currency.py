"""The currency that money is shown in. What is stored, and what the API returns, is always USD.

A page converts all its figures at one rate, so that they add up as they do in USD. It is the rate of the last day that
the page covers, so that a later rate never changes an earlier month's statement.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, cached_property

from babel import numbers
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import get_language, to_locale

from dashboard.periods import Period, local
from ingest.times import parse_time
from pricing import exchange
from pricing.exchange import USD
from pricing.models import DisplayCurrency
from pricing.money import plain, to_ticks, to_usd

_MOST_CONVERTED_PLACES = 8  # further digits would show only how the stored USD was rounded
_WIDE = Context(prec=60)


@dataclass(frozen=True)
class Currency:
    """A currency at one rate. Its methods take USD."""

    code: str = USD
    per_usd: Decimal = Decimal(1)
    since: date | None = None  # of the rate
    day: date | None = None  # that the rate was looked up for
    without_rate: str = ""  # the chosen currency, where it has no rate for that day and USD stands in

    @property
    def is_converted(self) -> bool:
        return self.code != USD

    @property
    def symbol(self) -> str:
        return _symbol(self.code, get_language() or "en") if self.is_converted else "$"

    @cached_property
    def decimals(self) -> int:
        """2 for the dollar, and 0 for the yen."""
        return numbers.get_currency_precision(self.code)

    @property
    def rate_text(self) -> str:
        return f"1 USD = {plain(self.per_usd)} {self.code}"

    def convert(self, ticks: int) -> Decimal:
        return to_usd(ticks) * self.per_usd

    def to_ticks(self, amount: Decimal) -> int:
        """The USD that an amount of this currency is worth."""
        return to_ticks(amount / self.per_usd)

    def text(self, ticks: int, places: int = 2) -> str:
        return self.rounded(to_usd(ticks), places)

    def rounded(self, usd: Decimal, places: int = 2) -> str:
        return self.written(self.rounded_amount(usd, places), self._own(places))

    def rounded_amount(self, usd: Decimal, places: int) -> Decimal:
        """To `places`, as the dollar counts them. A small amount keeps three significant digits."""
        amount, places = usd * self.per_usd, self._own(places)
        is_small = amount and amount.adjusted() < 1 - places
        return _round(amount, 2 - amount.adjusted() if is_small else places)

    def exact(self, usd: Decimal, places: int = 2) -> str:
        """Every digit, and at least `places` decimals."""
        if not self.is_converted:
            return self.written(usd, places)
        if places > 2:  # a column, whose figures line up
            places += len(plain(self.per_usd).partition(".")[2])
        amount = _round(usd * self.per_usd, _MOST_CONVERTED_PLACES)
        if usd and not amount:
            return self.rounded(usd)
        return self.written(amount, min(self._own(places), _MOST_CONVERTED_PLACES))

    def written(self, amount: Decimal, places: int) -> str:
        """An amount that is in this currency already."""
        whole, _, fraction = f"{abs(amount):,f}".partition(".")
        fraction = fraction.rstrip("0").ljust(places, "0")
        sign = "−" if amount < 0 else ""
        return f"{sign}{self.symbol}{whole}.{fraction}".removesuffix(".")

    def _own(self, places: int) -> int:
        return max(places - 2 + self.decimals, 0)


DOLLAR = Currency()


def _round(amount: Decimal, places: int) -> Decimal:
    return amount.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, _WIDE)


@cache
def _symbol(code: str, language: str) -> str:
    symbol = numbers.get_currency_symbol(code, to_locale(language))
    return f"{symbol}\N{NO-BREAK SPACE}" if symbol[-1].isalpha() else symbol


def chosen_code() -> str:
    return DisplayCurrency.objects.values_list("code", flat=True).first() or USD


def on_day(day: date) -> Currency:
    """The chosen currency at that day's rate, or today's for a day to come. With no rate it is USD, and says so."""
    code, day = chosen_code(), min(day, timezone.localdate())
    if code == USD:
        return DOLLAR
    if rate := exchange.stored().rate_rule(code, day):
        return Currency(code, Decimal(rate.factor), rate.since, day)
    return Currency(day=day, without_rate=code)


@dataclass
class _Display:
    """A page's currency is looked up when it is first needed, after its view has had a say."""

    day: date = date.max
    currency: Currency | None = None
    is_fixed: bool = False
    was_used: bool = False

    def resolved(self) -> Currency:
        self.currency = self.currency or on_day(self.day)
        return self.currency


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


def shown() -> Currency:
    """USD, except on a page or inside `showing`."""
    display = _display.get()
    if not display:
        return DOLLAR
    display.was_used = True
    return display.resolved()


def to_name() -> Currency | None:
    """For the foot of a page. `None` if it converted nothing, as a price list or a bill does."""
    display = _display.get()
    if not display:
        return DOLLAR
    return display.resolved() if display.was_used or not display.resolved().is_converted else None


def lacking_rate() -> Currency | None:
    """For the notice at the top of a page that had to stay in USD."""
    display = _display.get()
    return display.resolved() if display and display.resolved().without_rate else None


def use_rate_of(day: date) -> None:
    """For a page whose last day is not in its URL. Call it before any figure is worded."""
    display = _display.get()
    if display and not display.is_fixed:
        display.day, display.currency = day, None


@contextmanager
def showing(currency: Currency) -> Iterator[Currency]:
    with _using(_Display(currency=currency, is_fixed=True)):
        yield currency


@contextmanager
def _using(display: _Display) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


class CurrencyMiddleware:
    """Shows each page in the chosen currency, unless its URL says `currency=USD`."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/api/v1/") or request.GET.get("currency") == USD:
            return self.get_response(request)
        with _using(_Display()):
            return self.get_response(request)

    def process_view(self, request: HttpRequest, view: object, args: object, path: dict[str, str]) -> None:
        if _display.get():
            use_rate_of(_last_day(path.get("month") or request.GET.get("month", ""), request.GET.get("until", "")))


def _last_day(month: str, until: str) -> date:
    """A wrong value is left for the view to refuse."""
    ends = [date.max]
    with suppress(ValueError):
        ends.append(Period.month_named(month).last)
    try:
        ends.append(date.fromisoformat(until))
    except ValueError:
        if end := parse_time(until.replace(" ", "+") if "T" in until else until):
            ends.append(local(end - 1).date())
    return min(ends)
