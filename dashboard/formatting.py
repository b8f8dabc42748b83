"""How figures are written for people, the same everywhere."""

from decimal import ROUND_HALF_UP, Decimal

from pricing.money import to_usd

NOTHING = "–"


def dollars(amount: Decimal, places: int = 2) -> str:
    """Rounded to `places`, but a small amount keeps three significant digits."""
    size = abs(amount)
    if size and size.adjusted() < 1 - places:
        size = size.quantize(Decimal(1).scaleb(size.adjusted() - 2), ROUND_HALF_UP).normalize()
    else:
        size = size.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
    return exact_dollars(size.copy_sign(amount), places)


def exact_dollars(amount: Decimal, places: int = 2) -> str:
    """Every digit, and at least `places` decimals."""
    whole, _, fraction = f"{abs(amount):,f}".partition(".")
    return f"{'−' * (amount < 0)}${whole}.{fraction.rstrip('0'):0<{places}}"


def usd(ticks: int | None, places: int = 2) -> str:
    return NOTHING if ticks is None else dollars(to_usd(ticks), places)


def exact_usd(ticks: int | None, places: int = 2) -> str:
    return NOTHING if ticks is None else exact_dollars(to_usd(ticks), places)


def number(count: int | None) -> str:
    return NOTHING if count is None else f"{count:,}"


def percent(rate: float | None) -> str:
    """Never rounds to 0% or 100% a rate that is neither."""
    if rate is None:
        return NOTHING
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:,.1%}"


def short(name: str | None) -> str:
    """For a list whose rows lead to the whole name. Both ends are kept, since ids differ at either."""
    return f"{name[:40]}…{name[-23:]}" if name and len(name) > 64 else name or ""


def duration(microseconds: int | None) -> str:
    if microseconds is None:
        return NOTHING
    seconds = microseconds // 10**6
    if seconds < 10:
        return f"{microseconds / 10**6:.1f} s"
    for size, unit, smaller, sub_unit in ((86_400, "d", 3600, "h"), (3600, "h", 60, "min"), (60, "min", 1, "s")):
        if seconds >= size:
            rest = seconds % size // smaller
            return f"{seconds // size} {unit}" + (f" {rest} {sub_unit}" if rest else "")
    return f"{seconds} s"
