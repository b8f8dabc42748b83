"""A price catalog to update to."""

import json


def published(**changes):
    """In genai-prices' format."""
    tiered = {"base": 7, "tiers": [{"start": 200_000, "price": 14}]}
    prices = [
        {"prices": {"input_mtok": 1.1, "output_mtok": 5}},
        {"constraint": {"start_date": "2026-08-01"}, "prices": {"input_mtok": tiered, "output_mtok": 30.3}},
    ]
    model = {"id": "claude-novel-9", "match": {"or": [{"starts_with": "claude-novel-9"}]}, "prices": prices} | changes
    provider = {"id": "anthropic", "name": "Anthropic", "api_pattern": r"https://api\.anthropic\.com"}
    units = {"input_tokens": {"per": 1_000_000, "price_key": "input_mtok", "dimensions": {"family": "tokens"}}}
    return json.dumps({"units": units, "providers": [provider | {"models": [model]}]})


def litellm_list(**changes):
    rates = {"input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}
    return json.dumps({"dashscope/qwen-novel": {"litellm_provider": "dashscope", "mode": "chat"} | rates | changes})
