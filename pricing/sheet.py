"""A model's rates as one list states them, and how the missing ones are derived."""

from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import NamedTuple

from pricing.items import ITEMS
from pricing.notes import Assumption, Modifier
from pricing.usage import STANDARD

_SIGNIFICANT = Context(prec=12)


class RateKey(NamedTuple):
    """What a rate is for, such as output in the batch tier with an input above 200,000 tokens."""

    item: str
    tier: str = STANDARD
    above: int = 0


Rates = dict[RateKey, Decimal]  # in USD for one token, search and so on


def scaled(rate: Decimal, by: Decimal, over: Decimal) -> Decimal:
    return _SIGNIFICANT.divide(rate * by, over)


@dataclass
class Sheet:
    rates: Rates = field(default_factory=dict)
    modifiers: dict[str, list[Modifier]] = field(default_factory=dict)  # by service tier; under "" for all of them
    since: str | None = None
    doubts: dict[str, Assumption] = field(default_factory=dict)  # by item: stated, but maybe not the biller's own
    guessed_tiers: set[str] = field(default_factory=set)  # service tiers that no list has for this model

    @classmethod
    def free(cls) -> "Sheet":
        return cls({RateKey(item): Decimal(0) for item in ("uncached_input", "cache_read", "output")})

    @property
    def thresholds(self) -> list[int]:
        return sorted({0} | {key.above for key in self.rates})

    @property
    def stated(self) -> Rates:
        return {key: rate for key, rate in self.rates.items() if key.tier not in self.guessed_tiers}

    def at(self, key: RateKey) -> Decimal | None:
        """The rate for an input just past `key.above`, by this sheet's own thresholds."""
        return self.rates.get(key._replace(above=max(t for t in self.thresholds if t <= key.above)))

    def add_modifier(self, modifier: Modifier, tier: str = "") -> None:
        self.modifiers.setdefault(tier, []).append(modifier)

    def multiply(self, factor: Decimal, *, fees: bool = False) -> None:
        """Scales the token rates, and with `fees` the other rates too."""
        for key in self.rates:
            if fees or ITEMS[key.item].bucket:
                self.rates[key] *= factor

    def resolve(self, key: RateKey, reference: "Sheet") -> tuple[Decimal, Assumption | None] | None:
        """The rate and, unless this sheet states it, how it was assumed. `reference` is the catalog's sheet."""
        if key in self.rates:
            guess = Assumption("usual_ratio") if key.tier in self.guessed_tiers else None
            return self.rates[key], self.doubts.get(key.item, guess)
        item, base = ITEMS[key.item], RateKey(key.item)
        if not item.bucket:
            if base in self.rates:
                return self.rates[base], self.doubts.get(key.item)
            if base in reference.rates:
                return reference.rates[base], Assumption("catalog_fee")
            return None
        if rate := self._by_ratio(key, reference):
            return rate, Assumption("catalog_ratio")
        if base in self.rates:
            return self._like_input(key), Assumption("standard_rate")
        if (
            item.parent
            and not item.same_as_parent
            and (parent := self.resolve(key._replace(item=item.parent), reference))
        ):
            return parent[0], Assumption(f"{item.parent}_rate")
        return None

    def _by_ratio(self, key: RateKey, reference: "Sheet") -> Decimal | None:
        """A stated rate, scaled as the catalog scales it: where reads cost a tenth of input, $2 input gives $0.20."""
        wanted = reference.at(key)
        if wanted is None:
            return None
        root = "output" if ITEMS[key.item].bucket == "output" else "uncached_input"
        for item in (key.item, root):
            for anchor in (key._replace(item=item), RateKey(item, STANDARD, key.above), RateKey(item)):
                if anchor in self.rates and (reference_rate := reference.at(anchor)):
                    return scaled(self.rates[anchor], wanted, reference_rate)
        return None

    def _like_input(self, key: RateKey) -> Decimal:
        """The item's nearest stated rate, scaled as input is: if batch input is half price, so is batch output."""
        nearest = next(
            near
            for near in (key._replace(tier=STANDARD), key._replace(above=0), RateKey(key.item))
            if near in self.rates
        )
        input_nearest = self.rates.get(nearest._replace(item="uncached_input"))
        input_wanted = self.rates.get(key._replace(item="uncached_input"))
        if input_wanted and input_nearest:
            return scaled(self.rates[nearest], input_wanted, input_nearest)
        return self.rates[nearest]
