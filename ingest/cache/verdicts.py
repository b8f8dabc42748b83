"""Judges a turn: did the prompt cache work, and if not, why not and at what cost?"""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from msgspec import json

from ingest.cache.prompts import compare
from ingest.calls.entry import Entry
from pricing.card import Card

VERDICTS = (
    "no_input",
    "cold_start",
    "not_reported",
    "hit",
    "first_write",
    "too_short",
    "not_cached",
    "parallel",
    "prefix_changed",
    "expired",
    "rerouted",
    "partial",
    "missed",
)
_LOSING = ("prefix_changed", "expired", "rerouted", "partial", "missed")
BREAKS = frozenset(_LOSING) - {"partial"}  # the turn should have read more than it did
UP_TO = frozenset({"missed"})  # only the counts suggest that the prompt repeated, so the loss is an upper bound
HOUR = 3600

Position = tuple[int, str, str]
Cards = Callable[[int], Card]
_UNKNOWN_MODEL = Card(source="", provider="", model="", service_tier="", rates={})


def judge_lane(turns: Iterable[Entry], previous: Entry | None, marks: list[Position], cards: Cards) -> None:
    """Judges consecutive turns in place. `marks` are the thread's compactions, in order."""
    for turn in turns:
        compacted = previous and marks and bisect_right(marks, turn.position) > bisect_right(marks, previous.position)
        judge(turn, previous, bool(compacted), cards)
        previous = turn


def judge(turn: Entry, previous: Entry | None, compacted: bool, cards: Cards) -> None:
    card = cards(turn.card) if turn.card else _UNKNOWN_MODEL
    read = turn.cache_read
    turn.exempt_input = turn.lost = missed = 0
    turn.lifetime = _lifetime_written(turn, card) or (previous.lifetime if previous else 0)
    if previous is None or compacted:
        turn.verdict = "cold_start"
        turn.exempt_input = 0 if read is None else turn.input - read
    elif read is None:
        turn.verdict = "not_reported"
    else:
        expected = min(turn.input, _left_cached(previous, cards(previous.card) if previous.card else _UNKNOWN_MODEL))
        turn.verdict = _verdict(turn, previous, read, expected, card)
        missed = expected - read
    if "cache_read" in card.rates and turn.verdict in _LOSING:
        turn.lost = _lost(turn, missed, card)
    turn.hour_saving = _hour_saving(turn, previous, missed, card)


def known_loss(turn: Entry) -> int | None:
    """`None` if the turn may have lost money, but has no price to say how much."""
    return None if turn.cost is None and turn.verdict in _LOSING else turn.lost


def is_break(turn: Entry) -> bool:
    return turn.verdict in BREAKS


def is_upper_bound(turn: Entry) -> bool:
    """Whether its loss is shown as "up to"."""
    return turn.verdict in UP_TO


def _left_cached(turn: Entry, card: Card) -> int:
    if card.automatic and turn.input >= card.min_prefix:
        return turn.input
    return (turn.cache_read or 0) + (turn.cache_write or 0)


def _verdict(turn: Entry, previous: Entry, read: int, expected: int, card: Card) -> str:
    if read and read * 10 >= expected * 9:
        return "hit"
    if not expected:
        return "first_write" if turn.cache_write else "too_short" if turn.input < card.min_prefix else "not_cached"
    gap = turn.timestamp - previous.timestamp
    if gap < (previous.latency_ms or 0) * 1000:
        return "parallel"
    if turn.miss_reason.endswith("_changed"):
        return "prefix_changed"
    if gap > _lifetime_tested(previous, read, card) * 10**6:
        return "expired"
    if compare(previous.fingerprint, turn.fingerprint).changes:
        return "prefix_changed"
    if turn.provider != previous.provider or (
        turn.upstream != previous.upstream and turn.upstream and previous.upstream
    ):
        return "rerouted"
    return "partial" if read and read * 10 >= (previous.cache_read or 0) * 9 else "missed"


def changed_parts(previous: Entry, turn: Entry) -> list[str]:
    """The fingerprint parts that differ. A turn with no fingerprint says nothing."""
    if previous.fingerprint == turn.fingerprint or not (previous.fingerprint and turn.fingerprint):
        return []
    before, after = json.decode(previous.fingerprint), json.decode(turn.fingerprint)
    return sorted(part for part in before.keys() | after.keys() if before.get(part) != after.get(part))


def _lifetime_written(turn: Entry, card: Card) -> int:
    if not turn.cache_write:
        return 0
    return 12 * HOUR if turn.cache_write_12h else HOUR if turn.cache_write_1h else card.lifetime


def _lifetime_tested(previous: Entry, read: int, card: Card) -> int:
    """After a write of mixed lifetimes, a turn that still reads something lost the short-lived part."""
    if read and dict(_writes(previous))["cache_write"]:
        return card.lifetime
    return previous.lifetime or card.lifetime


def _writes(turn: Entry) -> list[tuple[str, int]]:
    """In their order in a prompt, the longest-lived first."""
    hour = turn.cache_write_1h or 0
    short = (turn.cache_write or 0) - hour - turn.cache_write_12h
    return [("cache_write_12h", turn.cache_write_12h), ("cache_write_1h", hour), ("cache_write", short)]


def _lost(turn: Entry, missed: int, card: Card) -> int:
    """What the missed tokens cost, over what they should have: a read, or on `partial` plain input."""
    partial = turn.verdict == "partial"
    paid = counted = 0
    for item, count in _writes(turn) if partial else [*_writes(turn), ("uncached_input", turn.uncached_input or 0)]:
        if (count := min(count, missed - counted)) and item in card.rates:
            paid += card.amount(item, count)
            counted += count
    return max(paid - card.amount("uncached_input" if partial else "cache_read", counted), 0) if counted else 0


def _hour_saving(turn: Entry, previous: Entry | None, missed: int, card: Card) -> int:
    """With one-hour writes, a miss within the hour would be a read, and every other short write would cost more."""
    short = _writes(turn)[-1][1] if turn.cache_write else 0
    if not (short or turn.lost) or "cache_write_1h" in card.assumed or "cache_write_1h" not in card.rates:
        return 0
    avoided = turn.verdict == "expired" and previous and turn.timestamp - previous.timestamp <= HOUR * 10**6
    if avoided:
        short = max(short - missed, 0)
    return (turn.lost if avoided else 0) - card.amount("cache_write_1h", short) + card.amount("cache_write", short)
