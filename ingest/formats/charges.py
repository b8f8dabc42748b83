"""What a usage object says that its biller charged."""

from decimal import Decimal
from typing import Any

from ingest.formats.families import Family
from pricing.money import MAX_REQUEST_USD, TICKS_PER_USD, to_ticks

_REPORT_NO_COST = ("openai", "anthropic", "google", "aws", "azure")  # so a `cost` is a proxy's estimate


def reported_charge(usage: dict[str, Any], family: Family, provider: str) -> int | None:
    cost = usage.get("cost")
    if (ticks := usage.get("cost_in_usd_ticks", usage.get("costInUsdTicks"))) is not None:
        return _money(ticks, TICKS_PER_USD)
    if isinstance(cost, dict):
        return _money(cost.get("total_cost"))  # Perplexity
    if cost is None or not family.relays_cost:
        return None
    byok, fee = usage.get("is_byok", usage.get("isByok")), _money(cost)
    if byok is None and provider in _REPORT_NO_COST:
        return None
    if not byok or fee is None:
        return fee
    match usage:  # the maker bills the caller's own key, and the router only a fee
        case {"cost_details": {"upstream_inference_cost": usd}} | {"costDetails": {"upstreamInferenceCost": usd}}:
            return None if (upstream := _money(usd)) is None else fee + upstream
    return None


def _money(value: object, per_usd: int = 1) -> int | None:
    try:
        usd = Decimal(str(value)) / per_usd
        return to_ticks(usd) if 0 <= usd <= MAX_REQUEST_USD else None
    except ArithmeticError:
        return None
