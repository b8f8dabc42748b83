"""A model on a price list, turned into the sheet of rates that held at a given time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property

from pricing.gaps import Gaps, gaps_for
from pricing.items import ITEMS
from pricing.notes import Assumption, Modifier, Origin
from pricing.sheet import RateKey, Sheet
from pricing.times import BEGINNING, utc_midnight
from pricing.usage import STANDARD


@dataclass(eq=False, kw_only=True)
class Listing(ABC):
    """What both lists share: gaps.toml fills in what either leaves out."""

    provider: str  # whose list it is
    provider_name: str
    model: str  # the name on that list
    url: str
    origin: Origin
    regional: bool = False  # it is the price of one region
    doubt: Assumption | None = None  # why none of its rates may be the biller's own

    @cached_property
    def gaps(self) -> Gaps:
        return gaps_for(self.provider, self.model)

    @property
    def has_rates(self) -> bool:
        """genai-prices lists some models with none."""
        return any(self._completed(utc_midnight(day), "").rates for day in (BEGINNING, *self.dates))

    @property
    @abstractmethod
    def dates(self) -> list[date]:
        """The days on which a rate changes."""

    @property
    @abstractmethod
    def has_peak_hours(self) -> bool: ...

    @abstractmethod
    def is_peak(self, when: datetime) -> bool: ...

    @abstractmethod
    def region_factors(self) -> dict[str, Decimal]: ...

    @abstractmethod
    def _completed(self, when: datetime, region: str) -> Sheet:
        """The sheet before any factor for the region."""

    def sheet(self, when: datetime, region: str = "") -> Sheet:
        sheet = self._completed(when, region)
        if (low := sheet.rates.get(RateKey("request_low"))) is not None:
            sheet.rates[RateKey("request")] = low
            sheet.doubts["request"] = Assumption("default_search_context")
        if factor := self.region_factors().get(region):
            sheet.multiply(factor)
            sheet.add_modifier(Modifier.of(f"region_{region}", factor=str(factor)))
        if self.doubt:
            sheet.doubts = dict.fromkeys(ITEMS, self.doubt)
        return sheet

    def _fill_tier(self, sheet: Sheet, tier: str) -> None:
        """Derives the rates that a service tier lacks, where the biller's rule for it is known."""
        if not (factor := self.gaps.tiers.get(tier)):
            return
        if RateKey("uncached_input", tier) not in sheet.rates:
            sheet.add_modifier(Modifier.of("tier_factor", tier=tier, factor=str(factor)), tier)
        for key, rate in list(sheet.rates.items()):
            if key.tier == STANDARD and ITEMS[key.item].bucket:
                unchanged = factor < 1 and key.item in self.gaps.undiscounted
                sheet.rates.setdefault(key._replace(tier=tier), rate if unchanged else rate * factor)

    def _fill_items(self, sheet: Sheet) -> None:
        for key, rate in list(sheet.rates.items()):
            for item, (other, factor) in self.gaps.ratios.items():
                if key.item == other:
                    sheet.rates.setdefault(key._replace(item=item), rate * factor)
        for item, quoted in self.gaps.rates.items():
            sheet.rates.setdefault(RateKey(item), quoted / ITEMS[item].per)
