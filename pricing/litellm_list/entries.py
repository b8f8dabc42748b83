"""The compact form in which the list is kept."""

from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from msgspec import Raw, Struct

from pricing.items import ITEMS
from pricing.money import plain
from pricing.sheet import RateKey, Rates

# As price lists quote them, by tier and band: {"standard": {"output": 15}, "batch>200000": {"output": 11.25}}
Quotes = dict[str, dict[str, Decimal]]


def to_quotes(rates: Rates) -> Quotes:
    quotes: Quotes = {}
    for key, rate in sorted(rates.items()):
        band = f"{key.tier}>{key.above}" if key.above else key.tier
        # Ten digits drop the noise of a float, as in 4.0000000000000003e-07.
        quotes.setdefault(band, {})[key.item] = Decimal(plain(Decimal(f"{rate * ITEMS[key.item].per:.10g}")))
    return quotes


def from_quotes(quotes: Quotes) -> Rates:
    rates = {}
    for band, items in quotes.items():
        tier, _, above = band.partition(">")
        for item, quote in items.items():
            rates[RateKey(item, tier, int(above or 0))] = quote / ITEMS[item].per
    return rates


class Window(Struct, array_like=True):
    """From `start` up to `end`, in minutes of the UTC day. It may pass midnight."""

    start: int
    end: int
    weekdays: list[int]  # Monday is 1

    def covers(self, minute: int) -> bool:
        if self.start < self.end:
            return self.start <= minute < self.end
        return minute >= self.start or minute < self.end


class OffPeak(Struct):
    quotes: Quotes
    windows: list[Window]
    weekday_zone: str

    def applies(self, when: datetime) -> bool:
        weekday, minute = when.astimezone(ZoneInfo(self.weekday_zone)).isoweekday(), when.hour * 60 + when.minute
        return any(weekday in window.weekdays and window.covers(minute) for window in self.windows)


class Entry(Struct, omit_defaults=True):
    """One model on one biller's list."""

    quotes: Quotes
    source: int = 0  # its place in `Figures.sources`
    scheduled: dict[date, Quotes] = {}  # rates that change on a later day
    off_peak: OffPeak | None = None
    regions: dict[str, Decimal] = {}  # as in gaps.toml

    def rates(self, day: date, *, off_peak: bool = False) -> Rates:
        rates = from_quotes(self.quotes)
        for start, quotes in sorted(self.scheduled.items()):
            if start <= day:
                rates |= from_quotes(quotes)
        if off_peak and self.off_peak:
            rates |= from_quotes(self.off_peak.quotes)
        return rates


class Figures(Struct):
    """The whole list. Entries stay as text until one is needed, which keeps start-up quick and memory small."""

    version: str  # of LiteLLM; empty for a download
    day: date  # when the figures were taken
    sources: list[str]  # the billers' own pages
    lists: dict[str, Raw]  # for each of LiteLLM's providers, an `Entry` for each model's name in lower case
