"""Everything that prices one model under one set of terms, across time."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from pricing import litellm
from pricing.card import Card
from pricing.gaps import gaps_for
from pricing.items import ITEMS
from pricing.listing import Listing
from pricing.models import PriceRule
from pricing.sheet import Sheet, Slot
from pricing.times import moment, starts
from pricing.usage import Terms


def in_force(rules: list[PriceRule], day: date) -> PriceRule | None:
    """A rule for one provider outranks a general one; then the later date wins, then the later edit."""
    active = (rule for rule in rules if rule.since is None or rule.since <= day)
    return max(active, key=lambda rule: (bool(rule.provider), rule.since or date.min, rule.pk), default=None)


class _Source(NamedTuple):
    """The fields of a `Card` that say where it is from."""

    source: str
    origin: str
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
        return starts([*(self.listing.dates if self.listing else ()), *(r.since for r in self.prices + self.factors)])

    def card(self, timestamp: int, size: int) -> Card | None:
        """The rates at that time for an input of `size` tokens."""
        listing = self.listing
        peak = bool(listing and listing.windows and listing.is_peak(moment(timestamp)))
        period = (bisect_right(self._changes, timestamp), peak)
        if period not in self._bands:
            cards = self.cards(moment(timestamp))
            self._bands[period] = ([card.above for card in cards[1:]], cards)
        thresholds, cards = self._bands[period]
        return cards[bisect_left(thresholds, size)] if cards else None

    def cards(self, when: datetime) -> list[Card]:
        """One for each long-context band, or none if the model has no price."""
        reference = self.listing.sheet(when, self.terms.region) if self.listing else Sheet()
        if not (found := self._source(when.date(), reference)):
            return []
        source, sheet = found
        if self.alias:
            sheet.note(f"The operator prices {self.alias} as {self.terms.model}.")
        # An operator's price is what they pay, so a discount or markup applies to list prices only.
        if source.source == "catalog" and (factor := in_force(self.factors, when.date())):
            why = f"The operator's factor of {factor.factor} for {self.terms.provider} applies."
            sheet.multiply(Decimal(factor.factor), why, fees=True)
        return [self._card(source, sheet, reference, above) for above in sheet.thresholds]

    def _source(self, day: date, listed: Sheet) -> tuple[_Source, Sheet] | None:
        listing, terms = self.listing, self.terms
        if rule := in_force(self.prices, day):
            sheet = Sheet(litellm.read_rates(rule.rates), since=rule.since.isoformat() if rule.since else None)
            origin = f"set by {rule.author} on {rule.created_at:%Y-%m-%d}"
            return _Source("operator", origin, "", rule.provider, rule.model), sheet
        if terms.model.lower().endswith(":free"):
            return _Source("catalog", "a free variant", "", terms.provider, terms.model), Sheet.free()
        if not (listing and listed.rates):
            return None
        maker = listing.provider
        if maker.id != terms.provider:
            listed.note(f"Billed by {terms.provider}, and priced at the list price of {maker.name}.")
        url = next(iter(maker.pricing_urls or ()), "")
        return _Source("catalog", listing.origin, url, maker.id, listing.entry.id), listed

    def _card(self, source: _Source, sheet: Sheet, reference: Sheet, above: int) -> Card:
        listing, terms, doubt = self.listing, self.terms, ""
        gaps = listing.gaps if listing else gaps_for(terms.provider, terms.model)
        if listing and listing.borrowed and sheet is reference:
            doubt = f"{terms.provider} does not list this model; its maker's rate stands in"
        found = {item: sheet.resolve(Slot(item, terms.service_tier, above), reference) for item in ITEMS}
        for item, quoted in gaps.typical.items():
            found[item] = found[item] or (quoted / ITEMS[item].per, "the list has none; a typical fee stands in")
        known = {item: pair for item, pair in found.items() if pair}
        listed = {slot.item for slot in (*sheet.rates, *reference.rates)}
        return Card(
            **source._asdict(),
            since=sheet.since,
            service_tier=terms.service_tier,
            above=above,
            modifiers=sheet.notes.get(terms.service_tier, []) + sheet.notes.get("", []),
            rates={item: rate.normalize() for item, (rate, _) in known.items()},
            assumed={item: how or doubt for item, (_, how) in known.items() if how or doubt},
            search_per_prompt=gaps.search_per_prompt,
            automatic="cache_read" in listed and "cache_write" not in listed,
            min_prefix=gaps.min_prefix or 1024,
            lifetime=gaps.lifetime or 300,
        )
