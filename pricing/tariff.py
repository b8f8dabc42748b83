"""Everything that prices one model under one set of terms, across time."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from pricing import litellm, names
from pricing.card import Card
from pricing.gaps import gaps_for
from pricing.items import ITEMS
from pricing.listing import Listing
from pricing.models import PriceRule
from pricing.notes import Assumption, Modifier, Origin
from pricing.sheet import RateKey, Sheet
from pricing.times import day_starts, moment
from pricing.usage import Terms


def in_force(rules: list[PriceRule], day: date) -> PriceRule | None:
    """A rule for one provider outranks a general one; then the later date wins, then the later edit."""
    active = (rule for rule in rules if rule.since is None or rule.since <= day)
    return max(active, key=lambda rule: (bool(rule.provider), rule.since or date.min, rule.pk), default=None)


class _Source(NamedTuple):
    """The fields of a `Card` that say where it is from."""

    source: str
    origin: Origin
    url: str
    provider: str
    model: str


@dataclass(eq=False)
class Tariff:
    terms: Terms
    listing: Listing | None
    prices: list[PriceRule]
    factors: list[PriceRule]
    alias: str = ""  # the name that the operator mapped to `terms.model`
    _bands: dict[tuple[int, bool], tuple[list[int], list[Card]]] = field(default_factory=dict)

    @cached_property
    def _changes(self) -> list[int]:
        return day_starts(
            [*(self.listing.dates if self.listing else ()), *(r.since for r in self.prices + self.factors)]
        )

    def card(self, timestamp: int, size: int) -> Card | None:
        """The rates at that time for an input of `size` tokens."""
        thresholds, cards = self.bands(timestamp)
        return cards[bisect_left(thresholds, size)] if cards else None

    def bands(self, timestamp: int) -> tuple[list[int], list[Card]]:
        """The long-context thresholds at that time, and the `cards` between them."""
        listing = self.listing
        peak = bool(listing and listing.has_peak_hours and listing.is_peak(moment(timestamp)))
        period = (bisect_right(self._changes, timestamp), peak)
        if period not in self._bands:
            cards = self.cards(moment(timestamp))
            self._bands[period] = ([card.above for card in cards[1:]], cards)
        return self._bands[period]

    def cards(self, when: datetime) -> list[Card]:
        """One for each long-context band, or none if the model has no price."""
        reference = self.listing.sheet(when, self.terms.region) if self.listing else Sheet()
        if self.terms.long_output and self.listing and (long_output := self.listing.gaps.long_output):
            reference.rates |= {RateKey(item): quote / ITEMS[item].per for item, quote in long_output.rates.items()}
            reference.add_modifier(Modifier.of("long_output", tokens=long_output.tokens))
        if not (found := self._source(when.date(), reference)):
            return []
        source, sheet = found
        if self.alias:
            sheet.add_modifier(Modifier.of("alias", alias=self.alias, model=self.terms.model))
        # An operator's price is what they pay, so a discount or markup applies to list prices only.
        if source.source == "catalog" and (factor := in_force(self.factors, when.date())):
            sheet.multiply(Decimal(factor.factor), fees=True)
            sheet.add_modifier(Modifier.of("operator_factor", factor=factor.factor, provider=self.terms.provider))
        return [self._card(source, sheet, reference, above) for above in sheet.thresholds]

    def _source(self, day: date, listed: Sheet) -> tuple[_Source, Sheet] | None:
        listing, terms = self.listing, self.terms
        if rule := in_force(self.prices, day):
            sheet = Sheet(litellm.read_rates(rule.rates), since=rule.since.isoformat() if rule.since else None)
            origin = Origin.of("operator", author=rule.author, day=f"{rule.created_at:%Y-%m-%d}")
            return _Source("operator", origin, "", rule.provider, rule.model), sheet
        if terms.model.lower().endswith(":free"):
            return _Source("catalog", Origin("free_variant"), "", terms.provider, terms.model), Sheet.free()
        if not (listing and listed.rates):
            return None
        if listing.provider != names.biller(terms.provider):
            listed.add_modifier(Modifier.of("maker_list_price", provider=terms.provider, maker=listing.provider_name))
        return _Source("catalog", listing.origin, listing.url, listing.provider, listing.model), listed

    def _card(self, source: _Source, sheet: Sheet, reference: Sheet, above: int) -> Card:
        listing, terms = self.listing, self.terms
        gaps = listing.gaps if listing else gaps_for(names.biller(terms.provider), terms.model)
        rates: dict[str, Decimal] = {}
        assumed = {}
        for item in ITEMS:
            found = sheet.resolve(RateKey(item, terms.service_tier, above), reference)
            if not found and item in gaps.ratios and (other := gaps.ratios[item])[0] in rates:
                found = rates[other[0]] * other[1], Assumption("usual_ratio")
            if not found and item in gaps.typical:
                found = gaps.typical[item] / ITEMS[item].per, Assumption("typical_fee")
            if not found:
                continue
            rate, assumption = found
            rates[item] = rate.normalize()
            if assumption:
                assumed[item] = assumption
        return Card(
            **source._asdict(),
            since=sheet.since,
            service_tier=terms.service_tier,
            above=above,
            long_output_from=gaps.long_output.tokens if gaps.long_output and sheet is reference and not above else 0,
            modifiers=sheet.modifiers.get(terms.service_tier, []) + sheet.modifiers.get("", []),
            rates=rates,
            assumed=assumed,
            search_per_prompt=gaps.search_per_prompt,
        )
