"""A row of a relay's log, quoted as the relay's support knows it: by its own id, time, field names and unit."""

from datetime import timedelta, timezone
from decimal import Decimal
from typing import Self

from msgspec import Struct

from dashboard.periods import local
from ingest.calls.relay_row import RelayRow, Software, by_ratio
from pricing.money import plain
from pricing.times import moment

QUOTA, DOLLARS = "quota", "USD"
_RATIO_NAMES = {
    "output": "completion_ratio",
    "cache_read": "cache_ratio",
    "cache_write": "cache_creation_ratio",
    "cache_write_1h": "cache_creation_ratio_1h",
}


class QuotedRow(Struct):
    """`amount` is in `unit`, which is quota or the relay's own dollars."""

    request_id: str | None
    time: str
    created_at: int | None  # the same time, as new-api and one-api store it
    model: str
    tokens: dict[str, int]
    terms: dict[str, str]
    amount: str
    unit: str

    @classmethod
    def of(cls, row: RelayRow, amount: Decimal) -> Self:
        return cls(
            request_id=row.request_id or None,
            time=_time(row),
            created_at=row.logged_at // 10**6 if row.counts_quota else None,
            model=row.model,
            tokens=by_ratio(row.tokens),
            terms={name: plain(number) for name, number in _terms(row).items() if number is not None},
            amount=plain(amount),
            unit=unit_of(row),
        )


def unit_of(row: RelayRow) -> str:
    return QUOTA if row.counts_quota else DOLLARS


def rounded(amount: Decimal, unit: str) -> str:
    """To the precision of a relay's log."""
    return plain(round(amount, 0 if unit == QUOTA else 8))


def _time(row: RelayRow) -> str:
    """new-api's pages show the reader's own time zone, and sub2api's export has the relay's."""
    if row.counts_quota:
        return local(row.logged_at).isoformat(" ", "seconds")
    zone = timezone(timedelta(minutes=row.utc_offset_minutes))
    return moment(row.logged_at).astimezone(zone).isoformat(" ", "seconds")


def _terms(row: RelayRow) -> dict[str, Decimal | None]:
    if row.software is Software.SUB2API:
        return {"Original Cost": row.original_cost, "Rate Multiplier": row.multiplier}
    ratios = {name: row.ratios.get(item) for item, name in _RATIO_NAMES.items() if item in by_ratio(row.tokens)}
    return {"model_price": row.price_per_call, "model_ratio": row.model_ratio, **ratios, "group_ratio": row.multiplier}
