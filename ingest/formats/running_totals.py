"""A Claude Agent SDK result's `modelUsage` is a running total, which may include the session's earlier results.

Its `usage` is the main loop's latest turn alone. So a result continues another if it holds all of that one's counts,
model by model, and its own turn besides.
"""

from collections import Counter
from typing import Any, NamedTuple

from ingest.formats.frameworks import MAIN_LOOP_NAMES
from ingest.formats.values import dicts

EARLIER = "earlier_model_usage"  # in a usage object, the part of its `model_usage` that earlier results reported
_LIMITS = ("contextWindow", "maxOutputTokens")


class RunningTotal(NamedTuple):
    tokens: Counter[tuple[str, str]]  # by model and name
    turn: dict[str, int]  # the main loop's, by the same names

    @classmethod
    def of(cls, usage: dict[str, Any]) -> "RunningTotal":
        turn = {name: count for name, other in MAIN_LOOP_NAMES.items() if type(count := usage.get(other)) is int}
        return cls(tokens_by_model(usage.get("model_usage")), turn)

    def continues(self, earlier: "RunningTotal") -> bool:
        if not (self.turn and earlier.tokens <= self.tokens):
            return False
        added = self.tokens - earlier.tokens
        return all(
            sum(n for (_, name), n in added.items() if name == wanted) >= own for wanted, own in self.turn.items()
        )


def tokens_by_model(listed: object) -> Counter[tuple[str, str]]:
    tokens: Counter[tuple[str, str]] = Counter()
    for entry in dicts(listed):
        for name in MAIN_LOOP_NAMES:
            if type(count := entry.get(name)) is int and count > 0:
                tokens[str(entry.get("model")), name] += count
    return tokens


def since(earlier: object, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What each model's entry adds to its entry in `earlier`."""
    by_model = {str(entry.get("model")): entry for entry in dicts(earlier)}
    return [_minus(entry, by_model.get(str(entry.get("model")), {})) for entry in entries]


def _minus(entry: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    counted = [name for name in earlier if name not in _LIMITS and type(earlier[name]) is type(entry.get(name)) is int]
    return entry | {name: max(entry[name] - earlier[name], 0) for name in counted}
