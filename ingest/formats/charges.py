"""What a usage object says that its biller charged."""

from decimal import Decimal
from typing import Any

from ingest.formats.families import UNKNOWN, Family
from pricing.money import MAX_REQUEST_USD, TICKS_PER_USD, to_ticks

_REPORT_NO_COST = ("openai", "anthropic", "google", "aws", "azure")  # so a `cost` is a proxy's estimate


def reported_charge(usage: dict[str, Any], family: Family, provider: str) -> int | None:
    """The charge in ticks, such as OpenRouter's `cost` or xAI's `cost_in_usd_ticks`. None if there is none."""
    ticks = usage.get("cost_in_usd_ticks", usage.get("costInUsdTicks"))
    if ticks is not None:
        return _to_ticks(ticks, TICKS_PER_USD)
    cost = usage.get("cost")
    if cost is None:
        return None
    if isinstance(cost, dict):
        return _to_ticks(cost.get("total_cost"))  # Perplexity
    own_key = usage.get("is_byok", usage.get("isByok"))
    is_rerank = family is UNKNOWN and (provider == "openrouter" or own_key is not None)  # it has no input count
    if not (family.relays_cost or is_rerank):
        return None
    if own_key:
        return _fee_plus_upstream(usage)
    if own_key is None and provider in _REPORT_NO_COST:
        return None
    return _to_ticks(cost)


def _fee_plus_upstream(usage: dict[str, Any]) -> int | None:
    """With the caller's own key, OpenRouter's `cost` is only its fee, and the model's maker bills the rest."""
    match usage:
        case {"cost_details": {"upstream_inference_cost": usd}} | {"costDetails": {"upstreamInferenceCost": usd}}:
            fee, upstream = _to_ticks(usage["cost"]), _to_ticks(usd)
            if fee is not None and upstream is not None:
                return fee + upstream
    return None


def _to_ticks(value: object, per_usd: int = 1) -> int | None:
    try:
        usd = Decimal(str(value)) / per_usd
        return to_ticks(usd) if 0 <= usd <= MAX_REQUEST_USD else None
    except ArithmeticError:
        return None
