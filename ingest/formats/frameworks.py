"""Results of agent frameworks, whose usage is a sum over the calls of a run."""

from typing import Any

from ingest.formats.values import dicts, first_of

_SUMS = ("totalUsage", "accumulated_usage", "accumulatedUsage")
_METADATA = ("providerMetadata", "experimental_providerMetadata")
# Of a Claude Agent SDK result's counts by model, only the first leaves out the session's earlier results.
BY_MODEL = ("model_usage_since_last_result", "modelUsage", "model_usage")
# A body that has none of these is no run's result.
RUN_KEYS = frozenset(("steps", "stats", "num_turns", "metrics", *BY_MODEL, *_SUMS, *_METADATA))
MAIN_LOOP_NAMES = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cacheCreationInputTokens": "cache_creation_input_tokens",
}
# The counts that the AI SDK's versions 4 and 5 give only in `providerMetadata`, and the provider's names for them.
_METADATA_COUNTS = {
    "cacheCreationInputTokens": "cache_creation_input_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cachedPromptTokens": "cached_tokens",
    "promptCacheHitTokens": "prompt_cache_hit_tokens",
    "reasoningTokens": "reasoning_tokens",
}
_SIZES = (*MAIN_LOOP_NAMES, "total", "total_tokens")


def as_response(result: dict[str, Any]) -> dict[str, Any]:
    """A run's result in the shape of one response, with a usage that lists its calls or says that it is their sum."""
    if steps := [step for step in dicts(result.get("steps")) if isinstance(step.get("usage"), dict)]:
        return _from_steps(result, steps)
    if first_of(result, _METADATA) and isinstance(result.get("usage"), dict) and not first_of(result, _SUMS):
        return _from_steps(result, [result])  # one step, as `onStepFinish` gives it
    stats, metrics = _object(result.get("stats")), _object(result.get("metrics"))
    usage = _object(first_of(result | metrics, (*_SUMS, "usage")))
    per_model = next((result[key] for key in BY_MODEL if result.get(key) is not None), stats.get("models"))
    if models := by_model(per_model):
        main = max(models, key=lambda listed: (_could_hold(listed, usage), _size(listed))).get("model")
        return {"model": main} | _with_usage(result, usage | {"model_usage": models})
    usage = usage or (stats if "total_tokens" in stats else {})
    is_sum = "num_turns" in result or usage is not result.get("usage")
    return _with_usage(result, usage | {"run_total": True}) if usage and is_sum else result


def has_running_total(result: dict[str, Any]) -> bool:
    """Whether the counts that are read from it may include its session's earlier results."""
    since_last_result, *running = BY_MODEL
    return result.get(since_last_result) is None and any(isinstance(result.get(key), dict) for key in running)


def by_model(usages: object) -> list[dict[str, Any]]:
    """The Claude Agent SDK's and Gemini CLI's `{model: usage}`, as a list of usages that name their model."""
    if not isinstance(usages, dict):
        return dicts(usages)
    listed = []
    for model, usage in usages.items():
        match usage:
            case {"tokens": dict(tokens), "api": {"totalRequests": requests}}:
                listed.append(tokens | {"model": model, "requests": requests})
            case {"tokens": dict(counts)} | dict(counts):
                listed.append(counts | {"model": model})
    return listed


def provider_facts(metadata: object, summary: dict[str, Any]) -> dict[str, Any]:
    """What the Vercel AI SDK's `providerMetadata` keeps of the provider's response, under that response's names."""
    facts: dict[str, Any] = {}
    for given in dicts(list(_object(metadata).values())):
        if usage := _object(first_of(given, ("usage", "usageMetadata"))):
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


def _from_steps(result: dict[str, Any], steps: list[dict[str, Any]]) -> dict[str, Any]:
    """A result of the Vercel AI SDK. As JSON it has its model, id and tier only in its steps."""
    usages, candidates, response = [], [], {}
    for step in steps:
        facts, answer = provider_facts(first_of(step, _METADATA), step["usage"]), _object(step.get("response"))
        model = answer.get("modelId") or _object(step.get("model")).get("modelId")
        raw = {"raw": facts["usage"]} if "usage" in facts else {}
        usages.append(raw | step["usage"] | {"model": model})
        candidates += facts.get("candidates", [])
        response = {"id": answer.get("id"), "model": model, "service_tier": facts.get("service_tier")}
    usage = usages[0] if len(usages) == 1 else _object(first_of(result, ("totalUsage", "usage"))) | {"steps": usages}
    return response | {"candidates": candidates} | _with_usage(result, usage)


def _with_usage(result: dict[str, Any], usage: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in result.items() if key not in RUN_KEYS} | {"usage": usage}


def _could_hold(listed: dict[str, Any], main_loop: dict[str, Any]) -> bool:
    """Whether a model's counts are large enough to include those of the Agent SDK's main loop."""
    pairs = ((listed.get(name), main_loop.get(other)) for name, other in MAIN_LOOP_NAMES.items())
    return all(whole >= part for whole, part in pairs if isinstance(whole, int) and isinstance(part, int))


def _size(usage: dict[str, Any]) -> int:
    return sum(count for name in _SIZES if isinstance(count := usage.get(name), int))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
