"""Copies from a provider's body only what pricing needs, as the allowlist in `rules.json` says.

Fields are chosen by their whole path. Tool arguments, vectors and metadata are users' content even when they are
numbers, or sit under a key such as `id` or `usage`.
"""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Any

from ..labels import MAX_NAME
from ..non_finite import is_non_finite
from ..rules import RULES

Json = dict[str, Any]
# A rule is a function that returns what to keep, {key: rule} for an object, or [rule] for a list.
Rule = Callable[[Any], Any] | dict[str, Any] | list[Any]

BEDROCK_METRICS = "amazon-bedrock-invocationMetrics"
USAGE_BLOCKS = tuple(RULES["keys"]["usage_blocks"])
STOP_REASONS = tuple(RULES["keys"]["stop_reasons"])
TIMES = tuple(RULES["keys"]["times"])
IDS = tuple(RULES["keys"]["ids"])
# Streamed events and the lines of a batch's results wrap the response in one or two of these.
WRAPPERS = tuple(RULES["keys"]["wrappers"])

_USAGE_ENUMS = re.compile(RULES["patterns"]["usage_enum"], re.IGNORECASE)
_AMOUNTS = re.compile(RULES["patterns"]["usage_amount"], re.IGNORECASE)
_NUMERAL = re.compile(RULES["patterns"]["numeral"])
_BODY_COUNT = re.compile(RULES["patterns"]["body_count"])


def fields(value: Any) -> Mapping[str, Any]:
    """A dict or an SDK's object, by the names used on the wire. Anything else has no fields."""
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "model_dump"):
        return dict(value.model_dump(by_alias=True, exclude_none=True, warnings=False))
    return {} if isinstance(value, Enum) else getattr(value, "__dict__", {})


def scrub(body: Any) -> Json:
    """A response or a chunk with only the fields in `_BODY`: its id, model and usage stay, and its text goes."""
    body = fields(body)
    counts = {key: value for key, value in body.items() if type(value) is int and _BODY_COUNT.fullmatch(str(key))}
    return counts | (_keep(body, _BODY) or {})


def scrub_usage(usage: Any) -> Json | None:
    """The counts and enumerated values of a usage block."""
    found = fields(usage)
    if not found and not isinstance(usage, Mapping):
        return None
    kept = {str(key): _usage_value(str(key), value) for key, value in found.items()}
    return {key: value for key, value in kept.items() if value is not None or found.get(key) is None}


def _usage_value(key: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        items = [_usage_value(key, item) for item in value if not isinstance(item, int | float)]
        numbers = [item for item in value if type(item) in (int, float)]
        return [item for item in (*items, _in_place_of(numbers)) if item is not None]
    if isinstance(value, str):
        is_numeral = _NUMERAL.fullmatch(value)
        if _USAGE_ENUMS.fullmatch(key) or (is_numeral and _AMOUNTS.search(key)):
            return _scalar(value)
        return _in_place_of([float(value)]) if is_numeral else None
    return _scalar(value) if isinstance(value, int | float | Decimal) else scrub_usage(value)


def _in_place_of(numbers: list[float]) -> Json | None:
    """Numbers that may be content, such as token ids, are not sent. The server flags that there were some."""
    count = sum(1 for number in numbers if number and not is_non_finite(number))
    return {"dropped_numbers": count} if count else None


def _scalar(value: Any) -> Any:
    if isinstance(value, Enum):
        return _scalar(value.value)
    if isinstance(value, str):
        return value if len(value) <= MAX_NAME else None
    if isinstance(value, float | Decimal):
        return None if is_non_finite(value) else float(value)
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, int) else None


def _keep(value: Any, rule: Rule) -> Any:
    """Applies a rule: `{"id": _scalar}` keeps only an object's `id`. None if nothing is left."""
    if isinstance(rule, dict):
        kept = ((key, _keep(item, rule[key])) for key, item in fields(value).items() if key in rule)
        return {key: item for key, item in kept if item is not None} or None
    if isinstance(rule, list):
        return [_keep(item, rule[0]) or {} for item in value] if isinstance(value, list) else None
    return rule(value)


def _error(error: Any) -> Json | None:
    """Only that there was one: an error's message may quote the prompt or the key."""
    if not error or is_non_finite(error):  # pandas writes NaN where a row has no error
        return None
    return {"type": "error"}


def _numbered(queries: Any) -> list[str] | None:
    """Keeps how many distinct searches there were, which is billed, and not what they were for."""
    if not isinstance(queries, list):
        return None
    distinct = {query.strip() for query in queries if isinstance(query, str)} - {""}
    return [str(number + 1) for number in range(len(distinct))]


def _sources(chunks: Any) -> list[Json] | None:
    """Only whether Maps or the web was used, since each has its own fee."""
    if not isinstance(chunks, list):
        return None
    kinds = [kind for kind in ("maps", "web") if any(fields(chunk).get(kind) is not None for chunk in chunks)]
    return [{kind: {}} for kind in kinds] or None


def _presence(value: Any) -> bool | None:
    return True if value else None


def _usage_by_model(usages: Any) -> Json | None:
    if not isinstance(usages, Mapping):
        return None
    return {str(model)[:MAX_NAME]: scrub_usage(usage) for model, usage in usages.items()}


def _tier(tier: Any) -> Any:
    return _scalar(tier) or _keep(tier, {"type": _scalar})


def _embedding_statistics(embeddings: Any) -> list[Json] | None:
    """Vertex AI counts tokens beside each vector. Other providers' vectors leave nothing."""
    kept = _keep(embeddings, [{"statistics": scrub_usage}]) or []
    return [entry for entry in kept if entry] or None


_NAMED_RULES: dict[str, Rule] = {
    "scalar": _scalar,
    "usage": scrub_usage,
    "usage_by_model": _usage_by_model,
    "tier": _tier,
    "error": _error,
    "numbered": _numbered,
    "sources": _sources,
    "presence": _presence,
    "embedding_statistics": _embedding_statistics,
    "blank": lambda _: "",  # the field's presence tells that a batch's price applies
}


def _rule(written: Any) -> Any:
    """From the allowlist's spelling, in which `{"id model": "scalar"}` gives two keys one rule."""
    if isinstance(written, dict):
        return {key: _rule(item) for keys, item in written.items() for key in keys.split()}
    if isinstance(written, list):
        return [_rule(written[0])]
    return _NAMED_RULES[written]


_RESPONSE = _rule(RULES["allowlist"]["response"])
_WRAPPED = _RESPONSE | dict.fromkeys(WRAPPERS, _RESPONSE)
_BODY = _RESPONSE | dict.fromkeys(WRAPPERS, _WRAPPED) | _rule(RULES["allowlist"]["outermost"])


def unwrapped(body: Json) -> Json:
    """The response that a scrubbed body wraps, or else the body."""
    for key in WRAPPERS:
        if key in body:
            return unwrapped(body[key])
    return body


def holds(value: Any, keys: tuple[str, ...]) -> bool:
    """Whether one of `keys` has a value anywhere in a scrubbed body."""
    if isinstance(value, dict):
        return any((key in keys and item) or holds(item, keys) for key, item in value.items())
    return isinstance(value, list) and any(holds(item, keys) for item in value)
