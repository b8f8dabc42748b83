"""Providers' words for their service tiers."""

from typing import Any

from pricing.usage import SERVICE_TIERS, STANDARD

TIERS: dict[str | int, str] = {
    **{tier: tier for tier in SERVICE_TIERS},
    **dict.fromkeys(("default", "on_demand", "normal"), STANDARD),
    **dict.fromkeys(("provisioned", "provisioned_throughput", "reserved", "scale"), "provisioned"),
    "on_demand_priority": "priority",
    "on_demand_flex": "flex",
    "on_demand_offpeak": "off-peak",
    "performance": "priority",
    # Vertex AI's trafficType, as integers.
    1: STANDARD,
    2: "provisioned",
    3: "priority",
    4: "flex",
}


def tier_named(name: object) -> str:
    """Our name for a provider's word: `on_demand_flex` gives `flex`. Empty if it names no tier, as `auto` does not."""
    if isinstance(name, dict):
        name = name.get("type")
    return TIERS.get(name.lower(), "") if isinstance(name, str) else ""


def reported_tier(body: dict[str, Any]) -> str:
    """The tier that a response or a usage object names: `{"service_tier": "default"}` gives `standard`."""
    if body.get("speed") == "fast":
        return "fast"
    if traffic := body.get("trafficType") or body.get("traffic_type"):
        return TIERS.get(traffic, "") if isinstance(traffic, int) else tier_named(traffic)
    name = body.get("service_tier") or body.get("serviceTier")
    return tier_named(name) if name else ""
