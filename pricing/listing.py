"""One catalog entry, turned into the sheet of rates that held at a given time."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property

from genai_prices.types import (
    ConditionalPrice,
    ModelInfo,
    ModelPrice,
    Provider,
    StartDateConstraint,
    TieredPrices,
    TimeOfDateConstraint,
)

from pricing.gaps import Gaps, gaps_for
from pricing.items import ITEMS
from pricing.sheet import Sheet, Slot, scaled
from pricing.times import utc_midnight
from pricing.usage import SERVICE_TIERS, STANDARD

_REGIONS = {
    "us": "US-only processing",
    "residency": "Data residency",
    "vertex-regional": "A regional Vertex AI endpoint",
}


@dataclass(eq=False)
class Listing:
    provider: Provider
    entry: ModelInfo
    origin: str
    borrowed: bool  # the biller has a list of its own, and this model is not on it

    @cached_property
    def gaps(self) -> Gaps:
        return gaps_for(self.provider.id, self.entry.id)

    @cached_property
    def history(self) -> list[ConditionalPrice]:
        prices = self.entry.prices
        return [ConditionalPrice(prices=prices)] if isinstance(prices, ModelPrice) else prices

    @cached_property
    def dates(self) -> list[date]:
        """The days on which a rate changes."""
        constraints = [part.constraint for parts in (self.history, self.entry.price_variants or []) for part in parts]
        return sorted({c.start_date for c in constraints if isinstance(c, StartDateConstraint)})

    @cached_property
    def windows(self) -> list[TimeOfDateConstraint]:
        return [price.constraint for price in self.history if isinstance(price.constraint, TimeOfDateConstraint)]

    def is_peak(self, when: datetime) -> bool:
        peak = self.gaps.peak
        return any(window.active(when) for window in self.windows) and (peak is None or peak.applies(when.date()))

    def sheet(self, when: datetime, region: str = "") -> Sheet:
        gaps = self.gaps
        if region.startswith("vertex") and gaps.vertex_until:
            when = min(when, utc_midnight(gaps.vertex_until))
        starts = [p.constraint for p in self.history if isinstance(p.constraint, StartDateConstraint)]
        since = max((start.start_date for start in starts if start.active(when)), default=None)
        sheet = Sheet(self._standard(when), since=since.isoformat() if since else None)
        if not sheet.rates:
            return Sheet.free() if self.entry.id == "moderation" else sheet
        for tier in SERVICE_TIERS[1:]:
            self._add_tier(sheet, tier, when)
        self._add_missing(sheet)
        if gaps.peak and self.is_peak(when):
            sheet.multiply(gaps.peak.factor, f"Peak hours cost {gaps.peak.factor}× the off-peak rates.")
        if factor := gaps.regions.get(region):
            sheet.multiply(factor, f"{_REGIONS[region]} costs {factor}× the global rates.")
        return sheet

    def _standard(self, when: datetime) -> dict[Slot, Decimal]:
        # The catalog's peak windows know no dates or weekdays, so a peak rule takes their place.
        history = [p for p in self.history if not (self.gaps.peak and isinstance(p.constraint, TimeOfDateConstraint))]
        return _slots(replace(self.entry, prices=history).get_prices(when), STANDARD)

    def _add_tier(self, sheet: Sheet, tier: str, when: datetime) -> None:
        context = {"processing": tier, "service_tier": tier, "speed": tier}
        variants = [v for v in self.entry.price_variants or () if v.when.items() <= context.items()]
        standard = {slot: rate for slot, rate in sheet.rates.items() if slot.tier == STANDARD}
        if any(variant.constraint is None or variant.constraint.active(when) for variant in variants):
            sheet.rates |= _slots(self.entry.get_prices(when, context), tier, sheet.thresholds)
        elif starts := [v.constraint.start_date for v in variants if isinstance(v.constraint, StartDateConstraint)]:
            # The catalog dates a tier from when it was first checked, not from when it was first sold.
            first = utc_midnight(min(starts))
            then, plain = Sheet(_slots(self.entry.get_prices(first, context), tier)), Sheet(self._standard(first))
            for slot, rate in standard.items():
                by, over = then.at(slot._replace(tier=tier)), plain.at(slot)
                sheet.rates[slot._replace(tier=tier)] = scaled(rate, by, over) if by and over else rate
            sheet.note(f"The {tier} rates keep the ratio to standard that was first listed on {min(starts)}.", tier)
        elif factor := self.gaps.tiers.get(tier):
            for slot, rate in standard.items():
                same = not ITEMS[slot.item].bucket or (factor < 1 and slot.item in self.gaps.undiscounted)
                sheet.rates[slot._replace(tier=tier)] = rate if same else rate * factor
            sheet.note(f"The {tier} tier costs {factor}× the standard rates.", tier)

    def _add_missing(self, sheet: Sheet) -> None:
        for slot, rate in list(sheet.rates.items()):
            for item, (other, factor) in self.gaps.ratios.items():
                if slot.item == other:
                    sheet.rates.setdefault(slot._replace(item=item), rate * factor)
        for item, quoted in self.gaps.rates.items():
            sheet.rates.setdefault(Slot(item), quoted / ITEMS[item].per)


def _slots(prices: ModelPrice, tier: str, thresholds: list[int] | None = None) -> dict[Slot, Decimal]:
    """Every listed rate in every long-context band: a flat rate holds in all of them."""
    listed = {name: price for name, item in ITEMS.items() if (price := vars(prices).get(item.catalog)) is not None}
    starts = {step.start for price in listed.values() if isinstance(price, TieredPrices) for step in price.tiers}
    return {
        Slot(name, tier, above): _in_band(price, above) / ITEMS[name].per
        for name, price in listed.items()
        for above in {0, *starts, *(thresholds or ())}
    }


def _in_band(price: Decimal | TieredPrices, above: int) -> Decimal:
    if isinstance(price, TieredPrices):
        return next((step.price for step in reversed(price.tiers) if step.start <= above), price.base)
    return price
