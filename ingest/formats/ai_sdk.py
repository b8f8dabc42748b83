"""Results of the Vercel AI SDK. Each call is a step, with the provider's own details in `providerMetadata`."""

from typing import Any

from ingest.formats.values import as_object, dicts, first_of

METADATA = ("providerMetadata", "experimental_providerMetadata")
# The counts that versions 4 and 5 give only in `providerMetadata`, and the provider's names for them.
_METADATA_COUNTS = {
    "cacheCreationInputTokens": "cache_creation_input_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cachedPromptTokens": "cached_tokens",
    "promptCacheHitTokens": "prompt_cache_hit_tokens",
    "reasoningTokens": "reasoning_tokens",
}


def steps_of(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Those that have a usage. A step that is sent alone, as `onStepFinish` gives it, is a result of one step."""
    steps = dicts(result.get("steps"))
    if not steps and first_of(result, METADATA) and not result.get("totalUsage"):
        steps = [result]
    return [step for step in steps if isinstance(step.get("usage"), dict)]


def as_response(result: dict[str, Any], steps: list[dict[str, Any]]) -> dict[str, Any]:
    """As JSON, a result has its model, id and tier only in its steps. The last step's stand for the whole."""
    usages, candidates, response = [], [], {}
    for step in steps:
        facts, answer = provider_facts(first_of(step, METADATA), step["usage"]), as_object(step.get("response"))
        model = answer.get("modelId") or as_object(step.get("model")).get("modelId")
        raw = {"raw": facts["usage"]} if "usage" in facts else {}
        usages.append(raw | step["usage"] | {"model": model})
        candidates += facts.get("candidates", [])
        response = {"id": answer.get("id"), "model": model, "service_tier": facts.get("service_tier")}
    total = as_object(first_of(result, ("totalUsage", "usage")))
    return response | {"candidates": candidates, "usage": usages[0] if len(usages) == 1 else total | {"steps": usages}}


def provider_facts(metadata: object, summary: dict[str, Any]) -> dict[str, Any]:
    """What `providerMetadata` keeps of the provider's response, under that response's names."""
    facts: dict[str, Any] = {}
    for given in dicts(list(as_object(metadata).values())):
        if usage := as_object(first_of(given, ("usage", "usageMetadata"))):
            facts["usage"] = usage
        elif counts := {name: given[key] for key, name in _METADATA_COUNTS.items() if given.get(key)}:
            facts["usage"] = counts | _anthropic_totals(given, summary)
        if tier := given.get("serviceTier"):
            facts["service_tier"] = tier
        if grounding := given.get("groundingMetadata"):
            facts["candidates"] = [{"groundingMetadata": grounding}]
    return facts


def _anthropic_totals(metadata: dict[str, Any], summary: dict[str, Any]) -> dict[str, Any]:
    """Version 4 passes on Anthropic's input, which excludes the cache, under OpenAI's name."""
    if "cacheReadInputTokens" not in metadata or "promptTokens" not in summary:
        return {}
    return {"input_tokens": summary["promptTokens"], "output_tokens": summary.get("completionTokens")}
