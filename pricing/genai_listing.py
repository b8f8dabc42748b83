"""A model in genai-prices, which dates its rates."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Self

from genai_prices.types import (
    ConditionalPrice,
    ModelInfo,
    ModelPrice,
    Provider,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
)

from pricing import comparison
from pricing.items import ITEMS
from pricing.listing import Listing
from pricing.litellm_list.entries import Entry
from pricing.notes import Assumption, Modifier, Origin
from pricing.sheet import RateKey, Rates, Sheet, scaled
from pricing.times import BEGINNING, utc_midnight
from pricing.usage import SERVICE_TIERS, STANDARD


class SecondOpinion(NamedTuple):
    """The same model in LiteLLM's list."""

    entry: Entry
    day: date  # the list has no history, and speaks only of this day
    disputes: bool  # it differs, and nothing explains why


@dataclass(eq=False, kw_only=True)
class GenaiListing(Listing):
    entry: ModelInfo
    second: SecondOpinion | None = None

    @classmethod
    def of(cls, provider: Provider, entry: ModelInfo, origin: Origin) -> Self:
        url = next(iter(provider.pricing_urls or ()), "")
        return cls(
            provider=provider.id, provider_name=provider.name, model=entry.id, url=url, origin=origin, entry=entry
        )

    @cached_property
    def history(self) -> list[ConditionalPrice]:
        prices = self.entry.prices
        return [ConditionalPrice(prices=prices)] if isinstance(prices, ModelPrice) else prices

    @cached_property
    def dates(self) -> list[date]:
        constraints = [part.constraint for parts in (self.history, self.entry.price_variants or []) for part in parts]
        return sorted({c.start_date for c in constraints if isinstance(c, StartDateConstraint)})

    @cached_property
    def _windows(self) -> list[TimeOfDateConstraint]:
        return [price.constraint for price in self.history if isinstance(price.constraint, TimeOfDateConstraint)]

    @cached_property
    def has_peak_hours(self) -> bool:
        return bool(self._windows)

    def is_peak(self, when: datetime) -> bool:
        peak = self.gaps.peak
        return any(window.active(when) for window in self._windows) and (peak is None or peak.applies(when.date()))

    def region_factors(self) -> dict[str, Decimal]:
        return (self.second.entry.regions if self.second else {}) | self.gaps.regions

    def standard(self, when: datetime) -> Rates:
        # The catalog's peak windows know no dates or weekdays, so a peak rule takes their place.
        history = [p for p in self.history if not (self.gaps.peak and isinstance(p.constraint, TimeOfDateConstraint))]
        return _listed_rates(replace(self.entry, prices=history).get_prices(when), STANDARD)

    def agrees(self, other: Entry, day: date) -> bool:
        """Either list may take the peak or the off-peak rates for a model's plain ones."""
        ours = self.standard(utc_midnight(day))
        return any(comparison.agree(ours, other.rates(date.max, off_peak=off_peak)) for off_peak in (False, True))

    def day_of_agreement(self, other: Entry, taken: date) -> date | None:
        """A day on which this model cost what `other` says: `taken`, or else the last before it, or a later."""
        days = sorted({taken, BEGINNING, *self.dates}, key=lambda day: (day > taken, abs(day - taken)))
        return next((day for day in days if self.agrees(other, day)), None)

    def _completed(self, when: datetime, region: str) -> Sheet:
        gaps = self.gaps
        if region.startswith("vertex") and gaps.vertex_until:
            when = min(when, utc_midnight(gaps.vertex_until))
        sheet = Sheet(self.standard(when), since=self._since(when))
        if not sheet.rates:
            return Sheet.free() if self.entry.id == "moderation" else sheet
        theirs = self._compare(sheet, when.date())
        self._add_bands(sheet, theirs)
        for tier in SERVICE_TIERS[1:]:
            self._add_tier(sheet, tier, when, theirs)
        self._fill_items(sheet)
        _add_items(sheet, theirs)
        if gaps.peak and self.is_peak(when):
            sheet.multiply(gaps.peak.factor)
            sheet.add_modifier(Modifier.of("peak_hours", factor=str(gaps.peak.factor)))
        return sheet

    def _since(self, when: datetime) -> str | None:
        starts = [p.constraint for p in self.history if isinstance(p.constraint, StartDateConstraint)]
        return max((start.start_date.isoformat() for start in starts if start.active(when)), default=None)

    def _compare(self, sheet: Sheet, day: date) -> Rates:
        """Notes where LiteLLM differs. Returns those of its rates that may fill this list's gaps on that day."""
        if not (second := self.second):
            return {}
        theirs = second.entry.rates(day, off_peak=True)
        if self.agrees(second.entry, day):
            return theirs
        is_history = day < second.day and sheet.rates != self.standard(utc_midnight(second.day))
        if not is_history and comparison.differing(sheet.rates, theirs):
            sheet.add_modifier(comparison.disagreement(comparison.GENAI_PRICES, comparison.LITELLM, theirs))
            if second.disputes:
                disputed = comparison.differing(sheet.rates, theirs, comparison.EXCHANGE)
                sheet.doubts |= dict.fromkeys(disputed, Assumption("lists_differ"))
        return {key: rate for key, rate in theirs.items() if not ITEMS[key.item].bucket}

    def _add_bands(self, sheet: Sheet, theirs: Rates) -> None:
        """Long-context rates, where the catalog lists only the first band."""
        if sheet.thresholds != [0]:
            return
        listed = {key.item for key in sheet.rates}
        for above, quotes in self.gaps.bands.items():
            sheet.rates |= {RateKey(item, above=above): quote / ITEMS[item].per for item, quote in quotes.items()}
        bands = {k: rate for k, rate in theirs.items() if k.above and k.tier == STANDARD and k.item in listed}
        if not self.gaps.bands and any(rate != theirs.get(RateKey(key.item)) for key, rate in bands.items()):
            sheet.rates |= bands
            sheet.add_modifier(Modifier("bands_from_litellm"))

    def _add_tier(self, sheet: Sheet, tier: str, when: datetime, theirs: Rates) -> None:
        """Adds a service tier's rates: as either list has them, or else derived from the standard rates."""
        context = {"processing": tier, "service_tier": tier, "speed": tier}
        variants = [v for v in self.entry.price_variants or () if v.when.items() <= context.items()]
        standard = {key: rate for key, rate in sheet.rates.items() if key.tier == STANDARD}
        if any(variant.constraint is None or variant.constraint.active(when) for variant in variants):
            thresholds = Sheet(self.standard(when)).thresholds
            sheet.rates |= _listed_rates(self.entry.get_prices(when, context), tier, thresholds)
        elif starts := [v.constraint.start_date for v in variants if isinstance(v.constraint, StartDateConstraint)]:
            # The catalog dates a tier from when it was first checked, not from when it was first sold.
            first_listed = utc_midnight(min(starts))
            tier_then = Sheet(_listed_rates(self.entry.get_prices(first_listed, context), tier))
            standard_then = Sheet(self.standard(first_listed))
            for key, rate in standard.items():
                tier_key = key._replace(tier=tier)
                by, over = tier_then.at(tier_key), standard_then.at(key)
                sheet.rates[tier_key] = scaled(rate, by, over) if by and over else rate
            sheet.add_modifier(Modifier.of("tier_ratio", tier=tier, day=min(starts).isoformat()), tier)
        else:
            self._fill_tier(sheet, tier)
            listed = {k: rate for k, rate in theirs.items() if k.tier == tier and k._replace(tier=STANDARD) in standard}
            if not listed.items() <= sheet.rates.items():
                sheet.rates |= listed
                sheet.modifiers[tier] = [Modifier.of("tier_from_litellm", tier=tier)]


