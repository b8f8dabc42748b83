"""A model in LiteLLM's list, which has no history."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from pricing import comparison
from pricing.genai_listing import GenaiListing
from pricing.items import ITEMS
from pricing.listing import Listing
from pricing.litellm_list.entries import Entry
from pricing.notes import Modifier
from pricing.sheet import RateKey, Sheet, scaled
from pricing.times import utc_midnight
from pricing.usage import SERVICE_TIERS, STANDARD


class History(NamedTuple):
    """How a price follows the dated one in genai-prices: if that was twice as high in July, so was this."""

    day: date  # when the two were in step
    until: date  # changes after this day were not passed on


@dataclass(eq=False, kw_only=True)
class LiteLLMListing(Listing):
    entry: Entry
    overrules: GenaiListing | None = None
    history: History | None = None

    @cached_property
    def dates(self) -> list[date]:
        return sorted({*self.entry.scheduled, *(self.overrules.dates if self.overrules else ())})

    @cached_property
    def has_peak_hours(self) -> bool:
        return self.entry.off_peak is not None

    def is_peak(self, when: datetime) -> bool:
        return self.entry.off_peak is not None and not self.entry.off_peak.applies(when)

    def region_factors(self) -> dict[str, Decimal]:
        return {} if self.regional else self.entry.regions | self.gaps.regions

    def _completed(self, when: datetime, region: str) -> Sheet:
        day, peak = when.date(), self.is_peak(when)
        since = max((start.isoformat() for start in self.entry.scheduled if start <= day), default=None)
        sheet = Sheet(self.entry.rates(day, off_peak=not peak), since=since)
        if self.gaps.inclusive_thresholds:
            sheet.rates = {key._replace(above=max(key.above - 1, 0)): rate for key, rate in sheet.rates.items()}
        if peak:
            sheet.add_modifier(Modifier("peak_rates"))
        if self.overrules:
            self._follow_history(sheet, self.overrules, day)
            theirs = self.overrules.standard(utc_midnight(day))
            if self.regional:
                sheet.add_modifier(Modifier("regional_price"))
            elif comparison.differing(sheet.rates, theirs):
                sheet.add_modifier(comparison.disagreement(comparison.LITELLM, comparison.GENAI_PRICES, theirs))
        if not self.overrules or self.overrules.doubt:
            # A biller's rule for a tier is known for the models in genai-prices, and may not hold for others.
            sheet.guessed_tiers = set(SERVICE_TIERS) - {key.tier for key in sheet.rates}
        for tier in SERVICE_TIERS[1:]:
            self._fill_tier(sheet, tier)
        self._fill_items(sheet)
        return sheet

    def _follow_history(self, sheet: Sheet, dated: GenaiListing, day: date) -> None:
        if not self.history:
            return
        then = Sheet(dated.standard(utc_midnight(min(day, self.history.until))))
        in_step = Sheet(dated.standard(utc_midnight(self.history.day)))
        if not comparison.differing(then.rates, in_step.rates):
            return
        for key, rate in sheet.rates.items():
            if not (bucket := ITEMS[key.item].bucket):
                continue
            for item in (key.item, bucket, "uncached_input"):
                like = RateKey(item, STANDARD, key.above)
                if (by := then.at(like)) and (over := in_step.at(like)):
                    sheet.rates[key] = scaled(rate, by, over)
                    break
        sheet.add_modifier(Modifier("follows_history"))
