"""What a relay's own log says of a call: its counts, its charge, and the terms that it was charged under."""

from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from pricing.money import to_ticks
from pricing.usage import Usage

RELAY = "relay"  # the source of such a report
QUOTA_PER_DOLLAR = 500_000  # unless the site says otherwise
MAX_QUOTA_PER_DOLLAR = 10**9
MAX_CLOCK_AHEAD = 26 * 3600  # seconds, between the two furthest time zones


class Software(StrEnum):
    NEW_API = "new-api"
    ONE_API = "one-api"
    SUB2API = "sub2api"


class RowKind(StrEnum):
    CHARGE = "charge"
    ERROR = "error"
    REFUND = "refund"


class RelayRow(Struct, omit_defaults=True, kw_only=True, gc=False):
    """Dollars are the relay's own. It holds no address and no free text."""

    software: Software
    kind: RowKind = RowKind.CHARGE
    row_id: str = ""  # tells apart the rows of one call, such as a failed attempt and its retry
    request_id: str = ""  # the relay's, if its log has one
    logged_at: int  # when the call ended
    utc_offset_minutes: int = 0  # of the time as the log writes it
    clock_ahead: int = 0  # seconds by which that time is later than the true one, as the user says
    model: str
    upstream_model: str = ""  # what the relay mapped `model` to
    key: str = ""  # a hash of the API key's name
    group: str = ""  # and of the group's, since one key may reach several, each with its own multiplier
    tokens: Usage
    amount: Decimal  # in quota, or for sub2api in dollars
    quota_per_dollar: int = 0  # if the site or the operator stated it

    multiplier: Decimal | None = None  # the group ratio, or sub2api's rate multiplier
    model_ratio: Decimal | None = None  # quota for one token of plain input
    ratios: dict[str, Decimal] = {}  # for other items of `pricing.items`, the multiple of that
    price_per_call: Decimal | None = None  # dollars, before the multiplier
    original_cost: Decimal | None = None  # sub2api's charge before the multiplier
    has_extras: bool = False  # it also charges for tools, pictures or sound

    @property
    def counts_quota(self) -> bool:
        return self.software is not Software.SUB2API

    @property
    def units_per_dollar(self) -> int:
        return (self.quota_per_dollar or QUOTA_PER_DOLLAR) if self.counts_quota else 1

    @property
    def charge(self) -> int:
        """In ticks. A refund's is negative."""
        return to_ticks(self.amount / self.units_per_dollar)

    @property
    def rounding(self) -> int:
        """How far the relay's rounding may have moved the charge, in ticks."""
        return to_ticks(Decimal(1) / self.units_per_dollar if self.counts_quota else Decimal("1e-8"))

    @property
    def ratio_rounding(self) -> Decimal:
        """How far a stated ratio may be from the one that was applied. one-api shows two decimals."""
        return Decimal("0.005") if self.software is Software.ONE_API else Decimal(0)

    def rates(self) -> dict[str, Decimal]:
        """The dollars for one token of each item that it states a ratio for, before the multiplier."""
        if not self.model_ratio:
            return {}
        plain = self.model_ratio / self.units_per_dollar
        return {"uncached_input": plain} | {item: plain * ratio for item, ratio in self.ratios.items()}


def by_ratio(tokens: Usage) -> dict[str, int]:
    """The tokens that each of a row's rates applies to, leaving out those with none."""
    hour = tokens.parts.get("cache_write_1h", 0)
    counts = {
        "uncached_input": tokens.uncached_input,
        "cache_read": tokens.cache_read,
        "cache_write": (tokens.cache_write or 0) - hour,
        "cache_write_1h": hour,
        "output": tokens.output,
    }
    return {item: count for item, count in counts.items() if count}
