"""Money is a whole number of ticks, so that every sum is exact."""

from decimal import ROUND_HALF_UP, Decimal

TICKS_PER_USD = 10**10
MAX_REQUEST_USD = 1_000_000


def to_ticks(usd: Decimal) -> int:
    return int((usd * TICKS_PER_USD).to_integral_value(ROUND_HALF_UP))


def to_usd(ticks: int) -> Decimal:
    return Decimal(ticks).scaleb(-10)


def multiplied(ticks: int, by: Decimal) -> int:
    return int((ticks * by).to_integral_value(ROUND_HALF_UP))


def plain(number: Decimal) -> str:
    """All the digits, with no exponent and no trailing zeros."""
    return f"{number.normalize():f}"


def usd_text(ticks: int) -> str:
    whole, fraction = divmod(abs(ticks), TICKS_PER_USD)
    sign = "-" if ticks < 0 else ""
    return f"{sign}{whole}.{fraction:010}".rstrip("0").rstrip(".")


def close(billed: int, computed: int) -> bool:
    """Whether a charge is within 1% of the computed cost."""
    return abs(billed - computed) * 100 <= computed
