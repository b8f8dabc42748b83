"""The verdicts that a turn can get. `ingest.cache.judging` gives them, and `docs/cache.md` has the rules."""

from ingest.calls import signals
from ingest.calls.entry import Entry

# Causes that an agent's log gives. Each is also a verdict, and of several the first is named.
LOGGED_CAUSES = (
    signals.RESUMED,
    signals.TOOLS_LOADED,
    signals.SETTING_CHANGED,
    signals.HISTORY_TRIMMED,
    signals.PAST_LOOKBACK,
    signals.REASONING_DROPPED,
)
# The turn should have read more than it did.
BREAKS = frozenset({*LOGGED_CAUSES, "prefix_changed", "expired", "rerouted", "not_cached", "stuck", "missed"})
# Most of the prompt was new, so only the premium for writing it can be lost.
NEW_TEXT = frozenset({"partial", "new_prompt"})
# Only the counts suggest that the prompt repeated the one before, so the money is an upper bound.
UP_TO = frozenset({"missed", "stuck", "not_cached", "history_trimmed", "parallel", "not_reported"})


def is_break(turn: Entry) -> bool:
    if turn.verdict == "not_cached":  # in a lane that never used the cache, nothing broke
        return bool(turn.lifetime)
    return turn.verdict in BREAKS


def is_upper_bound(turn: Entry) -> bool:
    """Whether its loss is shown as "up to"."""
    return turn.verdict in UP_TO


def known_loss(turn: Entry) -> int | None:
    """`None` if the turn may have lost money, but has no price to say how much."""
    if turn.cost is None and (turn.verdict in BREAKS or turn.verdict in NEW_TEXT):
        return None
    return turn.lost