def _add_items(sheet: Sheet, theirs: Rates) -> None:
    """Adds the items that only LiteLLM prices. Its write rates are left out: many are storage, or a copy of input."""
    ours, thresholds = {key.item for key in sheet.rates}, sheet.thresholds
    for key, rate in theirs.items():
        if key.item not in ours and key.above in thresholds and ITEMS[key.item].bucket != "cache_write":
            sheet.rates[key] = rate
            if key == RateKey("cache_read"):
                sheet.add_modifier(Modifier("read_from_litellm"))


def _listed_rates(prices: ModelPrice, tier: str, thresholds: list[int] | None = None) -> Rates:
    """Every listed rate in every long-context band: a flat rate holds in all of them."""
    listed = {name: price for name, item in ITEMS.items() if (price := vars(prices).get(item.catalog)) is not None}
    starts = {step.start for price in listed.values() if isinstance(price, TieredPrices) for step in price.tiers}
    return {
        RateKey(name, tier, above): _in_band(price, above) / ITEMS[name].per
        for name, price in listed.items()
        for above in {0, *starts, *(thresholds or ())}
    }


def _in_band(price: Decimal | TieredPrices, above: int) -> Decimal:
    if isinstance(price, TieredPrices):
        return next((step.price for step in reversed(price.tiers) if step.start <= above), price.base)
    return price
