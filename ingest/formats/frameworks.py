"""Results of agent frameworks, whose usage is a sum over the calls of a run."""

from typing import Any

from ingest.formats import ai_sdk
from ingest.formats.values import as_object, dicts, first_of

_SUMS = ("totalUsage", "accumulated_usage", "accumulatedUsage")
# Of a Claude Agent SDK result's counts by model, only the first leaves out the session's earlier results.
BY_MODEL = ("model_usage_since_last_result", "modelUsage", "model_usage")
# A body that has none of these is no run's result.
RUN_KEYS = frozenset(("steps", "stats", "num_turns", "metrics", *BY_MODEL, *_SUMS, *ai_sdk.METADATA))
# The names of a model's counts in that result, and of the same counts in its main loop's `usage`.
MAIN_LOOP_NAMES = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "cacheReadInputTokens": "cache_read_input_tokens",
    "cacheCreationInputTokens": "cache_creation_input_tokens",
}
_SIZES = (*MAIN_LOOP_NAMES, "total", "total_tokens")


def as_response(result: dict[str, Any]) -> dict[str, Any]:
    """A run's result in the shape of one response, with a usage that lists its calls or says that it is their sum."""
    if steps := ai_sdk.steps_of(result):
        response = ai_sdk.as_response(result, steps)
        return response | _with_usage(result, response["usage"])
    stats = as_object(result.get("stats"))  # Gemini CLI
    metrics = as_object(result.get("metrics"))  # Strands
    summed = as_object(first_of(result | metrics, _SUMS) or metrics.get("usage"))
    usage = summed or as_object(result.get("usage"))
    per_model = next((result[key] for key in BY_MODEL if result.get(key) is not None), stats.get("models"))
    if models := by_model(per_model):
        main = max(models, key=lambda listed: (_could_hold(listed, usage), _size(listed))).get("model")
        return {"model": main} | _with_usage(result, usage | {"model_usage": models})
    if summed or (usage and "num_turns" in result):
        return _with_usage(result, usage | {"run_total": True})
    if not usage and "total_tokens" in stats:
        return _with_usage(result, stats | {"run_total": True})
    return result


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


def _with_usage(result: dict[str, Any], usage: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in result.items() if key not in RUN_KEYS} | {"usage": usage}


def _could_hold(listed: dict[str, Any], main_loop: dict[str, Any]) -> bool:
    """Whether a model's counts are large enough to include those of the Agent SDK's main loop."""
    pairs = ((listed.get(name), main_loop.get(other)) for name, other in MAIN_LOOP_NAMES.items())
    return all(whole >= part for whole, part in pairs if isinstance(whole, int) and isinstance(part, int))


def _size(usage: dict[str, Any]) -> int:
    return sum(count for name in _SIZES if isinstance(count := usage.get(name), int))
