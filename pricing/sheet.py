"""A model's rates as one list states them, and how the missing ones are derived."""

from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import NamedTuple

from pricing.items import ITEMS
from pricing.usage import STANDARD

_SIGNIFICANT = Context(prec=12)


class Slot(NamedTuple):
    item: str
    tier: str = STANDARD
    above: int = 0


def scaled(rate: Decimal, by: Decimal, over: Decimal) -> Decimal:
    return _SIGNIFICANT.divide(rate * by, over)


@dataclass
class Sheet:
    rates: dict[Slot, Decimal] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)  # by service tier; under "" for all of them
    since: str | None = None

    @classmethod
    def free(cls) -> "Sheet":
        return cls({Slot(item): Decimal(0) for item in ("uncached_input", "cache_read", "output")})

    @property
    def thresholds(self) -> list[int]:
        return sorted({0} | {slot.above for slot in self.rates})

    def at(self, slot: Slot) -> Decimal | None:
        """The rate for an input just past `slot.above`, by this sheet's own thresholds."""
        return self.rates.get(slot._replace(above=max(t for t in self.thresholds if t <= slot.above)))

    def note(self, sentence: str, tier: str = "") -> None:
        self.notes.setdefault(tier, []).append(sentence)

    def multiply(self, factor: Decimal, why: str, *, fees: bool = False) -> None:
        self.rates = {s: rate * factor if fees or ITEMS[s.item].bucket else rate for s, rate in self.rates.items()}
        self.note(why)

    def resolve(self, slot: Slot, reference: "Sheet") -> tuple[Decimal, str] | None:
        """The rate and, unless this sheet states it, how it was assumed. `reference` is the catalog's sheet."""
        if slot in self.rates:
            return self.rates[slot], ""
        item, base = ITEMS[slot.item], Slot(slot.item)
        if not item.bucket:
            if base in self.rates:
                return self.rates[base], ""
            return (reference.rates[base], "the catalog's fee for this model") if base in reference.rates else None
        if found := self._by_ratio(slot, reference):
            return found, "derived from the catalog's ratio for this model"
        if base in self.rates:
            return self._like_input(slot), "the list has no rate for this tier; derived from its standard rate"
        if item.parent and not item.ordinary and (parent := self.resolve(slot._replace(item=item.parent), reference)):
            return parent[0], f"the list has none; the {ITEMS[item.parent].label.lower()} rate stands in"
        return None

    def _by_ratio(self, slot: Slot, reference: "Sheet") -> Decimal | None:
        wanted = reference.at(slot)
        if wanted is None:
            return None
        root = "output" if ITEMS[slot.item].bucket == "output" else "uncached_input"
        for item in (slot.item, root):
            for anchor in (slot._replace(item=item), Slot(item, STANDARD, slot.above), Slot(item)):
                if anchor in self.rates and (theirs := reference.at(anchor)):
                    return scaled(self.rates[anchor], wanted, theirs)
        return None

    def _like_input(self, slot: Slot) -> Decimal:
        """The item's nearest stated rate, moved as the input rate moves from there to this tier."""
        nearest = next(
            near
            for near in (slot._replace(tier=STANDARD), slot._replace(above=0), Slot(slot.item))
            if near in self.rates
        )
        there = self.rates.get(nearest._replace(item="uncached_input"))
        here = self.rates.get(slot._replace(item="uncached_input"))
        return scaled(self.rates[nearest], here, there) if here and there else self.rates[nearest]
