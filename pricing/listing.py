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
from pricing.notes import Modifier, Origin
from pricing.sheet import RateKey, Sheet, scaled
from pricing.times import utc_midnight
from pricing.usage import SERVICE_TIERS, STANDARD


@dataclass(eq=False)
class Listing:
    provider: Provider
    entry: ModelInfo
    origin: Origin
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
            sheet.multiply(gaps.peak.factor)
            sheet.add_modifier(Modifier.of("peak_hours", factor=str(gaps.peak.factor)))
        if factor := gaps.regions.get(region):
            sheet.multiply(factor)
            sheet.add_modifier(Modifier.of(f"region_{region}", factor=str(factor)))
        return sheet

    def _standard(self, when: datetime) -> dict[RateKey, Decimal]:
        # The catalog's peak windows know no dates or weekdays, so a peak rule takes their place.
        history = [p for p in self.history if not (self.gaps.peak and isinstance(p.constraint, TimeOfDateConstraint))]
        return _listed_rates(replace(self.entry, prices=history).get_prices(when), STANDARD)

    def _add_tier(self, sheet: Sheet, tier: str, when: datetime) -> None:
        """Adds a service tier's rates: as listed, or else derived from the standard rates."""
        context = {"processing": tier, "service_tier": tier, "speed": tier}
        variants = [v for v in self.entry.price_variants or () if v.when.items() <= context.items()]
        standard = {key: rate for key, rate in sheet.rates.items() if key.tier == STANDARD}
        if any(variant.constraint is None or variant.constraint.active(when) for variant in variants):
            sheet.rates |= _listed_rates(self.entry.get_prices(when, context), tier, sheet.thresholds)
        elif starts := [v.constraint.start_date for v in variants if isinstance(v.constraint, StartDateConstraint)]:
            # The catalog dates a tier from when it was first checked, not from when it was first sold.
            first_listed = utc_midnight(min(starts))
            tier_then = Sheet(_listed_rates(self.entry.get_prices(first_listed, context), tier))
            standard_then = Sheet(self._standard(first_listed))
            for key, rate in standard.items():
                tier_key = key._replace(tier=tier)
                by, over = tier_then.at(tier_key), standard_then.at(key)
                sheet.rates[tier_key] = scaled(rate, by, over) if by and over else rate
            sheet.add_modifier(Modifier.of("tier_ratio", tier=tier, day=min(starts).isoformat()), tier)
        elif factor := self.gaps.tiers.get(tier):
            for key, rate in standard.items():
                unchanged = not ITEMS[key.item].bucket or (factor < 1 and key.item in self.gaps.undiscounted)
                sheet.rates[key._replace(tier=tier)] = rate if unchanged else rate * factor
            sheet.add_modifier(Modifier.of("tier_factor", tier=tier, factor=str(factor)), tier)

    def _add_missing(self, sheet: Sheet) -> None:
        for key, rate in list(sheet.rates.items()):
            for item, (other, factor) in self.gaps.ratios.items():
                if key.item == other:
                    sheet.rates.setdefault(key._replace(item=item), rate * factor)
        for item, quoted in self.gaps.rates.items():
            sheet.rates.setdefault(RateKey(item), quoted / ITEMS[item].per)


def _listed_rates(prices: ModelPrice, tier: str, thresholds: list[int] | None = None) -> dict[RateKey, Decimal]:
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
