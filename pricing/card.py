"""A rate card: every rate that applied to a call, and where it came from."""

from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from hashlib import blake2b

from msgspec import Struct, json, structs

from pricing.money import TICKS_PER_USD
from pricing.notes import Assumption, Modifier, Origin

_FACTORS = ("operator_factor", "relay_multiplier")


def fingerprint(data: bytes) -> int:
    """A stable, positive number that fits a database's 64-bit integer."""
    return int.from_bytes(blake2b(data, digest_size=8).digest()) >> 1 or 1


class Card(Struct, dict=True, kw_only=True):
    """Never changed once made. It is stored under `id`, the hash of its content then, and requests refer to that."""

    source: str  # "catalog", "operator", or "relay" for a price in its log
    origin: Origin | None = None  # the catalog's version, or who set the price
    url: str = ""
    provider: str  # whose list it is, which for a relay is the model's maker
    model: str  # the name on that list
    since: str | None = None  # the date that these rates took effect, when known
    service_tier: str
    above: int = 0  # the long-context threshold that the input passed
    long_output_from: int = 0  # an output of so many tokens has other rates
    modifiers: list[Modifier] = []  # what else shaped the rates
    rates: dict[str, Decimal]  # USD for one token, search and so on
    assumed: dict[str, Assumption] = {}  # for each rate that no list states, how it was derived
    search_per_prompt: bool = False  # any number of searches is billed as one

    @property
    def factor(self) -> Decimal:
        """The discount or markup that is in these rates, such as 0.8 for 20% off. A card has at most one."""
        factors = (modifier.params["factor"] for modifier in self.modifiers if modifier.code in _FACTORS)
        return Decimal(str(next(factors, 1)))

    def list_rate(self, item: str) -> Decimal | None:
        """The rate before that factor. A discount of 100% leaves no trace of it, and a typical fee is on no list."""
        assumed = self.assumed.get(item)
        if self.source != "catalog" or not self.factor or (assumed and assumed.code == "typical_fee"):
            return None
        return self.rates[item] / self.factor

    def times(self, factor: Decimal, reason: Modifier) -> "Card":
        """Another card, with every rate multiplied."""
        rates = {item: (rate * factor).normalize() for item, rate in self.rates.items()}
        return structs.replace(self, rates=rates, modifiers=[*self.modifiers, reason])

    @cached_property
    def text(self) -> str:
        return json.encode(self, order="deterministic").decode()

    @cached_property
    def id(self) -> int:
        return fingerprint(self.text.encode())

    @cached_property
    def ticks_per_unit(self) -> dict[str, Fraction]:
        return {item: Fraction(rate) * TICKS_PER_USD for item, rate in self.rates.items()}

    @cached_property
    def _ratios(self) -> dict[str, tuple[int, int]]:
        return {item: rate.as_integer_ratio() for item, rate in self.ticks_per_unit.items()}

    def amount(self, item: str, quantity: int) -> int:
        """Quantity times rate in ticks, rounded once, half up."""
        numerator, denominator = self._ratios[item]
        if denominator == 1:
            return quantity * numerator
        return (2 * quantity * numerator + denominator) // (2 * denominator)
